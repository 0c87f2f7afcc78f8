// The two halves of reading CSV: splitting records into fields, and converting fields to columns.
#pragma once

#include <forward_list>

#include "eagerflow/io/csv.h"
#include "io/byte_reader.h"

namespace ef::io {

struct CsvRecord {
  struct Field {
    std::string_view text;  // without the quotes around it
    bool has_doubled_quotes;
    std::string unescaped() const;
  };

  /// Takes the first record of `text`, and returns its length with its line break. Unless `text`
  /// is all that there is, a record that may go on after it gives nothing.
  std::optional<size_t> split(std::string_view text, bool is_all, const CsvFormat& format);
  bool is_blank() const;

  std::vector<Field> fields;
  bool is_only_delimiters = false;
  /// The line breaks inside quotes.
  int64_t inner_lines = 0;
  /// What is wrong with its quotes, or null.
  const char* problem = nullptr;
};

/// Throws InvalidArgument unless decode_csv() can take these.
void check_csv_arguments(std::string_view op, Inputs defaults, const CsvFormat& format);

/// Collects records. The text that they point to has to last until take().
class CsvTable {
 public:
  /// Both arguments outlive the table.
  CsvTable(Inputs defaults, const CsvFormat& format);

  /// Returns "", or why the record was not added.
  std::string add(const CsvRecord& record);
  int64_t rows() const { return rows_; }
  /// The columns, each in this shape. The table is then empty.
  Outputs take(const Shape& shape);

 private:
  struct Column {
    View fallback;
    bool required;
    size_t field;
    std::string elements;
  };
  std::string wrong_field_count(const CsvRecord& record) const;

  const CsvFormat& format_;
  std::vector<Column> columns_;
  int64_t rows_ = 0, capacity_ = 0;
  std::forward_list<std::string> unescaped_;
};

/// A file's records, one at a time.
class CsvFile {
 public:
  /// `format` outlives it.
  CsvFile(const std::string& path, Compression compression, const CsvFormat& format);

  /// The next record, or null at the end. With `only_buffered`, it is also null if reading on
  /// would invalidate the text of earlier records.
  const CsvRecord* next(bool only_buffered = false);
  /// An error about the last record.
  std::string complaint(std::string_view cause) const;

 private:
  ByteReader bytes_;
  const CsvFormat& format_;
  CsvRecord record_;
  int64_t line_ = 0, next_line_ = 1;
  bool all_buffered_ = false;
};

}  // namespace ef::io
