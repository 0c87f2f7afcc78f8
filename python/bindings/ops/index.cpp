#include "eagerflow/ops/index.h"

#include "core/fail.h"
#include "core/internal.h"
#include "eagerflow/ops/indexed_slices.h"
#include "eagerflow/ops/shape.h"
#include "eagerflow/ops/tabulate.h"
#include "operands.h"

namespace ef::python {
namespace {

/// An empty Python list has no dtype of its own.
Tensor to_index_tensor(nb::handle indices) {
  Tensor tensor = to_tensor(indices);
  return PyList_Check(indices.ptr()) && tensor.shape().size() == 0 ? cast(tensor, int32) : tensor;
}

Tensor gather_slices(const Tensor& params, nb::handle indices, std::optional<int> axis,
                     int batch_dims) {
  const Tensor positions = to_index_tensor(indices);
  if (batch_dims < 0) batch_dims = normalize_axis("gather", batch_dims, positions.rank());
  return gather(params, positions, axis.value_or(batch_dims), batch_dims);
}

/// TensorFlow also takes the table as a list of shards.
Tensor look_up_rows(nb::handle params, const Tensor& ids, nb::handle max_norm) {
  nb::object table = nb::borrow(params);
  const bool is_list = PyList_Check(params.ptr()) || PyTuple_Check(params.ptr());
  if (is_list && nb::len(params) > 0 && (is_tensor(params[0]) || is_variable(params[0]))) {
    if (nb::len(params) > 1) {
      fail(ErrorKind::NotImplemented, "embedding_lookup: a table in shards is not implemented.");
    }
    table = params[0];
  }
  const Tensor rows = gather(to_tensor(table), ids);
  if (max_norm.is_none()) return rows;
  return clip_by_norm(rows, to_tensor(max_norm, rows.dtype()),
                      Axes::range(ids.rank(), rows.rank()));
}

Tensor where_either(const Tensor& condition, const Tensor& x, const Tensor& y) {
  if (x.defined() != y.defined()) fail(ErrorKind::Value, "where: give both x and y, or neither.");
  return x.defined() ? where(condition, x, y) : where(condition);
}

Direction direction_named(std::string_view name) {
  if (name == "ASCENDING") return Direction::Ascending;
  if (name == "DESCENDING") return Direction::Descending;
  fail(ErrorKind::Value, "the direction must be 'ASCENDING' or 'DESCENDING', but is '{}'.", name);
}

IndexedSlices carried_slices(const Tensor& x, std::string_view attribute) {
  if (std::optional<IndexedSlices> slices = slices_of(x)) return *std::move(slices);
  fail(ErrorKind::Attribute, "this tensor has no `{}`: only the gradient of a gather has.",
       attribute);
}

void bind_indexed_slices(nb::module_& m) {
  def(m, "has_slices(x)", "Whether `x` is a gradient that carries slices.", &has_slices);
  def(m, "sum_of_slices(values, indices, rows)", "The sum of the slices, which carries them.",
      [](const Tensor& values, const Tensor& indices, const Dim& rows) {
        return IndexedSlices{values, indices, rows}.to_tensor();
      });
  const nb::handle type = as_handle(tensor_class);
  def_property(type, "values", "For the gradient of a gather, the slices that it is the sum of.",
               [](const Tensor& self) { return carried_slices(self, "values").values; });
  def_property(type, "indices", "For the gradient of a gather, the row of each slice.",
               [](const Tensor& self) { return carried_slices(self, "indices").indices; });
  def_property(type, "dense_shape", "For the gradient of a gather, its shape as a tensor.",
               [](const Tensor& self) {
                 carried_slices(self, "dense_shape");
                 return shape_tensor(self.shape());
               });
}

void bind_gathering(nb::module_& m) {
  def(m, "gather(params, indices, ?validate_indices=None, axis=None, batch_dims=0, name=None)",
      "The slices of `params` at `indices` along `axis`.\n\n"
      "The first `batch_dims` axes of both are paired, and `axis` defaults to the one after them.",
      &gather_slices);
  def(m, "embedding_lookup(params, ids, max_norm=None, name=None)",
      "The rows of `params` at `ids`, each scaled down to a norm of at most `max_norm`.",
      &look_up_rows);
  def(m, "gather_nd(params, indices, batch_dims=0, name=None, !bad_indices_policy='')",
      "The slices of `params` at the coordinates that the last axis of `indices` holds.",
      &gather_nd);
  def(m, "boolean_mask(tensor, mask, axis=None, name='boolean_mask')",
      "The slices of `tensor` where `mask`, which covers the axes from `axis` on, is true.",
      [](const Tensor& x, const Tensor& mask, std::optional<int> axis) {
        return boolean_mask(x, mask, axis.value_or(0));
      });
  def(m, "where(condition, ~x=None, ~y=None, name=None)",
      "`x` where `condition` is true and `y` elsewhere, with broadcasting.\n\n"
      "Without them, the coordinates of the elements that are true, one row for each.",
      &where_either);
}

void bind_scattering(nb::module_& m) {
  def(m, "scatter_nd(indices, updates, shape, !bad_indices_policy='', name=None)",
      "Zeros of `shape`, with each update added at the coordinates in `indices`.", &scatter_nd);
  def(m, "tensor_scatter_nd_update(~tensor, indices, ~updates, name=None)",
      "`tensor`, with the slices at the coordinates in `indices` replaced.",
      &tensor_scatter_nd_update);
  def(m, "tensor_scatter_nd_add(~tensor, indices, ~updates, !bad_indices_policy='', name=None)",
      "`tensor`, with each update added at the coordinates in `indices`.", &tensor_scatter_nd_add);
  def(m, "tensor_scatter_nd_sub(~tensor, indices, ~updates, !bad_indices_policy='', name=None)",
      "`tensor`, with each update subtracted at the coordinates in `indices`.",
      &tensor_scatter_nd_sub);
  def(m, "unsorted_segment_sum(data, segment_ids, num_segments, name=None)",
      "Row i is the sum of the slices of `data` whose id is i. Negative ids are left out.",
      &unsorted_segment_sum);
  def(m, "unsorted_segment_mean(data, segment_ids, num_segments, name=None)",
      "Row i is the mean of the slices of `data` whose id is i, or zero if there are none.",
      &unsorted_segment_mean);
  def(m,
      "confusion_matrix(labels, predictions, num_classes=None, weights=None, dtype=int32, "
      "name=None)",
      "Element [i, j] counts, or sums the weights of, the examples of class i that were taken for "
      "j.",
      &confusion_matrix);
}

void bind_sorting(nb::module_& m) {
  def(m, "sort(values, axis=-1, direction='ASCENDING', name=None)",
      "Sorts along an axis. NaN counts as the largest value.",
      [](const Tensor& x, int axis, std::string_view direction) {
        return sort(x, axis, direction_named(direction));
      });
  def(m, "argsort(values, axis=-1, direction='ASCENDING', ?stable=False, name=None)",
      "The int32 positions that would sort along an axis. Equal values always keep their order.",
      [](const Tensor& x, int axis, std::string_view direction) {
        return argsort(x, axis, direction_named(direction));
      });
  def(m, "_top_k(input, k, index_type)", "The values and the indices of tf.math.top_k.",
      [](const Tensor& x, const Dim& k, DType index_type) {
        const TopK top = top_k(x, k);
        return std::pair(top.values, cast(top.indices, index_type));
      });
  def(m, "in_top_k(targets, predictions, k, name=None)",
      "For each row of `predictions`, whether fewer than `k` classes score higher than its target.",
      &in_top_k);
}

void bind_diagonals(nb::module_& m) {
  def(m, "band_part(input, num_lower, num_upper, name=None)",
      "Keeps `num_lower` diagonals below each matrix's main one and `num_upper` above it, and "
      "zeroes "
      "the rest. A negative count keeps that whole triangle.",
      &band_part);
  def(m,
      "diag(diagonal, name='diag', !k=0, !num_rows=-1, !num_cols=-1, !padding_value=0, "
      "?align='RIGHT_LEFT')",
      "Square matrices with the last axis of `diagonal` on their main diagonals.", &diag);
  def(m, "diag_part(input, name='diag_part', !k=0, ?padding_value=0, ?align='RIGHT_LEFT')",
      "The main diagonal of each matrix.", &diag_part);
  def(m, "set_diag(~input, ~diagonal, name='set_diag', !k=0, ?align='RIGHT_LEFT')",
      "`input`, with the main diagonal of each matrix replaced.", &set_diag);
}

}  // namespace

EF_BINDINGS(index) {
  bind_gathering(m);
  bind_indexed_slices(m);
  bind_scattering(m);
  bind_sorting(m);
  bind_diagonals(m);
}

}  // namespace ef::python
