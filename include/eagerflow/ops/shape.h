// Ops that rearrange elements without looking at them. They take every dtype, sizes may be
// symbolic, and a negative axis counts from the end.
#pragma once

#include <vector>

#include "eagerflow/runtime/primitive.h"

namespace ef {

/// The same elements in another shape, without a copy. One size may be -1: whatever is left.
Tensor reshape(const Tensor& x, const Shape& shape);
Tensor expand_dims(const Tensor& x, int axis);
/// Drops the given axes, which must have size 1, or with none given every axis of size 1.
Tensor squeeze(const Tensor& x, const Shape& axes = Shape());

/// Reverses the order of the axes.
Tensor transpose(const Tensor& x);
/// Axis i of the result is axis `perm[i]` of x.
Tensor transpose(const Tensor& x, const Shape& perm);
/// Exchanges two axes.
Tensor swap_axes(const Tensor& x, int first, int second);
/// Moves one axis, keeping the order of the others.
Tensor move_axis(const Tensor& x, int source, int destination);
/// Exchanges the last two axes.
Tensor matrix_transpose(const Tensor& x);

Tensor broadcast_to(const Tensor& x, const Shape& shape);
/// `multiples[i]` copies of x, one after another, along each axis i.
Tensor tile(const Tensor& x, const Shape& multiples);
/// Each slice along `axis`, `count` times in a row.
Tensor repeat(const Tensor& x, const Dim& count, int axis);
/// The same, with one count, or one for each slice.
Tensor repeat(const Tensor& x, const Tensor& counts, int axis);
Tensor reverse(const Tensor& x, const Shape& axes);
/// Shifts elements towards higher indices; those that fall off the end come in at the start.
Tensor roll(const Tensor& x, const Shape& shifts, const Shape& axes);

/// Joins tensors along an axis that they have.
Tensor concat(Inputs values, int axis);
inline Tensor concat(std::initializer_list<Tensor> values, int axis) {
  return concat(Inputs(values.begin(), values.size()), axis);
}
/// Joins tensors of one shape along a new axis.
Tensor stack(Inputs values, int axis = 0);
inline Tensor stack(std::initializer_list<Tensor> values, int axis = 0) {
  return stack(Inputs(values.begin(), values.size()), axis);
}
/// The inverse of stack. `count` is needed only if the axis's size is unknown.
std::vector<Tensor> unstack(const Tensor& x, int axis = 0, const Dim& count = none);
/// `count` equal parts.
std::vector<Tensor> split(const Tensor& x, int64_t count, int axis = 0);
/// Parts of the given sizes. One size may be -1: whatever is left.
std::vector<Tensor> split_sizes(const Tensor& x, const std::vector<Dim>& sizes, int axis = 0);

enum class PadMode : uint8_t {
  Constant,
  Reflect,    // mirrors about the edge element: 3 2 | 1 2 3 | 2 1
  Symmetric,  // mirrors about the edge itself:  2 1 | 1 2 3 | 3 2
};

/// Adds `before[i]` and `after[i]` elements to each axis i. `value` is the scalar that
/// PadMode::Constant adds; the default is zero.
Tensor pad(const Tensor& x, const Shape& before, const Shape& after,
           PadMode mode = PadMode::Constant, const Tensor& value = Tensor());

/// A size as a scalar: a constant if it is known, else a node that resolves when its graph runs.
Tensor dim_tensor(const Dim& dim, DType dtype = int32);
/// A list of sizes as a vector, likewise. Tensor::as_shape() is the inverse.
Tensor shape_tensor(const Shape& shape, DType dtype = int32);
Tensor shape_of(const Tensor& x, DType dtype = int32);
Tensor size_of(const Tensor& x, DType dtype = int32);
Tensor rank_of(const Tensor& x);

/// x, which must have a shape compatible with `shape`; a graph checks that again when it runs.
Tensor ensure_shape(const Tensor& x, const Shape& shape);

}  // namespace ef
