// Tensors that list only their elements that are not zero.
#pragma once

#include "eagerflow/ops/ragged.h"

namespace ef {

struct SparseTensor {
  Tensor indices;      // int64 (count, rank)
  Tensor values;       // (count,)
  Tensor dense_shape;  // int64 (rank,)

  /// The elements that are not zero, false or the empty string.
  static SparseTensor from_dense(const Tensor& dense);
  static SparseTensor from_ragged(const RaggedTensor& ragged);

  Shape shape() const { return dense_shape.as_shape(); }
  /// Unlisted elements are `default_value`, or zero. Of two at one place, the last wins.
  Tensor to_dense(const Tensor& default_value = Tensor()) const;
  /// The same elements in row-major order.
  SparseTensor reordered() const;
  SparseTensor reshaped(const Shape& shape) const;
  /// Axis i of the result is axis `perm[i]`.
  SparseTensor transposed(const Shape& perm) const;
  /// The elements whose entry in `keep` is true.
  SparseTensor retained(const Tensor& keep) const;
  /// The block of at most `size` that begins at `start`. Both are int64 vectors.
  SparseTensor sliced(const Tensor& start, const Tensor& size) const;
  /// One slice of axis 0, without that axis.
  SparseTensor row(const Dim& index) const;
};

/// Joins along an axis. Each other axis gets the greatest of its sizes.
SparseTensor sparse_concat(std::span<const SparseTensor> parts, int axis);
/// Each part becomes a slice of a new first axis.
SparseTensor sparse_stack(std::span<const SparseTensor> parts);
/// Lists every place that either lists.
SparseTensor sparse_add(const SparseTensor& a, const SparseTensor& b);
Tensor sparse_reduce_sum(const SparseTensor& x, const Axes& axes = {}, bool keepdims = false);
/// The product of a sparse matrix and a dense one.
Tensor sparse_dense_matmul(const SparseTensor& a, const Tensor& b);

/// In a Nest, a sparse tensor is a marked tuple of its three tensors, so walks visit those.
Nest as_nest(const SparseTensor& x);
bool is_sparse(const Nest& nest);
/// The inverse of as_nest(). Throws a Value error for any other nest.
SparseTensor sparse_in(const Nest& nest);

inline bool is_composite(const Nest& nest) { return is_ragged(nest) || is_sparse(nest); }
/// A plain, ragged or sparse tensor as a plain one, padded with zeros.
Tensor densified(const Nest& nest);

}  // namespace ef
