// Pads and rolls: ops whose output is a few boxes, each a strided copy of part of the input.
#include "eagerflow/ops/index.h"
#include "eagerflow/ops/math.h"
#include "eagerflow/ops/reduce.h"
#include "eagerflow/ops/shape.h"
#include "eagerflow/runtime/context.h"
#include "ops/array_support.h"

namespace ef {
namespace {

/// Inputs: x and the scalar to pad with. Attrs: the counts before, then the counts after.
void infer_pad(Inputs inputs, const Attrs& attrs, OutputTypes& outputs) {
  const int rank = attrs.length() / 2;
  check_same_dtype("pad", inputs[0], inputs[1]);
  check_rank("pad", "the value", inputs[1], 0);
  check_sizes("pad", "the padding before", attrs.shape(0, rank));
  check_sizes("pad", "the padding after", attrs.shape(rank, rank));
  Shape shape = shape_of_rank("pad", "the padding", inputs[0], rank);
  for (int axis = 0; axis < rank; ++axis) {
    shape.set(axis, attrs.at(axis) + shape.at(axis) + attrs.at(rank + axis));
  }
  outputs.emplace_back(inputs[0].dtype(), shape);
}

void pad_kernel(const KernelCall& call) {
  const View &x = call.inputs[0], &padded = call.outputs[0];
  const size_t item = item_size(x.dtype);
  const void* value = call.inputs[1].data;
  // One fill of everything beats many small ones.
  const bool fills_all = padded.bytes() < (32 << 10) || 2 * x.count() < padded.count();
  if (fills_all) cpu::fill_elements(padded.data, value, item, padded.count());
  // The box starts as the whole output, and loses its margins axis by axis.
  CopyAxes box = dense_copy_axes(padded.sizes);
  for (cpu::CopyAxis& axis : box) axis.source_stride = 0;
  std::byte* corner = padded.as<std::byte>();
  for (int axis = 0; axis < x.rank(); ++axis) {
    const int64_t before = call.attrs[axis], step = box[axis].target_stride * item;
    const auto fill_margin = [&](int64_t first, int64_t end) {
      box[axis].size = end - first;
      if (!fills_all) cpu::copy_strided(corner + first * step, value, item, box);
    };
    fill_margin(0, before);
    fill_margin(before + x.dim(axis), padded.dim(axis));
    box[axis].size = x.dim(axis);
    corner += before * step;
  }
  broadcast_source(box, x.sizes);
  cpu::copy_strided(corner, x.data, item, box);
}

void pad_gradient(Backward& backward) {
  const Shape& shape = backward.input_shape(0);
  const Tensor inside = slice(backward.grad(), backward.attrs().shape(0, shape.rank()), shape);
  if (backward.needs(0)) backward.set(0, inside);
  if (backward.needs(1)) backward.set(1, reduce_sum(backward.grad()) - reduce_sum(inside));
}

constexpr Primitive kPad{
    .name = "pad",
    .infer = infer_pad,
    .kernel = pad_kernel,
    .gradient = pad_gradient,
    .split = [](const KernelCall& call) -> RowSplit {
      return {keeps_rows(call), 0b10};
    },
};

/// Positions of the input along one axis, which become the next `count` of the output.
struct Stretch {
  int64_t first;
  int64_t count;
  int64_t step = 1;
};
using Stretches = SmallVector<Stretch, 3>;

/// Copies one box for each choice of a stretch on every axis.
void copy_stretches(const KernelCall& call, FunctionRef<Stretches(int axis)> stretches_of) {
  const View &x = call.inputs[0], &result = call.outputs[0];
  const auto item = static_cast<int64_t>(item_size(x.dtype));
  const CopyAxes input = dense_copy_axes(x.sizes);
  CopyAxes box = dense_copy_axes(result.sizes);
  const auto copy_from = [&](auto& self, int axis, std::byte* to, const std::byte* from) -> void {
    if (axis == x.rank()) return cpu::copy_strided(to, from, item, box);
    const int64_t stride = input[axis].source_stride;
    for (const Stretch& stretch : stretches_of(axis)) {
      if (stretch.count == 0) continue;
      box[axis].size = stretch.count;
      box[axis].source_stride = stretch.step * stride;
      self(self, axis + 1, to, from + stretch.first * stride * item);
      to += stretch.count * box[axis].target_stride * item;
    }
  };
  copy_from(copy_from, 0, result.as<std::byte>(), x.as<const std::byte>());
}

/// Whether an op may run as one copy. A graph gets ops that can be saved and exported.
bool is_computed(const Tensor& x, const Shape& sizes, const Shape& more_sizes = {}) {
  return !builder_for({&x, 1}) && sizes.fully_known() && more_sizes.fully_known();
}

/// `skipped` is 1 if the edge element is not repeated.
Tensor mirror_pad_by_axes(const Tensor& x, const Shape& before, const Shape& after, int skipped) {
  Tensor result = identity(x);
  for (int axis = 0; axis < before.rank(); ++axis) {
    if (before[axis] == 0 && after[axis] == 0) continue;
    const Dim room = result.dim(axis) - skipped;
    const Tensor head = slice_axis(result, axis, skipped, before[axis]);
    const Tensor tail = slice_axis(result, axis, room - after[axis], after[axis]);
    result = concat({reverse(head, {axis}), result, reverse(tail, {axis})}, axis);
  }
  return result;
}

/// Folds the margins back onto what they mirror.
void mirror_pad_gradient(Backward& backward) {
  const Attrs& attrs = backward.attrs();
  const Shape& shape = backward.input_shape(0);
  Tensor sum = backward.grad();
  for (int axis = 0, rank = shape.rank(); axis < rank; ++axis) {
    const int64_t skipped = attrs[0], before = attrs[1 + axis], after = attrs[1 + rank + axis];
    if (before == 0 && after == 0) continue;
    const int64_t size = shape[axis].value();
    const auto folded = [&](int64_t first, int64_t count, int64_t place) {
      Shape ahead, behind;
      for (int i = 0; i < rank; ++i) {
        ahead.push_back(i == axis ? place : 0);
        behind.push_back(i == axis ? size - place - count : 0);
      }
      return pad(reverse(slice_axis(sum, axis, first, count), {axis}), ahead, behind);
    };
    sum = slice_axis(sum, axis, before, size) + folded(0, before, skipped) +
          folded(before + size, after, size - skipped - after);
  }
  backward.set(0, sum);
}

/// Attrs: `skipped`, the counts before, then the counts after.
constexpr Primitive kMirrorPad{
    .name = "mirror_pad",
    .infer =
        [](Inputs inputs, const Attrs& attrs, OutputTypes& outputs) {
          Shape& shape = outputs.emplace_back(inputs[0].type()).shape;
          for (int axis = 0, rank = shape.rank(); axis < rank; ++axis) {
            shape.set(axis, attrs.at(1 + axis) + shape[axis] + attrs.at(1 + rank + axis));
          }
        },
    .kernel =
        [](const KernelCall& call) {
          const View& x = call.inputs[0];
          copy_stretches(call, [&](int axis) -> Stretches {
            const int64_t skipped = call.attrs[0], before = call.attrs[1 + axis];
            return {{skipped + before - 1, before, -1},
                    {0, x.dim(axis)},
                    {x.dim(axis) - 1 - skipped, call.attrs[1 + x.rank() + axis], -1}};
          });
        },
    .gradient = mirror_pad_gradient,
};

Tensor mirror_pad(const Tensor& x, const Shape& before, const Shape& after, int skipped) {
  const Shape shape = shape_of_rank("pad", "the padding", x, before.rank());
  check_sizes("pad", "the padding before", before);
  check_sizes("pad", "the padding after", after);
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (before[axis] == 0 && after[axis] == 0) continue;
    const Dim room = shape[axis] - skipped;
    if (room.known() && max_dim(before[axis], after[axis]).value_or(0) > room.value()) {
      fail("pad: axis {} of {} has {} elements to mirror, but the padding is {} and {}.", axis,
           shape, room, before[axis], after[axis]);
    }
  }
  if (!is_computed(x, before, after)) return mirror_pad_by_axes(x, before, after, skipped);
  return dispatch(kMirrorPad, {x}, attrs_of(attrs_of({skipped}, before), after));
}

/// Inputs: x and the shift along one axis, which is less than its size. Attrs: the axis.
constexpr Primitive kRoll{
    .name = "roll",
    .infer = infer_like_first_input,
    .kernel =
        [](const KernelCall& call) {
          copy_stretches(call, [&](int axis) -> Stretches {
            const int64_t moved = axis == call.attrs[0] ? *call.inputs[1].as<int64_t>() : 0;
            const int64_t kept = call.inputs[0].dim(axis) - moved;
            return {{kept, moved}, {0, kept}};
          });
        },
    .gradient =
        [](Backward& b) {
          b.set(0, roll(b.grad(), {-b.input(1).item<int64_t>()}, {b.attrs()[0]}));
        },
    .saved_inputs = 0b10,
};

}  // namespace

Tensor roll(const Tensor& x, const Shape& shifts, const Shape& axes) {
  if (shifts.rank() != axes.rank()) {
    fail("roll: there must be one shift for each axis, but they are {} and {}.", shifts, axes);
  }
  Tensor result = identity(x);
  for (int i = 0; i < axes.rank(); ++i) {
    const int axis = normalize_axis("roll", axes.at(i).value(), x.rank());
    const Dim size = x.dim(axis);
    const Dim period = max_dim(size, 1);
    const Dim moved = shifts.at(i) - floor_div(shifts.at(i), period) * period;
    if (is_computed(result, {moved})) {
      result = dispatch(kRoll, {result, Tensor::integer(moved.value(), int64)}, {axis});
      continue;
    }
    const std::vector<Tensor> parts = split_sizes(result, {size - moved, moved}, axis);
    result = concat({parts[1], parts[0]}, axis);
  }
  return ensure_shape(result, x.shape());
}

Tensor pad(const Tensor& x, const Shape& before, const Shape& after, PadMode mode,
           const Tensor& value) {
  if (before.rank() != after.rank()) {
    fail("pad: the padding before, {}, and after, {}, differ in length.", before, after);
  }
  if (mode != PadMode::Constant) return mirror_pad(x, before, after, mode == PadMode::Reflect);
  return dispatch(kPad, {x, value.defined() ? value : zero_scalar(x.dtype())},
                  attrs_of(attrs_of({}, before), after));
}

}  // namespace ef
