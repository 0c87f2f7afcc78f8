// Per-channel shifts, statistics and normalisations. An undefined `scale` or `offset` is left out.
#pragma once

#include "eagerflow/ops/reduce.h"

namespace ef {

/// Adds a vector along `axis`.
Tensor bias_add(const Tensor& x, const Tensor& bias, int axis = -1);

struct Moments {
  Tensor mean;
  Tensor variance;  // biased: divided by the number of elements
};

Moments moments(const Tensor& x, const Axes& axes, bool keepdims = false);

/// (x - mean) * scale / sqrt(variance + epsilon) + offset, where everything broadcasts.
Tensor batch_normalization(const Tensor& x, const Tensor& mean, const Tensor& variance,
                           const Tensor& offset, const Tensor& scale, double epsilon);

/// The same with vectors that lie along `axis`. They may be float32 when x has 16 bits.
Tensor batch_norm_inference(const Tensor& x, const Tensor& mean, const Tensor& variance,
                            const Tensor& offset, const Tensor& scale, double epsilon,
                            int axis = -1);

struct BatchNormResult {
  Tensor output;
  /// The batch's statistics, for moving averages: vectors, float32 when x has 16 bits, through
  /// which no gradient flows. The variance is biased.
  Tensor mean;
  Tensor variance;
};

/// Normalises each channel of `axis` by its own statistics over all other axes.
BatchNormResult batch_norm_training(const Tensor& x, const Tensor& offset, const Tensor& scale,
                                    double epsilon, int axis = -1);

/// Normalises over `axes`. `offset` and `scale` have the sizes of those axes, in ascending order.
Tensor layer_normalization(const Tensor& x, const Tensor& offset, const Tensor& scale,
                           double epsilon, const Axes& axes = -1);

/// x / (bias + alpha * s)^beta, where s is the sum of the squares of the channels within `radius`.
Tensor local_response_normalization(const Tensor& x, int64_t radius = 5, double bias = 1,
                                    double alpha = 1, double beta = 0.5);

/// Half the sum of the squares.
Tensor l2_loss(const Tensor& x);

}  // namespace ef
