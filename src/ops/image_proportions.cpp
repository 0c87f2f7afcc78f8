#include "ops/image_proportions.h"

#include "ops/image_operands.h"

namespace ef::image {
namespace {

/// The rows that go with the images' columns in these proportions, and the other way round.
Shape sizes_in_proportion(const Tensor& images, const Dim& height, const Dim& width) {
  check_images("resize", images);
  if (height.value_or(1) < 1 || width.value_or(1) < 1) {
    fail(ErrorKind::Value, "resize: the size must be positive, but is ({}, {}).", height, width);
  }
  return {floor_div(images.dim(-2) * height, width), floor_div(images.dim(-3) * width, height)};
}

}  // namespace

Tensor middle_of(const Tensor& images, const Dim& height, const Dim& width) {
  return crop_to_bounding_box(images, floor_div(images.dim(-3) - height, 2),
                              floor_div(images.dim(-2) - width, 2), height, width);
}

Tensor crop_to_proportions(const Tensor& images, const Dim& height, const Dim& width) {
  const Shape fitting = sizes_in_proportion(images, height, width);
  return middle_of(images, max_dim(min_dim(images.dim(-3), fitting[0]), 1),
                   max_dim(min_dim(images.dim(-2), fitting[1]), 1));
}

Tensor pad_to_proportions(const Tensor& images, const Dim& height, const Dim& width, double value) {
  const Shape fitting = sizes_in_proportion(images, height, width);
  Shape margins;
  while (margins.rank() < images.rank() - 3) margins.push_back(0);
  margins.append(Shape{floor_div(max_dim(fitting[0] - images.dim(-3), 0), 2),
                       floor_div(max_dim(fitting[1] - images.dim(-2), 0), 2), 0});
  return pad(images, margins, margins, PadMode::Constant, Tensor::scalar(value, images.dtype()));
}

}  // namespace ef::image
