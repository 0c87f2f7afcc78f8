// Every primitive here has the same attrs: five numbers for each spatial axis.
#include "eagerflow/ops/pooling.h"

#include "cpu/pooling.h"
#include "eagerflow/ops/math.h"
#include "ops/support.h"

namespace ef {
namespace {

using cpu::PoolKind;

enum PoolAttr { kPoolInputs, kPoolWindow, kPoolStride, kPoolBefore, kPoolOutputs, kPoolAttrCount };

int pooled_axes(const Attrs& attrs) { return attrs.length() / kPoolAttrCount; }

/// `like` with the sizes that the attrs give under `sizes` on its spatial axes.
Shape with_pool_sizes(const Shape& like, const Attrs& attrs, PoolAttr sizes) {
  Shape shape = like;
  for (int axis = 0; axis < pooled_axes(attrs); ++axis) {
    shape.set(axis + 1, attrs.at(axis * kPoolAttrCount + sizes));
  }
  return shape;
}

template <PoolAttr Sizes>
void infer_pool(Inputs inputs, const Attrs& attrs, OutputTypes& outputs) {
  outputs.push_back({inputs[0].dtype(), with_pool_sizes(inputs[0].shape(), attrs, Sizes)});
}

void infer_max_pool(Inputs inputs, const Attrs& attrs, OutputTypes& outputs) {
  infer_pool<kPoolOutputs>(inputs, attrs, outputs);
  if (is_integer(inputs[0].dtype())) return;
  int64_t window = 1;
  for (int axis = 0; axis < pooled_axes(attrs); ++axis) {
    window *= attrs[axis * kPoolAttrCount + kPoolWindow];
  }
  outputs.push_back({window <= 256 ? uint8 : int32, outputs[0].shape});
}

template <PoolKind Kind>
void pool_kernel(const KernelCall& call) {
  const bool spreads = Kind >= PoolKind::SpreadPicked;
  cpu::PoolCall pool{.kind = Kind,
                     .full = spreads ? call.outputs[0] : call.inputs[0],
                     .pooled = spreads ? call.inputs[0] : call.outputs[0],
                     .positions = Kind == PoolKind::Max ? call.outputs.back() : call.inputs.back()};
  cpu::PoolGeometry& geometry = pool.geometry;
  geometry.images = pool.full.dim(0);
  geometry.channels = pool.full.dim(-1);
  cpu::PoolAxis* const axes[] = {&geometry.depth, &geometry.height, &geometry.width};
  const int count = pooled_axes(call.attrs);
  for (int axis = 0; axis < count; ++axis) {
    const int64_t* values = call.attrs.values().data() + axis * kPoolAttrCount;
    *axes[3 - count + axis] = {values[kPoolInputs], values[kPoolOutputs], values[kPoolWindow],
                               values[kPoolStride], values[kPoolBefore]};
  }
  cpu::run_pool(pool);
}

template <PoolKind Kind>
void transposed_pool_gradient(Backward& backward);

/// The four linear poolings come in two pairs, each member the other's gradient.
template <PoolKind Kind, PoolKind Transpose>
constexpr Primitive linear_pool(std::string_view name) {
  return {.name = name,
          .infer = infer_pool<(Kind >= PoolKind::SpreadPicked ? kPoolInputs : kPoolOutputs)>,
          .kernel = pool_kernel<Kind>,
          .gradient = transposed_pool_gradient<Transpose>,
          .saved_inputs = 0b10,
          .split = split_by_rows<>};
}

constexpr Primitive kAvgPool = linear_pool<PoolKind::Average, PoolKind::SpreadAverage>("avg_pool");
constexpr Primitive kAvgPoolGradient =
    linear_pool<PoolKind::SpreadAverage, PoolKind::Average>("avg_pool_gradient");
constexpr Primitive kMaxPoolPick =
    linear_pool<PoolKind::Pick, PoolKind::SpreadPicked>("max_pool_pick");
constexpr Primitive kMaxPoolGradient =
    linear_pool<PoolKind::SpreadPicked, PoolKind::Pick>("max_pool_gradient");

template <PoolKind Kind>
void transposed_pool_gradient(Backward& b) {
  if (b.input_count() == 1) {
    b.set(0,
          dispatch(Kind == PoolKind::Average ? kAvgPool : kAvgPoolGradient, {b.grad()}, b.attrs()));
  } else {
    b.set(0, dispatch(Kind == PoolKind::Pick ? kMaxPoolPick : kMaxPoolGradient,
                      {b.grad(), b.input(1)}, b.attrs()));
  }
}

constexpr Primitive kMaxPool{
    .name = "max_pool",
    .infer = infer_max_pool,
    .kernel = pool_kernel<PoolKind::Max>,
    .gradient =
        [](Backward& b) {
          b.set(0, dispatch(kMaxPoolGradient, {b.grad(), b.output(1)}, b.attrs()));
        },
    .saved_outputs = 0b10,
    .split = split_by_rows<>,
};

Window pool_window(std::string_view op, const PoolOptions& options, int axes, int axis) {
  Window window{.size = per_axis(op, "the window", options.window, axes)[axis].value(),
                .padding = options.padding};
  window.stride = options.strides.length() == 0
                      ? window.size.value()
                      : per_axis(op, "strides", options.strides, axes)[axis].value();
  if (options.padding != Padding::Explicit) return window;
  if (options.explicit_padding.length() != 2 * axes) {
    fail("{}: explicit padding takes two amounts for each of the {} spatial axes, but it is {}.",
         op, axes, options.explicit_padding);
  }
  window.before = options.explicit_padding[2 * axis].value();
  window.after = options.explicit_padding[2 * axis + 1].value();
  if (window.before >= window.size.value() || window.after >= window.size.value()) {
    fail("{}: the padding {} must be smaller than the window {}.", op, options.explicit_padding,
         options.window);
  }
  return window;
}

/// x has its channels last.
Attrs pool_attrs(std::string_view op, const Tensor& x, const PoolOptions& options) {
  const int axes = x.rank() - 2;
  Attrs attrs;
  double window_size = 1;
  for (int axis = 0; axis < axes; ++axis) {
    const Window window = pool_window(op, options, axes, axis);
    const Dim inputs = x.dim(axis + 1);
    const WindowPlacement placement = place_window(op, inputs, window);
    // Padding alone makes no window, since it would have nothing to pool.
    const Dim outputs = placement.outputs * min_dim(inputs, 1);
    attrs.append(Shape{inputs, window.size, window.stride, placement.before, outputs});
    window_size *= static_cast<double>(window.size.value());
  }
  if (window_size > cpu::kMaxPoolWindow) {
    fail("{}: the window {} has more than {} elements. To pool whole axes, use a reduction.", op,
         options.window, cpu::kMaxPoolWindow);
  }
  return attrs;
}

Tensor pool_with(const Primitive& primitive, const Tensor& x, const PoolOptions& options) {
  if (x.rank() < 3 || x.rank() > 5) {
    fail(ErrorKind::Value,
         "{}: the input needs a batch axis, one to three spatial axes and channels, but it is {}.",
         primitive.name, x.shape());
  }
  const Tensor input = to_channels_last(x, options.data_format);
  const Attrs attrs = pool_attrs(primitive.name, input, options);
  return from_channels_last(dispatch_all_widened(primitive, {input}, attrs)[0],
                            options.data_format);
}

}  // namespace

Tensor max_pool(const Tensor& x, const PoolOptions& options) {
  check_dtype("max_pool", x.dtype(), kNumericTypes & ~dtype_bit(uint64));
  if (is_floating(x.dtype())) return pool_with(kMaxPool, x, options);
  return cast(pool_with(kMaxPool, cast(x, int64), options), x.dtype());
}

Tensor avg_pool(const Tensor& x, const PoolOptions& options) {
  check_floating("avg_pool", x);
  return pool_with(kAvgPool, x, options);
}

}  // namespace ef
