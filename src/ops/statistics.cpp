// The reductions and norms that are composed of other ops.
#include "eagerflow/ops/statistics.h"

#include "eagerflow/ops/index.h"
#include "eagerflow/ops/indexed_slices.h"
#include "eagerflow/ops/math.h"
#include "eagerflow/ops/normalization.h"
#include "eagerflow/ops/shape.h"
#include "ops/shape_arithmetic.h"
#include "ops/support.h"

namespace ef {
namespace {

/// The rows at places that need not be whole numbers.
Tensor value_at(const Tensor& rows, const Tensor& place, QuantileMethod method) {
  const auto at = [&](const Tensor& whole) { return gather(rows, cast(whole, int64)); };
  if (method == QuantileMethod::Nearest) return at(round(place));
  if (method == QuantileMethod::Higher) return at(ceil(place));
  const Tensor below = floor(place), low = at(below);
  if (method == QuantileMethod::Lower) return low;
  const Tensor high = at(ceil(place)), gap = high - low;
  // At a whole place the two are one element, which a weight of 0 would make NaN if it is infinite.
  const Tensor part = method == QuantileMethod::Midpoint ? Tensor::scalar(0.5, float64)
                                                         : where(place > below, place - below, 0.5);
  const Tensor weight = pad_rank(cast(part, rows.dtype()), gap.rank());
  // The first form is exact for equal ends, and the second cannot overflow.
  return where(is_finite(gap), low + gap * weight, low * (1 - weight) + high * weight);
}

}  // namespace

Tensor reduce_all(const Tensor& x, const Axes& axes, bool keepdims) {
  check_dtype("reduce_all", x.dtype(), kBoolType);
  return reduce_min(cast(x, float32), axes, keepdims) > 0;
}

Tensor reduce_any(const Tensor& x, const Axes& axes, bool keepdims) {
  check_dtype("reduce_any", x.dtype(), kBoolType);
  return reduce_max(cast(x, float32), axes, keepdims) > 0;
}

Tensor count_nonzero(const Tensor& x, const Axes& axes, bool keepdims, DType dtype) {
  const Operand zero = x.dtype() == DType::String ? Operand(constant("")) : Operand(0);
  const Tensor is_counted = x.dtype() == bool_ ? x : not_equal(x, zero);
  return cast(reduce_sum(cast(is_counted, int64), axes, keepdims), dtype);
}

Tensor reduce_variance(const Tensor& x, const Axes& axes, bool keepdims) {
  if (!is_floating(x.dtype())) {
    fail(ErrorKind::Type, "reduce_variance: the dtype is {}. Cast it to a floating-point one.",
         x.dtype());
  }
  return moments(x, axes, keepdims).variance;
}

Tensor reduce_std(const Tensor& x, const Axes& axes, bool keepdims) {
  return cast(sqrt(reduce_variance(widened(x), axes, keepdims)), x.dtype());
}

Tensor reduce_logsumexp(const Tensor& x, const Axes& axes, bool keepdims) {
  check_floating("reduce_logsumexp", x);
  const Tensor greatest = reduce_max(stop_gradient(x), axes, true);
  const Tensor shift = where(is_finite(greatest), greatest, 0);
  const Tensor result = log(reduce_sum(exp(x - shift), axes, true)) + shift;
  // The axes now have size 1, so this only drops them.
  return keepdims ? result : reduce_sum(result, axes);
}

Tensor reduce_euclidean_norm(const Tensor& x, const Axes& axes, bool keepdims) {
  const Tensor wide = cast(x, is_half(x.dtype())      ? float32
                              : is_integer(x.dtype()) ? float64
                                                      : x.dtype());
  return cast(sqrt(reduce_sum(square(wide), axes, keepdims)), x.dtype());
}

Tensor l2_normalize(const Tensor& x, const Axes& axes, double epsilon) {
  check_floating("l2_normalize", x);
  const Tensor wide = widened(x);
  return cast(wide * rsqrt(maximum(reduce_sum(square(wide), axes, true), epsilon)), x.dtype());
}

Tensor clip_by_norm(const Tensor& x, const Tensor& clip_norm, const Axes& axes) {
  check_floating("clip_by_norm", x);
  if (has_slices(x) && clip_norm.shape() == Shape()) {
    return map_slices(x,
                      [&](const Tensor& values) { return clip_by_norm(values, clip_norm, axes); });
  }
  if (is_half(x.dtype())) {
    return cast(clip_by_norm(widened(x), widened(clip_norm), axes), x.dtype());
  }
  const Tensor squares = reduce_sum(square(x), axes, true);
  // The square root's slope at zero is infinite, and would make the gradient NaN.
  const Tensor positive = squares > 0;
  const Tensor norm = where(positive, sqrt(where(positive, squares, 1)), squares);
  const Tensor limit = maximum(clip_norm, 0);
  return x * divide_no_nan(limit, maximum(norm, limit));
}

Tensor global_norm(std::span<const Tensor> tensors) {
  Tensor first, total;
  for (const Tensor& tensor : tensors) {
    if (!tensor.defined()) continue;
    if (!first.defined()) first = tensor;
    check_same_dtype("global_norm", first, tensor);
    const Tensor squares = reduce_sum(square(widened(slice_values(tensor))));
    total = total.defined() ? total + squares : squares;
  }
  return total.defined() ? cast(sqrt(total), first.dtype()) : Tensor::scalar(0);
}

std::vector<Tensor> clip_by_global_norm(std::span<const Tensor> tensors, const Tensor& clip_norm,
                                        const Tensor& norm) {
  // The last term makes everything NaN if the norm is not finite, which shows that it was not.
  const Tensor scale = divide_no_nan(clip_norm, maximum(norm, clip_norm)) + 0 * norm;
  std::vector<Tensor> clipped;
  clipped.reserve(tensors.size());
  const auto scaled = [&](const Tensor& values) { return values * scale; };
  for (const Tensor& tensor : tensors)
    clipped.push_back(tensor.defined() ? map_slices(tensor, scaled) : tensor);
  return clipped;
}

Tensor quantile(const Tensor& x, const Tensor& shares, const Axes& axes, QuantileMethod method,
                bool keepdims) {
  check_floating("quantile", x);
  const uint32_t reduced = axes.mask("quantile", x.rank());
  Shape order, others, kept;
  Dim count = 1;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if ((reduced >> axis & 1) != 0) {
      order.push_back(axis);
      count = count * x.dim(axis);
      if (keepdims) kept.push_back(1);
    } else {
      others.push_back(axis);
      kept.push_back(x.dim(axis));
    }
  }
  order.append(others);
  const Tensor ordered = sort(reshape(transpose(x, order), with_leading(count, kept)), 0);
  const Tensor last = dim_tensor(count - 1, int64);
  const Tensor value = value_at(ordered, cast(shares, float64) * cast(last, float64), method);
  const Tensor greatest = gather(ordered, last);  // NaN sorts last
  return where(is_nan(greatest), greatest, value);
}

}  // namespace ef
