#pragma once

#include <unistd.h>

namespace ef::python {

/// Python ends a daemon thread that asks for the GIL after exit by unwinding its stack, which
/// aborts the process at the first noexcept frame. Such a thread stops here instead.
class ExitBarrier {
 public:
  ExitBarrier() = default;
  ExitBarrier(const ExitBarrier&) = delete;
  ExitBarrier& operator=(const ExitBarrier&) = delete;
  ~ExitBarrier() {
    while (!passed_) pause();
  }
  void pass() { passed_ = true; }

 private:
  bool passed_ = false;
};

}  // namespace ef::python
