// A record is its length (8 bytes), the length's checksum (4), its bytes and their checksum (4).
#include "eagerflow/io/records.h"

#include <zlib.h>

#include <bit>
#include <cstdio>
#include <cstring>

#include "core/fail.h"
#include "io/byte_reader.h"
#include "io/crc32c.h"
#include "io/file_error.h"

namespace ef::io {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr size_t kRecordHeadBytes = 12;
constexpr size_t kRecordFrameBytes = 16;

uint32_t record_checksum(std::string_view bytes) {
  return std::rotr(crc32c(bytes), 15) + 0xA282EAD8;
}

void append_with_checksum(std::string& out, std::string_view bytes) {
  const uint32_t checksum = record_checksum(bytes);
  out.append(bytes).append(reinterpret_cast<const char*>(&checksum), sizeof checksum);
}

/// The checksum follows the bytes in memory.
bool checksum_holds(std::string_view bytes) {
  const uint32_t checksum = record_checksum(bytes);
  return std::memcmp(bytes.data() + bytes.size(), &checksum, sizeof checksum) == 0;
}

/// Nothing if the head is incomplete or damaged.
std::optional<uint64_t> record_length(std::string_view head) {
  uint64_t length = 0;
  if (head.size() < kRecordHeadBytes || !checksum_holds(head.substr(0, sizeof length))) return {};
  std::memcpy(&length, head.data(), sizeof length);
  return length <= INT64_MAX ? std::optional(length) : std::nullopt;
}

}  // namespace

void append_record(std::string& out, std::string_view record) {
  const uint64_t length = record.size();
  append_with_checksum(out, {reinterpret_cast<const char*>(&length), sizeof length});
  append_with_checksum(out, record);
}

std::optional<std::string_view> RecordReader::next_buffered() {
  const std::string_view bytes = bytes_.buffered();
  const std::optional<uint64_t> length = record_length(bytes);
  if (!length || bytes.size() < *length + kRecordFrameBytes) return std::nullopt;
  const std::string_view record = bytes.substr(kRecordHeadBytes, *length);
  if (!checksum_holds(record)) return std::nullopt;
  bytes_.consume(*length + kRecordFrameBytes);
  ++records_read_;
  return record;
}

std::optional<std::string_view> RecordReader::next() {
  if (!bytes_.fill(1)) return std::nullopt;
  if (!bytes_.fill(kRecordHeadBytes)) fail_on_record("the file ends inside it");
  const std::optional<uint64_t> length = record_length(bytes_.buffered());
  if (!length && records_read_ == 0) {
    bytes_.refuse_gzip();
    fail_on_record("this is not a TFRecord file, or it needs another `compression_type`");
  }
  if (!length) fail_on_record("its length does not match its checksum");
  if (!bytes_.fill(*length + kRecordFrameBytes)) fail_on_record("the file ends inside it");
  const std::optional<std::string_view> record = next_buffered();
  if (!record) fail_on_record("its bytes do not match their checksum");
  return record;
}

void RecordReader::fail_on_record(std::string_view cause) const {
  fail(ErrorKind::DataLoss, "'{}', record {} (at byte {}): {}.", bytes_.path(), records_read_ + 1,
       bytes_.position(), cause);
}

struct RecordWriter::State {
  State() = default;
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() {
    if (compressed) deflateEnd(&stream);
    if (file) std::fclose(file);
  }

  /// `flush` is zlib's. Returns whether all was written.
  bool put(std::string_view bytes, int flush) {
    if (!compressed) return std::fwrite(bytes.data(), 1, bytes.size(), file) == bytes.size();
    do {
      const std::string_view part = bytes.substr(0, size_t{1} << 30);
      bytes.remove_prefix(part.size());
      stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(part.data()));
      stream.avail_in = part.size();
      do {
        Bytef out[16 << 10];
        stream.next_out = out;
        stream.avail_out = sizeof out;
        deflate(&stream, flush);
        const size_t count = sizeof out - stream.avail_out;
        if (std::fwrite(out, 1, count, file) != count) return false;
      } while (stream.avail_out == 0);
    } while (!bytes.empty());
    return true;
  }

  std::FILE* file = nullptr;
  bool compressed = false;
  z_stream stream{};
  std::string framed;
};

RecordWriter::RecordWriter(const std::string& path, Compression compression, int level)
    : path_(path), state_(std::make_unique<State>()) {
  if (compression != Compression::None) {
    state_->compressed = deflateInit2(&state_->stream, level, Z_DEFLATED,
                                      window_bits_of(compression), 8, Z_DEFAULT_STRATEGY) == Z_OK;
    if (!state_->compressed) fail("the compression level must be -1 to 9, but it is {}.", level);
  }
  state_->file = std::fopen(system_path(path), "wbe");
  if (!state_->file) fail_on_file("write", path);
}

RecordWriter::~RecordWriter() {
  if (state_) state_->put("", Z_FINISH);
}

RecordWriter::State& RecordWriter::open_state() {
  if (!state_) fail(ErrorKind::FailedPrecondition, "the writer of '{}' is closed.", path_);
  return *state_;
}

void RecordWriter::write(std::string_view record) {
  State& state = open_state();
  state.framed.clear();
  append_record(state.framed, record);
  if (!state.put(state.framed, Z_NO_FLUSH)) fail_on_file("write", path_);
}

void RecordWriter::flush() {
  State& state = open_state();
  if (!state.put("", Z_SYNC_FLUSH) || std::fflush(state.file) != 0) fail_on_file("write", path_);
}

void RecordWriter::close() {
  const std::unique_ptr<State> state = std::move(state_);
  if (!state) return;
  if (!state->put("", Z_FINISH) || std::fflush(state->file) != 0) fail_on_file("write", path_);
}

}  // namespace ef::io
