// Denormal numbers slow arithmetic down many times over, so kernels treat them as zero. The mode
// is restored afterwards: the rest of the program keeps IEEE behaviour.
#pragma once

#include <cstdint>

namespace ef {

#if defined(__x86_64__)
inline constexpr uint64_t kFlushDenormals = 0x8040;  // MXCSR: flush to zero, denormals are zero
inline uint64_t float_mode() { return __builtin_ia32_stmxcsr(); }
inline void set_float_mode(uint64_t mode) { __builtin_ia32_ldmxcsr(static_cast<uint32_t>(mode)); }
#elif defined(__aarch64__)
inline constexpr uint64_t kFlushDenormals = 1U << 24;  // FPCR.FZ
inline uint64_t float_mode() {
  uint64_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
inline void set_float_mode(uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
#else
inline constexpr uint64_t kFlushDenormals = 0;
inline uint64_t float_mode() { return 0; }
inline void set_float_mode(uint64_t /*mode*/) {}
#endif

class KernelFloatMode {
 public:
  KernelFloatMode() : previous_(float_mode()) { set_float_mode(previous_ | kFlushDenormals); }
  KernelFloatMode(const KernelFloatMode&) = delete;
  KernelFloatMode& operator=(const KernelFloatMode&) = delete;
  ~KernelFloatMode() { set_float_mode(previous_); }

 private:
  uint64_t previous_;
};

}  // namespace ef
