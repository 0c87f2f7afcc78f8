#pragma once

#include "eagerflow/core/tensor.h"

namespace ef {

/// Zeroes each element with probability `rate`, which is in [0, 1), and divides the others by
/// 1 - rate. `key` is a random key (see ops/random.h); one key always gives one mask.
/// `noise_shape`, if it has a rank, is the shape of the mask, which broadcasts to x; in it, an
/// unknown size with no expression stands for the size of x.
Tensor dropout(const Tensor& x, double rate, const Tensor& key,
               const Shape& noise_shape = Shape::unknown_rank());
/// The same with a scalar tensor as the rate.
Tensor dropout(const Tensor& x, const Tensor& rate, const Tensor& key,
               const Shape& noise_shape = Shape::unknown_rank());
/// The same with the next key of the global random stream.
Tensor dropout(const Tensor& x, double rate);

}  // namespace ef
