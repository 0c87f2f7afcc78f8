// The built-in distributions: `make<distributions::Normal>({.loc = mean, .scale = 1})`.
#pragma once

#include "eagerflow/probability/distribution.h"

/// Declares what nearly every built-in distribution defines.
#define EF_DISTRIBUTION                                               \
 public:                                                              \
  using Configured::Configured;                                       \
  void configure() override;                                          \
                                                                      \
 protected:                                                           \
  Tensor draw(const Shape& sample_shape, const Value& seed) override; \
  Tensor compute(Quantity quantity, const Tensor& x) override;        \
  Shape compute_batch_shape() override;

namespace ef::distributions {

/// A distribution whose samples are differentiable functions of its parameters.
class Reparameterized : public Distribution {
 public:
  using Distribution::Distribution;
  bool is_reparameterized() const override { return true; }
};

struct NormalOptions {
  static constexpr int kRequired = 2;
  Parameter loc = 0.0;
  Parameter scale = 1.0;
  EF_OPTIONS(loc, scale)
};

class Normal : public Configured<NormalOptions, Reparameterized> {
  EF_DISTRIBUTION
  Tensor divergence_to(Distribution& other) override;
  void check_parameters() override;
};

struct UniformOptions {
  Parameter low = 0.0;
  Parameter high = 1.0;
  EF_OPTIONS(low, high)
};

class Uniform : public Configured<UniformOptions, Reparameterized> {
  EF_DISTRIBUTION
  Tensor divergence_to(Distribution& other) override;
  void check_parameters() override;
};

/// Exactly one of `rate` and `log_rate` is given.
struct GammaOptions {
  static constexpr int kRequired = 1;
  Parameter concentration;
  Parameter rate;
  Parameter log_rate;
  bool force_probs_to_zero_outside_support = false;
  EF_OPTIONS(concentration, rate, log_rate, force_probs_to_zero_outside_support)
};

class Gamma : public Configured<GammaOptions, Reparameterized> {
  EF_DISTRIBUTION
  Tensor divergence_to(Distribution& other) override;
  void check_parameters() override;
  void check_support(const Tensor& x) override;
};

struct DeterministicOptions {
  static constexpr int kRequired = 1;
  Parameter loc;
  /// A value within `atol + rtol * |loc|` of `loc` counts as `loc`.
  Parameter atol;
  Parameter rtol;
  EF_OPTIONS(loc, atol, rtol)
};

/// All the mass at one point.
class Deterministic : public Configured<DeterministicOptions, Reparameterized> {
  EF_DISTRIBUTION
  Tensor divergence_to(Distribution& other) override;
  void check_parameters() override;
};

/// Exactly one of `logits` and `probs` is given.
struct BernoulliOptions {
  Parameter logits;
  Parameter probs;
  DType dtype = int32;
  EF_OPTIONS(logits, probs, dtype)
};

class Bernoulli : public Configured<BernoulliOptions, Distribution> {
  EF_DISTRIBUTION
  Tensor divergence_to(Distribution& other) override;
  void check_parameters() override;
  void check_support(const Tensor& x) override;

 public:
  Tensor logits_parameter() const;
  Tensor probs_parameter() const;
};

/// Exactly one of `logits` and `probs` is given. Its last axis lists the classes.
struct CategoricalOptions {
  Parameter logits;
  Parameter probs;
  DType dtype = int32;
  /// Whether a value that is no class has probability zero, rather than being an error.
  bool force_probs_to_zero_outside_support = false;
  EF_OPTIONS(logits, probs, dtype, force_probs_to_zero_outside_support)
};

class Categorical : public Configured<CategoricalOptions, Distribution> {
  EF_DISTRIBUTION
  Tensor divergence_to(Distribution& other) override;
  void check_parameters() override;
  void check_support(const Tensor& x) override;

 public:
  Dim classes() const;
  Tensor logits_parameter() const;
  Tensor probs_parameter() const;
};

/// Exactly one of `rate` and `log_rate` is given.
struct PoissonOptions {
  Parameter rate;
  Parameter log_rate;
  bool force_probs_to_zero_outside_support = false;
  EF_OPTIONS(rate, log_rate, force_probs_to_zero_outside_support)
};

class Poisson : public Configured<PoissonOptions, Distribution> {
  EF_DISTRIBUTION
  void check_parameters() override;
  void check_support(const Tensor& x) override;

 public:
  Tensor rate_parameter() const;
  Tensor log_rate_parameter() const;
};

/// `loc + scale @ z` for a vector z of standard normal values.
class MultivariateNormal : public Reparameterized {
 public:
  using Reparameterized::Reparameterized;

 protected:
  /// Either may be undefined, which stands for zeros or for the identity.
  virtual const Parameter& loc() const = 0;
  virtual const Parameter& spread() const = 0;
  /// 1 if spread() is the diagonal of the scale, and 2 if it is a matrix.
  virtual int spread_rank() const { return 2; }
  /// The lower-triangular scale that such a matrix stands for.
  virtual Tensor scale_from(const Tensor& matrix) const;

  void configure_parameters(Parameter& loc, Parameter& spread);
  Tensor draw(const Shape& sample_shape, const Value& seed) override;
  Tensor compute(Quantity quantity, const Tensor& x) override;
  Shape compute_batch_shape() override;
  Shape compute_event_shape() override;
  Tensor divergence_to(Distribution& other) override;
  void check_parameters() override;

 private:
  struct Affine;
  Affine read_affine();
};

struct MultivariateNormalDiagOptions {
  Parameter loc;
  Parameter scale_diag;
  EF_OPTIONS(loc, scale_diag)
};

class MultivariateNormalDiag
    : public Configured<MultivariateNormalDiagOptions, MultivariateNormal> {
 public:
  using Configured::Configured;
  void configure() override { configure_parameters(options_.loc, options_.scale_diag); }

 protected:
  const Parameter& loc() const override { return options_.loc; }
  const Parameter& spread() const override { return options_.scale_diag; }
  int spread_rank() const override { return 1; }
};

struct MultivariateNormalTriLOptions {
  Parameter loc;
  /// What lies above the diagonal is ignored.
  Parameter scale_tril;
  EF_OPTIONS(loc, scale_tril)
};

class MultivariateNormalTriL
    : public Configured<MultivariateNormalTriLOptions, MultivariateNormal> {
 public:
  using Configured::Configured;
  void configure() override { configure_parameters(options_.loc, options_.scale_tril); }

 protected:
  const Parameter& loc() const override { return options_.loc; }
  const Parameter& spread() const override { return options_.scale_tril; }
};

struct MultivariateNormalFullCovarianceOptions {
  Parameter loc;
  Parameter covariance_matrix;
  EF_OPTIONS(loc, covariance_matrix)
};

class MultivariateNormalFullCovariance
    : public Configured<MultivariateNormalFullCovarianceOptions, MultivariateNormal> {
 public:
  using Configured::Configured;
  void configure() override { configure_parameters(options_.loc, options_.covariance_matrix); }

 protected:
  const Parameter& loc() const override { return options_.loc; }
  const Parameter& spread() const override { return options_.covariance_matrix; }
  Tensor scale_from(const Tensor& matrix) const override;
};

struct IndependentOptions {
  static constexpr int kRequired = 1;
  Handle<Distribution> distribution;
  /// The default is all but the first.
  std::optional<int> reinterpreted_batch_ndims;
  EF_OPTIONS(distribution, reinterpreted_batch_ndims)
};

/// A distribution whose last batch axes become the first axes of the event.
class Independent : public Configured<IndependentOptions, Distribution> {
  EF_DISTRIBUTION
  Shape compute_event_shape() override;
  Tensor divergence_to(Distribution& other) override;

 public:
  bool is_reparameterized() const override;

 private:
  Tensor sum_event(const Tensor& terms) const;
};

struct SampleOptions {
  static constexpr int kRequired = 1;
  Handle<Distribution> distribution;
  Shape sample_shape;
  EF_OPTIONS(distribution, sample_shape)
};

/// Independent draws from one distribution, as one event.
class Sample : public Configured<SampleOptions, Distribution> {
  EF_DISTRIBUTION
  Shape compute_event_shape() override;
  Tensor divergence_to(Distribution& other) override;

 public:
  bool is_reparameterized() const override;
};

struct MixtureSameFamilyOptions {
  static constexpr int kRequired = 2;
  /// A Categorical.
  Handle<Distribution> mixture_distribution;
  /// Its last batch axis lists the components.
  Handle<Distribution> components_distribution;
  /// Only false is implemented.
  bool reparameterize = false;
  EF_OPTIONS(mixture_distribution, components_distribution, reparameterize)
};

class MixtureSameFamily : public Configured<MixtureSameFamilyOptions, Distribution> {
  EF_DISTRIBUTION
  Shape compute_event_shape() override;

 private:
  Categorical& mixture() const;
};

}  // namespace ef::distributions

#undef EF_DISTRIBUTION
