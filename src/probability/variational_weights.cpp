// The estimators of variational layers, written once for any product that is linear in the kernel.
#include "eagerflow/nn/initializers.h"
#include "eagerflow/nn/object_host.h"
#include "eagerflow/ops/normalization.h"
#include "eagerflow/probability/variational_layers.h"
#include "probability/distribution_options.h"
#include "probability/flip_signs.h"
#include "probability/formulas.h"
#include "probability/mean_field.h"

namespace ef {
namespace {

using distributions::Independent;
using distributions::Normal;

/// Takes the user's function, the shape and the name, and supplies the host's other arguments.
constinit Method kMakeDistribution{"_make_distribution"};

Handle<Distribution> as_one_event(Handle<Distribution> elements) {
  const int rank = elements->batch_shape().rank();
  return make<Independent>({std::move(elements), rank});
}

Handle<Distribution> make_for_weight(Layer& layer, const WeightFunctions::Maker& maker,
                                     const Shape& shape, const std::string& name) {
  if (maker.is_none()) return nullptr;
  const auto add_weight = [&](WeightOptions options) {
    return layer.add_weight(std::move(options));
  };
  // add_weight() freezes the weights of a frozen layer, in a way that can be undone.
  const WeightRequest request{layer.dtype(), shape, name, true, add_weight};
  Handle<Distribution> made;
  if (maker.host()) {
    const Value function = AnyHandle(maker.host());
    from_value(layer.call_peer(kMakeDistribution, {function, shape, name}), made);
  } else if (!maker.is_default()) {
    made = maker.function(request);
  } else if (name.ends_with("prior")) {
    made = standard_normal_prior(shape, request.dtype);
  } else {
    made = MeanField({.is_singular = name.starts_with("bias")})(request);
  }
  if (made) layer.track(made);
  return made;
}

/// The normal distribution of each element, or null if the distribution is of another kind.
const distributions::NormalOptions* normal_elements(const Handle<Distribution>& distribution) {
  const auto* independent = dynamic_cast<const Independent*>(distribution.get());
  if (!independent) return nullptr;
  const auto* normal = dynamic_cast<const Normal*>(independent->options().distribution.get());
  return normal ? &normal->options() : nullptr;
}

/// The same for a posterior that has to be of that kind.
const distributions::NormalOptions& elements_of(const Handle<Distribution>& posterior) {
  if (const auto* elements = normal_elements(posterior)) return *elements;
  fail(
      ErrorKind::Type,
      "This layer needs a `kernel_posterior_fn` that gives an Independent of a Normal, but it gave "
      "a {}. A Reparameterization layer takes any distribution.",
      posterior->class_name());
}

/// Whether mean_field_draw() computes all that the kernel's functions would.
bool is_standard_mean_field(const WeightFunctions& functions, const Handle<Distribution>& posterior,
                            const Handle<Distribution>& prior) {
  if (!functions.posterior_tensor_fn.is_default() || !functions.divergence_fn.is_default()) {
    return false;
  }
  const auto* q = normal_elements(posterior);
  const auto* p = normal_elements(prior);
  if (!q || !p || !p->loc.is_always(0) || !p->scale.is_always(1)) return false;
  const Variable& raw = q->scale.untransformed();
  return raw.defined() && raw.dtype() == float32 && raw.shape() == q->loc.shape() &&
         raw.shape() == prior->event_shape();
}

void add_divergence(Layer& layer, const WeightFunctions& functions,
                    const Handle<Distribution>& posterior, const Handle<Distribution>& prior,
                    const Tensor& drawn) {
  const auto& function = functions.divergence_fn;
  if (function.is_none() || !posterior || !prior) return;
  if (function.is_default()) {
    return layer.add_loss(kl_divergence(*posterior, *prior), LossTerm::Kind::DefaultDivergence);
  }
  const Nest term =
      function.host() ? function.host()->call_peer_for_tensors(kCallPeer, {posterior, prior, drawn})
                      : Nest(function.function(*posterior, *prior, drawn));
  layer.add_loss(term.tensor(), LossTerm::Kind::UserDivergence);
}

}  // namespace

std::pair<Parameter, Parameter> MeanField::loc_and_scale(const WeightRequest& request) const {
  const auto add = [&](const char* suffix, const Handle<Initializer>& initializer, double mean,
                       const Handle<Regularizer>& regularizer,
                       const Handle<Constraint>& constraint) {
    return request.add_weight(
        {request.name + suffix, request.shape,
         initializer ? initializer : make<RandomNormal>({.mean = mean, .stddev = 0.1}), regularizer,
         constraint, request.trainable, request.dtype});
  };
  const MeanFieldOptions& o = options_;
  const Variable loc = add("_loc", o.loc_initializer, 0, o.loc_regularizer, o.loc_constraint);
  if (o.is_singular) return {loc, {}};
  const Variable raw = add("_untransformed_scale", o.untransformed_scale_initializer, -3,
                           o.untransformed_scale_regularizer, o.untransformed_scale_constraint);
  return {loc, Parameter::positive(raw)};
}

Handle<Distribution> MeanField::operator()(const WeightRequest& request) const {
  const auto [loc, scale] = loc_and_scale(request);
  if (!scale.defined()) return as_one_event(make<distributions::Deterministic>({loc}));
  return as_one_event(make<Normal>({loc, scale}));
}

Handle<Distribution> standard_normal_prior(const Shape& shape, DType dtype) {
  return as_one_event(make<Normal>({Parameter::filled(shape, 0, dtype), 1}));
}

void VariationalWeights::list_functions(FieldList& fields, WeightFunctions& kernel,
                                        WeightFunctions& bias) {
  fields.add(
      "kernel_posterior_fn, kernel_posterior_tensor_fn, kernel_prior_fn, kernel_divergence_fn",
      kernel.posterior_fn, kernel.posterior_tensor_fn, kernel.prior_fn, kernel.divergence_fn);
  fields.add("bias_posterior_fn, bias_posterior_tensor_fn, bias_prior_fn, bias_divergence_fn",
             bias.posterior_fn, bias.posterior_tensor_fn, bias.prior_fn, bias.divergence_fn);
}

void VariationalWeights::list_attributes(FieldList& fields) {
  fields.add("kernel_posterior, kernel_prior, bias_posterior, bias_prior", kernel_posterior,
             kernel_prior, bias_posterior, bias_prior);
}

void VariationalWeights::build(Layer& layer, const WeightFunctions& kernel,
                               const WeightFunctions& bias, const Shape& kernel_shape,
                               std::optional<int64_t> seed) {
  const Shape bias_shape{kernel_shape[-1]};
  kernel_posterior = make_for_weight(layer, kernel.posterior_fn, kernel_shape, "kernel_posterior");
  if (!kernel_posterior) fail(ErrorKind::Value, "`kernel_posterior_fn` must give a distribution.");
  kernel_prior = make_for_weight(layer, kernel.prior_fn, kernel_shape, "kernel_prior");
  bias_posterior = make_for_weight(layer, bias.posterior_fn, bias_shape, "bias_posterior");
  bias_prior = make_for_weight(layer, bias.prior_fn, bias_shape, "bias_prior");
  stream_.seed(seed);
  seeded_ = seed.has_value();
}

Tensor VariationalWeights::draw(const WeightFunctions& functions, Distribution& distribution) {
  // A class of the host is likely to hand its seed to an op, which takes no key.
  const bool keyed = seeded_ || functions.posterior_fn.is_default();
  return tensor_from(functions.posterior_tensor_fn, distribution,
                     keyed ? stream_.next_key() : Tensor());
}

Tensor VariationalWeights::draw_noise(const WeightFunctions& kernel) {
  const auto& [loc, scale] = elements_of(kernel_posterior);
  if (kernel.posterior_tensor_fn.is_default()) {
    return random_normal(loc.shape(), 0, scale.value(), kernel_posterior->dtype(),
                         stream_.next_key());
  }
  return draw(kernel, *as_one_event(make<Normal>({zeros_like(loc.value()), scale})));
}

Tensor VariationalWeights::flipout(const Tensor& input, const Tensor& loc, const Tensor& noise,
                                   const Product& product) {
  // One sign for each example and channel, so that each example sees one whole kernel.
  const auto flipped = [&](const Tensor& x) {
    if (product.spatial_rank == 0) return flip_signs(x, stream_.next_key());
    Shape shape = x.shape();
    const int end = product.channel_axis == -1 ? x.rank() - 1 : x.rank();
    for (int axis = end - product.spatial_rank; axis < end; ++axis) shape.set(axis, 1);
    return x * random_rademacher(shape, x.dtype(), stream_.next_key());
  };
  const Tensor mean = product.apply(input, loc);
  return mean + flipped(product.apply(flipped(input), noise));
}

Tensor VariationalWeights::local_draw(const WeightFunctions& kernel, const Tensor& input,
                                      const Product& product) {
  const auto& [loc, scale] = elements_of(kernel_posterior);
  const Tensor mean = product.apply(input, loc.value());
  const Tensor variance = product.apply(square(input), square(scale.value()));
  // An input of zeros has no variance, where a plain square root has no finite gradient.
  const Tensor certain = equal(variance, 0);
  const Tensor deviation = where(certain, 0, sqrt(where(certain, 1, variance)));
  if (!kernel.posterior_tensor_fn.is_default())
    return draw(kernel, *make<Normal>({mean, deviation}));
  return random_normal(mean.shape(), mean, deviation, mean.dtype(), stream_.next_key());
}

Tensor VariationalWeights::apply(Layer& layer, const WeightFunctions& kernel,
                                 const WeightFunctions& bias, Estimator estimator,
                                 const Tensor& input, const Product& product) {
  if (!kernel_posterior) fail(ErrorKind::Value, "The weights of '{}' are not built.", layer.name());
  Tensor drawn_kernel;
  Tensor divergence;
  Tensor output;
  if (estimator == Estimator::LocalReparameterization) {
    output = local_draw(kernel, input, product);
  } else if (is_standard_mean_field(kernel, kernel_posterior, kernel_prior)) {
    const auto& [mean, scale] = elements_of(kernel_posterior);
    const Tensor loc = mean.value();
    const Tensor normal = random_normal(loc.shape(), 0, 1, float32, stream_.next_key());
    const MeanFieldDraw drawn = mean_field_draw(loc, scale.untransformed(), normal);
    divergence = drawn.divergence;
    output = estimator == Estimator::Flipout ? flipout(input, loc, drawn.noise, product)
                                             : product.apply(input, loc + drawn.noise);
  } else if (estimator == Estimator::Flipout) {
    output = flipout(input, elements_of(kernel_posterior).loc.value(), draw_noise(kernel), product);
  } else {
    drawn_kernel = draw(kernel, *kernel_posterior);
    output = product.apply(input, drawn_kernel);
  }
  const Tensor drawn_bias = bias_posterior ? draw(bias, *bias_posterior) : Tensor();
  if (drawn_bias.defined()) output = bias_add(output, drawn_bias, product.channel_axis);
  if (divergence.defined()) {
    layer.add_loss(divergence, LossTerm::Kind::DefaultDivergence);
  } else {
    add_divergence(layer, kernel, kernel_posterior, kernel_prior, drawn_kernel);
  }
  add_divergence(layer, bias, bias_posterior, bias_prior, drawn_bias);
  return output;
}

}  // namespace ef
