// Comparisons, logical and bitwise ops, and selection.
#include <limits>

#include "ops/element_primitive.h"
#include "ops/string_operands.h"

namespace ef {
namespace {

using cpu::ElementOp;

constexpr DTypeSet kEquatableTypes = kNumericTypes | kBoolType;
constexpr DTypeSet kBitwiseTypes = kIntegerTypes | kBoolType;

constexpr Primitive kEqual = element_primitive<kEqual, kEquatableTypes>("equal", ElementOp::Equal);
constexpr Primitive kNotEqual =
    element_primitive<kNotEqual, kEquatableTypes>("not_equal", ElementOp::NotEqual);
constexpr Primitive kLess = element_primitive<kLess, kNumericTypes>("less", ElementOp::Less);
constexpr Primitive kLessEqual =
    element_primitive<kLessEqual, kNumericTypes>("less_equal", ElementOp::LessEqual);
constexpr Primitive kBitwiseAnd =
    element_primitive<kBitwiseAnd, kBitwiseTypes>("bitwise_and", ElementOp::And);
constexpr Primitive kBitwiseOr =
    element_primitive<kBitwiseOr, kBitwiseTypes>("bitwise_or", ElementOp::Or);
constexpr Primitive kBitwiseXor =
    element_primitive<kBitwiseXor, kBitwiseTypes>("bitwise_xor", ElementOp::Xor);
constexpr Primitive kLeftShift =
    element_primitive<kLeftShift, kIntegerTypes>("left_shift", ElementOp::LeftShift);
constexpr Primitive kRightShift =
    element_primitive<kRightShift, kIntegerTypes>("right_shift", ElementOp::RightShift);

constexpr Primitive kSelect =
    element_primitive<kSelect, kEquatableTypes>("where", ElementOp::Select, 0b1, [](Backward& b) {
      if (b.needs(1)) set_unbroadcast(b, 1, where(b.input(0), b.grad(), 0));
      if (b.needs(2)) set_unbroadcast(b, 2, where(b.input(0), 0, b.grad()));
    });

Tensor dispatch_logical(std::string_view op, const Primitive& primitive, Operand&& x, Operand&& y) {
  check_dtype(op, operand_dtype(x, y), kBoolType);
  return dispatch_binary(primitive, std::move(x), std::move(y));
}

Tensor dispatch_shift(const Primitive& primitive, Operand&& x, Operand&& count) {
  const DType dtype = operand_dtype(x, count);
  check_dtype(primitive.name, dtype, kIntegerTypes);
  const Tensor clamped = clip_by_value(count.to_tensor(dtype), 0, 8 * item_size(dtype) - 1);
  return dispatch_binary(primitive, std::move(x), clamped);
}

Tensor magnitude_of_float(std::string_view op, const Tensor& x) {
  check_floating(op, x);
  return abs(x);
}

}  // namespace

Tensor equal(Operand x, Operand y) {
  if (x.dtype() == DType::String) {
    return equal_strings(x.to_tensor(DType::String), y.to_tensor(DType::String));
  }
  return dispatch_binary(kEqual, std::move(x), std::move(y));
}

Tensor not_equal(Operand x, Operand y) {
  if (x.dtype() == DType::String) return !equal(std::move(x), std::move(y));
  return dispatch_binary(kNotEqual, std::move(x), std::move(y));
}

Tensor less(Operand x, Operand y) { return dispatch_binary(kLess, std::move(x), std::move(y)); }
Tensor less_equal(Operand x, Operand y) {
  return dispatch_binary(kLessEqual, std::move(x), std::move(y));
}
Tensor greater(Operand x, Operand y) { return dispatch_binary(kLess, std::move(y), std::move(x)); }
Tensor greater_equal(Operand x, Operand y) {
  return dispatch_binary(kLessEqual, std::move(y), std::move(x));
}

Tensor is_nan(const Tensor& x) {
  check_floating("is_nan", x);
  return not_equal(x, x);
}
Tensor is_inf(const Tensor& x) {
  return equal(magnitude_of_float("is_inf", x), std::numeric_limits<double>::infinity());
}
Tensor is_finite(const Tensor& x) {
  return less(magnitude_of_float("is_finite", x), std::numeric_limits<double>::infinity());
}

Tensor logical_and(Operand x, Operand y) {
  return dispatch_logical("logical_and", kBitwiseAnd, std::move(x), std::move(y));
}
Tensor logical_or(Operand x, Operand y) {
  return dispatch_logical("logical_or", kBitwiseOr, std::move(x), std::move(y));
}
Tensor logical_xor(Operand x, Operand y) {
  return dispatch_logical("logical_xor", kBitwiseXor, std::move(x), std::move(y));
}
Tensor logical_not(const Tensor& x) {
  return dispatch_logical("logical_not", kBitwiseXor, x, true);
}

Tensor bitwise_and(Operand x, Operand y) {
  return dispatch_binary(kBitwiseAnd, std::move(x), std::move(y));
}
Tensor bitwise_or(Operand x, Operand y) {
  return dispatch_binary(kBitwiseOr, std::move(x), std::move(y));
}
Tensor bitwise_xor(Operand x, Operand y) {
  return dispatch_binary(kBitwiseXor, std::move(x), std::move(y));
}
Tensor bitwise_not(const Tensor& x) {
  check_dtype("bitwise_not", x.dtype(), kBitwiseTypes);
  return bitwise_xor(x, Tensor::integer(-1, x.dtype()));
}
Tensor left_shift(Operand x, Operand count) {
  return dispatch_shift(kLeftShift, std::move(x), std::move(count));
}
Tensor right_shift(Operand x, Operand count) {
  return dispatch_shift(kRightShift, std::move(x), std::move(count));
}

Tensor where(const Tensor& condition, Operand x, Operand y) {
  const DType dtype = operand_dtype(x, y);
  const Tensor inputs[] = {condition, std::move(x).to_tensor(dtype), std::move(y).to_tensor(dtype)};
  if (dtype == DType::String) return select_strings(condition, inputs[1], inputs[2]);
  return dispatch(kSelect, inputs);
}

Tensor operator<(Operand x, Operand y) { return less(std::move(x), std::move(y)); }
Tensor operator<=(Operand x, Operand y) { return less_equal(std::move(x), std::move(y)); }
Tensor operator>(Operand x, Operand y) { return greater(std::move(x), std::move(y)); }
Tensor operator>=(Operand x, Operand y) { return greater_equal(std::move(x), std::move(y)); }
Tensor operator&(Operand x, Operand y) { return bitwise_and(std::move(x), std::move(y)); }
Tensor operator|(Operand x, Operand y) { return bitwise_or(std::move(x), std::move(y)); }
Tensor operator^(Operand x, Operand y) { return bitwise_xor(std::move(x), std::move(y)); }

}  // namespace ef
