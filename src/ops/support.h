// Helpers for those who define primitives. Every error opens with `op`.
#pragma once

#include <string_view>

#include "core/fail.h"
#include "eagerflow/core/function_ref.h"
#include "eagerflow/runtime/primitive.h"

namespace ef {

/// A set of dtypes: bit i stands for DType(i).
using DTypeSet = uint32_t;

constexpr DTypeSet dtype_bit(DType dtype) { return 1U << static_cast<int>(dtype); }
/// `first` to `last` inclusive, in the order of DType.
constexpr DTypeSet dtype_range(DType first, DType last) {
  return 2 * dtype_bit(last) - dtype_bit(first);
}
inline constexpr DTypeSet kFloatTypes = dtype_range(float16, float64);
inline constexpr DTypeSet kIntegerTypes = dtype_range(int8, uint64);
inline constexpr DTypeSet kIndexTypes = dtype_range(int32, int64);
inline constexpr DTypeSet kNumericTypes = kFloatTypes | kIntegerTypes;
inline constexpr DTypeSet kBoolType = dtype_bit(bool_);
inline constexpr DTypeSet kAllTypes = dtype_range(bool_, DType::String);

[[noreturn]] void fail_on_dtype(std::string_view op, DType dtype, DTypeSet allowed);
[[noreturn]] void fail_on_mixed_dtypes(std::string_view op, DType first, DType second);

// These throw InvalidArgument.
inline void check_dtype(std::string_view op, DType dtype, DTypeSet allowed) {
  if ((dtype_bit(dtype) & allowed) == 0) fail_on_dtype(op, dtype, allowed);
}
inline void check_floating(std::string_view op, const Tensor& x) {
  check_dtype(op, x.dtype(), kFloatTypes);
}
inline void check_numeric(std::string_view op, const Tensor& x) {
  check_dtype(op, x.dtype(), kNumericTypes);
}
inline void check_same_dtype(std::string_view op, const Tensor& a, const Tensor& b) {
  if (a.dtype() != b.dtype()) fail_on_mixed_dtypes(op, a.dtype(), b.dtype());
}
/// An unknown rank passes. `argument` names the tensor in the error.
void check_rank(std::string_view op, std::string_view argument, const Tensor& x, int rank);

/// float16 and bfloat16 as float32; a tensor of any other dtype as it is.
Tensor widened(const Tensor& x);

/// dispatch_all() for a primitive whose kernel lacks float16 and bfloat16: inputs of those dtypes
/// are cast to float32, and float32 outputs are then cast back.
Outputs dispatch_all_widened(const Primitive& primitive, InputList inputs,
                             const Attrs& attrs = Attrs());
/// The same, for a primitive with one output.
Tensor dispatch_widened(const Primitive& primitive, InputList inputs, const Attrs& attrs = Attrs());

/// A Primitive::infer rule for one output that has the type of input 0.
inline void infer_like_first_input(Inputs inputs, const Attrs& /*attrs*/, OutputTypes& outputs) {
  outputs.push_back(inputs[0].type());
}

/// Calls `visitor(float{})` or `visitor(double{})`.
template <class Visitor>
decltype(auto) visit_float(DType dtype, const Visitor& visitor) {
  return dtype == float64 ? visitor(double{}) : visitor(float{});
}

/// A Primitive::split rule for an op whose rows are independent, if input 0 has at least `MinRank`
/// axes. The masks are RowSplit's: `split_by_rows<0b10>` shares input 1.
template <uint32_t SharedInputs = 0, uint32_t SummedOutputs = 0, int MinRank = 2>
RowSplit split_by_rows(const KernelCall& call) {
  return {call.inputs[0].rank() >= MinRank, SharedInputs, SummedOutputs};
}

}  // namespace ef
