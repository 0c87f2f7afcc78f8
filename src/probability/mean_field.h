// The default posterior and prior, in one pass over a weight each way.
#pragma once

#include "eagerflow/core/tensor.h"

namespace ef {

/// The softplus, plus the dtype's epsilon so that it is never zero.
Tensor positive_scale(const Tensor& raw);

struct MeanFieldDraw {
  /// `positive_scale(raw) * normal`.
  Tensor noise;
  /// Of Normal(loc, positive_scale(raw)) from Normal(0, 1), summed.
  Tensor divergence;
};

/// All three are float32 tensors of one shape. No gradient flows to `normal`.
MeanFieldDraw mean_field_draw(const Tensor& loc, const Tensor& raw, const Tensor& normal);

}  // namespace ef
