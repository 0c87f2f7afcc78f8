// Highway's set-up. Every kernel file includes this before any Highway header:
//
//   #include "cpu/target.h"
//   #undef HWY_TARGET_INCLUDE
//   #define HWY_TARGET_INCLUDE "cpu/this_file.cpp"
//   #include <hwy/foreach_target.h>
//   #include <hwy/highway.h>
//
//   #include "cpu/vector_math-inl.h"
//
// and calls its kernels through HWY_EXPORT and HWY_DYNAMIC_DISPATCH. Vectors have a size that is
// known at compile time. The baseline may be HWY_SCALAR, whose vectors have a single lane.
#pragma once

// Each target costs a compilation of every kernel, so only AVX3, AVX2, NEON and the baseline are
// built. Better targets have lower bits: the masks cover all above AVX3, and all of Arm above NEON.
#define HWY_DISABLED_TARGETS               \
  ((HWY_AVX3 - 1) | HWY_SSE4 | HWY_SSSE3 | \
   ((HWY_NEON - 1) & ~((2LL << HWY_HIGHEST_TARGET_BIT_X86) - 1)))

// Has GCC alternate the instructions of a function's independent computations, which on x86 it
// would leave in the order of the source.
#ifdef __clang__
#define EF_INTERLEAVED
#else
#define EF_INTERLEAVED __attribute__((optimize("schedule-insns", "sched-pressure")))
#endif

namespace ef::cpu {

/// Obeys EAGERFLOW_INSTRUCTION_SET.
bool select_instruction_set_from_environment() noexcept;
/// Initialised at start-up in any program that links a kernel.
inline const bool kInstructionSetSelected = select_instruction_set_from_environment();

}  // namespace ef::cpu
