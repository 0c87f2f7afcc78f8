// Mathematics on two operands.
#include "eagerflow/ops/indexed_slices.h"
#include "ops/element_primitive.h"
#include "ops/late_sizes.h"
#include "ops/string_operands.h"

namespace ef {
namespace {

using cpu::ElementOp;

/// Whether any element of an integer tensor passes the test.
template <class Test>
bool any_integer(const Tensor& x, const Test& test) {
  const View values = x.view();
  return visit_dtype(x.dtype(), [&]<class T>(T) {
    if constexpr (std::is_integral_v<T>) {
      for (T value : std::span(values.as<const T>(), values.count())) {
        if (test(value == 0, std::is_signed_v<T> && int64_t(value) < 0)) return true;
      }
    }
    return false;
  });
}

void check_integer_divisor(Inputs inputs, const Attrs& /*attrs*/) {
  if (!is_integer(inputs[1].dtype())) return;
  if (any_integer(inputs[1], [](bool zero, bool) { return zero; })) {
    fail("Integer division by zero: the divisor, of shape {}, holds a 0.", inputs[1].shape());
  }
}

void check_integer_exponent(Inputs inputs, const Attrs& /*attrs*/) {
  if (!is_integer(inputs[1].dtype())) return;
  if (any_integer(inputs[1], [](bool, bool negative) { return negative; })) {
    fail("pow: an integer has no negative powers. Cast the operands to a floating-point dtype.");
  }
}

/// The gradient goes to the first operand where `chosen` is true, and to the second elsewhere.
void route_gradient(Backward& b, const Tensor& chosen) {
  if (b.needs(0)) set_unbroadcast(b, 0, where(chosen, b.grad(), 0));
  if (b.needs(1)) set_unbroadcast(b, 1, where(chosen, 0, b.grad()));
}

template <Tensor (*Divide)(Operand, Operand)>
void quotient_gradient(Backward& b) {
  const Tensor share = Divide(b.grad(), b.input(1));
  if (b.needs(0)) set_unbroadcast(b, 0, share);
  if (b.needs(1)) set_unbroadcast(b, 1, -(share * b.output()));
}

template <Tensor (*Divide)(Operand, Operand)>
void remainder_gradient(Backward& b) {
  if (b.needs(0)) set_unbroadcast(b, 0, b.grad());
  if (b.needs(1)) set_unbroadcast(b, 1, -b.grad() * Divide(b.input(0), b.input(1)));
}

constexpr Primitive kAdd =
    element_primitive<kAdd, kNumericTypes>("add", ElementOp::Add, 0, [](Backward& b) {
      if (b.needs(0)) set_unbroadcast(b, 0, b.grad());
      if (b.needs(1)) set_unbroadcast(b, 1, b.grad());
    });

constexpr Primitive kSubtract = element_primitive<kSubtract, kNumericTypes>(
    "subtract", ElementOp::Subtract, 0, [](Backward& b) {
      if (b.needs(0)) set_unbroadcast(b, 0, b.grad());
      if (b.needs(1)) set_unbroadcast(b, 1, -b.grad());
    });

constexpr Primitive kMultiply = element_primitive<kMultiply, kNumericTypes>(
    "multiply", ElementOp::Multiply, kReadsInputs, [](Backward& b) {
      if (b.needs(0)) set_unbroadcast(b, 0, b.grad() * b.input(1));
      if (b.needs(1)) set_unbroadcast(b, 1, b.grad() * b.input(0));
    });

constexpr Primitive kMultiplyNoNan = element_primitive<kMultiplyNoNan, kFloatTypes>(
    "multiply_no_nan", ElementOp::MultiplyNoNan, kReadsInputs, [](Backward& b) {
      if (b.needs(0)) set_unbroadcast(b, 0, multiply_no_nan(b.grad(), b.input(1)));
      if (b.needs(1)) set_unbroadcast(b, 1, multiply_no_nan(b.input(0), b.grad()));
    });

constexpr Primitive kDivide = element_primitive<kDivide, kFloatTypes>(
    "divide", ElementOp::Divide, 0b10 | kReadsOutput, quotient_gradient<divide>);

constexpr Primitive kDivideNoNan = element_primitive<kDivideNoNan, kFloatTypes>(
    "divide_no_nan", ElementOp::DivideNoNan, 0b10 | kReadsOutput, quotient_gradient<divide_no_nan>);

constexpr Primitive kFloorDivide = element_primitive<kFloorDivide, kNumericTypes>(
    "floor_divide", ElementOp::FloorDivide, 0, nullptr, check_integer_divisor);

constexpr Primitive kTruncateDivide = element_primitive<kTruncateDivide, kNumericTypes>(
    "truncate_divide", ElementOp::TruncateDivide, 0, nullptr, check_integer_divisor);

constexpr Primitive kFloorMod = element_primitive<kFloorMod, kNumericTypes>(
    "floor_mod", ElementOp::FloorMod, kReadsInputs, remainder_gradient<floor_divide>,
    check_integer_divisor);

constexpr Primitive kTruncateMod = element_primitive<kTruncateMod, kNumericTypes>(
    "truncate_mod", ElementOp::TruncateMod, kReadsInputs, remainder_gradient<truncate_divide>,
    check_integer_divisor);

void pow_gradient(Backward& b) {
  const Tensor& x = b.input(0);
  const Tensor& y = b.input(1);
  if (b.needs(0)) set_unbroadcast(b, 0, b.grad() * multiply_no_nan(pow(x, y - 1), y));
  // Only a positive base has powers that vary smoothly with the exponent.
  if (b.needs(1)) set_unbroadcast(b, 1, b.grad() * b.output() * log(where(x > 0, x, 1)));
}
constexpr Primitive kPow = element_primitive<kPow, kNumericTypes>(
    "pow", ElementOp::Pow, kReadsInputs | kReadsOutput, pow_gradient, check_integer_exponent);

constexpr Primitive kMaximum = element_primitive<kMaximum, kNumericTypes>(
    "maximum", ElementOp::Maximum, kReadsInputs,
    [](Backward& b) { route_gradient(b, b.input(0) >= b.input(1)); });

constexpr Primitive kMinimum = element_primitive<kMinimum, kNumericTypes>(
    "minimum", ElementOp::Minimum, kReadsInputs,
    [](Backward& b) { route_gradient(b, b.input(0) <= b.input(1)); });

constexpr Primitive kSquaredDifference = element_primitive<kSquaredDifference, kNumericTypes>(
    "squared_difference", ElementOp::SquaredDifference, kReadsInputs, [](Backward& b) {
      const Tensor slope = (b.grad() + b.grad()) * (b.input(0) - b.input(1));
      if (b.needs(0)) set_unbroadcast(b, 0, slope);
      if (b.needs(1)) set_unbroadcast(b, 1, -slope);
    });

constexpr Primitive kAtan2 = element_primitive<kAtan2, kFloatTypes>(
    "atan2", ElementOp::Atan2, kReadsInputs, [](Backward& b) {
      const Tensor share = b.grad() / (square(b.input(0)) + square(b.input(1)));
      if (b.needs(0)) set_unbroadcast(b, 0, share * b.input(1));
      if (b.needs(1)) set_unbroadcast(b, 1, -share * b.input(0));
    });

constexpr Primitive kPolygamma = element_primitive<kPolygamma, kFloatTypes>(
    "polygamma", ElementOp::Polygamma, kReadsInputs, [](Backward& b) {
      if (b.needs(1)) set_unbroadcast(b, 1, b.grad() * polygamma(b.input(0) + 1, b.input(1)));
    });

/// `function(x, y)`, but zero where x is. There y is replaced too, so that no gradient is NaN.
Tensor unless_first_is_zero(Operand x, Operand y,
                            Tensor (*function)(const Tensor&, const Tensor&)) {
  const DType dtype = operand_dtype(x, y);
  const Tensor first = std::move(x).to_tensor(dtype);
  const Tensor zero = equal(first, 0);
  return where(zero, 0, function(first, where(zero, 1, std::move(y).to_tensor(dtype))));
}

}  // namespace

Tensor add(Operand x, Operand y) {
  if (x.dtype() == DType::String) {
    return add_strings(x.to_tensor(DType::String), y.to_tensor(DType::String));
  }
  return dispatch_binary(kAdd, std::move(x), std::move(y));
}

Tensor divide(Operand x, Operand y) {
  const DType dtype = operand_dtype(x, y);
  if (!x.is_number() && !y.is_number() && y.dtype() != dtype) {
    fail(ErrorKind::Type, "divide: the dtypes differ: {} and {}. Convert one with cast.", dtype,
         y.dtype());
  }
  if (!is_integer(dtype)) return dispatch_binary(kDivide, std::move(x), std::move(y));
  const DType real = item_size(dtype) <= 2 ? float32 : float64;
  return dispatch_binary(kDivide, cast(x.to_tensor(real), real), cast(y.to_tensor(real), real));
}

Tensor pow(Operand x, Operand y) {
  // The usual powers are products, which cost a hundredth as much.
  if (!x.is_number() && (y.equals(2) || y.equals(3))) {
    const Tensor base = x.to_tensor(x.dtype());
    return y.equals(2) ? square(base) : square(base) * base;
  }
  return dispatch_binary(kPow, std::move(x), std::move(y));
}

Tensor subtract(Operand x, Operand y) {
  return dispatch_binary(kSubtract, std::move(x), std::move(y));
}
Tensor multiply(Operand x, Operand y) {
  return dispatch_binary(kMultiply, std::move(x), std::move(y));
}
Tensor divide_no_nan(Operand x, Operand y) {
  return dispatch_binary(kDivideNoNan, std::move(x), std::move(y));
}
Tensor multiply_no_nan(Operand x, Operand y) {
  return dispatch_binary(kMultiplyNoNan, std::move(x), std::move(y));
}
Tensor floor_divide(Operand x, Operand y) {
  return dispatch_binary(kFloorDivide, std::move(x), std::move(y));
}
Tensor floor_mod(Operand x, Operand y) {
  return dispatch_binary(kFloorMod, std::move(x), std::move(y));
}
Tensor truncate_divide(Operand x, Operand y) {
  return dispatch_binary(kTruncateDivide, std::move(x), std::move(y));
}
Tensor truncate_mod(Operand x, Operand y) {
  return dispatch_binary(kTruncateMod, std::move(x), std::move(y));
}
Tensor maximum(Operand x, Operand y) {
  return dispatch_binary(kMaximum, std::move(x), std::move(y));
}
Tensor minimum(Operand x, Operand y) {
  return dispatch_binary(kMinimum, std::move(x), std::move(y));
}
Tensor squared_difference(Operand x, Operand y) {
  return dispatch_binary(kSquaredDifference, std::move(x), std::move(y));
}
Tensor atan2(Operand y, Operand x) { return dispatch_binary(kAtan2, std::move(y), std::move(x)); }
Tensor polygamma(Operand n, Operand x) {
  return dispatch_binary(kPolygamma, std::move(n), std::move(x));
}

Tensor xlogy(Operand x, Operand y) {
  return unless_first_is_zero(std::move(x), std::move(y),
                              [](const Tensor& a, const Tensor& b) { return a * log(b); });
}
Tensor xlog1py(Operand x, Operand y) {
  return unless_first_is_zero(std::move(x), std::move(y),
                              [](const Tensor& a, const Tensor& b) { return a * log1p(b); });
}
Tensor xdivy(Operand x, Operand y) {
  return unless_first_is_zero(std::move(x), std::move(y),
                              [](const Tensor& a, const Tensor& b) { return a / b; });
}

Tensor add_n(std::span<const Tensor> inputs) {
  if (inputs.empty()) fail(ErrorKind::Value, "add_n: there has to be at least one tensor.");
  if (inputs.size() == 1) return identity(inputs[0]);
  Tensor total = inputs[0];
  for (const Tensor& input : inputs.subspan(1)) {
    if (!compatible(total.shape(), input.shape())) {
      fail("add_n: the shapes differ: {} and {}.", total.shape(), input.shape());
    }
    const Tensor term = with_late_size_checks(input, total.shape());
    total = add(std::move(total), term);
  }
  return total;
}

Tensor clip_by_value(const Tensor& x, Operand low, Operand high) {
  const auto is_scalar = [&](const Operand& bound) {
    return bound.is_number() || bound.to_tensor(x.dtype()).shape() == Shape();
  };
  if (has_slices(x) && is_scalar(low) && is_scalar(high)) {
    return map_slices(x, [&](const Tensor& values) { return clip_by_value(values, low, high); });
  }
  Tensor clipped = maximum(minimum(x, std::move(high)), std::move(low));
  if (!compatible(clipped.shape(), x.shape())) {
    fail(ErrorKind::Value, "clip_by_value: the bounds would broadcast the shape {} to {}.",
         x.shape(), clipped.shape());
  }
  return with_late_size_checks(std::move(clipped), x.shape());
}

Tensor operator+(Operand x, Operand y) { return add(std::move(x), std::move(y)); }
Tensor operator-(Operand x, Operand y) { return subtract(std::move(x), std::move(y)); }
Tensor operator*(Operand x, Operand y) { return multiply(std::move(x), std::move(y)); }
Tensor operator/(Operand x, Operand y) { return divide(std::move(x), std::move(y)); }
Tensor operator%(Operand x, Operand y) { return floor_mod(std::move(x), std::move(y)); }

}  // namespace ef
