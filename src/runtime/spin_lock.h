#pragma once

#include <atomic>

namespace ef {

/// Waits for a lock that another thread holds. The holder may need the host's lock to go on, so a
/// long wait gives that up.
void wait_for_lock(std::atomic_flag& lock);

/// For locks that are almost never contended: taking one is a single atomic instruction.
class SpinGuard {
 public:
  explicit SpinGuard(std::atomic_flag& lock) : lock_(lock) {
    while (lock_.test_and_set(std::memory_order_acquire)) wait_for_lock(lock_);
  }
  SpinGuard(const SpinGuard&) = delete;
  SpinGuard& operator=(const SpinGuard&) = delete;
  ~SpinGuard() { lock_.clear(std::memory_order_release); }

 private:
  std::atomic_flag& lock_;
};

}  // namespace ef
