// The services of the language that embeds Eagerflow. The defaults suit a C++ program.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace ef {

class Host {
 public:
  virtual ~Host() = default;

  /// "file:line" of the user's code that is running, or "" if that is not known.
  virtual std::string caller_location() { return {}; }
  /// Identifies the chain of the user's call sites that led here; 0 if that is not known.
  virtual uint64_t call_path() { return 0; }
  /// Throws if the user asked the program to stop.
  virtual void check_interrupt() {}
  /// Tells the user of something that is not an error. Goes to standard error.
  virtual void report(std::string_view message);
  /// Writes to the program's standard output, or standard error.
  virtual void write(std::string_view text, bool to_error_stream);
  /// Releases the host's global lock if this thread holds it; the result goes to resume().
  virtual void* suspend() { return nullptr; }
  virtual void resume(void* /*suspended*/) {}
};

Host& host();
/// Installs a host, which must live as long as the process.
void set_host(Host& host);

/// Lets the host's other threads run during a long computation or a wait. Regions may nest.
class BlockingRegion {
 public:
  explicit BlockingRegion(bool enabled = true) : suspended_(enabled ? host().suspend() : nullptr) {}
  BlockingRegion(const BlockingRegion&) = delete;
  BlockingRegion& operator=(const BlockingRegion&) = delete;
  ~BlockingRegion() {
    if (suspended_) host().resume(suspended_);
  }

 private:
  void* suspended_;
};

}  // namespace ef
