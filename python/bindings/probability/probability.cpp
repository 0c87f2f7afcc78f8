// The methods of distributions and of the probabilistic layers. The classes are in Python.
#include "core/fail.h"
#include "core/internal.h"
#include "eagerflow/ops/shape.h"
#include "eagerflow/probability/distribution_layers.h"
#include "eagerflow/probability/distributions.h"
#include "eagerflow/probability/variational_layers.h"
#include "object.h"

namespace ef::python {
namespace {

/// From a distribution, or a tensor that carries one.
Handle<Distribution> to_distribution(nb::handle source) {
  if (source.is_none()) fail(ErrorKind::Type, "Expected a distribution, but got None.");
  return Convert<Handle<Distribution>>::from(source);
}

template <Tensor (*Run)(Distribution&, Distribution::Quantity, const Tensor&)>
std::optional<Tensor> quantity_by_name(nb::handle source, std::string_view name, nb::handle value) {
  const Handle<Distribution> distribution = to_distribution(source);
  const Tensor x = value.is_none() ? Tensor() : to_tensor_like(value, distribution->dtype());
  return Run(*distribution, DistributionHost::quantity_named(name), x);
}

Shape shape_of_part(Distribution& distribution, bool event, bool native) {
  if (native) {
    return (event ? DistributionHost::event_shape : DistributionHost::batch_shape)(distribution);
  }
  return event ? distribution.event_shape() : distribution.batch_shape();
}

/// Runs `use` on a request whose weights come from Python's `add_variable_fn`.
template <class Use>
auto with_request(DType dtype, const Shape& shape, std::string name, bool trainable,
                  nb::handle add_variable_fn, const Use& use) {
  const auto add_weight = [&](const WeightOptions& o) {
    nb::dict keywords;
    keywords["name"] = Convert<std::string>::to(o.name);
    keywords["shape"] = wrap(o.shape);
    keywords["initializer"] = peer_of(o.initializer.object());
    keywords["regularizer"] = peer_of(o.regularizer.object());
    keywords["constraint"] = peer_of(o.constraint.object());
    keywords["dtype"] = wrap(dtype);
    keywords["trainable"] = nb::bool_(o.trainable);
    const nb::object made =
        checked(PyObject_Call(add_variable_fn.ptr(), nb::tuple().ptr(), keywords.ptr()));
    return Variable(to_variable(made));
  };
  return use(WeightRequest{dtype, shape, std::move(name), trainable, add_weight});
}

}  // namespace

EF_BINDINGS(distributions) {
  using namespace distributions;
  register_probability_classes();
  def(m, "distribution_evaluate(distribution, quantity, value=None)",
      "A quantity such as 'mean' or 'log_prob', from whichever formulas the class has.",
      [](nb::handle distribution, std::string_view name, nb::handle value) {
        return *quantity_by_name<DistributionHost::evaluate>(distribution, name, value);
      });
  def(m, "distribution_compute(distribution, quantity, value=None)",
      "The C++ class's own formula for a quantity, or None.",
      &quantity_by_name<DistributionHost::compute>);
  def(m, "distribution_sample(distribution, sample_shape, seed)", "Samples.",
      [](nb::handle distribution, const Shape& sample_shape, const Value& seed) {
        return DistributionHost::sample(*to_distribution(distribution), sample_shape, seed);
      });
  def(m, "distribution_draw(distribution, count, seed)", "The C++ class's own samples.",
      [](Distribution& distribution, const Dim& count, const Value& seed) {
        return DistributionHost::draw(distribution, {count}, seed);
      });
  def(m, "distribution_shape(distribution, event, native=False)",
      "The batch or the event shape. With `native`, as the C++ class has it.", &shape_of_part);
  def(m, "distribution_shape_tensor(distribution, event)", "The same, as a tensor.",
      [](Distribution& distribution, bool event) {
        return shape_tensor(shape_of_part(distribution, event, false));
      });
  def(m, "distribution_is_reparameterized(distribution)", "Whether samples are differentiable.",
      [](const Distribution& distribution) { return distribution.is_reparameterized(); });
  def(m, "distribution_divergence(a, b, allow_nan_stats)", "KL(a || b).",
      [](nb::handle a, nb::handle b, bool allow_nan_stats) {
        return kl_divergence(*to_distribution(a), *to_distribution(b), allow_nan_stats);
      });
  def(m, "sample_carrying(distribution)", "A sample that carries its distribution.",
      [](nb::handle value) {
        const Handle<Distribution> distribution = to_distribution(value);
        return with_distribution(identity(distribution->sample()), distribution);
      });
  def(m, "distribution_of(tensor)", "The distribution that a tensor carries, or None.",
      &distribution_of);
  def(m, "bernoulli_parameter(distribution, logits)", "Its logits, or its probabilities.",
      [](const Bernoulli& d, bool logits) {
        return logits ? d.logits_parameter() : d.probs_parameter();
      });
  def(m, "categorical_parameter(distribution, logits)", "Its logits, or its probabilities.",
      [](const Categorical& d, bool logits) {
        return logits ? d.logits_parameter() : d.probs_parameter();
      });
  def(m, "poisson_parameter(distribution, logarithm)", "Its rate, or the logarithm of that.",
      [](const Poisson& d, bool logarithm) {
        return logarithm ? d.log_rate_parameter() : d.rate_parameter();
      });
  def(m, "deferred_value(deferred)", "The value of a DeferredTensor now.",
      [](const DeferredTensor& deferred) { return deferred.value(); });
}

EF_BINDINGS(probabilistic_layers) {
  def(m, "mean_field(maker, as_pair, dtype, shape, weight_name, trainable, add_variable_fn)",
      "Makes a weight's variables. Returns its distribution, or its location and scale.",
      [](const MeanField& maker, bool as_pair, DType dtype, const Shape& shape, std::string name,
         bool trainable, nb::handle add_variable_fn) {
        return with_request(dtype, shape, std::move(name), trainable, add_variable_fn,
                            [&](const WeightRequest& request) {
                              if (!as_pair) return Value(maker(request));
                              const auto [loc, scale] = maker.loc_and_scale(request);
                              return Value::tuple({to_value(loc), to_value(scale)});
                            });
      });
  def(m, "standard_normal_prior(shape, dtype)", "Independent standard normal elements.",
      &standard_normal_prior);
  def(m, "layer_distribution_for(layer, inputs)", "The distribution that a layer would output.",
      [](DistributionLayer& layer, const Tensor& inputs) {
        return layer.distribution_for(inputs);
      });
}

}  // namespace ef::python
