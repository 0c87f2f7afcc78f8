// Convolutions over one, two or three spatial axes.
#pragma once

#include "eagerflow/nn/activation_function.h"
#include "eagerflow/nn/layer.h"
#include "eagerflow/ops/convolution.h"

namespace ef {

/// What the convolution layers share: the window, the bias and the activation.
class ConvolutionLayer : public Layer {
 public:
  using Layer::Layer;

  Variable bias;

 protected:
  virtual int spatial_rank() const = 0;
  /// Checks the options that describe the window, and expands them to one for each axis.
  template <class Options>
  void configure_window(Options& o) {
    configure_window(o.kernel_size, o.strides, o.padding, o.data_format, o.dilation_rate);
  }
  /// Checks the first input, sets the input spec, and returns the number of channels.
  int64_t accept_input(const Shape& input_shape);
  Shape kernel_shape(int64_t second_to_last, int64_t last) const;
  template <class Options>
  void add_bias(const Options& o, int64_t size) {
    if (!o.use_bias) return;
    bias = add_weight({"bias", {size}, o.bias_initializer, o.bias_regularizer, o.bias_constraint});
  }
  /// `input` in the layer's dtype. Throws if it is smaller than the window.
  Tensor convolvable(const Tensor& input) const;
  Tensor finish(const Tensor& convolved, const ActivationFunction& activation) const;

  Shape window_;
  ConvolutionOptions convolution_;

 private:
  void configure_window(Ints& kernel_size, Ints& strides, std::string& padding,
                        std::optional<std::string>& data_format, Ints& dilation_rate);
};

struct ConvOptions {
  static constexpr int kRequired = 2;
  int64_t filters = 0;
  Ints kernel_size;
  Ints strides = 1;
  /// "valid", "same" or, for one axis, "causal".
  std::string padding = "valid";
  /// "channels_last" or "channels_first". The default is image_data_format().
  std::optional<std::string> data_format;
  Ints dilation_rate = 1;
  int64_t groups = 1;
  ActivationFunction activation;
  bool use_bias = true;
  Handle<Initializer> kernel_initializer = "glorot_uniform";
  Handle<Initializer> bias_initializer = "zeros";
  Handle<Regularizer> kernel_regularizer;
  Handle<Regularizer> bias_regularizer;
  Handle<Constraint> kernel_constraint;
  Handle<Constraint> bias_constraint;
  EF_OPTIONS(filters, kernel_size, strides, padding, data_format, dilation_rate, groups, activation,
             use_bias, kernel_initializer, bias_initializer, kernel_regularizer, bias_regularizer,
             kernel_constraint, bias_constraint)
};

class Conv : public Configured<ConvOptions, ConvolutionLayer> {
 public:
  using Configured::Configured;
  void configure() override;
  void build(const Shape& input_shape) override;
  Tensor forward(const Tensor& input) override;

  Variable kernel;
  EF_ATTRIBUTES(Layer, kernel, bias)
};

using Conv1D = WithRank<Conv, 1>;
using Conv2D = WithRank<Conv, 2>;
using Conv3D = WithRank<Conv, 3>;

struct ConvTransposeOptions {
  static constexpr int kRequired = 2;
  int64_t filters = 0;
  Ints kernel_size;
  Ints strides = 1;
  std::string padding = "valid";
  /// Elements added at the end of each axis, fewer than its stride.
  Ints output_padding;
  std::optional<std::string> data_format;
  Ints dilation_rate = 1;
  ActivationFunction activation;
  bool use_bias = true;
  Handle<Initializer> kernel_initializer = "glorot_uniform";
  Handle<Initializer> bias_initializer = "zeros";
  Handle<Regularizer> kernel_regularizer;
  Handle<Regularizer> bias_regularizer;
  Handle<Constraint> kernel_constraint;
  Handle<Constraint> bias_constraint;
  EF_OPTIONS(filters, kernel_size, strides, padding, output_padding, data_format, dilation_rate,
             activation, use_bias, kernel_initializer, bias_initializer, kernel_regularizer,
             bias_regularizer, kernel_constraint, bias_constraint)
};

/// Maps the shape of a convolution's output back to that of its input.
class ConvTranspose : public Configured<ConvTransposeOptions, ConvolutionLayer> {
 public:
  using Configured::Configured;
  void configure() override;
  void build(const Shape& input_shape) override;
  Tensor forward(const Tensor& input) override;

  Variable kernel;
  EF_ATTRIBUTES(Layer, kernel, bias)
};

using Conv1DTranspose = WithRank<ConvTranspose, 1>;
using Conv2DTranspose = WithRank<ConvTranspose, 2>;
using Conv3DTranspose = WithRank<ConvTranspose, 3>;

struct DepthwiseConvOptions {
  static constexpr int kRequired = 1;
  Ints kernel_size;
  Ints strides = 1;
  std::string padding = "valid";
  int64_t depth_multiplier = 1;
  std::optional<std::string> data_format;
  Ints dilation_rate = 1;
  ActivationFunction activation;
  bool use_bias = true;
  Handle<Initializer> depthwise_initializer = "glorot_uniform";
  Handle<Initializer> bias_initializer = "zeros";
  Handle<Regularizer> depthwise_regularizer;
  Handle<Regularizer> bias_regularizer;
  Handle<Constraint> depthwise_constraint;
  Handle<Constraint> bias_constraint;
  EF_OPTIONS(kernel_size, strides, padding, depth_multiplier, data_format, dilation_rate,
             activation, use_bias, depthwise_initializer, bias_initializer, depthwise_regularizer,
             bias_regularizer, depthwise_constraint, bias_constraint)
};

/// Convolves each channel with `depth_multiplier` filters of its own.
class DepthwiseConv : public Configured<DepthwiseConvOptions, ConvolutionLayer> {
 public:
  using Configured::Configured;
  void configure() override;
  void build(const Shape& input_shape) override;
  Tensor forward(const Tensor& input) override;

  Variable kernel;
  EF_ATTRIBUTES(Layer, kernel, bias)
};

using DepthwiseConv1D = WithRank<DepthwiseConv, 1>;
using DepthwiseConv2D = WithRank<DepthwiseConv, 2>;

struct SeparableConvOptions {
  static constexpr int kRequired = 2;
  int64_t filters = 0;
  Ints kernel_size;
  Ints strides = 1;
  std::string padding = "valid";
  std::optional<std::string> data_format;
  Ints dilation_rate = 1;
  int64_t depth_multiplier = 1;
  ActivationFunction activation;
  bool use_bias = true;
  Handle<Initializer> depthwise_initializer = "glorot_uniform";
  Handle<Initializer> pointwise_initializer = "glorot_uniform";
  Handle<Initializer> bias_initializer = "zeros";
  Handle<Regularizer> depthwise_regularizer;
  Handle<Regularizer> pointwise_regularizer;
  Handle<Regularizer> bias_regularizer;
  Handle<Constraint> depthwise_constraint;
  Handle<Constraint> pointwise_constraint;
  Handle<Constraint> bias_constraint;
  EF_OPTIONS(filters, kernel_size, strides, padding, data_format, dilation_rate, depth_multiplier,
             activation, use_bias, depthwise_initializer, pointwise_initializer, bias_initializer,
             depthwise_regularizer, pointwise_regularizer, bias_regularizer, depthwise_constraint,
             pointwise_constraint, bias_constraint)
};

/// A depthwise convolution, then one with a window of 1 that mixes the channels.
class SeparableConv : public Configured<SeparableConvOptions, ConvolutionLayer> {
 public:
  using Configured::Configured;
  void configure() override;
  void build(const Shape& input_shape) override;
  Tensor forward(const Tensor& input) override;

  Variable depthwise_kernel, pointwise_kernel;
  EF_ATTRIBUTES(Layer, depthwise_kernel, pointwise_kernel, bias)
};

using SeparableConv1D = WithRank<SeparableConv, 1>;
using SeparableConv2D = WithRank<SeparableConv, 2>;

}  // namespace ef
