// NumPy's basic indexing. Attrs hold the indices, four numbers each. For a tensor that is not
// symbolic, they are first moved to the start of each axis and the distance becomes a scalar input,
// so that `x[i]` or `x[i:i + n]` runs one plan for every i.
#include <algorithm>
#include <limits>

#include "eagerflow/ops/create.h"
#include "eagerflow/ops/index.h"
#include "eagerflow/ops/reduce.h"
#include "eagerflow/ops/shape.h"
#include "ops/array_support.h"
#include "ops/shape_arithmetic.h"

namespace ef {
namespace {

/// Where an index's numbers lie among its attrs.
enum IndexField { kIndexKind, kIndexStart, kIndexStop, kIndexStep, kIndexFields };

/// An open bound is one that lies beyond any axis.
constexpr int64_t kFarBound = std::numeric_limits<int64_t>::max();

Attrs encode_indices(const Indices& indices) {
  const auto bound = [](const Dim& given, int64_t open) {
    return is_given(given) ? given : Dim(open);
  };
  Attrs attrs;
  for (const Index& index : indices) {
    const Slice& range = index.range;
    if (range.step == 0) fail("strided_slice: a step must not be zero.");
    const int64_t far_end = range.step > 0 ? kFarBound : -kFarBound;
    attrs.push_back(enum_attr(index.kind));
    attrs.push_back(bound(range.start, -far_end));
    attrs.push_back(bound(range.stop, far_end));
    attrs.push_back(std::max(range.step, -kFarBound));
  }
  return attrs;
}

/// The positions that an index picks along one axis. Either may be Dim::kUnknown.
struct AxisPicks {
  int64_t first = Dim::kUnknown;
  int64_t count = Dim::kUnknown;
};

AxisPicks picks_of(const int64_t* index, int axis, int64_t size) {
  const int64_t start = index[kIndexStart], stop = index[kIndexStop], step = index[kIndexStep];
  const auto kind = static_cast<Index::Kind>(index[kIndexKind]);
  if (size == Dim::kUnknown || start == Dim::kUnknown || stop == Dim::kUnknown) {
    return {.count = kind == Index::Kind::Block && stop >= 0 ? stop : Dim::kUnknown};
  }
  if (kind == Index::Kind::At) {
    if (start < -size || start >= size) {
      fail("strided_slice: index {} is out of range for axis {}, of size {}.", start, axis, size);
    }
    return {start < 0 ? start + size : start, 1};
  }
  if (kind == Index::Kind::Block) {
    if (start < 0 || start > size || stop < -1 || stop > size - start) {
      fail("slice: {} positions from {} on do not fit axis {}, of size {}.", stop, start, axis,
           size);
    }
    return {start, stop == -1 ? size - start : stop};
  }
  const int64_t lowest = step > 0 ? 0 : -1;
  const auto clamped = [&](int64_t bound) {
    return std::clamp(bound < 0 ? bound + size : bound, lowest, size + lowest);
  };
  const int64_t first = clamped(start);
  const int64_t distance = step > 0 ? clamped(stop) - first : first - clamped(stop);
  if (distance <= 0) return {0, 0};
  return {first, (distance - 1) / (step > 0 ? step : -step) + 1};
}

/// Walks the indices and the axes together. `on_index` gets an index's place in the attrs and its
/// axis, which is -1 for a new one; `on_whole_axis` gets the axes that no index names.
template <class OnIndex, class OnWholeAxis>
void walk_indices(const Attrs& attrs, int rank, const OnIndex& on_index,
                  const OnWholeAxis& on_whole_axis) {
  int named = 0, ellipses = 0;
  for (int at = 0; at < attrs.length(); at += kIndexFields) {
    const auto kind = attrs.as<Index::Kind>(at);
    ellipses += kind == Index::Kind::Ellipsis;
    named += kind != Index::Kind::Ellipsis && kind != Index::Kind::NewAxis;
  }
  if (ellipses > 1) fail("strided_slice: there may be only one ellipsis.");
  if (named > rank) fail("strided_slice: there are {} indices for {} axes.", named, rank);

  int axis = 0;
  for (int at = 0; at < attrs.length(); at += kIndexFields) {
    const auto kind = attrs.as<Index::Kind>(at);
    if (kind == Index::Kind::Ellipsis) {
      for (int i = named; i < rank; ++i) on_whole_axis(axis++);
    } else {
      on_index(at, kind == Index::Kind::NewAxis ? -1 : axis++);
    }
  }
  while (axis < rank) on_whole_axis(axis++);
}

bool is_open_range(const int64_t* index) {
  const int64_t far_end = index[kIndexStep] > 0 ? kFarBound : -kFarBound;
  return index[kIndexKind] == enum_attr(Index::Kind::Range) && index[kIndexStart] == -far_end &&
         index[kIndexStop] == far_end && (index[kIndexStep] == 1 || index[kIndexStep] == -1);
}

Shape sliced_shape(const Shape& input, const Attrs& attrs) {
  if (!input.has_rank()) return input;
  Shape shape;
  const auto on_index = [&](int at, int axis) {
    const int64_t* index = &attrs.values()[at];
    if (axis < 0) return shape.push_back(1);
    if (is_open_range(index)) return shape.push_back(input.at(axis));
    const int64_t count = picks_of(index, axis, input.values()[axis]).count;
    if (attrs.as<Index::Kind>(at) != Index::Kind::At) shape.push_back(count);
  };
  walk_indices(attrs, input.rank(), on_index, [&](int axis) { shape.push_back(input.at(axis)); });
  return shape;
}

/// Moves the indices to the start of their axes, and returns how many elements that was.
Tensor move_to_origin(const Tensor& x, Attrs& attrs) {
  if (x.is_symbolic() || !attrs.all_known()) return Tensor::integer(0, int64);
  const View layout{.sizes = x.shape().values()};
  int64_t distance = 0;
  const auto on_index = [&](int at, int axis) {
    const int64_t step = attrs[at + kIndexStep];
    if (axis < 0 || step < 0) return;
    const AxisPicks picks = picks_of(&attrs.values()[at], axis, layout.dim(axis));
    distance += picks.first * layout.count(axis + 1, layout.rank());
    if (attrs.as<Index::Kind>(at) == Index::Kind::At) return attrs.set(at + kIndexStart, 0);
    const bool whole = picks.count == layout.dim(axis) && step == 1;
    const int64_t stop = picks.count == 0 ? 0 : (picks.count - 1) * step + 1;
    attrs.set(at + kIndexKind, enum_attr(Index::Kind::Range));
    attrs.set(at + kIndexStart, whole ? -kFarBound : 0);
    attrs.set(at + kIndexStop, whole ? kFarBound : stop);
  };
  walk_indices(attrs, layout.rank(), on_index, [](int) {});
  return Tensor::integer(distance, int64);
}

/// The picked elements of a tensor, as the source of a copy into a dense target.
struct PickedElements {
  std::byte* first;
  CopyAxes axes;
};

PickedElements picked_elements(const View& x, const Attrs& attrs, const View& distance) {
  const CopyAxes input = dense_copy_axes(x.sizes);
  CopyAxes axes;
  int64_t offset = *distance.as<int64_t>();
  const auto on_index = [&](int at, int axis) {
    if (axis < 0) return axes.push_back({1, 0, 0});
    const AxisPicks picks = picks_of(&attrs.values()[at], axis, x.dim(axis));
    const int64_t stride = input[axis].source_stride;
    offset += picks.first * stride;
    if (attrs.as<Index::Kind>(at) == Index::Kind::At) return;
    axes.push_back({picks.count, 0, picks.count > 1 ? attrs[at + kIndexStep] * stride : 0});
  };
  walk_indices(attrs, x.rank(), on_index, [&](int axis) { axes.push_back(input[axis]); });
  int64_t stride = 1;
  for (size_t axis = axes.size(); axis-- > 0; stride *= axes[axis].size) {
    axes[axis].target_stride = stride;
  }
  return {x.as<std::byte>() + offset * item_size(x.dtype), axes};
}

/// Whether axis 0 of the tensor is all of axis 0 of the picked elements, in order.
bool picks_whole_rows(const KernelCall& call) {
  bool first = true, whole = false;
  const auto note = [&](bool is_whole) { whole = std::exchange(first, false) ? is_whole : whole; };
  const auto on_index = [&](int at, int) {
    note(is_open_range(&call.attrs.values()[at]) && call.attrs[at + kIndexStep] == 1);
  };
  walk_indices(call.attrs, call.inputs[0].rank(), on_index, [&](int) { note(true); });
  return whole;
}

void strided_slice_gradient(Backward& backward);
void strided_update_gradient(Backward& backward);

/// Inputs: x and the distance.
constexpr Primitive kStridedSlice{
    .name = "strided_slice",
    .infer =
        [](Inputs inputs, const Attrs& attrs, OutputTypes& outputs) {
          outputs.emplace_back(inputs[0].dtype(), sliced_shape(inputs[0].shape(), attrs));
        },
    .kernel =
        [](const KernelCall& call) {
          const View& x = call.inputs[0];
          const PickedElements picked = picked_elements(x, call.attrs, call.inputs[1]);
          cpu::copy_strided(call.outputs[0].data, picked.first, item_size(x.dtype), picked.axes);
        },
    .gradient = strided_slice_gradient,
    .saved_inputs = 0b10,
    .split = [](const KernelCall& call) -> RowSplit {
      return {picks_whole_rows(call), 0b10};
    },
};

void strided_update_kernel(const KernelCall& call) {
  const View &x = call.inputs[0], &value = call.inputs[2], &result = call.outputs[0];
  const size_t item = item_size(x.dtype);
  if (result.data != x.data) cpu::copy_elements(result.data, x.data, item, x.count());
  PickedElements picked = picked_elements(result, call.attrs, call.inputs[1]);
  for (cpu::CopyAxis& axis : picked.axes) axis.target_stride = axis.source_stride;
  broadcast_source(picked.axes, value.sizes);
  cpu::copy_strided(picked.first, value.data, item, picked.axes);
}

/// Inputs: x, the distance and the new value.
constexpr Primitive kStridedUpdate{
    .name = "strided_slice_update",
    .infer =
        [](Inputs inputs, const Attrs& attrs, OutputTypes& outputs) {
          check_same_dtype("strided_slice_update", inputs[0], inputs[2]);
          check_broadcasts_to("strided_slice_update", inputs[2].shape(),
                              sliced_shape(inputs[0].shape(), attrs));
          outputs.push_back(inputs[0].type());
        },
    .kernel = strided_update_kernel,
    .gradient = strided_update_gradient,
    .saved_inputs = 0b10,
    .in_place = 1,
};

void strided_slice_gradient(Backward& backward) {
  const TensorType& type = backward.input_type(0);
  backward.set(0, dispatch(kStridedUpdate,
                           {zeros(type.shape, type.dtype), backward.input(1), backward.grad()},
                           backward.attrs()));
}

void strided_update_gradient(Backward& backward) {
  const Tensor &grad = backward.grad(), &distance = backward.input(1);
  if (backward.needs(0)) {
    backward.set(
        0, dispatch(kStridedUpdate, {grad, distance, zero_scalar(grad.dtype())}, backward.attrs()));
  }
  if (backward.needs(2)) {
    const Tensor picked = dispatch(kStridedSlice, {grad, distance}, backward.attrs());
    backward.set(2, sum_to(picked, backward.input_shape(2)));
  }
}

/// Some of a list of sizes, picked by one At or Range.
Tensor pick_sizes(const Tensor& sizes, const Attrs& attrs) {
  const AxisPicks picks = picks_of(attrs.values().data(), 0, sizes.size());
  Shape picked;
  for (int64_t i = 0; i < picks.count; ++i) {
    picked.push_back(sizes.element_as_dim(picks.first + i * attrs[kIndexStep]));
  }
  return attrs.as<Index::Kind>(0) == Index::Kind::At ? dim_tensor(picked[0], sizes.dtype())
                                                     : shape_tensor(picked, sizes.dtype());
}

}  // namespace

Tensor strided_slice(const Tensor& x, const Indices& indices) {
  Attrs attrs = encode_indices(indices);
  if (lists_sizes(x) && x.rank() == 1 && indices.size() == 1 && attrs.all_known() &&
      indices[0].kind < Index::Kind::NewAxis) {
    return pick_sizes(x, attrs);
  }
  const Tensor distance = move_to_origin(x, attrs);
  return dispatch(kStridedSlice, {x, distance}, attrs);
}

Tensor Tensor::operator[](const Index& index) const { return strided_slice(*this, {index}); }

Tensor Tensor::operator[](std::initializer_list<Index> indices) const {
  return strided_slice(*this, indices);
}

Tensor strided_slice_update(const Tensor& x, const Indices& indices, const Tensor& value) {
  Attrs attrs = encode_indices(indices);
  const Tensor distance = move_to_origin(x, attrs);
  return dispatch(kStridedUpdate, {x, distance, value}, attrs);
}

Tensor slice(const Tensor& x, const Shape& begin, const Shape& size) {
  if (begin.rank() != size.rank() || (x.shape().has_rank() && x.rank() != begin.rank())) {
    fail("slice: begin, {}, and size, {}, must have an entry for each axis of {}.", begin, size,
         x.shape());
  }
  check_no_none(begin);
  check_no_none(size);
  Indices indices;
  for (int axis = 0; axis < begin.rank(); ++axis) {
    indices.push_back(Index::block(begin.at(axis), size.at(axis)));
  }
  return strided_slice(x, indices);
}

Tensor slice_axis(const Tensor& x, int axis, const Dim& begin, const Dim& size) {
  if (x.shape().has_rank()) axis = normalize_axis("slice", axis, x.rank());
  Indices indices;
  if (axis < 0) indices.push_back(ellipsis);
  for (int before = 0; before < std::min(axis, kMaxRank); ++before) indices.push_back(Slice{});
  indices.push_back(Index::block(begin, size));
  for (int after = -1; after > std::max(axis, -kMaxRank); --after) indices.push_back(Slice{});
  return strided_slice(x, indices);
}

}  // namespace ef
