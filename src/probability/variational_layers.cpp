#include "eagerflow/probability/variational_layers.h"

#include "eagerflow/nn/object_host.h"
#include "eagerflow/ops/index.h"
#include "eagerflow/ops/matmul.h"
#include "nn/layers/support.h"
#include "probability/distribution_options.h"
#include "probability/formulas.h"

namespace ef {
namespace {

/// Takes the user's function and the two sizes, and supplies the host's form of the dtype.
constinit Method kMakeWeightModel{"_make_weight_model"};

/// Checks the first input of a dense layer, sets the input spec, and returns its last size.
/// What a posterior or a prior of DenseVariational gives for this input, as a distribution and as
/// the tensor that stands for it, if there is one.
std::pair<Handle<Distribution>, Tensor> run_weight_model(const Value& model, const Tensor& input) {
  Object* callable = model.object().object();
  if (!callable) fail(ErrorKind::Value, "The weights of this DenseVariational are not built.");
  auto* layer = dynamic_cast<Layer*>(callable);
  const Value result = layer ? Value((*layer)(input)) : callable->call_peer(kCallPeer, {input});
  Handle<Distribution> distribution;
  from_value(result, distribution);
  return {distribution, result.object() ? Tensor() : result.as_nest().tensor()};
}

}  // namespace

void VariationalDenseOptions::list_fields(FieldList& fields) {
  fields.add("units, activation", units, activation);
  VariationalWeights::list_functions(fields, kernel, bias);
  fields.add("seed", seed);
}

void VariationalDense::configure() {
  Layer::configure();
  check_positive_option(*this, "units", options_.units);
}

void VariationalDense::build(const Shape& input_shape) {
  random_weights.build(*this, options_.kernel, options_.bias,
                       {accept_features(*this, input_shape), options_.units}, options_.seed);
}

Tensor VariationalDense::forward(const Tensor& input) {
  const auto product = [](const Tensor& x, const Tensor& kernel) { return matmul(x, kernel); };
  return options_.activation(random_weights.apply(*this, options_.kernel, options_.bias,
                                                  estimator(), cast(input, dtype()), {product}));
}

void VariationalConvOptions::list_fields(FieldList& fields) {
  fields.add("filters, kernel_size, strides, padding, data_format, dilation_rate, activation",
             filters, kernel_size, strides, padding, data_format, dilation_rate, activation);
  VariationalWeights::list_functions(fields, kernel, bias);
  fields.add("seed", seed);
}

void VariationalConv::configure() {
  configure_window(options_);
  check_positive_option(*this, "filters", options_.filters);
}

void VariationalConv::build(const Shape& input_shape) {
  random_weights.build(*this, options_.kernel, options_.bias,
                       kernel_shape(accept_input(input_shape), options_.filters), options_.seed);
}

Tensor VariationalConv::forward(const Tensor& input) {
  const auto product = [&](const Tensor& x, const Tensor& kernel) {
    return convolution(x, kernel, convolution_);
  };
  return options_.activation(
      random_weights.apply(*this, options_.kernel, options_.bias, estimator(), convolvable(input),
                           {product, channel_axis(convolution_.data_format), spatial_rank()}));
}

void DenseVariational::configure() {
  Layer::configure();
  check_positive_option(*this, "units", options_.units);
  for (const auto* maker : {&options_.make_posterior_fn, &options_.make_prior_fn}) {
    if (!maker->is_none() && !maker->is_default()) continue;
    fail(ErrorKind::Value, "DenseVariational needs a `make_posterior_fn` and a `make_prior_fn`.");
  }
}

void DenseVariational::build(const Shape& input_shape) {
  const int64_t kernel_size = (Dim(accept_features(*this, input_shape)) * options_.units).value();
  const int64_t bias_size = options_.use_bias ? options_.units : 0;
  const auto make_model = [&](const Options::Maker& maker) {
    Value model = maker.host() ? call_peer(kMakeWeightModel,
                                           {AnyHandle(maker.host()), kernel_size, bias_size})
                               : Value(maker.function(kernel_size, bias_size, dtype()));
    Object* made = model.object().object();
    if (!made || !(dynamic_cast<Layer*>(made) || made->overridden(kCallPeer))) {
      fail(ErrorKind::Type,
           "`make_posterior_fn` and `make_prior_fn` must give a layer or a function, but one gave "
           "{}.",
           to_string(model));
    }
    track_object(model.object());
    return model;
  };
  _posterior = make_model(options_.make_posterior_fn);
  _prior = make_model(options_.make_prior_fn);
}

Tensor DenseVariational::forward(const Tensor& input) {
  const DenseVariationalOptions& o = options_;
  const Tensor x = cast(input, dtype());
  auto [posterior, weights] = run_weight_model(_posterior, x);
  const Handle<Distribution> prior = run_weight_model(_prior, x).first;
  if (!weights.defined()) weights = present(posterior).sample();
  add_loss(
      divergence_penalty(present(posterior), present(prior), weights, o.kl_use_exact, o.kl_weight),
      o.kl_weight.defined() ? LossTerm::Kind::UserDivergence : LossTerm::Kind::DefaultDivergence);

  const Dim kernel_size = x.dim(-1) * o.units;
  const std::vector<Tensor> parts =
      split_sizes(weights, {kernel_size, o.use_bias ? o.units : 0}, -1);
  const Shape batch = weights.shape().subshape(0, weights.rank() - 1);
  const Tensor product = matmul(x, reshape(parts[0], joined(batch, {x.dim(-1), o.units})));
  if (!o.use_bias) return o.activation(product);
  return o.activation(product + (batch.rank() > 0 ? expand_dims(parts[1], -2) : parts[1]));
}

}  // namespace ef
