#include "eagerflow/ops/ragged.h"

#include "eagerflow/ops/create.h"
#include "eagerflow/ops/math.h"
#include "eagerflow/ops/reduce.h"
#include "eagerflow/ops/shape.h"
#include "ops/array_support.h"
#include "ops/shape_arithmetic.h"

namespace ef {
namespace {

/// Attrs: the number of values.
constexpr Primitive kCheckedRowSplits{
    .name = "checked_row_splits",
    .infer =
        [](Inputs inputs, const Attrs&, OutputTypes& outputs) {
          check_rank("RaggedTensor", "the row splits", inputs[0], 1);
          outputs.push_back(inputs[0].type());
        },
    .aliasing = Primitive::Aliasing::Identity,
    .check_values =
        [](Inputs inputs, const Attrs& attrs) {
          const auto splits = inputs[0].values<int64_t>();
          bool valid = !splits.empty() && splits.front() == 0 && splits.back() == attrs[0];
          for (size_t i = 1; i < splits.size(); ++i) valid &= splits[i - 1] <= splits[i];
          if (valid) return;
          fail("RaggedTensor: the row splits must rise from 0 to the {} values, but are {}.",
               attrs[0], format_elements(inputs[0]));
        },
};

constexpr Primitive kCheckedRowIds{
    .name = "checked_row_ids",
    .infer = kCheckedRowSplits.infer,
    .aliasing = Primitive::Aliasing::Identity,
    .check_values =
        [](Inputs inputs, const Attrs&) {
          int64_t previous = 0;
          for (int64_t id : inputs[0].values<int64_t>()) {
            if (id < previous) {
              fail("RaggedTensor: the row ids must be sorted and not negative, but are {}.",
                   format_elements(inputs[0]));
            }
            previous = id;
          }
        },
};

const Ref<HostValue>& ragged_mark() {
  static const auto* const mark = new Ref<HostValue>(make_ref<HostValue>());
  return *mark;
}

Tensor as_int64_positions(const Tensor& x) { return cast(as_indices("RaggedTensor", x), int64); }
Tensor starts_in(const Tensor& splits) { return strided_slice(splits, {Slice{none, -1}}); }
Tensor limits_in(const Tensor& splits) { return strided_slice(splits, {Slice{1}}); }
Tensor lengths_in(const Tensor& splits) { return limits_in(splits) - starts_in(splits); }
Tensor splits_for(const Tensor& lengths) { return pad(cumsum(lengths), {1}, {0}); }
Dim greatest_or_zero(const Tensor& x) { return maximum(reduce_max(x), 0).element_as_dim(); }

RaggedTensor divided_into_rows(const RaggedTensor& values, const Tensor& splits) {
  std::vector<Tensor> nested{splits};
  for (const Tensor& inner : values.nested_row_splits()) nested.push_back(inner);
  return {values.flat_values(), std::move(nested)};
}

/// Row i is the `counts[i]` items of `values` at starts[i], starts[i] + step, ...
RaggedTensor runs_of(const RaggedTensor& values, const Tensor& starts, const Tensor& counts,
                     int64_t step = 1) {
  const auto stepped = [&](const Tensor& x) { return step == 1 ? x : x * step; };
  const Tensor splits = splits_for(counts);
  const Tensor shifts = repeat(starts - stepped(starts_in(splits)), counts, 0);
  const Tensor positions = shifts + stepped(range(0, shifts.dim(0), 1, int64));
  return divided_into_rows(values.gather_rows(positions), splits);
}

/// x.values(). Throws InvalidArgument unless the outermost rows of x have these splits.
RaggedTensor values_in_rows(const RaggedTensor& x, const Tensor& splits) {
  const Tensor& flat = x.flat_values();
  return {flat_values_in_rows_of({flat, {x.row_splits()}}, {flat, {splits}}),
          x.values().nested_row_splits()};
}

Tensor padded_rows(const Tensor& values, const Tensor& splits, const Dim& width,
                   const Tensor& filler) {
  const Tensor positions = expand_dims(starts_in(splits), 1) + range(0, width, 1, int64);
  const Tensor chosen = where(positions < expand_dims(limits_in(splits), 1), positions,
                              dim_tensor(values.dim(0), int64));
  const Tensor last = broadcast_to(filler, replace_axes(values.shape(), 0, 1, {1}));
  return gather_unchecked(concat({values, last}, 0), chosen, 0, 0);
}

Tensor padded_or_cut(const Tensor& x, int axis, const Dim& size, const Tensor& filler) {
  if (size == x.dim(axis)) return x;
  const Dim kept = min_dim(size, x.dim(axis));
  const Tensor rest = broadcast_to(filler, replace_axes(x.shape(), axis, axis + 1, {size - kept}));
  const Tensor whole = concat({slice_axis(x, axis, 0, kept), rest}, axis);
  return reshape(whole, replace_axes(x.shape(), axis, axis + 1, {size}));
}

}  // namespace

RaggedTensor RaggedTensor::from_row_splits(const RaggedTensor& values, const Tensor& row_splits) {
  return divided_into_rows(
      values, dispatch(kCheckedRowSplits, {as_int64_positions(row_splits)}, {values.nrows()}));
}

RaggedTensor RaggedTensor::from_row_lengths(const RaggedTensor& values, const Tensor& row_lengths) {
  check_rank("RaggedTensor", "the row lengths", row_lengths, 1);
  return from_row_splits(values, splits_for(as_int64_positions(row_lengths)));
}

RaggedTensor RaggedTensor::from_value_rowids(const RaggedTensor& values, const Tensor& value_rowids,
                                             const Dim& nrows) {
  const Tensor ids = dispatch(kCheckedRowIds, {as_int64_positions(value_rowids)});
  const Dim rows = is_given(nrows) ? nrows : greatest_or_zero(ids + 1);
  return from_row_lengths(values, unsorted_segment_sum(ones_like(ids), ids, rows));
}

RaggedTensor RaggedTensor::from_tensor(const Tensor& dense, const Tensor& lengths) {
  if (dense.rank() < 2) {
    fail(ErrorKind::Value, "RaggedTensor: rows need two axes, but the shape is {}.", dense.shape());
  }
  const Tensor items =
      reshape(dense, replace_axes(dense.shape(), 0, 2, {dense.dim(0) * dense.dim(1)}));
  const Tensor width = dim_tensor(dense.dim(1), int64);
  const Tensor splits = range(0, dense.dim(0) + 1, 1, int64) * width;
  if (!lengths.defined()) return {items, {splits}};
  return runs_of(items, starts_in(splits), clip_by_value(as_int64_positions(lengths), 0, width));
}

Dim RaggedTensor::nrows() const {
  if (ragged_rank() > 0) return row_splits().dim(0) - 1;
  if (flat_values_.rank() == 0) fail(ErrorKind::Value, "RaggedTensor: a scalar has no rows.");
  return flat_values_.dim(0);
}

Shape RaggedTensor::shape() const {
  if (ragged_rank() == 0 || !flat_values_.shape().has_rank()) return flat_values_.shape();
  Shape outer{nrows()};
  for (int i = 0; i < ragged_rank(); ++i) outer.push_back(none);
  return replace_axes(flat_values_.shape(), 0, 1, outer);
}

Shape RaggedTensor::bounding_shape() const {
  Shape result = shape();
  for (int i = 0; i < ragged_rank(); ++i) {
    result.set(i + 1, greatest_or_zero(lengths_in(nested_row_splits_[i])));
  }
  return result;
}

const Tensor& RaggedTensor::row_splits() const {
  if (ragged_rank() == 0) fail(ErrorKind::Value, "RaggedTensor: no axis is ragged.");
  return nested_row_splits_[0];
}

RaggedTensor RaggedTensor::values() const {
  row_splits();
  return {flat_values_, {nested_row_splits_.begin() + 1, nested_row_splits_.end()}};
}

Tensor RaggedTensor::row_lengths() const { return lengths_in(row_splits()); }

Tensor RaggedTensor::value_rowids() const {
  return repeat(range(0, nrows(), 1, int64), row_lengths(), 0);
}

RaggedTensor RaggedTensor::with_values(const RaggedTensor& values) const {
  const Dim expected = this->values().nrows();
  if (differ(values.nrows(), expected)) {
    fail(ErrorKind::Value, "RaggedTensor: the rows hold {} values, but the new values are {}.",
         expected, values.shape());
  }
  return divided_into_rows(values, row_splits());
}

RaggedTensor RaggedTensor::with_flat_values(const RaggedTensor& values) const {
  return ragged_rank() == 0 ? values : with_values(this->values().with_flat_values(values));
}

RaggedTensor RaggedTensor::row(const Dim& index) const {
  if (index.known() && nrows().known()) {
    if (index.value() < -nrows().value() || index.value() >= nrows().value()) {
      fail(ErrorKind::Index, "RaggedTensor: there is no row {} among {}.", index, nrows());
    }
  }
  if (ragged_rank() == 0) return strided_slice(flat_values_, {index});
  const Dim start = strided_slice(starts_in(row_splits()), {index}).element_as_dim();
  const Dim limit = strided_slice(limits_in(row_splits()), {index}).element_as_dim();
  if (ragged_rank() == 1) return strided_slice(flat_values_, {Slice{start, limit}});
  return values().gather_rows(range(start, limit, 1, int64));
}

RaggedTensor RaggedTensor::gather_rows(const Tensor& indices) const {
  if (ragged_rank() == 0) return gather(flat_values_, indices);
  check_rank("RaggedTensor", "the row indices", indices, 1);
  return runs_of(values(), gather(starts_in(row_splits()), indices),
                 gather(row_lengths(), indices));
}

RaggedTensor RaggedTensor::slice_each_row(const Slice& slice) const {
  if (slice.step == 0) fail(ErrorKind::Value, "RaggedTensor: a slice's step must not be zero.");
  const Tensor lengths = row_lengths();
  const bool forward = slice.step > 0;
  const Tensor lowest = zeros_like(lengths) - (forward ? 0 : 1);
  const Tensor highest = lowest + lengths;
  const auto resolved = [&](const Dim& bound, const Tensor& open) {
    if (!is_given(bound)) return open;
    const Tensor given = dim_tensor(bound, int64);
    return clip_by_value(where(given < 0, given + lengths, given), lowest, highest);
  };
  const Tensor start = resolved(slice.start, forward ? lowest : highest);
  const Tensor stop = resolved(slice.stop, forward ? highest : lowest);
  const Tensor counts =
      maximum(slice.step == 1 ? stop - start : -floor_divide(start - stop, slice.step), 0);
  return runs_of(values(), starts_in(row_splits()) + start, counts, slice.step);
}

Tensor RaggedTensor::to_tensor(const Tensor& default_value, const Shape& shape) const {
  const Tensor filler = default_value.defined() ? default_value : zero_scalar(dtype());
  check_same_dtype("RaggedTensor.to_tensor", flat_values_, filler);
  Shape sizes = bounding_shape();
  if (shape.has_rank() && shape.rank() != sizes.rank()) {
    fail("RaggedTensor.to_tensor: the shapes {} and {} differ in rank.", this->shape(), shape);
  }
  for (int axis = 0; axis < shape.length(); ++axis) {
    if (shape[axis].expression() || shape[axis].value_or(-1) >= 0) sizes.set(axis, shape[axis]);
  }
  Tensor dense = flat_values_;
  for (int axis = 1; axis < dense.rank(); ++axis) {
    dense = padded_or_cut(dense, axis, sizes[ragged_rank() + axis], filler);
  }
  for (int i = ragged_rank() - 1; i >= 0; --i) {
    dense = padded_rows(dense, nested_row_splits_[i], sizes[i + 1], filler);
  }
  return shape.has_rank() ? padded_or_cut(dense, 0, sizes[0], filler) : dense;
}

RaggedTensor ragged_range(const Tensor& starts, const Tensor& limits, const Tensor& deltas) {
  Tensor steps = cast(floor_divide(starts - limits, deltas), int64);
  // A step of zero raises only where integers are divided, which a graph does when it runs.
  if (is_floating(deltas.dtype())) steps = floor_divide(steps, cast(not_equal(deltas, 0), int64));
  const Tensor counts = reshape(maximum(-steps, 0), {-1});
  const Tensor splits = splits_for(counts);
  const Tensor rows = repeat(range(0, counts.dim(0), 1, int64), counts, 0);
  const auto per_value = [&](const Tensor& x) {
    return gather_unchecked(broadcast_to(x, counts.shape()), rows, 0, 0);
  };
  const Tensor offsets = range(0, rows.dim(0), 1, int64) - per_value(starts_in(splits));
  return {per_value(starts) + cast(offsets, starts.dtype()) * per_value(deltas), {splits}};
}

RaggedTensor with_ragged_rank(const RaggedTensor& x, int ragged_rank) {
  if (x.ragged_rank() >= ragged_rank) return x;
  return with_ragged_rank(x.with_flat_values(RaggedTensor::from_tensor(x.flat_values())),
                          ragged_rank);
}

RaggedTensor ragged_concat(std::span<const RaggedTensor> parts, int axis) {
  if (parts.empty()) fail(ErrorKind::Value, "concat: there is nothing to join.");
  int ragged_rank = 0;
  for (const RaggedTensor& part : parts) {
    if (part.ragged_rank() > ragged_rank) ragged_rank = part.ragged_rank();
  }
  std::vector<Tensor> pieces;
  if (ragged_rank == 0) {
    for (const RaggedTensor& part : parts) pieces.push_back(part.flat_values());
    return concat(pieces, axis);
  }
  axis = normalize_axis("concat", axis, parts[0].shape().rank());
  std::vector<RaggedTensor> values;
  const Tensor first_splits = with_ragged_rank(parts[0], ragged_rank).row_splits();
  for (const RaggedTensor& part : parts) {
    const RaggedTensor rows = with_ragged_rank(part, ragged_rank);
    values.push_back(axis > 1 ? values_in_rows(rows, first_splits) : rows.values());
    pieces.push_back(rows.row_lengths());
  }
  if (axis > 1) return RaggedTensor::from_row_lengths(ragged_concat(values, axis - 1), pieces[0]);
  const RaggedTensor stacked =
      divided_into_rows(ragged_concat(values), splits_for(concat(pieces, 0)));
  if (axis == 0) return stacked;
  const Tensor lengths = stack(pieces);
  const Tensor order = transpose(reshape(range(stacked.nrows()), lengths.shape()));
  return divided_into_rows(stacked.gather_rows(reshape(order, {-1})).values(),
                           splits_for(reduce_sum(lengths, 0)));
}

RaggedTensor ragged_stack(std::span<const RaggedTensor> parts) {
  if (parts.empty()) fail(ErrorKind::Value, "stack: there is nothing to join.");
  const Shape first = parts[0].shape();
  int ragged_rank = 0;
  std::vector<Tensor> lengths;
  for (const RaggedTensor& part : parts) {
    lengths.push_back(dim_tensor(part.nrows(), int64));
    const Shape shape = part.shape();
    for (int axis = ragged_rank + 1; axis < shape.rank() && axis < first.rank(); ++axis) {
      if (differ(shape[axis], first[axis])) ragged_rank = axis;
    }
  }
  std::vector<RaggedTensor> rows;
  for (const RaggedTensor& part : parts) rows.push_back(with_ragged_rank(part, ragged_rank));
  return divided_into_rows(ragged_concat(rows), splits_for(stack(lengths)));
}

Nest as_nest(const RaggedTensor& x) {
  if (x.ragged_rank() == 0) return x.flat_values();
  std::vector<Nest> items(1, Nest(x.flat_values()));
  for (const Tensor& splits : x.nested_row_splits()) items.emplace_back(splits);
  return Nest::tuple(std::move(items), ragged_mark());
}

bool is_ragged(const Nest& nest) { return nest.host_value() == ragged_mark(); }

RaggedTensor ragged_in(const Nest& nest) {
  if (!is_ragged(nest)) return nest.tensor();
  const std::vector<Tensor> parts = nest.flatten();
  return {nest[size_t{0}].tensor(), {parts.begin() + 1, parts.end()}};
}

}  // namespace ef
