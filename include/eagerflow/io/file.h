// Files. A missing file is a NotFound error and a full disk is ResourceExhausted.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace ef {

/// A file that replaces `path` all at once. Until commit() returns, `path` holds what it held
/// before, whatever happens to the process or the disk. Without commit() nothing changes.
class AtomicFile {
 public:
  /// Creates the missing folders and, beside `path`, an empty hidden file. If `path` is a symbolic
  /// link, its target is what gets replaced. The permissions of a replaced file are kept.
  explicit AtomicFile(const std::string& path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile() { discard(); }

  /// For a library that writes by name. It must close the file before commit().
  const std::string& temporary_path() const { return temporary_path_; }
  void write(std::string_view bytes);
  void commit();
  void discard() noexcept;

 private:
  std::string path_;
  std::string temporary_path_;
  int descriptor_ = -1;
};

/// A regular file, open for reading at any offset and from any thread.
class InputFile {
 public:
  explicit InputFile(std::string path);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  const std::string& path() const { return path_; }
  /// In bytes, when it was opened.
  int64_t size() const { return size_; }
  /// Reads exactly `count` bytes, or throws DataLoss.
  void read(int64_t offset, int64_t count, void* out) const;
  std::string read(int64_t offset, int64_t count) const;

 private:
  void check_range(int64_t offset, int64_t count) const;

  std::string path_;
  int descriptor_ = -1;
  int64_t size_ = 0;
};

std::string read_file_bytes(const std::string& path);
void write_file_atomically(const std::string& path, std::string_view bytes);
bool file_exists(const std::string& path);
/// A file that is not there is no error.
void remove_file(const std::string& path);
/// Makes a folder and those above it, unless they exist.
void make_folders(const std::string& path);
/// "a/b" gives "a", and "b" gives ".".
std::string folder_of(const std::string& path);

}  // namespace ef
