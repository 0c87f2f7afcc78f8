#pragma once

#include "eagerflow/nn/layer.h"

namespace ef {

struct BatchNormalizationOptions {
  int axis = -1;
  double momentum = 0.99;
  double epsilon = 1e-3;
  bool center = true;
  bool scale = true;
  Handle<Initializer> beta_initializer = "zeros";
  Handle<Initializer> gamma_initializer = "ones";
  Handle<Initializer> moving_mean_initializer = "zeros";
  Handle<Initializer> moving_variance_initializer = "ones";
  Handle<Regularizer> beta_regularizer;
  Handle<Regularizer> gamma_regularizer;
  Handle<Constraint> beta_constraint;
  Handle<Constraint> gamma_constraint;
  /// Whether replicas share their statistics, which with one replica they do anyway.
  bool synchronized = false;
  EF_OPTIONS(axis, momentum, epsilon, center, scale, beta_initializer, gamma_initializer,
             moving_mean_initializer, moving_variance_initializer, beta_regularizer,
             gamma_regularizer, beta_constraint, gamma_constraint, synchronized)
};

/// Normalises each channel: by the batch's statistics, masked elements left out, while it trains
/// and is trainable, and otherwise by their moving averages.
class BatchNormalization : public Configured<BatchNormalizationOptions, MaskPassingLayer> {
 public:
  using Configured::Configured;
  void build(const Shape& input_shape) override;
  Nest call(const Nest& inputs, const CallOptions& options) override;

  Variable gamma, beta, moving_mean, moving_variance;
  EF_ATTRIBUTES(Layer, gamma, beta, moving_mean, moving_variance)
};

struct LayerNormalizationOptions {
  AxisList axis = -1;
  double epsilon = 1e-3;
  bool center = true;
  bool scale = true;
  Handle<Initializer> beta_initializer = "zeros";
  Handle<Initializer> gamma_initializer = "ones";
  Handle<Regularizer> beta_regularizer;
  Handle<Regularizer> gamma_regularizer;
  Handle<Constraint> beta_constraint;
  Handle<Constraint> gamma_constraint;
  EF_OPTIONS(axis, epsilon, center, scale, beta_initializer, gamma_initializer, beta_regularizer,
             gamma_regularizer, beta_constraint, gamma_constraint)
};

/// Normalises each example over `axis`.
class LayerNormalization : public Configured<LayerNormalizationOptions, MaskPassingLayer> {
 public:
  using Configured::Configured;
  void configure() override;
  void build(const Shape& input_shape) override;
  Tensor forward(const Tensor& input) override;

  Variable gamma, beta;
  EF_ATTRIBUTES(Layer, gamma, beta)
};

}  // namespace ef
