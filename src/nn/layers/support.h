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
/// Makes `layer` require batches with the size that the input has along its last axis, and returns
/// it.
int64_t accept_features(Layer& layer, const Shape& input_shape);
/// Makes `layer` require the sizes that the input has along `axes`, and returns them in the input's
/// order.
Shape fix_axes(Layer& layer, const Shape& input_shape, const Ints& axes);
/// The shape in which a weight with those sizes broadcasts against the input.
Shape shape_along_axes(const Shape& input_shape, const Ints& axes);
/// `mask` as `dtype`, with axes of size 1 appended until it has `rank` axes.
Tensor expand_mask(const Tensor& mask, int rank, DType dtype);
/// For a kernel with several axes of inputs or of outputs. `initializer` must outlive the result.
Handle<Initializer> with_fans(const Handle<Initializer>& initializer, const Dim& fan_in,
                              const Dim& fan_out);

inline int channel_axis(DataFormat format) { return format == DataFormat::ChannelsLast ? -1 : 1; }
inline int first_spatial_axis(DataFormat format) {
  return format == DataFormat::ChannelsLast ? 1 : 2;
}
inline Tensor read_if_any(const Variable& weight) {
  return weight.defined() ? weight.value() : Tensor();
}

}  // namespace ef
