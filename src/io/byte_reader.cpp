#include "io/byte_reader.h"

#include <zlib.h>

#include <algorithm>
#include <cstring>

#include "core/fail.h"

namespace ef::io {
namespace {

constexpr size_t kReadBlockBytes = 128 << 10;
/// zlib counts bytes in 32 bits.
constexpr size_t kLargestReadBytes = size_t{1} << 30;

}  // namespace

Compression compression_named(std::string_view name) {
  if (name.empty()) return Compression::None;
  if (name == "ZLIB") return Compression::Zlib;
  if (name == "GZIP") return Compression::Gzip;
  fail(ErrorKind::Value, "`compression_type` must be '', 'ZLIB' or 'GZIP', but it is '{}'.", name);
}

struct ByteReader::Inflater {
  explicit Inflater(Compression format) : name(format == Compression::Gzip ? "GZIP" : "ZLIB") {
    if (inflateInit2(&stream, window_bits_of(format)) != Z_OK) throw std::bad_alloc();
  }
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater() { inflateEnd(&stream); }

  const char* name;
  z_stream stream{};
  /// A file may hold several compressed streams, and may end only between them.
  bool inside_stream = false;
  char input[32 << 10];
};

ByteReader::ByteReader(const std::string& path, Compression compression) : file_(path) {
  if (compression != Compression::None) inflater_ = std::make_unique<Inflater>(compression);
}

ByteReader::~ByteReader() = default;

size_t ByteReader::read_stored(char* out, size_t most) {
  const int64_t count = std::min<int64_t>(most, file_.size() - file_offset_);
  file_.read(file_offset_, count, out);
  file_offset_ += count;
  return count;
}

size_t ByteReader::read_compressed(char* out, size_t most) {
  z_stream& stream = inflater_->stream;
  stream.next_out = reinterpret_cast<Bytef*>(out);
  stream.avail_out = most;
  int status = Z_OK;
  while (status == Z_OK && stream.avail_out > 0) {
    if (stream.avail_in == 0) {
      stream.next_in = reinterpret_cast<Bytef*>(inflater_->input);
      stream.avail_in = read_stored(inflater_->input, sizeof inflater_->input);
      if (stream.avail_in == 0 && !inflater_->inside_stream) break;
    }
    status = inflate(&stream, Z_NO_FLUSH);
    inflater_->inside_stream = status != Z_STREAM_END;
    if (status == Z_STREAM_END) status = inflateReset(&stream);
  }
  // What came before damage is handed out first. zlib then fails in the same way again.
  if (status == Z_OK || stream.avail_out < most) return most - stream.avail_out;
  fail(ErrorKind::DataLoss,
       "'{}' is damaged or is not in the {} format: {}, after {} decompressed bytes.", path(),
       inflater_->name, stream.msg ? stream.msg : "it is cut short", consumed_ + end_ - begin_);
}

bool ByteReader::read_more() {
  const size_t kept = end_ - begin_;
  std::memmove(buffer_.data(), buffer_.data() + begin_, kept);
  begin_ = 0;
  end_ = kept;
  // Doubling keeps the cost of a long record linear, though its parser starts again each time.
  size_t wanted = std::clamp(kept, kReadBlockBytes, kLargestReadBytes);
  if (!inflater_) wanted = std::min<size_t>(wanted, file_.size() - file_offset_);
  if (buffer_.size() < kept + wanted) buffer_.resize(kept + wanted);
  char* out = buffer_.data() + kept;
  end_ += inflater_ ? read_compressed(out, wanted) : read_stored(out, wanted);
  return end_ > kept;
}

bool ByteReader::fill(uint64_t count) {
  while (buffered().size() < count) {
    if (!read_more()) return false;
  }
  return true;
}

void ByteReader::refuse_gzip() {
  if (!fill(3) || !buffered().starts_with("\x1F\x8B\x08")) return;
  fail(ErrorKind::DataLoss, "'{}' is compressed. Pass compression_type='GZIP'.", path());
}

void ByteReader::begin_text() {
  refuse_gzip();
  consume(buffered().size() - without_byte_order_mark(buffered(), path()).size());
}

std::string_view without_byte_order_mark(std::string_view text, std::string_view path) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    fail("'{}' begins with the byte-order mark of UTF-16. Save it as UTF-8.", path);
  }
  return text.substr(text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
}

}  // namespace ef::io
