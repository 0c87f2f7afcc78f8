#include "probability/support.h"

#include "eagerflow/nn/object_host.h"

namespace ef {

Shape joint_shape(std::string_view op, const Shape& a, const Shape& b) {
  Shape shape = broadcast_shapes(op, a, b);
  for (int axis = -1; axis >= -a.length() && axis >= -b.length(); --axis) {
    if (a[axis].known() || b[axis].known()) continue;
    shape.set(shape.length() + axis, a[axis] == b[axis] ? a[axis] : max_dim(a[axis], b[axis]));
  }
  return shape;
}

Shape joined(Shape first, const Shape& second) {
  if (!first.has_rank() || !second.has_rank()) return Shape::unknown_rank();
  first.append(second);
  return first;
}

Tensor widened_to(const Tensor& x, const Shape& shape) {
  if (!shape.has_rank() || !x.shape().has_rank() || x.shape() == shape) return x;
  return broadcast_to(x, shape);
}

const Parameter& one_of(const Object& owner, const Parameter& a, const Parameter& b,
                        std::string_view names) {
  if (a.defined() != b.defined()) return a.defined() ? a : b;
  fail(ErrorKind::Value, "{} takes exactly one of {}.", owner.class_name(), names);
}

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

Value to_value(const AnyFunctionOption& field) {
  return field.is_default() ? "default" : Value(field.host_);
}

void from_value(const Value& value, AnyFunctionOption& field) {
  using State = AnyFunctionOption::State;
  const bool is_default = value.is_text() && value.as_text() == "default";
  const bool callable = value.object() && value.object().object()->overridden(kCallPeer);
  if (!is_default && !callable && !value.is_none()) {
    fail(ErrorKind::Value,
         "expected a function, but got {}. For a config, pass the function in `custom_objects`.",
         to_string(value));
  }
  field.state_ = is_default ? State::Default : callable ? State::Given : State::None;
  field.host_ = value.object();
}

}  // namespace ef
