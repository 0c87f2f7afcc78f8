#include "ops/element_primitive.h"

#include <cmath>

#include "cpu/elementwise.h"
#include "eagerflow/ops/reduce.h"

namespace ef {
namespace {

bool integer_fits(int64_t value, DType dtype) {
  const int bits = 8 * static_cast<int>(item_size(dtype));
  if (is_unsigned(dtype)) return value >= 0 && (bits == 64 || value >> bits == 0);
  return value >> (bits - 1) == 0 || value >> (bits - 1) == -1;
}

/// Whether `part` certainly broadcasts to `whole`, as a scalar, a bias or the same shape does.
bool is_shape_suffix(const Shape& part, const Shape& whole) {
  const int skipped = whole.length() - part.length();
  if (skipped < 0 || !part.has_rank() || !whole.has_rank()) return false;
  for (int i = 0; i < part.length(); ++i) {
    const int64_t size = part.values()[i];
    if (size != whole.values()[skipped + i] || size == Dim::kUnknown) return false;
  }
  return true;
}

}  // namespace

DType Operand::dtype() const {
  if (is_number()) return number_type_;
  if (!tensor_.defined()) fail(ErrorKind::Value, "An operand is None, where a tensor is needed.");
  return tensor_.dtype();
}

Tensor Operand::to_tensor(DType dtype) const& {
  if (!is_number()) return tensor_;
  if (number_type_ == float32) {
    if (is_floating(dtype)) return Tensor::scalar(real_, dtype);
    if (is_integer(dtype) && real_ == std::trunc(real_) && std::fabs(real_) < 0x1p63) {
      return Operand(static_cast<int64_t>(real_)).to_tensor(dtype);
    }
    fail(ErrorKind::Type, "Cannot convert {} to a tensor of dtype {}. Cast the other operand.",
         real_, dtype);
  }
  const bool fits = is_floating(dtype) || (is_integer(dtype) && integer_fits(integer_, dtype)) ||
                    (dtype == bool_ && (integer_ == 0 || integer_ == 1));
  if (fits) return Tensor::integer(integer_, dtype);
  fail(ErrorKind::Type, "Cannot convert {} to a tensor of dtype {}. Cast the other operand.",
       integer_, dtype);
}

Tensor Operand::to_tensor(DType dtype) && {
  if (is_number()) return to_tensor(dtype);
  return std::move(tensor_);
}

DType operand_dtype(const Operand& x, const Operand& y) {
  const DType first = x.dtype();
  const DType second = y.dtype();
  if (!x.is_number()) return first;
  return !y.is_number() || second > first ? second : first;
}

void infer_element_op(const Primitive& primitive, DTypeSet allowed, Inputs inputs,
                      OutputTypes& outputs) {
  using enum cpu::ElementOp;
  const auto op = static_cast<cpu::ElementOp>(primitive.element_op);
  const Tensor& last = inputs.back();
  if (op == Select) check_dtype("where: the condition", inputs[0].dtype(), kBoolType);
  for (size_t i = op == Select ? 1 : 0; i + 1 < inputs.size(); ++i) {
    check_same_dtype(primitive.name, inputs[i], last);
  }
  check_dtype(primitive.name, last.dtype(), allowed);
  const DType dtype = op >= Equal && op <= LessEqual ? bool_ : last.dtype();
  Shape& shape = outputs.emplace_back(dtype, inputs[0].shape()).shape;
  for (const Tensor& input : inputs.subspan(1)) {
    if (is_shape_suffix(input.shape(), shape)) continue;
    shape = is_shape_suffix(shape, input.shape())
                ? input.shape()
                : broadcast_shapes(primitive.name, shape, input.shape());
  }
}

void run_element_op(int element_op, const KernelCall& call) {
  const auto count = static_cast<uint8_t>(call.inputs.size());
  const cpu::ElementInstruction instruction{
      static_cast<cpu::ElementOp>(element_op), call.outputs[0].dtype, count, {0, 1, 2}};
  cpu::run_elementwise({&instruction, 1}, call.inputs, call.outputs, {&count, 1});
}

Tensor dispatch_unary(const Primitive& primitive, const Tensor& x) {
  return dispatch(primitive, Inputs(&x, 1));
}

Tensor dispatch_binary(const Primitive& primitive, Operand&& x, Operand&& y) {
  const DType dtype = operand_dtype(x, y);
  const Tensor inputs[] = {std::move(x).to_tensor(dtype), std::move(y).to_tensor(dtype)};
  return dispatch(primitive, inputs);
}

void set_unbroadcast(Backward& backward, int index, const Tensor& gradient) {
  backward.set(index, sum_to(gradient, backward.input_shape(index)));
}

}  // namespace ef
