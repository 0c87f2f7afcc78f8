// A graph whose sizes are unknown cannot unroll a Jacobian into one gradient for each element, so
// it gets one gradient node that does that when it runs. The node's one target then has, in place
// of a floating-point weight, an integer: the number of batch axes.
#pragma once

#include <optional>

#include "eagerflow/runtime/primitive.h"
#include "ops/shape_arithmetic.h"

namespace ef {

inline Tensor jacobian_request(int batch_axes) { return Tensor::integer(batch_axes); }

/// The number of batch axes, if the weights ask for a Jacobian.
inline std::optional<int> requested_jacobian(Inputs weights) {
  const bool asked = weights.size() == 1 && weights[0].defined() && is_integer(weights[0].dtype());
  return asked && !weights[0].is_symbolic() ? std::optional(weights[0].item<int>()) : std::nullopt;
}

inline Shape jacobian_shape(const Shape& target, const Shape& source, int batch_axes) {
  return source.has_rank() ? joined(target, source.subshape(batch_axes, source.rank())) : source;
}

}  // namespace ef
