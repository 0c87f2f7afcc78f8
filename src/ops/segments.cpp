#include "eagerflow/ops/segments.h"

#include <limits>

#include "cpu/scatter.h"
#include "eagerflow/ops/create.h"
#include "eagerflow/ops/index.h"
#include "eagerflow/ops/math.h"
#include "eagerflow/ops/reduce.h"
#include "eagerflow/ops/shape.h"
#include "ops/array_support.h"
#include "ops/shape_arithmetic.h"
#include "ops/unchecked_segments.h"

namespace ef {
namespace {

void combine_segments(const KernelCall& call) {
  const auto op = call.attrs.as<SegmentOp>(1);
  const cpu::Reducer reducer = op == SegmentOp::Max   ? cpu::Reducer::Max
                               : op == SegmentOp::Min ? cpu::Reducer::Min
                                                      : cpu::Reducer::Product;
  const View &table = call.outputs[0], &ids = call.inputs[1];
  cpu::scatter_reduce(reducer, cpu::gather_layout(table, ids, 0, 0), table, ids, call.inputs[0]);
}

void segment_gradient(Backward& b) {
  const Tensor &data = b.input(0), &ids = b.input(1);
  const Dim count = b.attrs()[0];
  if (count == 0) return b.set(0, zeros_like(data));
  const auto spread = [&](const Tensor& x) { return gather_unchecked(x, maximum(ids, 0), 0, 0); };
  const auto peers = [&](const Tensor& flags) {
    return spread(unsorted_segment_sum(cast(flags, data.dtype()), ids, count));
  };
  Tensor share;
  if (b.attrs().as<SegmentOp>(1) == SegmentOp::Prod) {
    const Tensor is_zero = equal(data, 0), safe = where(is_zero, 1, data);
    const Tensor rest = spread(unsorted_segment_reduce(SegmentOp::Prod, safe, ids, count)) / safe;
    share = where(peers(is_zero) > cast(is_zero, data.dtype()), 0, rest);
  } else {
    const Tensor chosen = equal(data, spread(b.output()));
    share = divide_no_nan(cast(chosen, data.dtype()), peers(chosen));
  }
  b.set(0, where(pad_rank(ids, data.rank()) >= 0, share * spread(b.grad()), 0));
}

void check_ids_within(std::string_view op, const Tensor& ids, int64_t least, int64_t limit) {
  const View view = ids.view();
  const int64_t position = cpu::find_index_outside(view, least, limit);
  if (position < 0) return;
  fail("{}: the id {} is not in [0, {}).", op, cpu::index_at(view, position), limit);
}

/// Attrs: the number of segments, and Prod, Max or Min.
constexpr Primitive kCombineSegments{
    .name = "combine_segments",
    .infer =
        [](Inputs inputs, const Attrs& attrs, OutputTypes& outputs) {
          const Shape &data = inputs[0].shape(), &ids = inputs[1].shape();
          if (ids.rank() > data.rank() || !compatible(data.subshape(0, ids.rank()), ids)) {
            fail("segments: the data {} must begin with the shape of the ids {}.", data, ids);
          }
          check_sizes("segments", "num_segments", attrs.shape(0, 1));
          outputs.emplace_back(inputs[0].dtype(), replace_axes(data, 0, ids.rank(), {attrs.at(0)}));
        },
    .kernel = combine_segments,
    .check_values =
        [](Inputs inputs, const Attrs& attrs) {
          check_ids_within("segments", inputs[1], std::numeric_limits<int64_t>::min(), attrs[0]);
        },
    .gradient = segment_gradient,
    .saved_inputs = 0b11,
    .saved_outputs = 0b1,
};

/// Attrs: a limit.
constexpr Primitive kCheckedIds{
    .name = "checked_ids",
    .infer = infer_like_first_input,
    .aliasing = Primitive::Aliasing::Identity,
    .check_values = [](Inputs inputs,
                       const Attrs& attrs) { check_ids_within("ids", inputs[0], 0, attrs[0]); },
};

/// Attrs: the length. Ids beyond it are dropped.
constexpr Primitive kCountIds{
    .name = "count_ids",
    .infer = [](Inputs, const Attrs& attrs,
                OutputTypes& outputs) { outputs.emplace_back(int64, attrs.shape(0, 1)); },
    .kernel =
        [](const KernelCall& call) {
          const std::span counts(call.outputs[0].as<int64_t>(), call.outputs[0].count());
          for (int64_t& count : counts) count = 0;
          const View ids = call.inputs[0];
          for (int64_t i = 0, count = ids.count(); i < count; ++i) {
            const auto id = static_cast<uint64_t>(cpu::index_at(ids, i));
            if (id < counts.size()) ++counts[id];
          }
        },
};

/// As int32 or int64.
Tensor checked_ids(std::string_view op, const Tensor& ids,
                   const Dim& limit = std::numeric_limits<int64_t>::max()) {
  return dispatch(kCheckedIds, {as_indices(op, ids)}, {limit});
}

Dim count_of_ids(const Tensor& ids) {
  return (maximum(cast(reduce_max(ids), int64), -1) + 1).element_as_dim();
}

}  // namespace

Tensor unsorted_segment_reduce(SegmentOp op, const Tensor& data, const Tensor& segment_ids,
                               const Dim& num_segments) {
  if (op == SegmentOp::Sum) return unsorted_segment_sum(data, segment_ids, num_segments);
  if (op == SegmentOp::Mean || op == SegmentOp::SqrtN) {
    const Tensor sums = unsorted_segment_sum(data, segment_ids, num_segments);
    const Tensor counts =
        unsorted_segment_sum(ones_like(segment_ids, int64), segment_ids, num_segments);
    const Tensor sizes = pad_rank(cast(maximum(counts, 1), data.dtype()), sums.rank());
    return sums / (op == SegmentOp::Mean ? sizes : sqrt(sizes));
  }
  check_dtype("segments", data.dtype(), kNumericTypes & ~dtype_bit(uint64));
  const Tensor wide = is_integer(data.dtype()) ? cast(data, int64) : widened(data);
  const Tensor result = dispatch(kCombineSegments, {wide, as_indices("segments", segment_ids)},
                                 {num_segments, enum_attr(op)});
  return (op == SegmentOp::Prod ? cast : saturate_cast)(result, data.dtype());
}

Tensor segment_reduce(SegmentOp op, const Tensor& data, const Tensor& segment_ids) {
  check_rank("segments", "segment_ids", segment_ids, 1);
  const Tensor ids = checked_ids("segments", segment_ids);
  const Dim count = count_of_ids(ids);
  const bool averages = op == SegmentOp::Mean;
  const Tensor result = averages ? segment_sum_unchecked(data, ids, count)
                                 : unsorted_segment_reduce(op, data, ids, count);
  if (!averages && op != SegmentOp::Max && op != SegmentOp::Min) return result;
  const Tensor sizes = pad_rank(dispatch(kCountIds, {ids}, {count}), result.rank());
  if (averages) return cast(result / cast(maximum(sizes, 1), data.dtype()), data.dtype());
  return where(sizes > 0, result, 0);
}

Tensor bincount(const Tensor& values, const Tensor& weights, const Dim& min_length,
                const Dim& max_length, bool by_row, DType dtype) {
  Tensor ids = checked_ids("bincount", values);
  Dim length = max_dim(count_of_ids(ids), min_length);
  const bool limited = is_given(max_length);
  if (limited) length = min_length == max_length ? max_length : min_dim(length, max_length);
  by_row = by_row && values.rank() >= 2;
  if (!by_row && !weights.defined()) return cast(dispatch(kCountIds, {ids}, {length}), dtype);
  ids = cast(ids, int64);
  const Tensor amounts = weights.defined() ? weights : ones_like(ids, dtype);
  const Tensor limit = dim_tensor(length, int64);
  if (!by_row) {
    return unsorted_segment_sum(amounts, limited ? where(ids < limit, ids, -1) : ids, length);
  }
  check_rank("bincount", "arr", values, 2);
  ids = where(ids < limit, ids + expand_dims(range(0, ids.dim(0), 1, int64) * limit, 1), -1);
  return reshape(unsorted_segment_sum(amounts, ids, ids.dim(0) * length), {ids.dim(0), length});
}

Tensor histogram_bins(const Tensor& values, const Tensor& value_range, const Dim& bins) {
  const std::vector<Tensor> ends = unstack(cast(value_range, float64), 0, 2);
  if (bins.value_or(1) < 1 || (!value_range.is_symbolic() && !(ends[0] < ends[1]).item<bool>())) {
    fail("histogram: there must be bins, and a range whose ends ascend.");
  }
  const Tensor count = cast(dim_tensor(bins), float64);
  const Tensor places = (cast(values, float64) - ends[0]) / (ends[1] - ends[0]) * count;
  return cast(clip_by_value(places, 0, count - 1), int32);
}

std::vector<Tensor> dynamic_partition(const Tensor& data, const Tensor& partitions, int64_t count) {
  constexpr int64_t kMostPartitions = 1 << 24;
  if (count > kMostPartitions) {
    fail("dynamic_partition: there can be at most {} partitions, not {}.", kMostPartitions, count);
  }
  const Tensor ids = expand_dims(checked_ids("dynamic_partition", partitions, count), 0);
  std::vector<Tensor> parts;
  for (int64_t i = 0; i < count; ++i)
    parts.push_back(boolean_mask(expand_dims(data, 0), equal(ids, i)));
  return parts;
}

Tensor dynamic_stitch(Inputs indices, Inputs data) {
  if (indices.empty() || indices.size() != data.size()) {
    fail("dynamic_stitch: there are {} lists of indices for {} tensors.", indices.size(),
         data.size());
  }
  std::vector<Tensor> places, rows;
  for (size_t i = 0; i < data.size(); ++i) {
    const int rank = indices[i].rank();
    if (rank > data[i].rank() ||
        !compatible(data[i].shape().subshape(0, rank), indices[i].shape())) {
      fail("dynamic_stitch: the data {} must begin with the shape of the indices {}.",
           data[i].shape(), indices[i].shape());
    }
    places.push_back(reshape(cast(checked_ids("dynamic_stitch", indices[i]), int64), {-1, 1}));
    rows.push_back(
        reshape(data[i], replace_axes(data[i].shape(), 0, rank, {indices[i].shape().size()})));
  }
  const Tensor ids = concat(places, 0), all = concat(rows, 0);
  return tensor_scatter_nd_update(
      zeros(replace_axes(all.shape(), 0, 1, {count_of_ids(ids)}), all.dtype()), ids, all);
}

Tensor reverse_sequence(const Tensor& x, const Tensor& lengths, int sequence_axis, int batch_axis) {
  const int batch = normalize_axis("reverse_sequence", batch_axis, x.rank());
  int sequence = normalize_axis("reverse_sequence", sequence_axis, x.rank());
  if (sequence == batch) fail("reverse_sequence: the two axes must differ.");
  const Tensor limits =
      expand_dims(cast(checked_ids("reverse_sequence", lengths, x.dim(sequence) + 1), int64), 1);
  const Tensor steps = range(0, x.dim(sequence), 1, int64);
  sequence += sequence < batch;
  const Tensor sources = where(steps < limits, limits - 1 - steps, steps);
  return move_axis(gather_unchecked(move_axis(x, batch, 0), sources, sequence, 1), 0, batch);
}

}  // namespace ef
