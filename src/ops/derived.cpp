#include "eagerflow/ops/derived.h"

#include <cmath>

#include "eagerflow/ops/activation.h"
#include "eagerflow/ops/convolution.h"
#include "eagerflow/ops/create.h"
#include "eagerflow/ops/index.h"
#include "eagerflow/ops/linalg.h"
#include "eagerflow/ops/math.h"
#include "eagerflow/ops/matmul.h"
#include "eagerflow/ops/shape.h"
#include "ops/array_support.h"
#include "ops/late_sizes.h"

namespace ef {

Tensor zero_fraction(const Tensor& x) { return reduce_mean(1 - cast(cast(x, bool_), float32)); }

Tensor log_add_exp(const Tensor& a, const Tensor& b) {
  const Tensor first_leads = a >= b;
  const Tensor high = where(first_leads, a, b), low = where(first_leads, b, a);
  const Tensor same_infinity = equal(a, b) & !is_finite(high);
  return high + softplus(where(same_infinity, 0, low - high));
}

Tensor round_to_decimals(const Tensor& x, int64_t decimals) {
  const double scale = std::pow(10.0, std::abs(static_cast<double>(decimals)));
  return decimals >= 0 ? round(x * scale) / scale : round(x / scale) * scale;
}

Tensor crelu(const Tensor& x, int axis) { return relu(concat({x, -x}, axis)); }

Tensor weighted_mean(const Tensor& x, const Tensor& weights, const Axes& axes) {
  if (weights.rank() == x.rank()) return reduce_sum(x * weights, axes) / reduce_sum(weights, axes);
  if (weights.rank() != 1 || axes.is_all() || axes.list().size() != 1) {
    fail(ErrorKind::Value, "average: the weights {} need the rank of {}, or to lie along one axis.",
         weights.shape(), x.shape());
  }
  return tensordot(x, weights, Shape{axes.list()[0]}, Shape{0}) / reduce_sum(weights);
}

Tensor normalize(const Tensor& x, const Axes& axes, double order, double least) {
  if (order == 2) return l2_normalize(x, axes, least * least);
  return x / maximum(norm(x, order, axes, true), least);
}

Tensor moving_average_step(const Tensor& average, const Tensor& value, const Tensor& decay,
                           const Tensor& updates) {
  Tensor kept = cast(decay, value.dtype());
  if (updates.defined()) {
    const Tensor count = cast(updates, value.dtype());
    kept = minimum(kept, (1 + count) / (10 + count));
  }
  return (value - average) * (1 - kept);
}

Tensor tensor_diag(const Tensor& diagonal) {
  Shape shape = diagonal.shape();
  shape.append(diagonal.shape());
  return reshape(diag(reshape(diagonal, {diagonal.shape().size()})), shape);
}

Tensor tensor_diag_part(const Tensor& x) {
  const Shape half = x.shape().subshape(0, x.rank() / 2);
  if (!compatible(half, x.shape().subshape(half.rank(), x.rank()))) {
    fail("tensor_diag_part: the two halves of the shape {} must be equal.", x.shape());
  }
  return reshape(diag_part(reshape(with_late_size_checks(x, half), {half.size(), half.size()})),
                 half);
}

Tensor slice_update(const Tensor& x, const Shape& begin, const Tensor& block) {
  if (begin.rank() != x.rank() || block.rank() != x.rank()) {
    fail(ErrorKind::Value, "slice_update: the start {} and the block {} need the rank of {}.",
         begin, block.shape(), x.shape());
  }
  Shape after;
  for (int axis = 0; axis < x.rank(); ++axis) {
    after.push_back(x.dim(axis) - block.dim(axis) - begin[axis]);
  }
  return where(pad(ones_like(block, bool_), begin, after), pad(block, begin, after), x);
}

Tensor unravel_index(const Tensor& positions, const Shape& shape) {
  check_sizes("unravel_index", "dims", shape);
  check_dtype("unravel_index", positions.dtype(), kIndexTypes);
  if (shape.rank() == 0) fail("unravel_index: `dims` is empty.");
  Outputs coordinates(shape.rank());
  Tensor rest = positions;
  for (int axis = shape.rank() - 1; axis > 0; --axis) {
    const Tensor size = dim_tensor(shape[axis], positions.dtype());
    coordinates[axis] = rest % size;
    rest = floor_divide(rest, size);
  }
  // Looking the first coordinate up among empty rows refuses a position that is out of range.
  coordinates[0] = rest + reduce_sum(gather(zeros({shape[0], 0}, rest.dtype()), rest), -1);
  return stack(coordinates);
}

namespace image {

std::pair<Tensor, Tensor> gradients(const Tensor& images) {
  check_rank("image_gradients", "image", images, 4);
  const auto along = [&](int axis) {
    const Dim count = images.dim(axis) - 1;
    Shape after{0, 0, 0, 0};
    after.set(axis, 1);
    return pad(slice_axis(images, axis, 1, count) - slice_axis(images, axis, 0, count),
               {0, 0, 0, 0}, after);
  };
  return {along(1), along(2)};
}

Tensor sobel_edges(const Tensor& images) {
  check_rank("sobel_edges", "image", images, 4);
  check_floating("sobel_edges", images);
  const Tensor pairs = constant(
      {-1., -1., -2., 0., -1., 1., 0., -2., 0., 0., 0., 2., 1., -1., 2., 0., 1., 1.}, {3, 3, 1, 2});
  const Tensor filters = broadcast_to(cast(pairs, images.dtype()), {3, 3, images.dim(3), 2});
  const Tensor framed = pad(images, {0, 1, 1, 0}, {0, 1, 1, 0}, PadMode::Reflect);
  Shape shape = images.shape();
  shape.push_back(2);
  return reshape(depthwise_convolution(framed, filters), shape);
}

}  // namespace image
}  // namespace ef
