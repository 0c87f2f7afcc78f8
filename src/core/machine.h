// What the machine offers this process.
#pragma once

#include <cstdint>

namespace ef {

/// The cores that the process's affinity mask and cgroup quota allow.
int usable_cores();

/// The size of one core's level-2 cache.
int64_t core_cache_bytes();

/// A monotonic clock.
int64_t now_nanoseconds();

/// Tells the core that this is a spin-wait.
inline void cpu_relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace ef
