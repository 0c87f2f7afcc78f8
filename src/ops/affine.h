#pragma once

#include "eagerflow/core/tensor.h"

namespace ef {

/// `bias_add(matmul(x, weights), bias)`.
Tensor affine(const Tensor& x, const Tensor& weights, const Tensor& bias);

}  // namespace ef
