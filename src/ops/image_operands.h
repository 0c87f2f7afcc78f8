// Checking the images that an op is given, and taking them as a batch.
#pragma once

#include "eagerflow/ops/image.h"
#include "eagerflow/ops/shape.h"
#include "ops/array_support.h"

namespace ef::image {

/// Throws a Value error unless the last three axes can be an image's, with `channels` if given.
inline void check_images(std::string_view op, const Tensor& images, const Dim& channels = none) {
  if (!images.shape().has_rank()) return;
  if (images.rank() < 3 || differ(images.dim(-1), channels)) {
    fail(ErrorKind::Value, "{}: the shape must end in (height, width, {}), but is {}.", op,
         channels.known() ? to_string(channels) : "channels", images.shape());
  }
}

/// Applies a function of a batch to one image, or to a batch with any number of axes.
inline Tensor as_batch(std::string_view op, const Tensor& images,
                       FunctionRef<Tensor(const Tensor&)> function) {
  check_images(op, images);
  if (images.rank() == 4) return function(images);
  const Shape outer = images.shape().subshape(0, images.rank() - 3);
  const Tensor result =
      function(reshape(images, replace_axes(images.shape(), 0, outer.rank(), {outer.size()})));
  return reshape(result, replace_axes(result.shape(), 0, 1, outer));
}

inline Tensor real_size(const Dim& size) { return cast(dim_tensor(size, int64), float32); }
/// Drops the fraction of a scalar.
inline Dim whole_size(const Tensor& size) { return cast(size, int64).element_as_dim(); }

}  // namespace ef::image
