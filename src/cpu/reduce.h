// Reductions and scans of float32, float64, int32 and int64. The order of the arithmetic depends
// only on the shape and the instruction set, never on the threads.
#pragma once

#include <cstdint>

#include "eagerflow/core/view.h"

namespace ef::cpu {

enum class Reducer : uint8_t { Sum, Max, Min, Product };

/// Reduces the axes of `x` whose bits are set in `mask`. `out` has at least one element.
void reduce(Reducer reducer, const View& x, uint32_t mask, void* out);

/// The index of the first greatest element along `axis`, or with Min the least. NaN never wins.
void find_extreme(Reducer reducer, const View& x, int axis, int64_t* out);

/// The running Sum or Product along `axis`.
void scan(Reducer reducer, const View& x, int axis, bool exclusive, bool reverse, void* out);

/// Calls `visitor(T{})` with the C++ type of one of the four dtypes.
template <class Visitor>
decltype(auto) visit_reducible(DType dtype, const Visitor& visitor) {
  if (dtype == float32) return visitor(float{});
  if (dtype == float64) return visitor(double{});
  return dtype == int32 ? visitor(int32_t{}) : visitor(int64_t{});
}

}  // namespace ef::cpu
