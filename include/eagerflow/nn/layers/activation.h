// Activations as layers. All of them pass masks on.
#pragma once

#include "eagerflow/nn/activation_function.h"
#include "eagerflow/nn/layer.h"

namespace ef {

struct ActivationOptions {
  static constexpr int kRequired = 1;
  ActivationFunction activation;
  EF_OPTIONS(activation)
};

class Activation : public Configured<ActivationOptions, MaskPassingLayer> {
 public:
  using Configured::Configured;
  Tensor forward(const Tensor& input) override { return options_.activation(input); }
};

struct ReLUOptions {
  std::optional<double> max_value;
  double negative_slope = 0;
  double threshold = 0;
  EF_OPTIONS(max_value, negative_slope, threshold)
};

/// x above the threshold, up to `max_value`, and `negative_slope * (x - threshold)` below it.
Tensor general_relu(const Tensor& x, const ReLUOptions& options);

class ReLU : public Configured<ReLUOptions, MaskPassingLayer> {
 public:
  using Configured::Configured;
  void configure() override;
  Tensor forward(const Tensor& input) override { return general_relu(input, options_); }
};

struct LeakyReLUOptions {
  double negative_slope = 0.3;
  EF_OPTIONS(negative_slope)
};

class LeakyReLU : public Configured<LeakyReLUOptions, MaskPassingLayer> {
 public:
  using Configured::Configured;
  void configure() override;
  Tensor forward(const Tensor& input) override;
};

struct ELUOptions {
  double alpha = 1;
  EF_OPTIONS(alpha)
};

class ELU : public Configured<ELUOptions, MaskPassingLayer> {
 public:
  using Configured::Configured;
  Tensor forward(const Tensor& input) override;
};

struct PReLUOptions {
  Handle<Initializer> alpha_initializer = "zeros";
  Handle<Regularizer> alpha_regularizer;
  Handle<Constraint> alpha_constraint;
  /// The axes, counted with the batch axis, along which one slope is shared.
  Ints shared_axes;
  EF_OPTIONS(alpha_initializer, alpha_regularizer, alpha_constraint, shared_axes)
};

/// A leaky ReLU whose slopes are learned.
class PReLU : public Configured<PReLUOptions, MaskPassingLayer> {
 public:
  using Configured::Configured;
  void build(const Shape& input_shape) override;
  Tensor forward(const Tensor& input) override;

  Variable alpha;
  EF_ATTRIBUTES(Layer, alpha)
};

struct SoftmaxOptions {
  AxisList axis = -1;
  EF_OPTIONS(axis)
};

/// A softmax over one or more axes together.
Tensor softmax_over(const Tensor& x, const AxisList& axes);

/// Masked elements get no probability.
class Softmax : public Configured<SoftmaxOptions, MaskPassingLayer> {
 public:
  using Configured::Configured;
  Nest call(const Nest& inputs, const CallOptions& options) override;
  std::string_view call_parameters() const override { return "inputs mask training"; }
};

}  // namespace ef
