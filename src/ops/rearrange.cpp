// Ops whose output is one strided copy of their input: transposes, broadcasts and tiles.
#include "eagerflow/ops/create.h"
#include "eagerflow/ops/index.h"
#include "eagerflow/ops/math.h"
#include "eagerflow/ops/reduce.h"
#include "eagerflow/ops/shape.h"
#include "ops/array_support.h"

namespace ef {
namespace {

void copy_input_to_output(const KernelCall& call, const CopyAxes& axes) {
  const View& output = call.outputs[0];
  cpu::copy_strided(output.data, call.inputs[0].data, item_size(output.dtype), axes);
}

/// A transpose's attrs are its permutation; none stands for the reversed order.
int source_axis(const Attrs& perm, int axis, int rank) {
  if (perm.length() == 0) return rank - 1 - axis;
  return static_cast<int>(perm[axis] < 0 ? perm[axis] + rank : perm[axis]);
}

void infer_transpose(Inputs inputs, const Attrs& perm, OutputTypes& outputs) {
  const Tensor& x = inputs[0];
  const Shape input =
      perm.length() == 0 ? x.shape() : shape_of_rank("transpose", "perm", x, perm.length());
  Shape shape = input;
  uint32_t seen = 0;
  for (int axis = 0; axis < input.length(); ++axis) {
    if (perm.length() > 0) normalize_axis("transpose", perm.at(axis).value(), input.length());
    const int source = source_axis(perm, axis, input.length());
    if (seen >> source & 1) {
      fail("transpose: perm {} names axis {} twice.", perm.shape(0, perm.length()), source);
    }
    seen |= 1U << source;
    shape.set(axis, input.at(source));
  }
  outputs.emplace_back(x.dtype(), shape);
}

void transpose_kernel(const KernelCall& call) {
  const View& x = call.inputs[0];
  const CopyAxes input = dense_copy_axes(x.sizes);
  CopyAxes axes = dense_copy_axes(call.outputs[0].sizes);
  for (int axis = 0; axis < x.rank(); ++axis) {
    axes[axis].source_stride = input[source_axis(call.attrs, axis, x.rank())].source_stride;
  }
  copy_input_to_output(call, axes);
}

void transpose_gradient(Backward& backward) {
  Shape inverse = backward.input_shape(0);
  for (int axis = 0; axis < inverse.rank(); ++axis) {
    inverse.set(source_axis(backward.attrs(), axis, inverse.rank()), axis);
  }
  backward.set(0, transpose(backward.grad(), inverse));
}

constexpr Primitive kTranspose{
    .name = "transpose",
    .infer = infer_transpose,
    .kernel = transpose_kernel,
    .gradient = transpose_gradient,
    .split = [](const KernelCall& call) -> RowSplit {
      return {keeps_rows(call) && source_axis(call.attrs, 0, call.inputs[0].rank()) == 0};
    },
};

Shape identity_permutation(int rank) {
  Shape perm;
  for (int axis = 0; axis < rank; ++axis) perm.push_back(axis);
  return perm;
}

/// Attrs: the shape.
constexpr Primitive kBroadcastTo{
    .name = "broadcast_to",
    .infer =
        [](Inputs inputs, const Attrs& attrs, OutputTypes& outputs) {
          const Shape shape = attrs.shape(0, attrs.length());
          check_sizes("broadcast_to", "the shape", shape);
          check_broadcasts_to("broadcast_to", inputs[0].shape(), shape);
          outputs.emplace_back(inputs[0].dtype(), shape);
        },
    .kernel =
        [](const KernelCall& call) {
          CopyAxes axes = dense_copy_axes(call.outputs[0].sizes);
          broadcast_source(axes, call.inputs[0].sizes);
          copy_input_to_output(call, axes);
        },
    .gradient =
        [](Backward& backward) {
          backward.set(0, sum_to(backward.grad(), backward.input_shape(0)));
        },
    .split = [](const KernelCall& call) -> RowSplit {
      const bool own_rows = keeps_rows(call) && call.inputs[0].rank() == call.outputs[0].rank();
      return {call.outputs[0].rank() > 0, own_rows ? 0U : 1U};
    },
};

/// Attrs: the multiples.
void infer_tile(Inputs inputs, const Attrs& attrs, OutputTypes& outputs) {
  check_sizes("tile", "multiples", attrs.shape(0, attrs.length()));
  Shape shape = shape_of_rank("tile", "multiples", inputs[0], attrs.length());
  for (int axis = 0; axis < shape.rank(); ++axis) shape.set(axis, shape.at(axis) * attrs.at(axis));
  outputs.emplace_back(inputs[0].dtype(), shape);
}

void tile_kernel(const KernelCall& call) {
  const CopyAxes input = dense_copy_axes(call.inputs[0].sizes);
  const CopyAxes output = dense_copy_axes(call.outputs[0].sizes);
  CopyAxes axes;
  for (size_t axis = 0; axis < input.size(); ++axis) {
    const int64_t stride = output[axis].target_stride;
    axes.emplace_back(call.attrs[static_cast<int>(axis)], input[axis].size * stride, 0);
    axes.emplace_back(input[axis].size, stride, input[axis].source_stride);
  }
  copy_input_to_output(call, axes);
}

void tile_gradient(Backward& backward) {
  const Shape& shape = backward.input_shape(0);
  Tensor sum = backward.grad();
  const Shape tiled = sum.shape();
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (backward.attrs()[axis] == 1) continue;
    const Dim inner = shape[axis] * tiled.subshape(axis + 1, tiled.rank()).size();
    sum = reduce_sum(reshape(sum, {shape.subshape(0, axis).size(), backward.attrs()[axis], inner}),
                     1);
  }
  backward.set(0, reshape(sum, shape));
}

constexpr Primitive kTile{
    .name = "tile",
    .infer = infer_tile,
    .kernel = tile_kernel,
    .gradient = tile_gradient,
    .split = [](const KernelCall& call) -> RowSplit { return {keeps_rows(call)}; },
};

/// Input: how often each position is repeated. Attrs: the number of positions.
Outputs repeated_positions(Inputs inputs, const Attrs& attrs) {
  const std::span<const int64_t> counts = inputs[0].values<int64_t>();
  const auto count_at = [&](int64_t position) { return counts[counts.size() == 1 ? 0 : position]; };
  int64_t total = 0;
  for (int64_t position = 0; position < attrs[0]; ++position) {
    if (count_at(position) < 0) fail("repeat: the count {} is negative.", count_at(position));
    if (__builtin_add_overflow(total, count_at(position), &total)) {
      fail("repeat: the sum of the counts is too large.");
    }
  }
  Tensor positions = Tensor::empty(int64, {total});
  int64_t* next = positions.mutable_data<int64_t>();
  const int64_t* const end = next + total;
  for (int64_t position = 0, count = attrs[0]; position < count; ++position) {
    // A short run writes too much, for the next to write over, rather than branch on its length.
    constexpr int64_t kShort = 8;
    const int64_t length = count_at(position);
    if (length <= kShort && end - next >= kShort) {
      for (int64_t i = 0; i < kShort; ++i) next[i] = position;
    } else {
      for (int64_t i = 0; i < length; ++i) next[i] = position;
    }
    next += length;
  }
  return {positions};
}

constexpr Primitive kRepeatedPositions{
    .name = "repeated_positions",
    .infer =
        [](Inputs inputs, const Attrs& attrs, OutputTypes& outputs) {
          check_rank("repeat", "the list of counts", inputs[0], 1);
          const Dim counts = inputs[0].dim(0);
          if (differ(counts, 1) && differ(counts, attrs.at(0))) {
            fail(ErrorKind::Value, "repeat: there are {} counts for an axis of size {}.", counts,
                 attrs.at(0));
          }
          outputs.emplace_back(int64, Shape{none});
        },
    .evaluate = repeated_positions,
};

}  // namespace

Tensor transpose(const Tensor& x) { return dispatch(kTranspose, Inputs(&x, 1)); }

Tensor transpose(const Tensor& x, const Shape& perm) {
  if (perm.rank() == 0) shape_of_rank("transpose", "perm", x, 0);
  return dispatch(kTranspose, Inputs(&x, 1), attrs_of({}, perm));
}

Tensor swap_axes(const Tensor& x, int first, int second) {
  Shape perm = identity_permutation(x.rank());
  first = normalize_axis("swap_axes", first, x.rank());
  second = normalize_axis("swap_axes", second, x.rank());
  if (first == second) return identity(x);
  perm.set(first, second);
  perm.set(second, first);
  return transpose(x, perm);
}

Tensor move_axis(const Tensor& x, int source, int destination) {
  source = normalize_axis("move_axis", source, x.rank());
  destination = normalize_axis("move_axis", destination, x.rank());
  if (source == destination) return identity(x);
  const Shape others = replace_axes(identity_permutation(x.rank()), source, source + 1, {});
  return transpose(x, replace_axes(others, destination, destination, {source}));
}

Tensor matrix_transpose(const Tensor& x) {
  if (x.rank() < 2) {
    fail(ErrorKind::Value, "matrix_transpose: needs at least two axes, but the shape is {}.",
         x.shape());
  }
  return swap_axes(x, -2, -1);
}

Tensor broadcast_to(const Tensor& x, const Shape& shape) {
  if (shape.fully_known() && x.shape() == shape) return identity(x);
  return dispatch(kBroadcastTo, Inputs(&x, 1), attrs_of({}, shape));
}

Tensor tile(const Tensor& x, const Shape& multiples) {
  return dispatch(kTile, Inputs(&x, 1), attrs_of({}, multiples));
}

Tensor repeat(const Tensor& x, const Dim& count, int axis) {
  axis = normalize_axis("repeat", axis, x.rank());
  if (count.value_or(0) < 0) fail("repeat: the count {} is negative.", count);
  const Tensor copies =
      broadcast_to(expand_dims(x, axis + 1), replace_axes(x.shape(), axis + 1, axis + 1, {count}));
  return reshape(copies, replace_axes(x.shape(), axis, axis + 1, {x.dim(axis) * count}));
}

Tensor repeat(const Tensor& x, const Tensor& counts, int axis) {
  axis = normalize_axis("repeat", axis, x.rank());
  const Tensor integers = as_indices("repeat", counts);
  if (integers.rank() == 0) return repeat(x, integers.element_as_dim(), axis);
  const Tensor positions = dispatch(kRepeatedPositions, {cast(integers, int64)}, {x.dim(axis)});
  return gather_unchecked(x, positions, axis, 0);
}

Tensor reverse(const Tensor& x, const Shape& axes) {
  Indices indices;
  for (int axis = 0; axis < x.rank(); ++axis) indices.push_back(Slice{});
  for (int i = 0; i < axes.rank(); ++i) {
    int64_t& step = indices[normalize_axis("reverse", axes.at(i).value(), x.rank())].range.step;
    if (step < 0) fail("reverse: the axes {} name one axis twice.", axes);
    step = -1;
  }
  return strided_slice(x, indices);
}

}  // namespace ef
