#include "eagerflow/nn/layers/convolution.h"

#include "eagerflow/ops/normalization.h"
#include "nn/layers/support.h"
#include "ops/late_sizes.h"

namespace ef {

void ConvolutionLayer::configure_window(Ints& kernel_size, Ints& strides, std::string& padding,
                                        std::optional<std::string>& data_format,
                                        Ints& dilation_rate) {
  Layer::configure();
  const int rank = spatial_rank();
  window_ = check_sizes(*this, "kernel_size", kernel_size, rank);
  convolution_.strides = check_sizes(*this, "strides", strides, rank);
  convolution_.dilations = check_sizes(*this, "dilation_rate", dilation_rate, rank);
  convolution_.data_format = check_data_format(*this, data_format);
  convolution_.padding = static_cast<Padding>(
      rank == 1 ? check_choice(*this, "padding", padding, {"valid", "same", "causal"})
                : check_choice(*this, "padding", padding, {"valid", "same"}));
}

int64_t ConvolutionLayer::accept_input(const Shape& input_shape) {
  const int rank = spatial_rank() + 2;
  const bool channels_last = convolution_.data_format == DataFormat::ChannelsLast;
  // With channels last, any further leading axes are part of the batch.
  if (!channels_last || input_shape.length() < rank) check_input_rank(input_shape, rank);
  const int axis = channel_axis(convolution_.data_format);
  const int64_t channels = known_size(input_shape, axis);
  set_input_spec({{.min_rank = rank,
                   .max_rank = channels_last ? kMaxRank : rank,
                   .axes = {{axis, channels}}}});
  return channels;
}

Shape ConvolutionLayer::kernel_shape(int64_t second_to_last, int64_t last) const {
  Shape shape = window_;
  shape.append(Shape{second_to_last, last});
  return shape;
}

Tensor ConvolutionLayer::convolvable(const Tensor& input) const {
  const int axes = window_.length();
  const int first = convolution_.data_format == DataFormat::ChannelsLast ? -axes - 1 : -axes;
  for (int i = 0; i < axes && convolution_.padding == Padding::Valid; ++i) {
    const int64_t size = input.dim(first + i).value_or(INT64_MAX);
    if ((size - 1) / convolution_.dilations.values()[i] >= window_.values()[i] - 1) continue;
    fail(ErrorKind::Value,
         "The input, of shape {}, is smaller than the window, {} with dilation {}. Use "
         "padding='same', a smaller kernel_size, or less downsampling before this layer.",
         input.shape(), window_, convolution_.dilations);
  }
  if (input.shape().fully_known() || convolution_.padding != Padding::Valid)
    return cast(input, dtype());
  Shape least;
  for (int i = 0; i < axes; ++i) least.push_back((window_[i] - 1) * convolution_.dilations[i] + 1);
  if (convolution_.data_format == DataFormat::ChannelsLast) least.push_back(0);
  return cast(with_late_least_sizes(input, least), dtype());
}

Tensor ConvolutionLayer::finish(const Tensor& convolved,
                                const ActivationFunction& activation) const {
  if (!bias.defined()) return activation(convolved);
  return activation(bias_add(convolved, bias, channel_axis(convolution_.data_format)));
}

void Conv::configure() {
  configure_window(options_);
  check_positive_option(*this, "filters", options_.filters);
  check_positive_option(*this, "groups", options_.groups);
  check_option(*this, options_.filters % options_.groups == 0, "filters", "a multiple of `groups`",
               options_.filters);
}

void Conv::build(const Shape& input_shape) {
  const ConvOptions& o = options_;
  const int64_t channels = accept_input(input_shape);
  check_option(*this, channels % o.groups == 0, "groups",
               fmt::format("a divisor of the input's {} channels", channels), o.groups);
  kernel = add_weight({"kernel", kernel_shape(channels / o.groups, o.filters), o.kernel_initializer,
                       o.kernel_regularizer, o.kernel_constraint});
  add_bias(o, o.filters);
}

Tensor Conv::forward(const Tensor& input) {
  return finish(convolution(convolvable(input), read(kernel), convolution_), options_.activation);
}

void ConvTranspose::configure() {
  configure_window(options_);
  check_positive_option(*this, "filters", options_.filters);
  check_choice(*this, "padding", options_.padding, {"valid", "same"});
  Ints& extra = options_.output_padding;
  if (extra.size() == 1) extra.assign(spatial_rank(), int64_t{extra[0]});
  bool valid = extra.empty() || extra.size() == options_.strides.size();
  for (size_t i = 0; valid && i < extra.size(); ++i) {
    valid = extra[i] >= 0 && extra[i] < options_.strides[i];
  }
  check_option(*this, valid, "output_padding", "at least 0 and less than the stride, for each axis",
               to_value(extra));
}

void ConvTranspose::build(const Shape& input_shape) {
  const ConvTransposeOptions& o = options_;
  check_input_rank(input_shape, spatial_rank() + 2);
  kernel = add_weight({"kernel", kernel_shape(o.filters, accept_input(input_shape)),
                       o.kernel_initializer, o.kernel_regularizer, o.kernel_constraint});
  add_bias(o, o.filters);
}

Tensor ConvTranspose::forward(const Tensor& input) {
  const int axes = window_.length();
  check_input_rank(input.shape(), axes + 2);
  const bool same = convolution_.padding == Padding::Same;
  Shape shape = input.shape();
  shape.set(convolution_.data_format == DataFormat::ChannelsLast ? axes + 1 : 1, options_.filters);
  for (int i = 0; i < axes; ++i) {
    const int axis = first_spatial_axis(convolution_.data_format) + i;
    const Dim stride = convolution_.strides[i];
    const Dim span = (window_[i] - 1) * convolution_.dilations[i] + 1;
    // What the output has after the place where its last window starts.
    Dim tail = same ? stride : max_dim(span, stride);
    if (!options_.output_padding.empty()) {
      tail = (same ? Dim(span.value() % 2) : span) + options_.output_padding[i];
    }
    shape.set(axis, (input.dim(axis) - 1) * stride + tail);
  }
  return finish(convolution_transpose(cast(input, dtype()), read(kernel), shape, convolution_),
                options_.activation);
}

void DepthwiseConv::configure() {
  configure_window(options_);
  check_positive_option(*this, "depth_multiplier", options_.depth_multiplier);
}

void DepthwiseConv::build(const Shape& input_shape) {
  const DepthwiseConvOptions& o = options_;
  const int64_t channels = accept_input(input_shape);
  kernel = add_weight({"kernel", kernel_shape(channels, o.depth_multiplier),
                       o.depthwise_initializer, o.depthwise_regularizer, o.depthwise_constraint});
  add_bias(o, channels * o.depth_multiplier);
}

Tensor DepthwiseConv::forward(const Tensor& input) {
  return finish(depthwise_convolution(convolvable(input), read(kernel), convolution_),
                options_.activation);
}

void SeparableConv::configure() {
  configure_window(options_);
  check_positive_option(*this, "filters", options_.filters);
  check_positive_option(*this, "depth_multiplier", options_.depth_multiplier);
}

void SeparableConv::build(const Shape& input_shape) {
  const SeparableConvOptions& o = options_;
  const int64_t channels = accept_input(input_shape);
  depthwise_kernel =
      add_weight({"depthwise_kernel", kernel_shape(channels, o.depth_multiplier),
                  o.depthwise_initializer, o.depthwise_regularizer, o.depthwise_constraint});
  Shape pointwise = kernel_shape(channels * o.depth_multiplier, o.filters);
  for (int axis = 0; axis < spatial_rank(); ++axis) pointwise.set(axis, 1);
  pointwise_kernel = add_weight({"pointwise_kernel", pointwise, o.pointwise_initializer,
                                 o.pointwise_regularizer, o.pointwise_constraint});
  add_bias(o, o.filters);
}

Tensor SeparableConv::forward(const Tensor& input) {
  const Tensor x = convolvable(input);
  const Tensor depthwise = read(depthwise_kernel);
  return finish(separable_convolution(x, depthwise, read(pointwise_kernel), convolution_),
                options_.activation);
}

void register_convolution_layers() {
  register_class<Conv1D>("Conv1D", "Convolution1D");
  register_class<Conv2D>("Conv2D", "Convolution2D");
  register_class<Conv3D>("Conv3D", "Convolution3D");
  register_class<Conv1DTranspose>("Conv1DTranspose", "Convolution1DTranspose");
  register_class<Conv2DTranspose>("Conv2DTranspose", "Convolution2DTranspose");
  register_class<Conv3DTranspose>("Conv3DTranspose", "Convolution3DTranspose");
  register_class<DepthwiseConv1D>("DepthwiseConv1D");
  register_class<DepthwiseConv2D>("DepthwiseConv2D");
  register_class<SeparableConv1D>("SeparableConv1D", "SeparableConvolution1D");
  register_class<SeparableConv2D>("SeparableConv2D", "SeparableConvolution2D");
}

}  // namespace ef
