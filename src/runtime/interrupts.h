// Where long work lets the user interrupt it.
#pragma once

#include <cstdint>

namespace ef {

/// How long work goes on without looking for an interrupt.
inline constexpr int64_t kNanosecondsBetweenInterrupts = 50'000'000;

/// Throws if the user asked the program to stop. It asks the host only now and then.
void allow_interrupt();

/// Makes allow_interrupt() do nothing on this thread, for work that must not be left half done.
class UninterruptedScope {
 public:
  UninterruptedScope() { ++depth_; }
  UninterruptedScope(const UninterruptedScope&) = delete;
  UninterruptedScope& operator=(const UninterruptedScope&) = delete;
  ~UninterruptedScope() { --depth_; }

  static bool active() { return depth_ > 0; }

 private:
  static inline constinit thread_local int depth_ = 0;
};

}  // namespace ef
