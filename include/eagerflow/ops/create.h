// Ops that make a tensor from a shape or a few numbers. Sizes may be symbolic.
#pragma once

#include "eagerflow/core/tensor.h"

namespace ef {

/// Zeros, false or empty strings.
Tensor zeros(const Shape& shape, DType dtype = float32);
Tensor ones(const Shape& shape, DType dtype = float32);
/// `value` is a scalar; gradients flow to it.
Tensor fill(const Shape& shape, const Tensor& value);
Tensor fill(const Shape& shape, double value, DType dtype = float32);

Tensor zeros_like(const Tensor& x);
Tensor zeros_like(const Tensor& x, DType dtype);
Tensor ones_like(const Tensor& x);
Tensor ones_like(const Tensor& x, DType dtype);

/// The int32 vector 0, 1, ..., limit - 1.
Tensor range(const Dim& limit);
/// start, start + delta, ... up to but without `limit`.
Tensor range(const Dim& start, const Dim& limit, int64_t delta = 1, DType dtype = int32);
/// The same, for scalars of one numeric dtype.
Tensor range(const Tensor& start, const Tensor& limit, const Tensor& delta);

/// `num` evenly spaced values from `start` to `stop` inclusive, along a new axis.
Tensor linspace(const Tensor& start, const Tensor& stop, const Dim& num, int axis = 0);
Tensor linspace(double start, double stop, const Dim& num, DType dtype = float32);

/// Identity matrices.
Tensor eye(const Dim& rows, DType dtype = float32);
Tensor eye(const Dim& rows, const Dim& columns, const Shape& batch_shape = Shape(),
           DType dtype = float32);

/// Adds an axis of size `depth` that is one at each index and zero elsewhere. An index outside
/// [0, depth) gives all zeros.
Tensor one_hot(const Tensor& indices, const Dim& depth, DType dtype = float32, int axis = -1);
/// The same, with two scalars in place of one and zero.
Tensor one_hot(const Tensor& indices, const Dim& depth, const Tensor& on_value,
               const Tensor& off_value, int axis = -1);

}  // namespace ef
