#include "eagerflow/io/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "core/fail.h"
#include "io/file_error.h"

namespace ef {
namespace {

/// Some systems refuse a single read or write of 2 GiB.
constexpr size_t kMaxFileTransfer = size_t{1} << 30;

ErrorKind kind_of_errno(int code) {
  if (code == ENOENT) return ErrorKind::NotFound;
  const bool full = code == ENOSPC || code == EDQUOT || code == EFBIG || code == EMFILE;
  return full ? ErrorKind::ResourceExhausted : ErrorKind::FailedPrecondition;
}

}  // namespace

const char* system_path(const std::string& path) {
  if (path.find('\0') != std::string::npos) fail("a path cannot contain a zero byte.");
  // The system would take "gs://bucket" for a local folder named "gs:".
  if (const size_t scheme = path.find("://");
      scheme != std::string::npos && scheme < path.find('/')) {
    fail(ErrorKind::Unimplemented, "Only local paths are implemented, but got '{}'.", path);
  }
  return path.c_str();
}

void fail_on_file(std::string_view action, std::string_view path) {
  const int code = errno;
  fail(kind_of_errno(code), "cannot {} '{}': {}.", action, path, std::strerror(code));
}

AtomicFile::AtomicFile(const std::string& path) : path_(path) {
  char resolved[PATH_MAX];
  if (::realpath(system_path(path), resolved)) path_ = resolved;
  struct stat previous {};
  const bool replaces = ::stat(path_.c_str(), &previous) == 0;
  if (replaces && !S_ISREG(previous.st_mode)) {
    fail(ErrorKind::FailedPrecondition, "cannot write '{}': it is a folder or a device.", path);
  }
  const std::string folder = folder_of(path_);
  make_folders(folder);
  static std::atomic<uint64_t> count{0};
  do {
    temporary_path_ = fmt::format("{}/.eagerflow-{}-{}.tmp", folder, ::getpid(), count++);
    descriptor_ = ::open(temporary_path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  } while (descriptor_ < 0 && errno == EEXIST);
  if (descriptor_ < 0) fail_on_file("write", path);
  if (replaces) ::fchmod(descriptor_, (previous.st_mode & 0777) | S_IRUSR | S_IWUSR);
}

void AtomicFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const std::string_view part = bytes.substr(0, kMaxFileTransfer);
    const ssize_t written = ::write(descriptor_, part.data(), part.size());
    if (written < 0 && errno != EINTR) fail_on_file("write", path_);
    if (written > 0) bytes.remove_prefix(written);
  }
}

void AtomicFile::commit() {
  if (::fsync(descriptor_) != 0 || ::rename(temporary_path_.c_str(), path_.c_str()) != 0) {
    fail_on_file("write", path_);
  }
  ::close(std::exchange(descriptor_, -1));
  // This makes the new name survive a power cut. Either file is whole, so it may fail.
  const int folder = ::open(folder_of(path_).c_str(), O_RDONLY | O_CLOEXEC);
  if (folder < 0) return;
  ::fsync(folder);
  ::close(folder);
}

void AtomicFile::discard() noexcept {
  if (descriptor_ < 0) return;
  ::close(std::exchange(descriptor_, -1));
  ::unlink(temporary_path_.c_str());
}

InputFile::InputFile(std::string path) : path_(std::move(path)) {
  // Opening a pipe would otherwise wait for a writer.
  descriptor_ = ::open(system_path(path_), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor_ < 0) fail_on_file("open", path_);
  struct stat status {};
  if (::fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) {
    ::close(descriptor_);
    fail(ErrorKind::FailedPrecondition, "cannot read '{}': it is a folder or a device.", path_);
  }
  size_ = status.st_size;
}

InputFile::~InputFile() { ::close(descriptor_); }

void InputFile::check_range(int64_t offset, int64_t count) const {
  if (offset >= 0 && count >= 0 && count <= size_ - offset) return;
  fail(ErrorKind::DataLoss, "'{}' is cut short: it has {} bytes, but {} are needed at offset {}.",
       path_, size_, count, offset);
}

void InputFile::read(int64_t offset, int64_t count, void* out) const {
  check_range(offset, count);
  for (int64_t done = 0; done < count;) {
    const auto left = static_cast<size_t>(count - done);
    const ssize_t got = ::pread(descriptor_, static_cast<char*>(out) + done,
                                left < kMaxFileTransfer ? left : kMaxFileTransfer, offset + done);
    if (got == 0) fail(ErrorKind::DataLoss, "'{}' shrank while it was being read.", path_);
    if (got < 0 && errno != EINTR) fail_on_file("read", path_);
    if (got > 0) done += got;
  }
}

std::string InputFile::read(int64_t offset, int64_t count) const {
  check_range(offset, count);
  std::string bytes(count, '\0');
  read(offset, count, bytes.data());
  return bytes;
}

std::string read_file_bytes(const std::string& path) {
  const InputFile file(path);
  return file.read(0, file.size());
}

void write_file_atomically(const std::string& path, std::string_view bytes) {
  AtomicFile file(path);
  file.write(bytes);
  file.commit();
}

bool file_exists(const std::string& path) { return ::access(system_path(path), F_OK) == 0; }

void remove_file(const std::string& path) {
  if (::unlink(system_path(path)) != 0 && errno != ENOENT) fail_on_file("remove", path);
}

void make_folders(const std::string& path) {
  if (file_exists(path)) return;
  if (const std::string above = folder_of(path); above != path) make_folders(above);
  if (::mkdir(path.c_str(), 0777) != 0 && errno != EEXIST) fail_on_file("make the folder", path);
}

std::string folder_of(const std::string& path) {
  const size_t slash = path.rfind('/');
  if (slash == std::string::npos) return ".";
  return slash == 0 ? "/" : path.substr(0, slash);
}

}  // namespace ef
