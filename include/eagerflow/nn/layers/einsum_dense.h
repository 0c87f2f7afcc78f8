#pragma once

#include "eagerflow/nn/activation_function.h"
#include "eagerflow/nn/layer.h"

namespace ef {

struct EinsumDenseOptions {
  static constexpr int kRequired = 2;
  /// Of the input, the kernel and the output: "abc,cd->abd" or "...c,cd->...d".
  std::string equation;
  /// Without the batch axis, or without the axes that "..." stands for. A size that the input
  /// decides may be left empty.
  std::vector<std::optional<int64_t>> output_shape;
  ActivationFunction activation;
  /// The letters of the output's axes along which the bias varies. Without any there is no bias.
  std::optional<std::string> bias_axes;
  Handle<Initializer> kernel_initializer = "glorot_uniform";
  Handle<Initializer> bias_initializer = "zeros";
  Handle<Regularizer> kernel_regularizer;
  Handle<Regularizer> bias_regularizer;
  Handle<Constraint> kernel_constraint;
  Handle<Constraint> bias_constraint;
  EF_OPTIONS(equation, output_shape, activation, bias_axes, kernel_initializer, bias_initializer,
             kernel_regularizer, bias_regularizer, kernel_constraint, bias_constraint)
};

/// activation(einsum(equation, x, kernel) + bias).
class EinsumDense : public Configured<EinsumDenseOptions, Layer> {
 public:
  using Configured::Configured;
  void build(const Shape& input_shape) override;
  Tensor forward(const Tensor& input) override;

  Variable kernel, bias;
  EF_ATTRIBUTES(Layer, kernel, bias)
};

}  // namespace ef
