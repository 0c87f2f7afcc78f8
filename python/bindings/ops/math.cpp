// Element-wise ops.
#include "eagerflow/ops/activation.h"
#include "eagerflow/ops/bitcast.h"
#include "operands.h"

namespace ef::python {

EF_BINDINGS(unary_math) {
  def(m, "negative(x, name=None)", "`-x`.", &negative);
  def(m, "abs(x, name=None)", "The absolute value of each element.", &abs);
  def(m, "sign(x, name=None)", "-1, 0 or 1 for each element; NaN stays NaN.", &sign);
  def(m, "square(x, name=None)", "`x * x`.", &square);
  def(m, "reciprocal(x, name=None)", "`1 / x`.", &reciprocal);
  def(m, "sqrt(x, name=None)", "The square root of each element.", &sqrt);
  def(m, "rsqrt(x, name=None)", "`1 / sqrt(x)`.", &rsqrt);
  def(m, "exp(x, name=None)", "e to the power of each element.", &exp);
  def(m, "expm1(x, name=None)", "`exp(x) - 1`, precise near zero.", &expm1);
  def(m, "log(x, name=None)", "The natural logarithm of each element.", &log);
  def(m, "log1p(x, name=None)", "`log(1 + x)`, precise near zero.", &log1p);
  def(m, "sin(x, name=None)", "The sine of each element, in radians.", &sin);
  def(m, "cos(x, name=None)", "The cosine of each element, in radians.", &cos);
  def(m, "tan(x, name=None)", "The tangent of each element, in radians.", &tan);
  def(m, "asin(x, name=None)", "The inverse of `sin`, in [-pi/2, pi/2].", &asin);
  def(m, "acos(x, name=None)", "The inverse of `cos`, in [0, pi].", &acos);
  def(m, "atan(x, name=None)", "The inverse of `tan`, in [-pi/2, pi/2].", &atan);
  def(m, "sinh(x, name=None)", "The hyperbolic sine of each element.", &sinh);
  def(m, "cosh(x, name=None)", "The hyperbolic cosine of each element.", &cosh);
  def(m, "tanh(x, name=None)", "The hyperbolic tangent of each element.", &tanh);
  def(m, "asinh(x, name=None)", "The inverse of `sinh`.", &asinh);
  def(m, "acosh(x, name=None)", "The inverse of `cosh`.", &acosh);
  def(m, "atanh(x, name=None)", "The inverse of `tanh`.", &atanh);
  def(m, "erf(x, name=None)", "The error function of each element.", &erf);
  def(m, "erfc(x, name=None)", "`1 - erf(x)`, precise for large `x`.", &erfc);
  def(m, "erfinv(x, name=None)", "The inverse of `erf`.", &erfinv);
  def(m, "ndtri(x, name=None)", "The quantile function of the standard normal distribution.",
      &ndtri);
  def(m, "lgamma(x, name=None)", "The logarithm of the magnitude of the gamma function.", &lgamma);
  def(m, "digamma(x, name=None)", "The derivative of `lgamma`.", &digamma);
  def(m, "floor(x, name=None)", "Rounds each element down.", &floor);
  def(m, "ceil(x, name=None)", "Rounds each element up.", &ceil);
  def(m, "round(x, name=None)", "Rounds to the nearest whole number; halves go to the even one.",
      &round);
  def(m, "is_nan(x, name=None)", "Which elements are NaN.", &is_nan);
  def(m, "is_inf(x, name=None)", "Which elements are infinite.", &is_inf);
  def(m, "is_finite(x, name=None)", "Which elements are neither infinite nor NaN.", &is_finite);
  def(m, "logical_not(x, name=None)", "Negates each bool.", &logical_not);
  def(m, "sigmoid(x, name=None)", "`1 / (1 + exp(-x))`.", &sigmoid);
  def(m, "log_sigmoid(x, name=None)", "`log(sigmoid(x))`, without underflow.", &log_sigmoid);
  def(m, "invert(x, name=None)", "Flips every bit.", &bitwise_not);
  def(m, "reciprocal_no_nan(x, name=None)", "`1 / x`, or zero where `x` is zero.",
      [](const Tensor& x) { return divide_no_nan(1, x); });
  def(m, "cast(x, dtype, name=None)",
      "`x` in another dtype. A float becomes an integer by losing its fraction.", &cast);
  def(m, "bitcast(input, type, name=None)", "The same bytes as another dtype.", &bitcast);
  def(m, "saturate_cast(value, dtype, name=None)",
      "Like `cast`, but first clamps to the range of `dtype`.", &saturate_cast);
}

EF_BINDINGS(binary_math) {
  def(m, "add(x, y, name=None)", "`x + y`. Strings are joined.", &add);
  def(m, "subtract(x, y, name=None)", "`x - y`.", &subtract);
  def(m, "multiply(x, y, name=None)", "`x * y`.", &multiply);
  def(m, "divide(x, y, name=None)", "`x / y`. Integers give floats.", &divide);
  def(m, "divide_no_nan(x, y, name=None)", "`x / y`, or zero where `y` is zero.", &divide_no_nan);
  def(m, "multiply_no_nan(x, y, name=None)", "`x * y`, or zero where `y` is zero, whatever `x` is.",
      &multiply_no_nan);
  def(m, "floordiv(x, y, name=None)", "`x // y`: the quotient, rounded down.", &floor_divide);
  def(m, "floormod(x, y, name=None)", "`x % y`: the remainder, with the sign of `y`.", &floor_mod);
  def(m, "truncatediv(x, y, name=None)", "The quotient, rounded towards zero.", &truncate_divide);
  def(m, "truncatemod(x, y, name=None)", "The remainder, with the sign of `x`.", &truncate_mod);
  def(m, "pow(x, y, name=None)", "`x ** y`.", &pow);
  def(m, "maximum(x, y, name=None)", "The greater of `x` and `y`, or NaN if either is.", &maximum);
  def(m, "minimum(x, y, name=None)", "The lesser of `x` and `y`, or NaN if either is.", &minimum);
  def(m, "squared_difference(x, y, name=None)", "`(x - y) ** 2`.", &squared_difference);
  def(m, "xlogy(x, y, name=None)", "`x * log(y)`, or zero where `x` is zero.", &xlogy);
  def(m, "xlog1py(x, y, name=None)", "`x * log1p(y)`, or zero where `x` is zero.", &xlog1py);
  def(m, "xdivy(x, y, name=None)", "`x / y`, or zero where `x` is zero.", &xdivy);
  def(m, "equal(x, y, name=None)", "`x == y`.", &equal);
  def(m, "not_equal(x, y, name=None)", "`x != y`.", &not_equal);
  def(m, "less(x, y, name=None)", "`x < y`.", &less);
  def(m, "less_equal(x, y, name=None)", "`x <= y`.", &less_equal);
  def(m, "greater(x, y, name=None)", "`x > y`.", &greater);
  def(m, "greater_equal(x, y, name=None)", "`x >= y`.", &greater_equal);
  def(m, "logical_and(x, y, name=None)", "Where both bools are true.", &logical_and);
  def(m, "logical_or(x, y, name=None)", "Where either bool is true.", &logical_or);
  def(m, "logical_xor(x, y, name=None)", "Where the two bools differ.", &logical_xor);
  def(m, "bitwise_and(x, y, name=None)", "`x & y`.", &bitwise_and);
  def(m, "bitwise_or(x, y, name=None)", "`x | y`.", &bitwise_or);
  def(m, "bitwise_xor(x, y, name=None)", "`x ^ y`.", &bitwise_xor);
  def(m, "left_shift(x, y, name=None)", "The bits of `x`, moved up by `y` places.", &left_shift);
  def(m, "right_shift(x, y, name=None)",
      "The bits of `x`, moved down by `y` places. A signed value keeps its sign.", &right_shift);
  def(m, "atan2(y, x, name=None)", "The angle of the point (x, y), in [-pi, pi].", &atan2);
  def(m, "polygamma(a, x, name=None)", "The derivative of `digamma` of the whole order `a`.",
      &polygamma);
  def(m, "scalar_mul(scalar, x, name=None)", "`scalar * x`.", &multiply);
  def(m, "add_n(inputs, name=None)", "The sum of tensors that have one shape.", &add_n);
  def(m, "clip_by_value(~t, clip_value_min, clip_value_max, name=None)",
      "`t`, clamped between the two bounds.", &clip_by_value);
}

EF_BINDINGS(activations) {
  def(m, "relu(features, name=None)", "`max(features, 0)`.", &relu);
  def(m, "relu6(features, name=None)", "`features` clamped to [0, 6].", &relu6);
  def(m, "selu(features, name=None)", "The scaled `elu` of self-normalising networks.", &selu);
  def(m, "softplus(features, name=None)", "`log(1 + exp(features))`, without overflow.", &softplus);
  def(m, "softsign(features, name=None)", "`features / (1 + abs(features))`.", &softsign);
  def(m, "leaky_relu(features, alpha=0.2, name=None)",
      "`features`, times `alpha` where it is negative.", &leaky_relu);
  def(m, "elu(features, name=None)", "`features`, or `exp(features) - 1` where it is negative.",
      [](const Tensor& x) { return elu(x); });
  def(m, "gelu(features, approximate=False, name=None)",
      "`features` times the normal distribution function, or with `approximate` a form in tanh.",
      &gelu);
  def(m, "silu(~features, beta=1.0)", "`features * sigmoid(beta * features)`.",
      [](const Tensor& x, Operand beta) {
        return beta.equals(1) ? silu(x) : x * sigmoid(std::move(beta) * x);
      });
}

}  // namespace ef::python
