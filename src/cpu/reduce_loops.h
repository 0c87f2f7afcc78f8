// The inner loops of reductions. Each runs on one thread, over a block that is short enough for
// plain accumulation to be accurate.
#pragma once

#include <limits>

#include "cpu/reduce.h"

namespace ef::cpu {

struct ReduceLoops {
  /// out[r] is the reduction of row r of a dense matrix.
  void (*rows)(const void* x, void* out, int64_t rows, int64_t width);
  /// out[c] is the reduction of column c of a matrix of at least one row, with rows `stride` apart.
  void (*columns)(const void* x, void* out, int64_t rows, int64_t width, int64_t stride);
};

ReduceLoops reduce_loops(Reducer reducer, DType dtype);

/// The reduction of no elements.
template <class T>
constexpr T reducer_identity(Reducer reducer) {
  using Limits = std::numeric_limits<T>;
  if (reducer == Reducer::Max) return Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
  if (reducer == Reducer::Min) return Limits::has_infinity ? Limits::infinity() : Limits::max();
  return reducer == Reducer::Product ? 1 : 0;
}

/// The type in which T's sums and products are formed: integers wrap, as only unsigned ones may.
template <class T>
using Accumulator = std::conditional_t<std::is_integral_v<T>, uint64_t, double>;

}  // namespace ef::cpu
