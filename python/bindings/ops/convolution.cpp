#include "eagerflow/ops/convolution.h"

#include "ops/support.h"
#include "ops/window_arguments.h"

namespace ef::python {
namespace {

using FormatName = std::optional<std::string_view>;

/// `axes` is the number of spatial axes, or 0 for as many as the filters have.
ConvolutionOptions convolution_options(int axes, const Tensor& filters, const Shape& strides,
                                       nb::handle padding, FormatName data_format,
                                       const Shape& dilations) {
  constexpr std::string_view kOp = "convolution";
  if (axes != 0) check_rank(kOp, "filters", filters, axes + 2);
  const WindowArguments arguments(kOp, filters.rank() < 3 ? 1 : filters.rank() - 2, data_format);
  ConvolutionOptions options{.strides = arguments.spatial("strides", strides),
                             .dilations = arguments.spatial("dilations", dilations),
                             .data_format = arguments.data_format()};
  options.padding = arguments.padding(padding, options.explicit_padding);
  return options;
}

template <int Axes, auto Function = convolution>
Tensor convolution_of_rank(const Tensor& input, const Tensor& filters, const Shape& strides,
                           nb::handle padding, FormatName data_format, const Shape& dilations) {
  return Function(input, filters,
                  convolution_options(Axes, filters, strides, padding, data_format, dilations));
}

template <int Axes>
Tensor transpose_of_rank(const Tensor& input, const Tensor& filters, const Shape& output_shape,
                         const Shape& strides, nb::handle padding, FormatName data_format,
                         const Shape& dilations) {
  return convolution_transpose(
      input, filters, output_shape,
      convolution_options(Axes, filters, strides, padding, data_format, dilations));
}

}  // namespace

EF_BINDINGS(convolution) {
  def(m,
      "convolution(~input, ~filters, strides=None, padding='VALID', data_format=None, "
      "dilations=None, name=None)",
      "Convolves over one, two or three spatial axes. `filters` is (window..., channels, outputs).",
      &convolution_of_rank<0>);
  def(m, "conv1d(~input, ~filters, stride, padding, data_format='NWC', dilations=None, name=None)",
      "Convolves a batch of sequences. `filters` is (width, channels, outputs).",
      &convolution_of_rank<1>);
  def(m,
      "conv2d(~input, ~filters, strides, padding, data_format='NHWC', dilations=None, name=None)",
      "Convolves a batch of images. `filters` is (height, width, channels, outputs).",
      &convolution_of_rank<2>);
  def(m,
      "conv3d(~input, ~filters, strides, padding, data_format='NDHWC', dilations=None, name=None)",
      "Convolves a batch of volumes. `filters` is (depth, height, width, channels, outputs).",
      &convolution_of_rank<3>);
  def(m,
      "conv_transpose(~input, ~filters, output_shape, strides, padding='SAME', data_format=None, "
      "dilations=None, name=None)",
      "The transpose of `convolution`. `filters` is (window..., outputs, channels).",
      &transpose_of_rank<0>);
  def(m,
      "conv1d_transpose(~input, ~filters, output_shape, strides, padding='SAME', "
      "data_format='NWC', dilations=None, name=None)",
      "The transpose of `conv1d`. `filters` is (width, outputs, channels).", &transpose_of_rank<1>);
  def(m,
      "conv2d_transpose(~input, ~filters, output_shape, strides, padding='SAME', "
      "data_format='NHWC', dilations=None, name=None)",
      "The transpose of `conv2d`. `filters` is (height, width, outputs, channels).",
      &transpose_of_rank<2>);
  def(m,
      "conv3d_transpose(~input, ~filters, output_shape, strides, padding='SAME', "
      "data_format='NDHWC', dilations=None, name=None)",
      "The transpose of `conv3d`. `filters` is (depth, height, width, outputs, channels).",
      &transpose_of_rank<3>);
  def(m,
      "depthwise_conv2d(~input, ~filter, strides, padding, data_format=None, dilations=None, "
      "name=None)",
      "Convolves each channel on its own. `filter` is (height, width, channels, multiplier).",
      &convolution_of_rank<2, depthwise_convolution>);
  def(m,
      "separable_conv2d(~input, ~depthwise_filter, ~pointwise_filter, strides, padding, "
      "data_format=None, dilations=None, name=None)",
      "A `depthwise_conv2d`, then a convolution with a window of 1 that mixes the channels.",
      [](const Tensor& input, const Tensor& depthwise, const Tensor& pointwise,
         const Shape& strides, nb::handle padding, FormatName data_format, const Shape& dilations) {
        return separable_convolution(
            input, depthwise, pointwise,
            convolution_options(2, depthwise, strides, padding, data_format, dilations));
      });
  def(m, "atrous_conv2d(~value, ~filters, rate, padding, name=None)",
      "A `conv2d` of stride 1 whose taps are `rate` apart.",
      [](const Tensor& value, const Tensor& filters, const Shape& rate, nb::handle padding) {
        return convolution_of_rank<2>(value, filters, {1}, padding, {}, rate);
      });
}

}  // namespace ef::python
