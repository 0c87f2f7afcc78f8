// TFRecord files: byte strings, each with its length and checksums.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace ef::io {

enum class Compression : uint8_t { None, Zlib, Gzip };
/// From "", "ZLIB" or "GZIP".
Compression compression_named(std::string_view name);

/// Writes records as they come. To read them, see tf_records() in data/files.h.
class RecordWriter {
 public:
  /// `level` is zlib's, from 0 to 9, or -1 for its default.
  explicit RecordWriter(const std::string& path, Compression compression = Compression::None,
                        int level = -1);
  RecordWriter(const RecordWriter&) = delete;
  RecordWriter& operator=(const RecordWriter&) = delete;
  /// Closes the file. Only close() can throw if that fails.
  ~RecordWriter();

  void write(std::string_view record);
  /// Afterwards a reader finds all the records so far.
  void flush();
  void close();

 private:
  struct State;
  State& open_state();

  std::string path_;
  std::unique_ptr<State> state_;
};

}  // namespace ef::io
