// The datasets of records in files.
#include "core/fail.h"
#include "data/node.h"
#include "eagerflow/core/host.h"
#include "eagerflow/data/files.h"
#include "eagerflow/io/bytes.h"
#include "io/csv_table.h"
#include "io/operands.h"

namespace ef {
namespace pipeline {
namespace {

/// This bounds the memory of a block of very short records.
constexpr int64_t kMostRecordsPerChunk = 4096;

/// One open file. If it throws anything but a BadRecord, the rest of the file is passed over.
using OpenFile = std::function<StreamPtr(const std::string& path, io::Compression)>;

struct BadRecord : Error {
  explicit BadRecord(const std::string& message) : Error(ErrorKind::InvalidArgument, message) {}
};

class FileSequence final : public Stream {
 public:
  FileSequence(Reader paths, const OpenFile& open, io::Compression compression)
      : paths_(std::move(paths)), open_(open), compression_(compression) {}

  std::optional<Chunk> next() override {
    for (;; file_.reset()) {
      if (!file_) {
        const std::optional<Nest> path = paths_.next_element();
        if (!path) return std::nullopt;
        io::require_string_scalar("dataset", "filenames", *path);
        file_ = open_(std::string(io::only_string(*path)), compression_);
      }
      try {
        const BlockingRegion region;
        if (std::optional<Chunk> chunk = file_->next()) return chunk;
      } catch (const BadRecord&) {
        throw;
      } catch (const Error&) {
        file_.reset();
        throw;
      }
    }
  }

 private:
  Reader paths_;
  const OpenFile& open_;
  io::Compression compression_;
  StreamPtr file_;
};

Dataset records_of_files(const char* name, const Files& files, const Nest& spec,
                         const OpenFile& open) {
  const auto in_sequence = [=, compression = files.compression](const Dataset& paths) {
    return make_dataset({
        .name = name,
        .inputs = {paths},
        .open = [=](const Pass& pass) -> StreamPtr {
          return std::make_unique<FileSequence>(pass.input(), open, compression);
        },
        .spec = [=] { return spec; },
    });
  };
  if (files.parallel_reads == 1) return in_sequence(files.paths);
  const auto of_one_file = [=](const Nest& path) {
    return in_sequence(Dataset::from_tensors(path));
  };
  return files.paths.interleave(pure(of_one_file), files.parallel_reads, 1, files.parallel_reads);
}

/// A dataset of the strings of a `Source`, which reads a file like io::RecordReader.
template <class Source, class... Arguments>
Dataset strings_of_files(const char* name, const Files& files, Arguments... arguments) {
  const auto open = [=](const std::string& path, io::Compression compression) {
    auto source = std::make_unique<Source>(path, compression, arguments...);
    return stream_of([source = std::move(source)]() -> std::optional<Chunk> {
      std::vector<std::string_view> records;
      for (auto record = source->next(); record; record = source->next_buffered()) {
        records.push_back(*record);
        if (records.size() == kMostRecordsPerChunk) break;
      }
      if (records.empty()) return std::nullopt;
      return Chunk::of_rows(constant(records), std::ssize(records));
    });
  };
  return records_of_files(name, files, spec_tensor({DType::String, {}}), open);
}

class LineReader {
 public:
  LineReader(const std::string& path, io::Compression compression) : bytes_(path, compression) {
    bytes_.begin_text();
  }

  std::optional<std::string_view> next_buffered() {
    const size_t end = bytes_.buffered().find('\n');
    if (end == std::string_view::npos) return std::nullopt;
    has_line_feeds_ = true;
    return take(end, 1);
  }

  std::optional<std::string_view> next() {
    cleaned_.clear();
    do {
      if (const std::optional<std::string_view> line = next_buffered()) return line;
    } while (bytes_.read_more());
    const std::string_view rest = bytes_.buffered();
    if (!has_line_feeds_ && !rest.empty() && rest.find('\r') < rest.size() - 1) {
      fail("'{}' ends its lines with carriage returns alone. Save it with LF or CRLF.",
           bytes_.path());
    }
    const std::string_view last = take(rest.size(), 0);
    return last.empty() ? std::nullopt : std::optional(last);
  }

 private:
  std::string_view take(size_t length, size_t break_length) {
    std::string_view line = bytes_.buffered().substr(0, length);
    bytes_.consume(length + break_length);
    if (line.ends_with('\r')) line.remove_suffix(1);
    if (line.find('\r') == std::string_view::npos) return line;
    std::erase(cleaned_.emplace_front(line), '\r');
    return cleaned_.front();
  }

  io::ByteReader bytes_;
  std::forward_list<std::string> cleaned_;
  bool has_line_feeds_ = false;
};

class FixedLengthReader {
 public:
  FixedLengthReader(const std::string& path, io::Compression compression, size_t length,
                    size_t header, size_t footer)
      : bytes_(path, compression), length_(length), footer_(footer) {
    if (!bytes_.fill(header + footer)) fail("'{}' is shorter than its header and footer.", path);
    bytes_.consume(header);
  }

  std::optional<std::string_view> next_buffered() {
    const std::string_view rest = bytes_.buffered();
    if (rest.size() < length_ + footer_) return std::nullopt;
    bytes_.consume(length_);
    ++records_read_;
    return rest.substr(0, length_);
  }

  std::optional<std::string_view> next() {
    if (!bytes_.fill(length_ + footer_) && bytes_.buffered().size() > footer_) {
      fail("'{}', record {}: it has only {} of its {} bytes.", bytes_.path(), records_read_ + 1,
           bytes_.buffered().size() - footer_, length_);
    }
    return next_buffered();
  }

 private:
  io::ByteReader bytes_;
  size_t length_, footer_;
  int64_t records_read_ = 0;
};

Nest tuple_of_columns(Inputs columns) { return Nest::tuple({columns.begin(), columns.end()}); }

class CsvStream final : public Stream {
 public:
  CsvStream(const std::string& path, io::Compression compression, Inputs defaults,
            const io::CsvFormat& format, bool header)
      : empty_rows_(format.empty_rows),
        file_(path, compression, format),
        table_(defaults, format),
        several_columns_(defaults.size() > 1 ||
                         (!format.columns.empty() && format.columns[0] > 0)) {
    if (!header) return;
    const io::CsvRecord* names = file_.next();
    while (names && (names->is_blank() ? several_columns_ : is_no_record(*names))) {
      names = file_.next();
    }
    if (!names) fail("'{}' is empty, but a header was expected.", path);
    if (names->problem) fail("{}", file_.complaint(names->problem));
    several_columns_ |= names->fields.size() > 1;
  }

  std::optional<Chunk> next() override {
    while (complaint_.empty() && table_.rows() < kMostRecordsPerChunk) {
      const io::CsvRecord* record = std::exchange(held_, nullptr);
      if (!record) record = file_.next(table_.rows() > 0);
      if (!record) break;
      take(*record);
    }
    const int64_t rows = table_.rows();
    if (rows > 0) return Chunk::of_rows(tuple_of_columns(table_.take({rows})), rows);
    if (complaint_.empty()) return std::nullopt;
    throw BadRecord(std::exchange(complaint_, {}));
  }

 private:
  bool is_no_record(const io::CsvRecord& record) const {
    return record.is_only_delimiters && empty_rows_ != io::EmptyRows::Defaults;
  }

  void take(const io::CsvRecord& record) {
    several_columns_ |= record.fields.size() > 1;
    if (several_columns_ && record.is_blank()) return;
    if (is_no_record(record)) {
      if (empty_rows_ == io::EmptyRows::Skip || !doubt_.empty()) return;
      doubt_ = file_.complaint(
          "it has only delimiters. Pass empty_rows='skip' if that is a spreadsheet's empty row, or "
          "empty_rows='defaults' if it is a record whose values are all missing");
    } else if (!doubt_.empty()) {
      complaint_ = std::exchange(doubt_, {});
      held_ = &record;
    } else if (const std::string cause = table_.add(record); !cause.empty()) {
      complaint_ = file_.complaint(cause);
    }
  }

  io::EmptyRows empty_rows_;
  io::CsvFile file_;
  io::CsvTable table_;
  bool several_columns_;
  /// It waits until the records before the bad one are handed out.
  std::string complaint_;
  /// About an empty row. It becomes the complaint if a record follows, which is then held back.
  std::string doubt_;
  const io::CsvRecord* held_ = nullptr;
};

}  // namespace
}  // namespace pipeline

Dataset list_files(const Tensor& patterns, bool shuffle, std::optional<int64_t> seed) {
  const Tensor paths = io::matching_files(patterns);
  if (paths.dim(0) == 0) fail("list_files: no file matches {}.", format_elements(patterns));
  const Dataset sorted = Dataset::from_tensor_slices(paths);
  return shuffle ? sorted.shuffle(paths.dim(0).value_or(kUnknownCardinality), seed) : sorted;
}

Dataset text_lines(const Files& files) {
  return pipeline::strings_of_files<pipeline::LineReader>("text_lines", files);
}

Dataset fixed_length_records(const Files& files, int64_t record_bytes, int64_t header_bytes,
                             int64_t footer_bytes) {
  using namespace pipeline;
  constexpr const char* kName = "fixed_length_records";
  check_at_least(kName, "record_bytes", record_bytes, 1);
  check_at_least(kName, "header_bytes", header_bytes, 0);
  check_at_least(kName, "footer_bytes", footer_bytes, 0);
  return strings_of_files<FixedLengthReader>(kName, files, record_bytes, header_bytes,
                                             footer_bytes);
}

Dataset tf_records(const Files& files) {
  return pipeline::strings_of_files<io::RecordReader>("tf_records", files);
}

Dataset csv_records(const Files& files, const std::vector<Tensor>& defaults,
                    const io::CsvFormat& format, bool header) {
  using namespace pipeline;
  io::check_csv_arguments("CsvDataset", defaults, format);
  std::vector<Tensor> values, spec;
  for (const Tensor& value : defaults) {
    values.push_back(value.computed());
    spec.push_back(spec_tensor({value.dtype(), {}}));
  }
  const auto open = [=](const std::string& path, io::Compression compression) -> StreamPtr {
    return std::make_unique<CsvStream>(path, compression, values, format, header);
  };
  return records_of_files("csv_records", files, tuple_of_columns(spec), open);
}

}  // namespace ef
