// Small ops that are composed of others.
#pragma once

#include <utility>

#include "eagerflow/ops/reduce.h"

namespace ef {

/// The share of the elements that are zero, as float32.
Tensor zero_fraction(const Tensor& x);
/// log(exp(a) + exp(b)), without overflow.
Tensor log_add_exp(const Tensor& a, const Tensor& b);
/// Rounds floats to that many decimals, which may be negative. Halves go to the even neighbour.
Tensor round_to_decimals(const Tensor& x, int64_t decimals);
/// The positive parts, and then the negative ones, along `axis`.
Tensor crelu(const Tensor& x, int axis = -1);

/// `weights` has the rank of x, or is a vector along the one axis in `axes`.
Tensor weighted_mean(const Tensor& x, const Tensor& weights, const Axes& axes = {});
/// x divided by its norm along `axes`, or by `least` if that is more.
Tensor normalize(const Tensor& x, const Axes& axes, double order, double least);
/// What to add to a moving average of `value`. If `updates` is defined, the decay is at most
/// (1 + updates) / (10 + updates).
Tensor moving_average_step(const Tensor& average, const Tensor& value, const Tensor& decay,
                           const Tensor& updates = Tensor());

/// A tensor of twice the rank, with `diagonal` where its two halves of indices agree.
Tensor tensor_diag(const Tensor& diagonal);
Tensor tensor_diag_part(const Tensor& x);
/// x with the block that begins at `begin` replaced.
Tensor slice_update(const Tensor& x, const Shape& begin, const Tensor& block);
/// The coordinates of row-major positions in `shape`, stacked along a new first axis.
Tensor unravel_index(const Tensor& positions, const Shape& shape);

namespace image {

/// Of (batch, height, width, channels): each pixel's difference to the one below it, and to the one
/// on its right. Those of the last row and column are zero.
std::pair<Tensor, Tensor> gradients(const Tensor& images);
/// A further last axis has the vertical and the horizontal Sobel filter. The border is mirrored.
Tensor sobel_edges(const Tensor& images);

}  // namespace image
}  // namespace ef
