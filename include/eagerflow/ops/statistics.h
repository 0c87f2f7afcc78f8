// Order statistics.
#pragma once

#include "eagerflow/ops/reduce.h"

namespace ef {

/// What a quantile is that falls between two elements.
enum class QuantileMethod : uint8_t { Linear, Lower, Higher, Nearest, Midpoint };

/// The values below which the `shares` of the elements along `axes` lie. The axes of `shares` come
/// first in the result. It is NaN where any of the elements is.
Tensor quantile(const Tensor& x, const Tensor& shares, const Axes& axes = {},
                QuantileMethod method = QuantileMethod::Linear, bool keepdims = false);

}  // namespace ef
