// Element-wise mathematics. Operands broadcast as in NumPy, and must have the same dtype.
#pragma once

#include <span>
#include <type_traits>

#include "eagerflow/core/nest.h"
#include "eagerflow/runtime/variable.h"

namespace ef {

/// A tensor, a variable, or a number that takes the other operand's dtype, as in `2 * x + w`.
class Operand {
 public:
  Operand(Tensor tensor) : tensor_(std::move(tensor)) {}
  Operand(const Variable& variable) : tensor_(variable.value()) {}
  /// A nest that is one tensor, as in `model.predict(x) - y`. A template, so that braces never
  /// become a nest.
  template <class T>
  requires std::is_same_v<T, Nest> Operand(const T& nest) : tensor_(nest.tensor()) {}
  template <class T>
  requires std::is_arithmetic_v<T> Operand(T number) {
    if constexpr (std::is_floating_point_v<T>) {
      real_ = number;
      number_type_ = float32;
    } else {
      integer_ = static_cast<int64_t>(number);
      number_type_ = std::is_same_v<T, bool> ? bool_ : integer_ == int32_t(number) ? int32 : int64;
    }
  }

  bool is_number() const { return number_type_ != DType::String; }
  /// Whether it is a number, and equal to `value`.
  bool equals(double value) const {
    return is_number() && (number_type_ == float32 ? real_ : double(integer_)) == value;
  }
  /// For a number, the dtype that it takes when no tensor decides.
  DType dtype() const;
  /// The tensor, whatever its dtype, or the number as a scalar of `dtype`. Throws a Type error for
  /// a number that `dtype` cannot hold.
  Tensor to_tensor(DType dtype) const&;
  Tensor to_tensor(DType dtype) &&;

 private:
  Tensor tensor_;
  double real_ = 0;
  int64_t integer_ = 0;
  DType number_type_ = DType::String;
};

/// Floats become integers by dropping the fraction. Returns `x` itself if it has the dtype.
Tensor cast(const Tensor& x, DType dtype);
/// Clamps to the range of `dtype` first.
Tensor saturate_cast(const Tensor& x, DType dtype);

/// Joins strings.
Tensor add(Operand x, Operand y);
Tensor subtract(Operand x, Operand y);
Tensor multiply(Operand x, Operand y);
/// True division: integers of up to 16 bits give float32, and wider ones float64.
Tensor divide(Operand x, Operand y);
/// Zero where `y` is zero.
Tensor divide_no_nan(Operand x, Operand y);
/// Zero where `y` is zero, even if `x` is infinite or NaN.
Tensor multiply_no_nan(Operand x, Operand y);
/// Python's `//` and `%`. An integer divisor of zero throws.
Tensor floor_divide(Operand x, Operand y);
Tensor floor_mod(Operand x, Operand y);
/// C's `/` and `%`.
Tensor truncate_divide(Operand x, Operand y);
Tensor truncate_mod(Operand x, Operand y);
Tensor pow(Operand x, Operand y);
/// NaN if either operand is.
Tensor maximum(Operand x, Operand y);
Tensor minimum(Operand x, Operand y);
Tensor squared_difference(Operand x, Operand y);
Tensor atan2(Operand y, Operand x);
/// x * log(y), x * log1p(y) and x / y, but zero where `x` is zero.
Tensor xlogy(Operand x, Operand y);
Tensor xlog1py(Operand x, Operand y);
Tensor xdivy(Operand x, Operand y);
/// The sum of tensors of one shape.
Tensor add_n(std::span<const Tensor> inputs);

Tensor negative(const Tensor& x);
Tensor abs(const Tensor& x);
Tensor sign(const Tensor& x);
Tensor square(const Tensor& x);
Tensor reciprocal(const Tensor& x);
Tensor sqrt(const Tensor& x);
Tensor rsqrt(const Tensor& x);
Tensor exp(const Tensor& x);
Tensor expm1(const Tensor& x);
Tensor log(const Tensor& x);
Tensor log1p(const Tensor& x);
Tensor sin(const Tensor& x);
Tensor cos(const Tensor& x);
Tensor tan(const Tensor& x);
Tensor asin(const Tensor& x);
Tensor acos(const Tensor& x);
Tensor atan(const Tensor& x);
Tensor sinh(const Tensor& x);
Tensor cosh(const Tensor& x);
Tensor tanh(const Tensor& x);
Tensor asinh(const Tensor& x);
Tensor acosh(const Tensor& x);
Tensor atanh(const Tensor& x);
Tensor erf(const Tensor& x);
Tensor erfc(const Tensor& x);
Tensor erfinv(const Tensor& x);
/// The quantile function of the standard normal distribution.
Tensor ndtri(const Tensor& p);
Tensor lgamma(const Tensor& x);
Tensor digamma(const Tensor& x);
/// The derivative of digamma of the whole order `n`.
Tensor polygamma(Operand n, Operand x);
Tensor floor(const Tensor& x);
Tensor ceil(const Tensor& x);
/// Halves go to the even neighbour.
Tensor round(const Tensor& x);

Tensor is_nan(const Tensor& x);
Tensor is_inf(const Tensor& x);
Tensor is_finite(const Tensor& x);
/// These two also compare bools and strings.
Tensor equal(Operand x, Operand y);
Tensor not_equal(Operand x, Operand y);
Tensor less(Operand x, Operand y);
Tensor less_equal(Operand x, Operand y);
Tensor greater(Operand x, Operand y);
Tensor greater_equal(Operand x, Operand y);

Tensor logical_and(Operand x, Operand y);
Tensor logical_or(Operand x, Operand y);
Tensor logical_xor(Operand x, Operand y);
Tensor logical_not(const Tensor& x);
/// For integers and bools.
Tensor bitwise_and(Operand x, Operand y);
Tensor bitwise_or(Operand x, Operand y);
Tensor bitwise_xor(Operand x, Operand y);
Tensor bitwise_not(const Tensor& x);
/// The count is clamped to [0, bits - 1].
Tensor left_shift(Operand x, Operand count);
Tensor right_shift(Operand x, Operand count);

/// `x` where `condition` is true and `y` elsewhere. All three broadcast.
Tensor where(const Tensor& condition, Operand x, Operand y);
Tensor clip_by_value(const Tensor& x, Operand low, Operand high);

inline Tensor operator-(const Tensor& x) { return negative(x); }
inline Tensor operator!(const Tensor& x) { return logical_not(x); }
Tensor operator+(Operand x, Operand y);
Tensor operator-(Operand x, Operand y);
Tensor operator*(Operand x, Operand y);
Tensor operator/(Operand x, Operand y);
Tensor operator%(Operand x, Operand y);
Tensor operator<(Operand x, Operand y);
Tensor operator<=(Operand x, Operand y);
Tensor operator>(Operand x, Operand y);
Tensor operator>=(Operand x, Operand y);
Tensor operator&(Operand x, Operand y);
Tensor operator|(Operand x, Operand y);
Tensor operator^(Operand x, Operand y);
/// These rebind `x` to a new tensor.
inline Tensor& operator+=(Tensor& x, Operand y) { return x = add(x, std::move(y)); }
inline Tensor& operator-=(Tensor& x, Operand y) { return x = subtract(x, std::move(y)); }
inline Tensor& operator*=(Tensor& x, Operand y) { return x = multiply(x, std::move(y)); }
inline Tensor& operator/=(Tensor& x, Operand y) { return x = divide(x, std::move(y)); }

}  // namespace ef
