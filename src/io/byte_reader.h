#pragma once

#include <memory>
#include <optional>

#include "eagerflow/io/file.h"
#include "eagerflow/io/records.h"

namespace ef::io {

inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

/// zlib's `windowBits` for a format.
inline int window_bits_of(Compression compression) {
  return compression == Compression::Gzip ? 15 + 16 : 15;
}

/// Reads a file from its start, and decompresses it. Its memory follows the bytes that really
/// come, never a length that the file claims.
class ByteReader {
 public:
  ByteReader(const std::string& path, Compression compression);
  ~ByteReader();

  const std::string& path() const { return file_.path(); }
  /// The bytes that were read and not yet consumed. Reading more invalidates the view.
  std::string_view buffered() const { return {buffer_.data() + begin_, end_ - begin_}; }
  void consume(size_t count) {
    begin_ += count;
    consumed_ += count;
  }
  /// How many bytes have been consumed.
  int64_t position() const { return consumed_; }

  /// Adds to the buffered bytes. False at the end of the file.
  bool read_more();
  /// Reads until `count` bytes are buffered. False if the file ends first.
  bool fill(uint64_t count);

  /// Throws if the next bytes begin a gzip file, which the caller took for something else.
  void refuse_gzip();
  /// Consumes a byte-order mark, and throws if the file is plainly not UTF-8 text.
  void begin_text();

 private:
  struct Inflater;
  size_t read_stored(char* out, size_t most);
  size_t read_compressed(char* out, size_t most);

  InputFile file_;
  int64_t file_offset_ = 0;
  std::unique_ptr<Inflater> inflater_;
  std::string buffer_;
  size_t begin_ = 0, end_ = 0;
  int64_t consumed_ = 0;
};

/// `text` without a UTF-8 byte-order mark. Throws if it has the mark of another encoding.
std::string_view without_byte_order_mark(std::string_view text, std::string_view path);

/// Appends a record in TFRecord's framing.
void append_record(std::string& out, std::string_view record);

/// Reads what append_record() wrote.
class RecordReader {
 public:
  RecordReader(const std::string& path, Compression compression) : bytes_(path, compression) {}

  /// The next record, or nothing at the end. Throws DataLoss for a damaged one. It invalidates the
  /// views of earlier records.
  std::optional<std::string_view> next();
  /// The next record if it is buffered and sound. Earlier views stay valid.
  std::optional<std::string_view> next_buffered();

 private:
  [[noreturn]] void fail_on_record(std::string_view cause) const;

  ByteReader bytes_;
  int64_t records_read_ = 0;
};

}  // namespace ef::io
