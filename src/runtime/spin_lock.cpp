#include "runtime/spin_lock.h"

#include <unistd.h>

#include "core/machine.h"
#include "eagerflow/core/host.h"

namespace ef {

void wait_for_lock(std::atomic_flag& lock) {
  constexpr int kSpins = 256;
  constexpr int kNapMicroseconds = 20;
  for (int i = 0; i < kSpins; ++i) {
    if (!lock.test(std::memory_order_relaxed)) return;
    cpu_relax();
  }
  const BlockingRegion region;
  while (lock.test(std::memory_order_relaxed)) usleep(kNapMicroseconds);
}

}  // namespace ef
