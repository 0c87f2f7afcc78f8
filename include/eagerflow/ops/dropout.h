#pragma once

#include "eagerflow/core/tensor.h"

namespace ef {

/// Zeroes each element with probability `rate`, which is in [0, 1), and divides the others by
/// 1 - rate. One `key` always gives one mask; an undefined one stands for next_random_key().
/// `noise_shape`, if it has a rank, is the shape of the mask, which broadcasts to x; in it, an
/// unknown size with no expression stands for the size of x.
Tensor dropout(const Tensor& x, double rate, const Tensor& key = {},
               const Shape& noise_shape = Shape::unknown_rank());
/// The same with a scalar tensor as the rate.
Tensor dropout(const Tensor& x, const Tensor& rate, const Tensor& key = {},
               const Shape& noise_shape = Shape::unknown_rank());

}  // namespace ef
