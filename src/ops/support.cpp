#include "ops/support.h"

#include "eagerflow/ops/math.h"

namespace ef {

void fail_on_dtype(std::string_view op, DType dtype, DTypeSet allowed) {
  std::string names;
  for (int i = 0; i < kDTypeCount; ++i) {
    if (!(allowed & dtype_bit(DType(i)))) continue;
    if (!names.empty()) names += allowed >> i == 1 ? " or " : ", ";
    names += name_of(DType(i));
  }
  fail("{}: the dtype is {}, but has to be {}. Convert it with cast.", op, dtype, names);
}

void fail_on_mixed_dtypes(std::string_view op, DType first, DType second) {
  fail("{}: the dtypes differ: {} and {}. Convert one with cast.", op, first, second);
}

void check_rank(std::string_view op, std::string_view argument, const Tensor& x, int rank) {
  if (!x.shape().has_rank() || x.rank() == rank) return;
  fail("{}: {} has to have rank {}, but its shape is {}.", op, argument, rank, x.shape());
}

Tensor widened(const Tensor& x) { return is_half(x.dtype()) ? cast(x, float32) : x; }

Outputs dispatch_all_widened(const Primitive& primitive, InputList list, const Attrs& attrs) {
  const Inputs inputs = BorrowedTensor::as_tensors(list);
  DType narrow = float32;
  for (const Tensor& input : inputs) {
    if (is_half(input.dtype())) narrow = input.dtype();
  }
  if (narrow == float32) return dispatch_all(primitive, inputs, attrs);
  SmallVector<Tensor, 8> operands;
  for (const Tensor& input : inputs) {
    operands.push_back(input.dtype() == narrow ? cast(input, float32) : input);
  }
  Outputs outputs = dispatch_all(primitive, operands, attrs);
  for (Tensor& output : outputs) {
    if (output.dtype() == float32) output = cast(output, narrow);
  }
  return outputs;
}

Tensor dispatch_widened(const Primitive& primitive, InputList inputs, const Attrs& attrs) {
  for (const Tensor& input : BorrowedTensor::as_tensors(inputs)) {
    if (is_half(input.dtype())) return dispatch_all_widened(primitive, inputs, attrs)[0];
  }
  return dispatch(primitive, inputs, attrs);
}

}  // namespace ef
