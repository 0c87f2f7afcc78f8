// What the sources of the built-in layers share.
#pragma once

#include "core/fail.h"
#include "eagerflow/nn/layer.h"
#include "eagerflow/nn/registry.h"
#include "eagerflow/ops/math.h"
#include "eagerflow/ops/shape.h"
#include "nn/builtin_classes.h"
#include "nn/option_checks.h"

namespace ef {

/// The size of an axis that a weight's shape depends on. Throws if it is missing or unknown.
int64_t known_size(const Shape& input_shape, int axis);
/// Throws unless the input has this rank, the batch axis included.
void check_input_rank(const Shape& input_shape, int rank);
/// `mask` as `dtype`, with axes of size 1 appended until it has `rank` axes.
Tensor expand_mask(const Tensor& mask, int rank, DType dtype);

inline int channel_axis(DataFormat format) { return format == DataFormat::ChannelsLast ? -1 : 1; }
inline int first_spatial_axis(DataFormat format) {
  return format == DataFormat::ChannelsLast ? 1 : 2;
}
inline Tensor read_if_any(const Variable& weight) {
  return weight.defined() ? weight.value() : Tensor();
}

}  // namespace ef
