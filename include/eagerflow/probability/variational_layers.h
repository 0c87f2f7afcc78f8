// Layers whose weights are random. Each call draws them from a learned posterior, and adds its KL
// divergence from a prior to the layer's losses.
#pragma once

#include "eagerflow/nn/layers/convolution.h"
#include "eagerflow/nn/layers/regularization.h"
#include "eagerflow/probability/distribution.h"
#include "eagerflow/probability/function_option.h"

namespace ef {

/// What a posterior or a prior is made for.
struct WeightRequest {
  DType dtype = float32;
  Shape shape;
  /// Such as "kernel_posterior".
  std::string name;
  bool trainable = true;
  FunctionRef<Variable(WeightOptions)> add_weight;
};

struct MeanFieldOptions {
  /// Whether the weight is a plain number, with no scale.
  bool is_singular = false;
  /// The defaults are normal, with a deviation of 0.1 and means of 0 and -3.
  Handle<Initializer> loc_initializer;
  Handle<Initializer> untransformed_scale_initializer;
  Handle<Regularizer> loc_regularizer;
  Handle<Regularizer> untransformed_scale_regularizer;
  Handle<Constraint> loc_constraint;
  Handle<Constraint> untransformed_scale_constraint;
  EF_OPTIONS(is_singular, loc_initializer, untransformed_scale_initializer, loc_regularizer,
             untransformed_scale_regularizer, loc_constraint, untransformed_scale_constraint)
};

/// Makes the default posterior: an independent normal for each element of a weight, whose scale is
/// the softplus of a variable.
class MeanField : public Configured<MeanFieldOptions, Object> {
 public:
  static constexpr std::string_view kFamily = "probability";
  using Configured::Configured;

  /// The scale is undefined if `is_singular`.
  std::pair<Parameter, Parameter> loc_and_scale(const WeightRequest& request) const;
  Handle<Distribution> operator()(const WeightRequest& request) const;
};

/// The default prior: an independent standard normal for each element.
Handle<Distribution> standard_normal_prior(const Shape& shape, DType dtype = float32);

/// How one weight of a layer is made, drawn and penalised.
struct WeightFunctions {
  using Maker = FunctionOption<Handle<Distribution>(const WeightRequest&)>;

  /// The default is MeanField, singular for a bias. With none, the layer has no bias.
  Maker posterior_fn;
  /// The default draws a sample.
  FunctionOption<Tensor(Distribution&)> posterior_tensor_fn;
  /// The default is standard_normal_prior. With none, there is no KL term.
  Maker prior_fn;
  /// Takes the posterior, the prior and the drawn weight, if there is one. The default is
  /// kl_divergence, which fit() divides by the number of examples; any other is left as it is.
  FunctionOption<Tensor(Distribution&, Distribution&, const Tensor&)> divergence_fn;
};

/// What the dense and the convolution layers share: a random kernel and bias.
class VariationalWeights {
 public:
  enum class Estimator : uint8_t {
    /// One draw of the kernel for the whole batch.
    Reparameterization,
    /// One draw of the kernel's noise, which random signs make different for each example.
    Flipout,
    /// A draw of each output, from the distribution that the kernel gives it.
    LocalReparameterization,
  };

  /// The layer's mathematics.
  struct Product {
    FunctionRef<Tensor(const Tensor& input, const Tensor& kernel)> apply;
    /// Where inputs and outputs have their channels: -1 or 1.
    int channel_axis = -1;
    /// The number of axes along which the kernel is shared within an example.
    int spatial_rank = 0;
  };

  explicit VariationalWeights(Layer& owner) : stream_(owner) { register_probability_classes(); }

  void build(Layer& layer, const WeightFunctions& kernel, const WeightFunctions& bias,
             const Shape& kernel_shape, std::optional<int64_t> seed);
  /// The product plus the bias. It adds the KL terms to `layer`.
  Tensor apply(Layer& layer, const WeightFunctions& kernel, const WeightFunctions& bias,
               Estimator estimator, const Tensor& input, const Product& product);

  static void list_functions(FieldList& fields, WeightFunctions& kernel, WeightFunctions& bias);
  void list_attributes(FieldList& fields);

  /// Null until the layer is built, and if it has none.
  Handle<Distribution> kernel_posterior, kernel_prior, bias_posterior, bias_prior;

 private:
  Tensor draw(const WeightFunctions& functions, Distribution& distribution);
  Tensor flipout(const Tensor& input, const Tensor& loc, const Tensor& noise,
                 const Product& product);
  /// A draw of the kernel less its mean.
  Tensor draw_noise(const WeightFunctions& kernel);
  Tensor local_draw(const WeightFunctions& kernel, const Tensor& input, const Product& product);

  LayerStream stream_;
  bool seeded_ = false;
};

template <class Base>
class WithRandomWeights : public Base {
 public:
  using Base::Base;
  void list_attributes(FieldList& fields) override { random_weights.list_attributes(fields); }

  VariationalWeights random_weights{*this};

 protected:
  virtual VariationalWeights::Estimator estimator() const = 0;
};

struct VariationalDenseOptions {
  static constexpr int kRequired = 1;
  int64_t units = 0;
  ActivationFunction activation;
  WeightFunctions kernel;
  WeightFunctions bias{.prior_fn = nullptr};
  std::optional<int64_t> seed;
  void list_fields(FieldList& fields);
};

class VariationalDense : public Configured<VariationalDenseOptions, WithRandomWeights<Layer>> {
 public:
  using Configured::Configured;
  void configure() override;
  void build(const Shape& input_shape) override;
  Tensor forward(const Tensor& input) override;
};

struct VariationalConvOptions {
  static constexpr int kRequired = 2;
  int64_t filters = 0;
  Ints kernel_size;
  Ints strides = 1;
  std::string padding = "valid";
  std::optional<std::string> data_format = "channels_last";
  Ints dilation_rate = 1;
  ActivationFunction activation;
  WeightFunctions kernel;
  WeightFunctions bias{.prior_fn = nullptr};
  std::optional<int64_t> seed;
  void list_fields(FieldList& fields);
};

class VariationalConv
    : public Configured<VariationalConvOptions, WithRandomWeights<ConvolutionLayer>> {
 public:
  using Configured::Configured;
  void configure() override;
  void build(const Shape& input_shape) override;
  Tensor forward(const Tensor& input) override;
};

template <class Base, VariationalWeights::Estimator Chosen>
class WithEstimator : public Base {
 public:
  using Base::Base;

 protected:
  VariationalWeights::Estimator estimator() const override { return Chosen; }
};

template <class Base>
using WithFlipout = WithEstimator<Base, VariationalWeights::Estimator::Flipout>;
template <class Base>
using WithReparameterization =
    WithEstimator<Base, VariationalWeights::Estimator::Reparameterization>;

using DenseFlipout = WithFlipout<VariationalDense>;
using DenseReparameterization = WithReparameterization<VariationalDense>;
using DenseLocalReparameterization =
    WithEstimator<VariationalDense, VariationalWeights::Estimator::LocalReparameterization>;
using Conv1DFlipout = WithRank<WithFlipout<VariationalConv>, 1>;
using Conv2DFlipout = WithRank<WithFlipout<VariationalConv>, 2>;
using Conv3DFlipout = WithRank<WithFlipout<VariationalConv>, 3>;
using Conv1DReparameterization = WithRank<WithReparameterization<VariationalConv>, 1>;
using Conv2DReparameterization = WithRank<WithReparameterization<VariationalConv>, 2>;
using Conv3DReparameterization = WithRank<WithReparameterization<VariationalConv>, 3>;

struct DenseVariationalOptions {
  /// Takes the sizes of the kernel and the bias. The layer that it makes gives a tensor that
  /// carries a distribution over both, as one vector.
  using Maker = FunctionOption<Handle<Layer>(int64_t, int64_t, DType)>;

  static constexpr int kRequired = 3;
  int64_t units = 0;
  Maker make_posterior_fn = nullptr;
  Maker make_prior_fn = nullptr;
  /// Without one, fit() divides the KL term by the number of examples.
  Parameter kl_weight;
  /// Whether the term is kl_divergence, rather than an estimate from the drawn weights.
  bool kl_use_exact = false;
  ActivationFunction activation;
  bool use_bias = true;
  EF_OPTIONS(units, make_posterior_fn, make_prior_fn, kl_weight, kl_use_exact, activation, use_bias)
};

/// A dense layer with any joint posterior and prior over its weights.
class DenseVariational : public Configured<DenseVariationalOptions, Layer> {
 public:
  using Configured::Configured;
  void configure() override;
  void build(const Shape& input_shape) override;
  Tensor forward(const Tensor& input) override;
  EF_ATTRIBUTES(Layer, _posterior, _prior)

 private:
  Value _posterior, _prior;  // NOLINT(readability-identifier-naming): the host's names for them
};

}  // namespace ef
