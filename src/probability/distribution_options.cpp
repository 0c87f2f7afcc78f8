#include "probability/distribution_options.h"

#include "core/fail.h"
#include "eagerflow/nn/object_host.h"
#include "eagerflow/ops/math.h"
#include "eagerflow/ops/reduce.h"

namespace ef {

Distribution& present(const Handle<Distribution>& distribution) {
  if (!distribution) fail(ErrorKind::Value, "Expected a distribution, but there is none.");
  return *distribution;
}

Handle<Distribution> carried_distribution(const Tensor& tensor, std::string_view source) {
  Handle<Distribution> distribution = distribution_of(tensor);
  if (distribution) return distribution;
  fail(ErrorKind::Type,
       "{} must be a distribution, such as the output of a DistributionLambda, but it is a plain "
       "tensor of shape {}.",
       source, tensor.shape());
}

Tensor tensor_from(const FunctionOption<Tensor(Distribution&)>& function,
                   Distribution& distribution, const Value& seed) {
  if (function.is_default()) return distribution.sample({}, seed);
  if (function.is_none()) {
    fail(ErrorKind::Value, "The function that makes a tensor of a distribution is None.");
  }
  if (!function.host()) return function.function(distribution);
  return function.host()->call_peer(kCallPeer, {Handle(distribution)}).as_nest().tensor();
}

Tensor divergence_penalty(Distribution& a, Distribution& b, const Tensor& sample, bool exact,
                          const Parameter& weight) {
  Tensor terms = exact ? kl_divergence(a, b) : a.log_prob(sample);
  if (!exact) terms -= b.log_prob(sample);
  if (!weight.defined()) return reduce_sum(terms);
  Parameter factor = weight;
  factor.settle(terms.dtype());
  return reduce_sum(terms * cast(factor.value(), terms.dtype()));
}

}  // namespace ef
