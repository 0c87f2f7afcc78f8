// Tensors whose rows differ in length.
#pragma once

#include <vector>

#include "eagerflow/core/nest.h"
#include "eagerflow/ops/index.h"
#include "eagerflow/ops/reduce.h"

namespace ef {

/// Values, and for each ragged axis the int64 positions at which its rows begin and the last one
/// ends. With no ragged axis it is a plain tensor, so an op on rows can return either.
class RaggedTensor {
 public:
  /// Trusts the splits, of which the outermost come first.
  RaggedTensor(Tensor flat_values, std::vector<Tensor> nested_row_splits = {})
      : flat_values_(std::move(flat_values)), nested_row_splits_(std::move(nested_row_splits)) {}

  /// These divide the rows of `values`, and throw InvalidArgument if that division is impossible.
  static RaggedTensor from_row_splits(const RaggedTensor& values, const Tensor& row_splits);
  static RaggedTensor from_row_lengths(const RaggedTensor& values, const Tensor& row_lengths);
  static RaggedTensor from_value_rowids(const RaggedTensor& values, const Tensor& value_rowids,
                                        const Dim& nrows = none);
  /// The first `lengths[i]` items of each row i of `dense`, by default all.
  static RaggedTensor from_tensor(const Tensor& dense, const Tensor& lengths = Tensor());

  const Tensor& flat_values() const { return flat_values_; }
  const std::vector<Tensor>& nested_row_splits() const { return nested_row_splits_; }
  int ragged_rank() const { return static_cast<int>(nested_row_splits_.size()); }
  DType dtype() const { return flat_values_.dtype(); }
  /// A ragged axis has an unknown size.
  Shape shape() const;
  /// The shape of to_tensor().
  Shape bounding_shape() const;
  Dim nrows() const;

  /// These four need a ragged axis. values() is all the rows, joined.
  RaggedTensor values() const;
  const Tensor& row_splits() const;
  Tensor row_lengths() const;
  Tensor value_rowids() const;

  /// The same outermost rows, or all the same rows, over other values.
  RaggedTensor with_values(const RaggedTensor& values) const;
  RaggedTensor with_flat_values(const RaggedTensor& values) const;

  /// A negative index counts from the end.
  RaggedTensor row(const Dim& index) const;
  /// The rows at a vector of indices.
  RaggedTensor gather_rows(const Tensor& indices) const;
  /// Python's `x[:, slice]`.
  RaggedTensor slice_each_row(const Slice& slice) const;

  /// Pads with `default_value`, or zero. Each size that `shape` gives pads or cuts its axis.
  Tensor to_tensor(const Tensor& default_value = Tensor(),
                   const Shape& shape = Shape::unknown_rank()) const;

 private:
  Tensor flat_values_;
  std::vector<Tensor> nested_row_splits_;
};

/// Row i is starts[i], starts[i] + deltas[i], ... up to but without limits[i]. Scalars broadcast.
RaggedTensor ragged_range(const Tensor& starts, const Tensor& limits, const Tensor& deltas);
/// Joins along axis 0 or 1. Plain tensors may be among the parts.
RaggedTensor ragged_concat(std::span<const RaggedTensor> parts, int axis = 0);
/// Each part becomes a row.
RaggedTensor ragged_stack(std::span<const RaggedTensor> parts);
/// Makes the leading axes of `x` ragged until it has `ragged_rank` such axes.
RaggedTensor with_ragged_rank(const RaggedTensor& x, int ragged_rank);

/// Merges the axes from `outer_axis` to `inner_axis` inclusive.
RaggedTensor merge_dims(const RaggedTensor& x, int outer_axis, int inner_axis);
/// Drops the items where `mask` is false along its last axis, and keeps every row.
RaggedTensor ragged_boolean_mask(const RaggedTensor& x, const RaggedTensor& mask);
/// For from_tensor(): the length of each row of `dense` without the `padding` at its end.
Tensor lengths_without_padding(const Tensor& dense, const Tensor& padding);

/// The flat values of x. Throws InvalidArgument unless its rows are those of `model`.
Tensor flat_values_in_rows_of(const RaggedTensor& x, const RaggedTensor& model);
/// A plain or ragged x, laid out so that it broadcasts against `model.flat_values()`. So a sum is
/// `a.with_flat_values(a.flat_values() + broadcast_to_flat_values(b, a))`.
Tensor broadcast_to_flat_values(const RaggedTensor& x, const RaggedTensor& model);

enum class RaggedReduction : uint8_t { Sum, Mean, Prod, Max, Min, All, Any };
/// An axis above the last ragged one can only be reduced together with that, unless it is axis 0 of
/// a tensor with one ragged axis.
RaggedTensor ragged_reduce(RaggedReduction op, const RaggedTensor& x, const Axes& axes = {});

/// In a Nest, a ragged tensor is a marked tuple of its flat values and then its splits, so walks
/// visit those. With no ragged axis it is a plain tensor.
Nest as_nest(const RaggedTensor& x);
bool is_ragged(const Nest& nest);
/// The inverse of as_nest(). Throws a Value error for any other nest.
RaggedTensor ragged_in(const Nest& nest);

}  // namespace ef
