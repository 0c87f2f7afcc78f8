// What _ragged.py and _sparse.py are made of.
#include "composite.h"
#include "operands.h"

namespace ef::python {

EF_BINDINGS(ragged) {
  using Ragged = RaggedTensor;
  def(m, "ragged_from_row_splits(values, row_splits)", "Divides `values` at the given positions.",
      &Ragged::from_row_splits);
  def(m, "ragged_from_row_lengths(values, row_lengths)", "Divides `values` into such rows.",
      &Ragged::from_row_lengths);
  def(m, "ragged_from_value_rowids(values, value_rowids, nrows=None)",
      "Puts each value in the row that its id names.", &Ragged::from_value_rowids);
  def(m, "ragged_from_tensor(tensor, lengths=None)", "The first `lengths[i]` items of each row i.",
      &Ragged::from_tensor);
  def(m, "with_ragged_rank(x, ragged_rank)", "Makes more of the leading axes ragged.",
      &with_ragged_rank);
  def(m, "ragged_shape(x)", "The sizes, with None for a ragged axis.",
      [](const Ragged& x) { return x.shape(); });
  def(m, "ragged_bounding_shape(x)", "The greatest size of each axis.",
      [](const Ragged& x) { return x.bounding_shape(); });
  def(m, "ragged_value_rowids(x)", "The row of each value.",
      [](const Ragged& x) { return Ragged(x.value_rowids()); });
  def(m, "ragged_with_values(x, values)", "The same outermost rows, over other values.",
      [](const Ragged& x, const Ragged& values) { return x.with_values(values); });
  def(m, "ragged_with_flat_values(x, values)", "The same rows, over other values.",
      [](const Ragged& x, const Ragged& values) { return x.with_flat_values(values); });
  def(m, "ragged_row(x, index)", "One row.",
      [](const Ragged& x, const Dim& index) { return x.row(index); });
  def(m, "ragged_gather_rows(x, indices)", "The rows at a vector of indices.",
      [](const Ragged& x, const Tensor& indices) { return x.gather_rows(indices); });
  def(m, "ragged_slice_each_row(x, start, stop, step)", "`x[:, start:stop:step]`.",
      [](const Ragged& x, const Dim& start, const Dim& stop, int64_t step) {
        return x.slice_each_row({start, stop, step});
      });
  def(m, "ragged_to_tensor(x, default_value=None, shape=None)", "The rows, padded.",
      [](const Ragged& x, const Tensor& filler, const Shape& shape) {
        return x.to_tensor(filler, shape);
      });
  def(m, "ragged_range(~starts, ~limits, ~deltas)", "A range for each row.", &ragged_range);
  def(m, "ragged_concat(values, axis)", "Joins along an axis.", &ragged_concat);
  def(m, "ragged_merge_dims(x, outer_axis, inner_axis)", "Merges a run of axes.", &merge_dims);
  def(m, "ragged_boolean_mask(data, mask, name=None)",
      "Drops the items where `mask` is false along its last axis, and keeps every row.",
      &ragged_boolean_mask);
  def(m, "lengths_without_padding(~tensor, ~padding)", "The length of each row, less its padding.",
      &lengths_without_padding);
  def(m, "flat_values_in_rows_of(x, model)", "The flat values, if the rows are those of `model`.",
      &flat_values_in_rows_of);
  def(m, "broadcast_to_flat_values(x, model)", "`x`, laid out like the flat values of `model`.",
      &broadcast_to_flat_values);
  def(m, "ragged_reduce(op, x, axis)", "A reduction. `op` is a position in RaggedReduction.",
      [](int op, const Ragged& x, const Axes& axes) {
        return ragged_reduce(static_cast<RaggedReduction>(op), x, axes);
      });
  def(m, "ragged_stack(values)", "Makes a row of each.", &ragged_stack);
}

EF_BINDINGS(sparse) {
  using Sparse = SparseTensor;
  def(m, "sparse_from_dense(tensor, name=None)", "The elements that are not zero.",
      &Sparse::from_dense);
  def(m, "sparse_from_ragged(x)", "The elements of a ragged tensor.", &Sparse::from_ragged);
  def(m, "sparse_shape(x)", "The sizes that are known.", [](const Sparse& x) { return x.shape(); });
  def(m, "sparse_to_dense(sp_input, default_value=None, ?validate_indices=True, name=None)",
      "A plain tensor, in which the elements that are not listed are `default_value`, or zero.",
      [](const Sparse& x, nb::handle filler) {
        return x.to_dense(filler.is_none() ? Tensor() : to_tensor(filler, x.values.dtype()));
      });
  def(m, "sparse_reorder(sp_input, name=None)", "The same elements, in row-major order.",
      [](const Sparse& x) { return x.reordered(); });
  def(m, "sparse_reshape(sp_input, shape, name=None)", "The same elements, in another shape.",
      [](const Sparse& x, const Shape& shape) { return x.reshaped(shape); });
  def(m, "sparse_retain(sp_input, to_retain)", "The elements whose entry in `to_retain` is true.",
      [](const Sparse& x, const Tensor& keep) { return x.retained(keep); });
  def(m, "sparse_slice(sp_input, start, size, name=None)",
      "The block of at most `size` that begins at `start`.",
      [](const Sparse& x, nb::handle start, nb::handle size) {
        return x.sliced(to_tensor(start, int64), to_tensor(size, int64));
      });
  def(m, "sparse_row(x, index)", "One slice of the first axis.",
      [](const Sparse& x, const Dim& index) { return x.row(index); });
  def(m, "sparse_transpose(x, perm)", "Permutes the axes.",
      [](const Sparse& x, const Shape& perm) { return x.transposed(perm); });
  def(m, "sparse_add(a, b)", "The sum of two sparse tensors.", &sparse_add);
  def(m, "sparse_reduce_sum(x, axis, keepdims)", "The sum, as a plain tensor.", &sparse_reduce_sum);
  def(m, "sparse_concat(sp_inputs, axis)", "Joins along an axis.", &sparse_concat);
  def(m, "sparse_dense_matmul(a, b)", "A sparse matrix times a dense one.", &sparse_dense_matmul);
}

}  // namespace ef::python
