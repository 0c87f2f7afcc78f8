// Attrs: the number of spatial axes; the padding; for each axis its stride, dilation and explicit
// padding before and after; and for a gradient, the shape of its result.
#include "ops/convolution_primitives.h"

#include <cstring>
#include <optional>

#include "core/allocator.h"
#include "cpu/convolution.h"
#include "ops/support.h"

namespace ef {
namespace {

using cpu::FilterLayout;
using Sizes = std::span<const int64_t>;

constexpr int kWindowHeader = 2;
constexpr int kAttrsPerAxis = 4;

int spatial_axes_of(const Attrs& attrs) { return static_cast<int>(attrs[0]); }
int window_length(const Attrs& attrs) {
  return kWindowHeader + kAttrsPerAxis * spatial_axes_of(attrs);
}
Attrs window_of(const Attrs& attrs) { return attrs.values().first(window_length(attrs)); }
Shape result_shape_of(const Attrs& attrs) {
  return attrs.shape(window_length(attrs), spatial_axes_of(attrs) + 2);
}
Attrs with_result_shape(Attrs window, const Shape& shape) {
  window.append(shape);
  return window;
}

Window window_along(const Attrs& attrs, int axis, const Dim& size) {
  const int at = kWindowHeader + kAttrsPerAxis * axis;
  return {size, attrs[at], attrs[at + 1], attrs.as<Padding>(1), attrs[at + 2], attrs[at + 3]};
}

/// Checks that the input and filters go together.
Shape convolved_shape(std::string_view op, const Shape& input, const Shape& filters,
                      const Attrs& attrs) {
  const int axes = spatial_axes_of(attrs);
  if ((input.has_rank() && input.rank() != axes + 2) ||
      (filters.has_rank() && filters.rank() != axes + 2)) {
    fail("{}: the images {} and the filters {} both need {} axes.", op, input, filters, axes + 2);
  }
  const Dim channels = input[-1];
  const Dim group_channels = filters[-2];
  if (channels.known() && group_channels.known()) {
    const int64_t group = group_channels.value();
    if (group == 0 || channels.value() == 0 || channels.value() % group != 0) {
      fail(
          "{}: the images {} have {} channels, which is not a positive multiple of the {} that "
          "the filters {} take.",
          op, input, channels, group, filters);
    }
    if (filters[-1].value_or(0) % (channels.value() / group) != 0) {
      fail("{}: the images {} and the filters {} make {} groups, which do not divide {} filters.",
           op, input, filters, channels.value() / group, filters[-1]);
    }
  }
  Shape output{input[0]};
  for (int axis = 0; axis < axes; ++axis) {
    const Window window = window_along(attrs, axis, filters[axis]);
    output.push_back(place_window(op, input[axis + 1], window).outputs);
  }
  output.push_back(filters[-1]);
  return output;
}

cpu::ConvolutionShape kernel_shape(Sizes input, Sizes filters, const Attrs& attrs) {
  const int axes = spatial_axes_of(attrs);
  cpu::ConvolutionShape shape{.batch = input[0],
                              .channels = input.back(),
                              .filters = filters.back(),
                              .groups = input.back() / filters[axes]};
  for (int axis = 0; axis < axes; ++axis) {
    const Window window = window_along(attrs, axis, filters[axis]);
    const WindowPlacement placed = place_window("convolution", input[axis + 1], window);
    shape.axes[cpu::ConvolutionShape::kAxes - axes + axis] = {
        input[axis + 1], placed.outputs.value(), filters[axis],
        window.stride,   window.dilation,        placed.before.value()};
  }
  return shape;
}

cpu::FilterShape filter_shape_of(Sizes filters) {
  const View view{.sizes = filters};
  return {view.count(0, view.rank() - 2), view.dim(-2), view.dim(-1)};
}

/// A sum with no terms is zero.
bool cleared_if_empty(const KernelCall& call) {
  if (call.inputs[0].count() > 0 && call.inputs[1].count() > 0) return false;
  std::memset(call.outputs[0].data, 0, call.outputs[0].bytes());
  return true;
}

// Laying out filters is a primitive, so that a plan does it once for all the parts of a batch. The
// result is an optional third input, which stands in for the filters but carries no gradient.

void infer_filter_layout(Inputs inputs, const Attrs& attrs, OutputTypes& outputs) {
  const cpu::FilterShape shape = filter_shape_of(inputs[0].shape().values());
  outputs.emplace_back(inputs[0].dtype(),
                       Shape{cpu::laid_out_size(attrs.as<FilterLayout>(0), shape)});
}

void filter_layout_kernel(const KernelCall& call) {
  const View& filters = call.inputs[0];
  visit_float(filters.dtype, [&]<class T>(T) {
    cpu::lay_out_filters(call.attrs.as<FilterLayout>(0), filter_shape_of(filters.sizes),
                         filters.as<const T>(), call.outputs[0].as<T>());
  });
}

constexpr Primitive kFilterLayout{.name = "convolution_filter_layout",
                                  .infer = infer_filter_layout,
                                  .kernel = filter_layout_kernel};

enum class ConvolutionPass : uint8_t { Forward, InputGradient };

FilterLayout layout_for(ConvolutionPass pass, DType dtype, const cpu::ConvolutionShape& shape) {
  return visit_float(dtype, [&]<class T>(T) {
    return pass == ConvolutionPass::Forward ? cpu::forward_layout<T>(shape)
                                            : cpu::input_gradient_layout<T>(shape);
  });
}

template <ConvolutionPass Pass>
void filtering_kernel(const KernelCall& call) {
  if (cleared_if_empty(call)) return;
  const View& from = call.inputs[0];
  const View& to = call.outputs[0];
  const Sizes filter_sizes = call.inputs[1].sizes;
  const cpu::ConvolutionShape shape =
      kernel_shape((Pass == ConvolutionPass::Forward ? from : to).sizes, filter_sizes, call.attrs);
  const FilterLayout to_make =
      call.inputs.size() == 2 ? layout_for(Pass, from.dtype, shape) : FilterLayout::Plain;
  visit_float(from.dtype, [&]<class T>(T) {
    const T* filters = call.inputs.back().as<const T>();
    std::optional<Scratch<T>> made;
    if (to_make != FilterLayout::Plain) {
      made.emplace(cpu::laid_out_size(to_make, filter_shape_of(filter_sizes)));
      cpu::lay_out_filters(to_make, filter_shape_of(filter_sizes), filters, made->data());
      filters = made->data();
    }
    if (Pass == ConvolutionPass::Forward) {
      cpu::convolve(shape, from.as<const T>(), filters, to.as<T>());
    } else {
      cpu::convolve_input_gradient(shape, from.as<const T>(), filters, to.as<T>());
    }
  });
}

/// Adds laid-out filters if the geometry, which decides the layout, is known. `input` is the shape
/// of the forward pass's input.
Tensor dispatch_filtering(const Primitive& primitive, ConvolutionPass pass, const Tensor& x,
                          const Tensor& filters, Shape input, const Attrs& attrs) {
  if (input.length() > 0) input.set(0, 1);
  FilterLayout layout = FilterLayout::Plain;
  if (input.fully_known() && filters.shape().fully_known()) {
    OutputTypes checked;
    const Tensor operands[] = {x, filters};
    primitive.infer(Inputs(operands, 2), attrs, checked);
    if (filters.size() > 0) {
      layout = layout_for(pass, filters.dtype(),
                          kernel_shape(input.values(), filters.shape().values(), attrs));
    }
  }
  if (layout == FilterLayout::Plain) return dispatch(primitive, {x, filters}, attrs);
  return dispatch(primitive, {x, filters, dispatch(kFilterLayout, {filters}, {enum_attr(layout)})},
                  attrs);
}

/// `input` and `filters` are as in the forward pass.
RowSplit split_by_images(const View& input, const View& filters, const Attrs& attrs,
                         RowSplit split) {
  split.possible = input.count() > 0 && filters.count() > 0;
  if (split.possible) {
    split.min_rows = cpu::fewest_efficient_images(kernel_shape(input.sizes, filters.sizes, attrs));
  }
  return split;
}

template <ConvolutionPass Pass>
RowSplit split_filtering(const KernelCall& call) {
  return split_by_images(Pass == ConvolutionPass::Forward ? call.inputs[0] : call.outputs[0],
                         call.inputs[1], call.attrs, {.shared_inputs = 0b110});
}

RowSplit split_filter_gradient(const KernelCall& call) {
  return split_by_images(call.inputs[0], call.outputs[0], call.attrs,
                         {.summed_outputs = 1, .adds_to_sums = true});
}

void check_convolution_dtypes(std::string_view op, Inputs inputs) {
  check_same_dtype(op, inputs[0], inputs[1]);
  check_floating(op, inputs[0]);
}

void infer_convolution(Inputs inputs, const Attrs& attrs, OutputTypes& outputs) {
  check_convolution_dtypes("convolution", inputs);
  outputs.emplace_back(inputs[0].dtype(),
                       convolved_shape("convolution", inputs[0].shape(), inputs[1].shape(), attrs));
}

void gradient_of_convolution(Backward& backward) {
  const Tensor& input = backward.input(0);
  const Tensor& filters = backward.input(1);
  const Attrs& window = backward.attrs();
  if (backward.needs(0)) {
    backward.set(0, convolution_input_gradient(backward.grad(), filters, input.shape(), window));
  }
  if (backward.needs(1)) {
    backward.set(1, convolution_filter_gradient(input, backward.grad(), filters.shape(), window));
  }
}

constexpr Primitive kConvolution{.name = "convolution",
                                 .infer = infer_convolution,
                                 .kernel = filtering_kernel<ConvolutionPass::Forward>,
                                 .gradient = gradient_of_convolution,
                                 .saved_inputs = 0b11,
                                 .split = split_filtering<ConvolutionPass::Forward>};

void infer_input_gradient(Inputs inputs, const Attrs& attrs, OutputTypes& outputs) {
  constexpr std::string_view kOp = "convolution_transpose";
  check_convolution_dtypes(kOp, inputs);
  Shape result = result_shape_of(attrs);
  check_rank(kOp, "input", inputs[0], result.rank());
  result.set(0, inputs[0].dim(0));
  for (int64_t size : result.values()) {
    if (size < 0 && size != Dim::kUnknown)
      fail("{}: the output shape {} is negative.", kOp, result);
  }
  const Shape expected = convolved_shape(kOp, result, inputs[1].shape(), attrs);
  if (!compatible(expected, inputs[0].shape())) {
    fail("{}: the input is {}, but convolving the output shape {} with filters {} gives {}.", kOp,
         inputs[0].shape(), result, inputs[1].shape(), expected);
  }
  outputs.emplace_back(inputs[0].dtype(), result);
}

void gradient_of_input_gradient(Backward& backward) {
  const Tensor& filters = backward.input(1);
  const Attrs window = window_of(backward.attrs());
  if (backward.needs(0)) backward.set(0, convolution_forward(backward.grad(), filters, window));
  if (backward.needs(1)) {
    backward.set(1, convolution_filter_gradient(backward.grad(), backward.input(0), filters.shape(),
                                                window));
  }
}

constexpr Primitive kInputGradient{.name = "convolution_transpose",
                                   .infer = infer_input_gradient,
                                   .kernel = filtering_kernel<ConvolutionPass::InputGradient>,
                                   .gradient = gradient_of_input_gradient,
                                   .saved_inputs = 0b11,
                                   .split = split_filtering<ConvolutionPass::InputGradient>};

void infer_filter_gradient(Inputs inputs, const Attrs& attrs, OutputTypes& outputs) {
  outputs.emplace_back(inputs[0].dtype(), result_shape_of(attrs));
}

void filter_gradient_kernel(const KernelCall& call) {
  if (cleared_if_empty(call)) return;
  const View& input = call.inputs[0];
  const View& result = call.outputs[0];
  visit_float(input.dtype, [&]<class T>(T) {
    cpu::convolve_filter_gradient(kernel_shape(input.sizes, result.sizes, call.attrs),
                                  input.as<const T>(), call.inputs[1].as<const T>(), result.as<T>(),
                                  call.continues);
  });
}

void gradient_of_filter_gradient(Backward& backward) {
  const Tensor& input = backward.input(0);
  const Attrs window = window_of(backward.attrs());
  if (backward.needs(0)) {
    backward.set(
        0, convolution_input_gradient(backward.input(1), backward.grad(), input.shape(), window));
  }
  if (backward.needs(1)) backward.set(1, convolution_forward(input, backward.grad(), window));
}

constexpr Primitive kFilterGradient{.name = "convolution_filter_gradient",
                                    .infer = infer_filter_gradient,
                                    .kernel = filter_gradient_kernel,
                                    .gradient = gradient_of_filter_gradient,
                                    .saved_inputs = 0b11,
                                    .split = split_filter_gradient};

}  // namespace

Attrs convolution_window(std::string_view op, const ConvolutionOptions& options, int spatial_axes) {
  const Shape strides = per_axis(op, "strides", options.strides, spatial_axes);
  const Shape dilations = per_axis(op, "dilations", options.dilations, spatial_axes);
  const Shape& amounts = options.explicit_padding;
  const bool is_explicit = options.padding == Padding::Explicit;
  if (amounts.length() != (is_explicit ? 2 * spatial_axes : 0)) {
    fail(ErrorKind::Value,
         "{}: explicit padding, and no other, needs two amounts for each of {} spatial axes, but "
         "got {}.",
         op, spatial_axes, amounts);
  }
  Attrs window{spatial_axes, enum_attr(options.padding)};
  for (int axis = 0; axis < spatial_axes; ++axis) {
    window.push_back(strides.at(axis).value());
    window.push_back(dilations.at(axis).value());
    window.push_back(is_explicit ? amounts.at(2 * axis).value() : 0);
    window.push_back(is_explicit ? amounts.at(2 * axis + 1).value() : 0);
  }
  return window;
}

Tensor convolution_forward(const Tensor& input, const Tensor& filters, const Attrs& window) {
  return dispatch_filtering(kConvolution, ConvolutionPass::Forward, input, filters, input.shape(),
                            window);
}

Tensor convolution_input_gradient(const Tensor& output_gradient, const Tensor& filters,
                                  const Shape& input_shape, const Attrs& window) {
  Shape image = input_shape;
  image.set(0, 1);
  return dispatch_filtering(kInputGradient, ConvolutionPass::InputGradient, output_gradient,
                            filters, image, with_result_shape(window, image));
}

Tensor convolution_filter_gradient(const Tensor& input, const Tensor& output_gradient,
                                   const Shape& filter_shape, const Attrs& window) {
  return dispatch(kFilterGradient, {input, output_gradient},
                  with_result_shape(window, filter_shape));
}

}  // namespace ef
