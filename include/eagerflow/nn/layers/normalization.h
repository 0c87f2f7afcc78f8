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

struct GroupNormalizationOptions {
  /// -1 gives each channel a group of its own.
  int64_t groups = 32;
  int axis = -1;
  double epsilon = 1e-3;
  bool center = true;
  bool scale = true;
  Handle<Initializer> beta_initializer = "zeros";
  Handle<Initializer> gamma_initializer = "ones";
  Handle<Regularizer> beta_regularizer;
  Handle<Regularizer> gamma_regularizer;
  Handle<Constraint> beta_constraint;
  Handle<Constraint> gamma_constraint;
  EF_OPTIONS(groups, axis, epsilon, center, scale, beta_initializer, gamma_initializer,
             beta_regularizer, gamma_regularizer, beta_constraint, gamma_constraint)
};

/// Normalises each group of an example's channels, over all positions.
class GroupNormalization : public Configured<GroupNormalizationOptions, MaskPassingLayer> {
 public:
  using Configured::Configured;
  void build(const Shape& input_shape) override;
  Tensor forward(const Tensor& input) override;

  Variable gamma, beta;
  EF_ATTRIBUTES(Layer, gamma, beta)
};

struct UnitNormalizationOptions {
  AxisList axis = -1;
  EF_OPTIONS(axis)
};

/// Scales its input to a Euclidean norm of 1 over `axis`.
class UnitNormalization : public Configured<UnitNormalizationOptions, MaskPassingLayer> {
 public:
  using Configured::Configured;
  Tensor forward(const Tensor& input) override;
};

struct RMSNormalizationOptions {
  AxisList axis = -1;
  double epsilon = 1e-6;
  EF_OPTIONS(axis, epsilon)
};

/// Divides by the root mean square over `axis`, and multiplies by a learned scale.
class RMSNormalization : public Configured<RMSNormalizationOptions, Layer> {
 public:
  using Configured::Configured;
  void build(const Shape& input_shape) override;
  Tensor forward(const Tensor& input) override;

  Variable scale;
  EF_ATTRIBUTES(Layer, scale)
};

struct SpectralNormalizationOptions {
  static constexpr int kRequired = 1;
  /// A built-in layer with a `kernel` or `embeddings`.
  Handle<Layer> layer;
  int64_t power_iterations = 1;
  EF_OPTIONS(layer, power_iterations)
};

/// Before each training call, divides a layer's kernel by an estimate of its largest singular
/// value.
class SpectralNormalization : public Configured<SpectralNormalizationOptions, Layer> {
 public:
  using Configured::Configured;
  void configure() override;
  void build(const Shape& input_shape) override;
  Tensor forward(const Tensor& input) override;

  Variable kernel, vector_u;
  EF_ATTRIBUTES(Layer, kernel, vector_u)
};

}  // namespace ef
