// Layers that output a distribution. The output is a tensor, by default a sample, that carries the
// distribution: a loss finds it with distribution_of().
#pragma once

#include "eagerflow/nn/layer.h"
#include "eagerflow/probability/distribution.h"
#include "eagerflow/probability/function_option.h"

namespace ef {

/// Makes the tensor that stands for a distribution. The default draws a sample.
using ConvertToTensor = FunctionOption<Tensor(Distribution&)>;

/// A subclass defines distribution_for() and has a `convert_to_tensor_fn`.
class DistributionLayer : public Layer {
 public:
  using Layer::Layer;
  Nest call(const Nest& inputs, const CallOptions& options) override;
  virtual Handle<Distribution> distribution_for(const Nest& inputs) = 0;

 protected:
  virtual const ConvertToTensor& converter() const = 0;
};

template <class OwnOptions>
class DistributionLayerWith : public Configured<OwnOptions, DistributionLayer> {
 public:
  using Configured<OwnOptions, DistributionLayer>::Configured;

 protected:
  const ConvertToTensor& converter() const override { return this->options_.convert_to_tensor_fn; }
};

struct DistributionLambdaOptions {
  static constexpr int kRequired = 1;
  FunctionOption<Handle<Distribution>(const Nest&)> make_distribution_fn = nullptr;
  ConvertToTensor convert_to_tensor_fn;
  EF_OPTIONS(make_distribution_fn, convert_to_tensor_fn)
};

class DistributionLambda : public DistributionLayerWith<DistributionLambdaOptions> {
 public:
  using DistributionLayerWith::DistributionLayerWith;
  void configure() override;
  Handle<Distribution> distribution_for(const Nest& inputs) override;
};

struct IndependentNormalOptions {
  Shape event_shape;
  ConvertToTensor convert_to_tensor_fn;
  bool validate_args = false;
  EF_OPTIONS(event_shape, convert_to_tensor_fn, validate_args)
};

/// The input's last axis holds the means, then the scales before a softplus.
class IndependentNormal : public DistributionLayerWith<IndependentNormalOptions> {
 public:
  using DistributionLayerWith::DistributionLayerWith;
  Handle<Distribution> distribution_for(const Nest& inputs) override;
};

struct IndependentBernoulliOptions {
  Shape event_shape;
  ConvertToTensor convert_to_tensor_fn;
  /// The default is the input's.
  std::optional<DType> sample_dtype;
  bool validate_args = false;
  EF_OPTIONS(event_shape, convert_to_tensor_fn, sample_dtype, validate_args)
};

/// The input's last axis holds the logits.
class IndependentBernoulli : public DistributionLayerWith<IndependentBernoulliOptions> {
 public:
  using DistributionLayerWith::DistributionLayerWith;
  Handle<Distribution> distribution_for(const Nest& inputs) override;
};

struct MultivariateNormalTriLLayerOptions {
  static constexpr int kRequired = 1;
  int64_t event_size = 0;
  ConvertToTensor convert_to_tensor_fn;
  bool validate_args = false;
  EF_OPTIONS(event_size, convert_to_tensor_fn, validate_args)
};

/// The input's last axis holds the mean, then the n (n + 1) / 2 elements of the triangular scale.
class MultivariateNormalTriLLayer
    : public DistributionLayerWith<MultivariateNormalTriLLayerOptions> {
 public:
  using DistributionLayerWith::DistributionLayerWith;
  void configure() override;
  Handle<Distribution> distribution_for(const Nest& inputs) override;
};

struct VariableLayerOptions {
  static constexpr int kRequired = 1;
  Shape shape;
  ActivationFunction activation;
  Handle<Initializer> initializer = "zeros";
  Handle<Regularizer> regularizer;
  Handle<Constraint> constraint;
  EF_OPTIONS(shape, activation, initializer, regularizer, constraint)
};

/// Outputs its own variable, whatever its input.
class VariableLayer : public Configured<VariableLayerOptions, Layer> {
 public:
  using Configured::Configured;
  void configure() override;
  Nest call(const Nest& inputs, const CallOptions& options) override;

  Variable variable;
};

struct KLDivergenceRegularizerOptions {
  static constexpr int kRequired = 1;
  Handle<Distribution> distribution_b;
  /// Whether the penalty is kl_divergence, rather than an estimate from the layer's output.
  bool use_exact_kl = false;
  Parameter weight;
  EF_OPTIONS(distribution_b, use_exact_kl, weight)
};

/// An activity regularizer for these layers: the divergence from `distribution_b`, summed.
class KLDivergenceRegularizer : public Configured<KLDivergenceRegularizerOptions, Regularizer> {
 public:
  using Configured::Configured;
  Tensor penalty(const Tensor& x) override;
};

}  // namespace ef
