#include "eagerflow/probability/distribution_layers.h"

#include "eagerflow/nn/object_host.h"
#include "eagerflow/ops/index.h"
#include "nn/option_checks.h"
#include "probability/distribution_options.h"
#include "probability/formulas.h"

namespace ef {
namespace {

/// The only input, whose last axis must hold `count` parameters.
const Tensor& parameters_in(const Nest& inputs, const Dim& count) {
  const Tensor& input = only_tensor(inputs);
  if (input.rank() == 0 || differ(input.dim(-1), count)) {
    fail(ErrorKind::Value,
         "The distribution has {} parameters, but the input has shape {}. Give the layer before it "
         "`params_size` units.",
         count, input.shape());
  }
  return input;
}

/// `x` with its last axis in the shape of an event.
Tensor as_events(const Tensor& x, const Shape& event_shape) {
  return reshape(x, joined(x.shape().subshape(0, x.rank() - 1), event_shape));
}

/// Lower-triangular matrices whose elements lie along the last axis of `x`, in the spiral order
/// that TensorFlow Probability uses.
Tensor fill_triangle(const Tensor& x, int64_t size) {
  const Tensor tail = slice_axis(x, -1, size, x.dim(-1) - size);
  return band_part(as_events(concat({tail, reverse(x, {-1})}, -1), {size, size}), -1, 0);
}

}  // namespace

Nest DistributionLayer::call(const Nest& inputs, const CallOptions& /*options*/) {
  const Handle<Distribution> distribution = distribution_for(inputs);
  // The value may be the very tensor that came in, which has to stay plain.
  return with_distribution(identity(tensor_from(converter(), present(distribution))), distribution);
}

void DistributionLambda::configure() {
  Layer::configure();
  const AnyFunctionOption& function = options_.make_distribution_fn;
  check_option(*this, !function.is_none() && !function.is_default(), "make_distribution_fn",
               "a function", to_value(function));
}

Handle<Distribution> DistributionLambda::distribution_for(const Nest& inputs) {
  const auto& function = options_.make_distribution_fn;
  if (!function.host()) return function.function(inputs);
  Handle<Distribution> made;
  from_value(function.host()->call_peer(kCallPeer, {inputs}), made);
  return made;
}

Handle<Distribution> IndependentNormal::distribution_for(const Nest& inputs) {
  const auto& [event_shape, convert, validate] = options_;
  const std::vector<Tensor> halves = split(parameters_in(inputs, 2 * event_shape.size()), 2, -1);
  const auto elements = make<distributions::Normal>(
      {as_events(halves[0], event_shape), softplus(as_events(halves[1], event_shape))}, {validate});
  return make<distributions::Independent>({elements, event_shape.rank()}, {validate});
}

Handle<Distribution> IndependentBernoulli::distribution_for(const Nest& inputs) {
  const auto& [event_shape, convert, sample_dtype, validate] = options_;
  const Tensor logits = as_events(parameters_in(inputs, event_shape.size()), event_shape);
  const auto elements = make<distributions::Bernoulli>(
      {.logits = logits, .dtype = sample_dtype.value_or(logits.dtype())}, {validate});
  return make<distributions::Independent>({elements, event_shape.rank()}, {validate});
}

void MultivariateNormalTriLLayer::configure() {
  Layer::configure();
  check_positive_option(*this, "event_size", options_.event_size);
}

Handle<Distribution> MultivariateNormalTriLLayer::distribution_for(const Nest& inputs) {
  constexpr double kLeastScale = 1e-5;
  const int64_t size = options_.event_size;
  const Dim elements = floor_div(Dim(size) * (Dim(size) + 1), 2);
  const std::vector<Tensor> parts =
      split_sizes(parameters_in(inputs, elements + size), {size, elements}, -1);
  const Tensor raw = fill_triangle(parts[1], size);
  return make<distributions::MultivariateNormalTriL>(
      {parts[0], set_diag(raw, softplus(diag_part(raw)) + kLeastScale)}, {options_.validate_args});
}

void VariableLayer::configure() {
  Layer::configure();
  if (variable.defined()) return;
  const VariableLayerOptions& o = options_;
  variable = add_weight({"constant", o.shape, o.initializer, o.regularizer, o.constraint});
}

Nest VariableLayer::call(const Nest& /*inputs*/, const CallOptions& /*options*/) {
  return options_.activation(read(variable));
}

Tensor KLDivergenceRegularizer::penalty(const Tensor& x) {
  return divergence_penalty(*carried_distribution(x, "What KLDivergenceRegularizer is given"),
                            present(options_.distribution_b), x, options_.use_exact_kl,
                            options_.weight);
}

}  // namespace ef
