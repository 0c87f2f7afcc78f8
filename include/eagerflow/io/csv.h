// Comma-separated values, as in RFC 4180. To read whole files, see csv_records() in data/files.h.
#pragma once

#include "eagerflow/io/records.h"
#include "eagerflow/runtime/primitive.h"

namespace ef::io {

/// What becomes of a file's rows of bare delimiters. Such a row may be a spreadsheet's empty row,
/// or a record whose values are all missing.
enum class EmptyRows : uint8_t {
  Refuse,    // an error, unless no record follows
  Skip,      // none is a record
  Defaults,  // each is a record
};

struct CsvFormat {
  char delimiter = ',';
  /// Whether double quotes enclose fields. Otherwise they are ordinary characters.
  bool quotes = true;
  /// A field that counts as missing, as an empty one does.
  std::string missing;
  /// The columns to read, in rising order. The default is all.
  std::vector<int64_t> columns;
  /// For files only. decode_csv() gives a row for each of its records.
  EmptyRows empty_rows = EmptyRows::Refuse;
};

/// One tensor for each column, in the shape of `records`. Each of `defaults` gives a column's dtype
/// (float32, float64, int32, int64 or string) and its value where it is missing. An empty one means
/// that it must not be missing.
Outputs decode_csv(const Tensor& records, Inputs defaults, const CsvFormat& format = {});

/// The fields of a file's first `count` records, a string vector for each. Blank lines and rows of
/// bare delimiters are passed over.
std::vector<Tensor> first_csv_records(const std::string& path, int64_t count,
                                      const CsvFormat& format = {},
                                      Compression compression = Compression::None);

}  // namespace ef::io
