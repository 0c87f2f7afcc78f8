// Cropping and padding around the middle. The last three axes are an image's.
#pragma once

#include "eagerflow/core/tensor.h"

namespace ef::image {

Tensor middle_of(const Tensor& images, const Dim& height, const Dim& width);
/// The largest middle part that has the proportions of `height` and `width`.
Tensor crop_to_proportions(const Tensor& images, const Dim& height, const Dim& width);
/// With equal margins of `value` on two opposite sides, which bring it near to those proportions.
Tensor pad_to_proportions(const Tensor& images, const Dim& height, const Dim& width, double value);

}  // namespace ef::image
