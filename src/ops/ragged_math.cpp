// Broadcasting, reductions and masks for ragged tensors.
#include <algorithm>

#include "eagerflow/ops/create.h"
#include "eagerflow/ops/math.h"
#include "eagerflow/ops/ragged.h"
#include "eagerflow/ops/segments.h"
#include "eagerflow/ops/shape.h"
#include "ops/array_support.h"

namespace ef {
namespace {

/// Inputs: values, and two vectors of row splits that have to be equal. Gives the values.
constexpr Primitive kInSameRows{
    .name = "in_same_rows",
    .infer = infer_like_first_input,
    .aliasing = Primitive::Aliasing::Identity,
    .check_values =
        [](Inputs inputs, const Attrs&) {
          if (std::ranges::equal(inputs[1].values<int64_t>(), inputs[2].values<int64_t>())) return;
          fail("RaggedTensor: the operands have different rows. Their lengths must be equal.");
        },
    .gradient = [](Backward& b) { b.set(0, b.grad()); },
};

Tensor reduce_plain(RaggedReduction op, const Tensor& x, const Axes& axes) {
  constexpr Tensor (*kOps[])(const Tensor&, const Axes&, bool) = {
      reduce_sum, reduce_mean, reduce_prod, reduce_max, reduce_min, reduce_all, reduce_any};
  return kOps[static_cast<int>(op)](x, axes, false);
}

Tensor reduce_by_id(RaggedReduction op, const Tensor& values, const Tensor& ids, const Dim& count) {
  using enum RaggedReduction;
  const auto combine = [&](SegmentOp how, const Tensor& x) {
    return unsorted_segment_reduce(how, x, ids, count);
  };
  if (op == Sum) return combine(SegmentOp::Sum, values);
  if (op == Prod) return combine(SegmentOp::Prod, values);
  if (op == Mean)
    return combine(SegmentOp::Sum, values) / combine(SegmentOp::Sum, ones_like(values));
  const SegmentOp extreme = op == Max || op == Any ? SegmentOp::Max : SegmentOp::Min;
  if (op == Max || op == Min) return combine(extreme, values);
  check_dtype(op == All ? "reduce_all" : "reduce_any", values.dtype(), kBoolType);
  return combine(extreme, cast(values, int32)) > 0;
}

RaggedTensor reduce_one_axis(RaggedReduction op, const RaggedTensor& x, int axis) {
  if (x.ragged_rank() == 0) return reduce_plain(op, x.flat_values(), axis);
  if (axis > 1) return x.with_values(reduce_one_axis(op, x.values(), axis - 1));
  if (x.ragged_rank() > 1) {
    fail(ErrorKind::NotImplemented,
         "reduce: the axis lies above a ragged axis. Reduce that first.");
  }
  const Tensor& values = x.flat_values();
  const Tensor rows = x.value_rowids();
  if (axis == 1) return reduce_by_id(op, values, rows, x.nrows());
  const Tensor columns = range(0, values.dim(0), 1, int64) - gather(x.row_splits(), rows);
  return reduce_by_id(op, values, columns, x.bounding_shape()[1]);
}

}  // namespace

Tensor flat_values_in_rows_of(const RaggedTensor& x, const RaggedTensor& model) {
  if (x.ragged_rank() != model.ragged_rank()) {
    fail(ErrorKind::Value, "RaggedTensor: the shapes {} and {} have different ragged axes.",
         x.shape(), model.shape());
  }
  Tensor values = x.flat_values();
  for (int i = 0; i < x.ragged_rank(); ++i) {
    const Tensor &own = x.nested_row_splits()[i], &other = model.nested_row_splits()[i];
    if (own.id() != other.id()) values = dispatch(kInSameRows, {values, own, other});
  }
  return values;
}

Tensor broadcast_to_flat_values(const RaggedTensor& x, const RaggedTensor& model) {
  if (x.ragged_rank() > 0) {
    return flat_values_in_rows_of(with_ragged_rank(x, model.ragged_rank()), model);
  }
  Tensor plain = x.flat_values();
  const int inner = model.flat_values().rank() - 1, outer = plain.rank() - inner;
  if (outer <= 0) return plain;
  const bool by_row = outer > model.ragged_rank();
  bool fits = outer <= model.ragged_rank() + 1;
  Shape ragged_axes;
  for (int axis = by_row ? 1 : 0; axis < outer; ++axis) {
    fits = fits && !differ(plain.dim(axis), 1);
    ragged_axes.push_back(axis);
  }
  if (!fits) {
    fail("the shape {} does not broadcast to the ragged {}.", plain.shape(), model.shape());
  }
  plain = squeeze(plain, ragged_axes);
  if (!by_row || plain.dim(0).value_or(0) == 1) return plain;
  for (RaggedTensor level = model; level.ragged_rank() > 0; level = level.values()) {
    plain = repeat(plain, level.row_lengths(), 0);
  }
  return plain;
}

RaggedTensor ragged_reduce(RaggedReduction op, const RaggedTensor& x, const Axes& axes) {
  if (axes.is_all()) return reduce_plain(op, x.flat_values(), axes);
  if (op == RaggedReduction::Mean && axes.list().size() > 1) {
    const RaggedTensor sums = ragged_reduce(RaggedReduction::Sum, x, axes);
    const RaggedTensor counts =
        ragged_reduce(RaggedReduction::Sum, x.with_flat_values(ones_like(x.flat_values())), axes);
    return {sums.flat_values() / counts.flat_values(), sums.nested_row_splits()};
  }
  const int rank = x.shape().rank();
  const uint32_t reduced = axes.mask("reduce", rank);
  RaggedTensor result = x;
  for (int axis = rank - 1; axis >= 0; --axis) {
    if ((reduced >> axis & 1) != 0) result = reduce_one_axis(op, result, axis);
  }
  return result;
}

RaggedTensor ragged_boolean_mask(const RaggedTensor& x, const RaggedTensor& mask) {
  const int rank = mask.shape().rank();
  if (rank < 1) fail(ErrorKind::Value, "ragged.boolean_mask: the mask cannot be a scalar.");
  if (rank == 1) {
    if (x.ragged_rank() == 0) return boolean_mask(x.flat_values(), mask.flat_values());
    return x.gather_rows(boolean_mask(range(x.nrows()), mask.flat_values()));
  }
  const RaggedTensor rows = with_ragged_rank(x, 1), flags = with_ragged_rank(mask, rank - 1);
  const Tensor checked =
      dispatch(kInSameRows, {flags.flat_values(), flags.row_splits(), rows.row_splits()});
  const RaggedTensor kept =
      ragged_boolean_mask(rows.values(), flags.with_flat_values(checked).values());
  if (rank > 2) return rows.with_values(kept);
  return RaggedTensor::from_row_lengths(
      kept, unsorted_segment_sum(cast(checked, int64), flags.value_rowids(), flags.nrows()));
}

RaggedTensor merge_dims(const RaggedTensor& x, int outer_axis, int inner_axis) {
  const int outer = normalize_axis("merge_dims", outer_axis, x.shape().rank());
  const int inner = normalize_axis("merge_dims", inner_axis, x.shape().rank());
  if (outer > inner) {
    fail(ErrorKind::Value, "merge_dims: axis {} comes after axis {}.", outer_axis, inner_axis);
  }
  const RaggedTensor deep = with_ragged_rank(x, inner);
  std::vector<Tensor> splits = deep.nested_row_splits();
  for (int axis = outer; axis < inner; ++axis) {
    if (outer > 0) splits[outer - 1] = gather(splits[outer], splits[outer - 1]);
    splits.erase(splits.begin() + outer);
  }
  return {deep.flat_values(), std::move(splits)};
}

Tensor lengths_without_padding(const Tensor& dense, const Tensor& padding) {
  const Tensor kept = reduce_any(not_equal(dense, padding), Axes::range(2, dense.rank()));
  return count_nonzero(cumsum(cast(kept, int64), 1, false, true), 1);
}

}  // namespace ef
