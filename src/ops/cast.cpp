#include <cmath>
#include <limits>

#include "ops/element_primitive.h"

namespace ef {
namespace {

/// attrs: the dtype.
constexpr Primitive kCast{
    .name = "cast",
    .infer =
        [](Inputs inputs, const Attrs& attrs, OutputTypes& outputs) {
          const auto dtype = attrs.as<DType>(0);
          if (dtype == DType::String || inputs[0].dtype() == DType::String) {
            fail(ErrorKind::Unimplemented, "cast: cannot convert {} to {}. {}", inputs[0].dtype(),
                 dtype,
                 dtype == DType::String ? "Use as_string."
                                        : "Parse numbers with strings.to_number, or number "
                                          "categories with StringLookup.");
          }
          outputs.emplace_back(dtype, inputs[0].shape());
        },
    .kernel = [](const KernelCall& call) { run_element_op(int(cpu::ElementOp::Cast), call); },
    .gradient = [](Backward& b) { b.set(0, cast(b.grad(), b.input_type(0).dtype)); },
    .element_op = int(cpu::ElementOp::Cast),
};

/// The dtype's largest value is just below 2^exponent, and has `digits` binary ones.
struct NumberRange {
  explicit NumberRange(DType dtype) {
    if (is_floating(dtype)) {
      exponent = dtype == float16 ? 16 : dtype == float64 ? 1024 : 128;
      digits = dtype == float16 ? 11 : dtype == bfloat16 ? 8 : dtype == float32 ? 24 : 53;
    } else {
      exponent = digits = 8 * static_cast<int>(item_size(dtype)) - (is_unsigned(dtype) ? 0 : 1);
    }
  }
  int exponent;
  int digits;
};

}  // namespace

Tensor cast(const Tensor& x, DType dtype) {
  return x.dtype() == dtype ? x : dispatch(kCast, Inputs(&x, 1), {enum_attr(dtype)});
}

Tensor saturate_cast(const Tensor& x, DType dtype) {
  const DType source = x.dtype();
  if (!is_numeric(source) || !is_numeric(dtype)) return cast(x, dtype);
  const DType exact = item_size(dtype) <= 2 ? float32 : float64;
  if (is_floating(source) && item_size(source) < item_size(exact) && is_integer(dtype)) {
    return saturate_cast(cast(x, exact), dtype);
  }
  const NumberRange from(source);
  const NumberRange to(dtype);
  Tensor clamped = is_unsigned(dtype) && !is_unsigned(source) ? maximum(x, 0) : x;
  const bool fits =
      to.exponent > from.exponent || (to.exponent == from.exponent && to.digits >= from.digits);
  if (fits) return cast(clamped, dtype);
  // The bound has to be a value of both dtypes.
  const int digits = from.digits < to.digits ? from.digits : to.digits;
  const Operand largest = is_integer(source) && is_integer(dtype)
                              ? Operand(std::numeric_limits<int64_t>::max() >> (63 - digits))
                              : Operand(std::ldexp(1 - std::ldexp(1.0, -digits), to.exponent));
  clamped = minimum(clamped, largest);
  if (!is_unsigned(dtype) && !is_unsigned(source)) {
    clamped = maximum(clamped, is_integer(dtype) ? Operand(-std::ldexp(1.0, to.exponent))
                                                 : Operand(-largest.to_tensor(source)));
  }
  return cast(clamped, dtype);
}

}  // namespace ef
