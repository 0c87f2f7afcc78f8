// Indexing by tensors. Coordinates become flat row numbers, so three primitives move all the data.
#include "cpu/gather.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "cpu/scatter.h"
#include "eagerflow/core/threads.h"
#include "eagerflow/ops/create.h"
#include "eagerflow/ops/index.h"
#include "eagerflow/ops/math.h"
#include "eagerflow/ops/shape.h"
#include "ops/array_support.h"
#include "ops/carry_slices.h"
#include "ops/unchecked_segments.h"

namespace ef {
namespace {

/// The attrs of gather and of its adjoint. kCheckIndices is 0 or 1, and only the adjoint has
/// kTableRows.
enum GatherAttr { kGatherAxis, kBatchDims, kCheckIndices, kTableRows };

cpu::GatherLayout layout_for(const View& table, const View& indices, const Attrs& attrs) {
  return cpu::gather_layout(table, indices, attrs.as<int>(kGatherAxis), attrs.as<int>(kBatchDims));
}

void check_index_range(std::string_view op, const Tensor& indices, int64_t lowest, int64_t limit) {
  const View view = indices.view();
  const int64_t position = cpu::find_index_outside(view, lowest, limit);
  if (position < 0) return;
  fail("{}: the index {} (element {} of the indices) is not in [0, {}).", op,
       cpu::index_at(view, position), position, limit);
}

void infer_gather(Inputs inputs, const Attrs& attrs, OutputTypes& outputs) {
  const Shape &params = inputs[0].shape(), &indices = inputs[1].shape();
  if (!params.has_rank() || !indices.has_rank()) {
    return outputs.push_back({inputs[0].dtype(), Shape::unknown_rank()});
  }
  const int axis = normalize_axis("gather", attrs[kGatherAxis], params.rank());
  const int batch_dims = attrs.as<int>(kBatchDims);
  if (batch_dims > axis || batch_dims > indices.rank()) {
    fail("gather: batch_dims, {}, exceeds the axis, {}, or the rank of the indices, {}.",
         batch_dims, axis, indices.rank());
  }
  if (batch_dims > 0) {
    merge_shapes("gather", "the batch axes of params and indices", params.subshape(0, batch_dims),
                 indices.subshape(0, batch_dims));
  }
  outputs.emplace_back(
      inputs[0].dtype(),
      replace_axes(params, axis, axis + 1, indices.subshape(batch_dims, indices.rank())));
}

/// With rows along the table's axis 0, the indices have the same rows only if they are batched.
RowSplit split_by_table_rows(const KernelCall& call) {
  return {call.attrs[kGatherAxis] > 0, call.attrs[kBatchDims] > 0 ? 0b00U : 0b10U};
}

void gather_gradient(Backward& backward);

/// Inputs: the table and the indices.
constexpr Primitive kGather{
    .name = "gather",
    .infer = infer_gather,
    .kernel =
        [](const KernelCall& call) {
          const View &table = call.inputs[0], &indices = call.inputs[1];
          cpu::gather(layout_for(table, indices, call.attrs), table, indices, call.outputs[0]);
        },
    .check_values =
        [](Inputs inputs, const Attrs& attrs) {
          if (attrs[kCheckIndices] == 0) return;
          check_index_range("gather", inputs[1], 0,
                            inputs[0].dim(attrs.as<int>(kGatherAxis)).value());
        },
    .gradient = gather_gradient,
    .saved_inputs = 0b10,
    .split = [](const KernelCall& call) -> RowSplit {
      if (call.attrs[kGatherAxis] > 0) return split_by_table_rows(call);
      return {call.inputs[1].rank() > 0, 0b01};
    },
};

void infer_segment_sum(Inputs inputs, const Attrs& attrs, OutputTypes& outputs) {
  constexpr std::string_view kOp = "unsorted_segment_sum";
  const Shape &data = inputs[0].shape(), &ids = inputs[1].shape();
  check_dtype(kOp, inputs[0].dtype(), kNumericTypes | kBoolType);
  check_sizes(kOp, "num_segments", {attrs.at(kTableRows)});
  if (!data.has_rank() || !ids.has_rank()) {
    return outputs.push_back({inputs[0].dtype(), Shape::unknown_rank()});
  }
  const int axis = attrs.as<int>(kGatherAxis);
  const Shape picks = ids.subshape(attrs.as<int>(kBatchDims), ids.rank());
  const int end = axis + picks.rank();
  if (end > data.rank() || !compatible(data.subshape(axis, end), picks)) {
    fail("{}: the data's shape, {}, must start with that of the ids, {}.", kOp, data, ids);
  }
  outputs.emplace_back(inputs[0].dtype(), replace_axes(data, axis, end, {attrs.at(kTableRows)}));
}

/// The adjoint of gather. Inputs: the slices and the indices.
constexpr Primitive kSegmentSum{
    .name = "segment_sum",
    .infer = infer_segment_sum,
    .kernel =
        [](const KernelCall& call) {
          const View &table = call.outputs[0], &indices = call.inputs[1];
          cpu::scatter_reduce(cpu::Reducer::Sum, layout_for(table, indices, call.attrs), table,
                              indices, call.inputs[0]);
        },
    .check_values =
        [](Inputs inputs, const Attrs& attrs) {
          if (attrs[kCheckIndices] == 0) return;
          check_index_range("unsorted_segment_sum", inputs[1], std::numeric_limits<int64_t>::min(),
                            attrs[kTableRows]);
        },
    .gradient =
        [](Backward& backward) {
          const Attrs& attrs = backward.attrs();
          backward.set(0, gather_unchecked(backward.grad(), backward.input(1),
                                           attrs.as<int>(kGatherAxis), attrs.as<int>(kBatchDims)));
        },
    .saved_inputs = 0b10,
    .split = split_by_table_rows,
};

void gather_gradient(Backward& backward) {
  const Attrs& attrs = backward.attrs();
  const Dim rows = backward.input_shape(0)[attrs.as<int>(kGatherAxis)];
  const Tensor &slices = backward.grad(), &indices = backward.input(1);
  Tensor sum =
      dispatch(kSegmentSum, {slices, indices}, {attrs[kGatherAxis], attrs[kBatchDims], 0, rows});
  // Unchecked gathers are parts of other ops, whose gradients are dense in TensorFlow.
  const bool sparse = attrs[kGatherAxis] == 0 && attrs[kCheckIndices] != 0;
  backward.set(0, sparse ? carry_slices(std::move(sum), slices, indices) : std::move(sum));
}

void replace_rows_gradient(Backward& backward);

/// Inputs: a matrix, the vector of the rows to replace, and the matrix of their new values.
constexpr Primitive kReplaceRows{
    .name = "replace_rows",
    .infer =
        [](Inputs inputs, const Attrs&, OutputTypes& outputs) {
          merge_shapes("tensor_scatter_nd_update", "the counts of new and replaced elements",
                       inputs[2].shape(), {inputs[1].dim(0), inputs[0].dim(1)});
          outputs.push_back(inputs[0].type());
        },
    .kernel =
        [](const KernelCall& call) {
          const View &x = call.inputs[0], &rows = call.inputs[1], &result = call.outputs[0];
          if (result.data != x.data) {
            cpu::copy_elements(result.data, x.data, item_size(x.dtype), x.count());
          }
          cpu::scatter_replace(cpu::gather_layout(result, rows, 0, 0), result, rows,
                               call.inputs[2]);
        },
    .gradient = replace_rows_gradient,
    .saved_inputs = 0b10,
    .in_place = 1,
};

void replace_rows_gradient(Backward& backward) {
  const Tensor &grad = backward.grad(), &rows = backward.input(1);
  if (backward.needs(0)) {
    backward.set(
        0, dispatch(kReplaceRows, {grad, rows, zeros(backward.input_shape(2), grad.dtype())}));
  }
  if (backward.needs(2)) backward.set(2, gather_unchecked(grad, rows, 0, 0));
}

void check_coordinates(Inputs inputs, const Attrs& sizes) {
  const View coordinates = inputs[0].view();
  const int64_t count = coordinates.count(), depth = sizes.length();
  sizes.shape(0, sizes.length()).size();  // throws if the positions would overflow
  cpu::with_indices(coordinates, 0, [&](const auto* indices) {
    int64_t first_outside = count;
    for (int axis = 0; axis < depth; ++axis) {
      const auto size = static_cast<uint64_t>(sizes[axis]);
      int64_t i = 0;
      while (i < first_outside && static_cast<uint64_t>(int64_t{indices[i + axis]}) < size)
        i += depth;
      first_outside = i;
    }
    if (first_outside == count) return;
    Shape point;
    for (int axis = 0; axis < depth; ++axis) point.push_back(indices[first_outside + axis]);
    fail("gather_nd or scatter_nd: the index {} is outside the shape {}.", point,
         sizes.shape(0, sizes.length()));
  });
}

void flatten_coordinates(const KernelCall& call) {
  const int depth = call.attrs.length();
  int64_t* positions = call.outputs[0].as<int64_t>();
  parallel_for(call.outputs[0].count(), 0.4 * depth, [&](int64_t begin, int64_t end) {
    std::fill(positions + begin, positions + end, 0);
    for (int axis = 0; axis < depth; ++axis) {
      cpu::with_indices(call.inputs[0], axis, [=, size = call.attrs[axis]](const auto* indices) {
        for (int64_t i = begin; i < end; ++i)
          positions[i] = positions[i] * size + indices[i * depth];
      });
    }
  });
}

/// Turns the coordinates along the input's last axis into row-major positions. Attrs: the sizes.
constexpr Primitive kFlatIndex{
    .name = "flat_index",
    .infer =
        [](Inputs inputs, const Attrs&, OutputTypes& outputs) {
          outputs.emplace_back(int64, inputs[0].shape().subshape(0, inputs[0].rank() - 1));
        },
    .kernel = flatten_coordinates,
    .check_values = check_coordinates,
    .split = split_by_rows<>,
};

/// A tensor's axes after its batch axes, seen as a table whose rows the coordinates name.
struct FlatTable {
  Tensor rows;
  Dim row_count;
  Shape row_shape;
};

FlatTable flat_table(std::string_view op, const Shape& shape, const Tensor& indices,
                     int batch_dims) {
  if (batch_dims < 0 || indices.rank() <= batch_dims) {
    fail("{}: the indices, of shape {}, need an axis of coordinates after {} batch axes.", op,
         indices.shape(), batch_dims);
  }
  const int64_t depth = indices.dim(-1).value();
  if (depth > shape.rank() - batch_dims) {
    fail("{}: {} batch axes and {} coordinates are too many for the shape {}.", op, batch_dims,
         depth, shape);
  }
  const int end = batch_dims + static_cast<int>(depth);
  const Shape sizes = shape.subshape(batch_dims, end);
  const Dim row_count = sizes.size();  // throws if positions could overflow
  return {dispatch(kFlatIndex, {as_indices(op, indices)}, attrs_of({}, sizes)), row_count,
          shape.subshape(end, shape.rank())};
}

/// Also checks that there is an update of the right shape for each point.
FlatTable scatter_table(std::string_view op, const Shape& shape, const Tensor& indices,
                        const Tensor& updates) {
  check_sizes(op, "the shape", shape);
  FlatTable table = flat_table(op, shape, indices, 0);
  Shape expected = table.rows.shape();
  expected.append(table.row_shape);
  if (!compatible(updates.shape(), expected)) {
    fail("{}: for indices of shape {} into {}, the updates must have the shape {}, but have {}.",
         op, indices.shape(), shape, expected, updates.shape());
  }
  return table;
}

Tensor scattered_sum(std::string_view op, const Tensor& indices, const Tensor& updates,
                     const Shape& shape) {
  const FlatTable table = scatter_table(op, shape, indices, updates);
  return reshape(segment_sum_unchecked(updates, table.rows, table.row_count), shape);
}

/// Bit i is flag `first + i`, for up to 64 of them.
uint64_t flags_as_bits(std::span<const bool> flags, size_t first) {
  uint64_t bits = 0;
  if (first + 64 > flags.size()) {
    for (size_t i = first; i < flags.size(); ++i) bits |= uint64_t{flags[i]} << (i - first);
    return bits;
  }
  for (int i = 0; i < 64; i += 8) {
    uint64_t bytes = 0;
    std::memcpy(&bytes, flags.data() + first + i, sizeof(bytes));
    // The product gathers each byte's lowest bit into the top byte.
    bits |= (bytes * 0x0102040810204080 >> 56) << i;
  }
  return bits;
}

/// Going from set bit to set bit leaves no branch that depends on a single flag.
Outputs true_coordinates(Inputs inputs, const Attrs&) {
  const View mask = inputs[0].view();
  const std::span<const bool> flags = inputs[0].values<bool>();
  int64_t found = 0;
  for (size_t i = 0; i < flags.size(); i += 64) found += std::popcount(flags_as_bits(flags, i));
  Tensor result = Tensor::empty(int64, {found, mask.rank()});
  if (mask.rank() == 0) return {result};
  int64_t* next = result.mutable_data<int64_t>();
  const int last = mask.rank() - 1;
  const int64_t width = mask.dim(last);
  int64_t row[kMaxRank] = {}, row_start = 0;
  for (size_t first = 0; first < flags.size(); first += 64) {
    for (uint64_t bits = flags_as_bits(flags, first); bits != 0; bits &= bits - 1) {
      const auto position = static_cast<int64_t>(first + std::countr_zero(bits));
      for (; position - row_start >= width; row_start += width) {
        for (int axis = last - 1; ++row[axis] == mask.dim(axis); --axis) row[axis] = 0;
      }
      // The condition keeps the compiler from calling memcpy for a few numbers.
      for (int axis = 0; axis <= last; ++axis) {
        *next++ = axis < last ? row[axis] : position - row_start;
      }
    }
  }
  return {result};
}

constexpr Primitive kTrueCoordinates{
    .name = "true_coordinates",
    .infer =
        [](Inputs inputs, const Attrs&, OutputTypes& outputs) {
          const Shape& shape = inputs[0].shape();
          outputs.emplace_back(int64, Shape{none, shape.has_rank() ? shape.rank() : none});
        },
    .evaluate = true_coordinates,
};

}  // namespace

Tensor gather_unchecked(const Tensor& params, const Tensor& indices, int axis, int batch_dims) {
  return dispatch(kGather, {params, indices}, {axis, batch_dims, 0});
}

Tensor segment_sum_unchecked(const Tensor& data, const Tensor& ids, const Dim& count) {
  return dispatch(kSegmentSum, {data, ids}, {0, 0, 0, count});
}

Tensor gather(const Tensor& params, const Tensor& indices, int axis, int batch_dims) {
  if (axis < 0) axis = normalize_axis("gather", axis, params.rank());
  if (batch_dims < 0) batch_dims = normalize_axis("gather", batch_dims, indices.rank());
  return dispatch(kGather, {params, as_indices("gather", indices)}, {axis, batch_dims, 1});
}

Tensor gather_nd(const Tensor& params, const Tensor& indices, int batch_dims) {
  const FlatTable table = flat_table("gather_nd", params.shape(), indices, batch_dims);
  // In TensorFlow, only this form has a sparse gradient.
  if (batch_dims == 0 && indices.rank() == 2 && indices.dim(1) == 1)
    return gather(params, table.rows);
  Shape flat = params.shape().subshape(0, batch_dims);
  flat.push_back(table.row_count);
  flat.append(table.row_shape);
  return gather_unchecked(reshape(params, flat), table.rows, batch_dims, batch_dims);
}

Tensor scatter_nd(const Tensor& indices, const Tensor& updates, const Shape& shape) {
  return scattered_sum("scatter_nd", indices, updates, shape);
}

Tensor tensor_scatter_nd_update(const Tensor& x, const Tensor& indices, const Tensor& updates) {
  constexpr std::string_view kOp = "tensor_scatter_nd_update";
  check_same_dtype(kOp, x, updates);
  const FlatTable table = scatter_table(kOp, x.shape(), indices, updates);
  const Dim width = table.row_shape.size();
  const Dim count = table.rows.shape().size();
  return reshape(
      dispatch(kReplaceRows, {reshape(x, {table.row_count, width}), reshape(table.rows, {count}),
                              reshape(updates, {count, width})}),
      x.shape());
}

Tensor tensor_scatter_nd_add(const Tensor& x, const Tensor& indices, const Tensor& updates) {
  return x + scattered_sum("tensor_scatter_nd_add", indices, updates, x.shape());
}

Tensor tensor_scatter_nd_sub(const Tensor& x, const Tensor& indices, const Tensor& updates) {
  return x - scattered_sum("tensor_scatter_nd_sub", indices, updates, x.shape());
}

Tensor unsorted_segment_sum(const Tensor& data, const Tensor& segment_ids,
                            const Dim& num_segments) {
  return dispatch(kSegmentSum, {data, as_indices("unsorted_segment_sum", segment_ids)},
                  {0, 0, 1, num_segments});
}

Tensor where(const Tensor& condition) {
  check_dtype("where", condition.dtype(), kNumericTypes | kBoolType);
  return dispatch(kTrueCoordinates, {cast(condition, bool_)});
}

Tensor boolean_mask(const Tensor& x, const Tensor& mask, int axis) {
  if (mask.rank() == 0) fail(ErrorKind::Value, "boolean_mask: the mask must not be a scalar.");
  axis = normalize_axis("boolean_mask", axis, x.rank());
  const int end = axis + mask.rank();
  if (end > x.rank() || !compatible(x.shape().subshape(axis, end), mask.shape())) {
    fail(ErrorKind::Value, "boolean_mask: a mask of shape {} does not fit {} from axis {} on.",
         mask.shape(), x.shape(), axis);
  }
  const Dim covered = x.shape().subshape(axis, end).size();
  const Tensor rows = squeeze(where(reshape(mask, {covered})), {1});
  return gather_unchecked(reshape(x, replace_axes(x.shape(), axis, end, {covered})), rows, axis, 0);
}

}  // namespace ef
