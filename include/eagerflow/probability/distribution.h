// Probability distributions, with TensorFlow Probability's shapes: a sample has the shape
// `sample_shape + batch_shape + event_shape`, and its log_prob() lacks the event's axes.
#pragma once

#include "eagerflow/probability/parameter.h"

namespace ef {

struct DistributionOptions {
  /// Checks the values of parameters and samples on each use, which reads them.
  bool validate_args = false;
  /// Whether an undefined statistic is NaN, rather than an error.
  bool allow_nan_stats = true;
  std::optional<std::string> name;
};

/// A subclass defines draw(), compute() and, unless they are scalar, its shapes.
class Distribution : public Module {
 public:
  static constexpr std::string_view kFamily = "distributions";
  using CommonOptions = DistributionOptions;

  // clang-format off
  enum class Quantity : uint8_t {
    LogProb, Prob, LogCdf, Cdf, LogSurvivalFunction, SurvivalFunction, Quantile,  // of a value
    Mean, Variance, Stddev, Mode, Entropy, Covariance,
  };
  // clang-format on

  explicit Distribution(DistributionOptions options = {});

  /// Of samples. One that make() did not make knows it after its first use.
  DType dtype() const { return dtype_; }
  Shape batch_shape();
  Shape event_shape();
  /// Whether gradients flow from a sample to the parameters.
  virtual bool is_reparameterized() const { return false; }

  /// `seed` is None, an op's integer seed, or a key: see ops/random.h.
  Tensor sample(const Shape& sample_shape = {}, const Value& seed = {});

  // Each throws NotImplemented if the distribution lacks it.
  Tensor log_prob(const Tensor& x) { return evaluate(Quantity::LogProb, x); }
  Tensor prob(const Tensor& x) { return evaluate(Quantity::Prob, x); }
  Tensor log_cdf(const Tensor& x) { return evaluate(Quantity::LogCdf, x); }
  Tensor cdf(const Tensor& x) { return evaluate(Quantity::Cdf, x); }
  Tensor survival_function(const Tensor& x) { return evaluate(Quantity::SurvivalFunction, x); }
  Tensor quantile(const Tensor& p) { return evaluate(Quantity::Quantile, p); }
  Tensor mean() { return evaluate(Quantity::Mean); }
  Tensor variance() { return evaluate(Quantity::Variance); }
  Tensor stddev() { return evaluate(Quantity::Stddev); }
  Tensor mode() { return evaluate(Quantity::Mode); }
  Tensor entropy() { return evaluate(Quantity::Entropy); }
  Tensor covariance() { return evaluate(Quantity::Covariance); }
  Tensor evaluate(Quantity quantity, const Tensor& x = {});

  void list_options(FieldList& fields) override;
  void list_attributes(FieldList& fields) override;

 protected:
  /// Samples of shape `sample_shape + batch_shape + event_shape`. key_for() reads the seed.
  virtual Tensor draw(const Shape& sample_shape, const Value& seed);
  /// An undefined tensor if there is no formula. Prob and LogProb stand in for each other, as do
  /// Variance and Stddev, and the forms of the CDF. A statistic is broadcast to its full shape.
  virtual Tensor compute(Quantity /*quantity*/, const Tensor& /*x*/) { return {}; }
  virtual Shape compute_batch_shape() { return {}; }
  virtual Shape compute_event_shape() { return {}; }
  /// KL(this || other), or an undefined tensor if there is no formula.
  virtual Tensor divergence_to(Distribution& /*other*/) { return {}; }
  /// With `validate_args`, these run before each use. They call require().
  virtual void check_parameters() {}
  virtual void check_support(const Tensor& /*x*/) {}

  /// Ends configure(): gives the parameters one dtype, which samples have too, and tracks their
  /// variables. An undefined one is skipped.
  void adopt_parameters(std::initializer_list<Parameter*> parameters, bool floating = true);
  /// Ends configure() for a distribution that is made of `inner`.
  void adopt_distribution(const Handle<Distribution>& inner, std::string_view option);
  /// Throws InvalidArgument unless every element of `condition` is true.
  void require(const Tensor& condition, std::string_view what) const;
  /// `statistic` where it is `defined`, and elsewhere what `allow_nan_stats` asks for.
  Tensor where_defined(const Tensor& defined, const Tensor& statistic, std::string_view what) const;
  Shape whole_shape(const Shape& sample_shape);
  static Tensor key_for(const Value& seed);

  DType dtype_ = float32;

 private:
  friend class DistributionHost;
  friend Tensor kl_divergence(Distribution& a, Distribution& b, bool allow_nan_stats);

  Tensor own_formula(Quantity quantity, const Tensor& x);
  Tensor derived_formula(Quantity quantity, const Tensor& x);
  void finish_configuring();
  /// Configures a distribution that make() did not make.
  void ensure_configured();

  bool configured_ = false;
  bool validate_args_;
  bool allow_nan_stats_;
  /// What compute() gets its argument in.
  std::optional<DType> parameter_dtype_;
};

/// KL(a || b) for each member of the batch. Throws NotImplemented if there is no formula.
Tensor kl_divergence(Distribution& a, Distribution& b, bool allow_nan_stats = true);

/// `value`, which now carries the distribution that it stands for.
Tensor with_distribution(Tensor value, Handle<Distribution> distribution);
/// The distribution that a tensor carries, or null.
Handle<Distribution> distribution_of(const Tensor& tensor);
/// Takes a distribution, a tensor that carries one, or None.
void from_value(const Value& value, Handle<Distribution>& field);

/// What a host's methods of a distribution run, so that they do not call themselves back.
class DistributionHost {
 public:
  using Quantity = Distribution::Quantity;

  /// The public method, such as `mean`, which uses the peer's hooks.
  static Tensor evaluate(Distribution& distribution, Quantity quantity, const Tensor& x);
  static Tensor sample(Distribution& distribution, const Shape& sample_shape, const Value& seed);
  /// The hook, such as `_mean`: the C++ class's formula, or an undefined tensor.
  static Tensor compute(Distribution& distribution, Quantity quantity, const Tensor& x);
  static Tensor draw(Distribution& distribution, const Shape& sample_shape, const Value& seed);
  static Shape batch_shape(Distribution& of) { return of.compute_batch_shape(); }
  static Shape event_shape(Distribution& of) { return of.compute_event_shape(); }
  static Quantity quantity_named(std::string_view name);
};

/// Makes the distributions and the probabilistic layers known to the registry.
void register_probability_classes();

}  // namespace ef
