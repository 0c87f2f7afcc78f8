#include "eagerflow/nn/constraints.h"

#include "eagerflow/nn/backend.h"
#include "eagerflow/nn/object_host.h"
#include "eagerflow/nn/registry.h"
#include "eagerflow/ops/math.h"
#include "eagerflow/ops/reduce.h"
#include "nn/builtin_classes.h"

namespace ef {
namespace {

struct AttachedConstraint final : RefCounted {
  Handle<Constraint> constraint;
};

Tensor with_norms(const Tensor& weight, const Ints& axis,
                  FunctionRef<Operand(const Tensor& norms)> wanted) {
  const Tensor norms = reduce_euclidean_norm(weight, axis.empty() ? Axes() : Axes(axis), true);
  return weight * (wanted(norms) / (norms + epsilon()));
}

}  // namespace

void set_constraint(const Variable& variable, Handle<Constraint> constraint) {
  const auto attached = make_ref<AttachedConstraint>();
  attached->constraint = std::move(constraint);
  variable.state()->constraint = attached;
}

Constraint* constraint_of(const Variable& variable) {
  const RefCounted* attached = variable.state()->constraint.get();
  return attached ? static_cast<const AttachedConstraint*>(attached)->constraint.get() : nullptr;
}

Tensor Constraint::operator()(const Tensor& weight) {
  return overridden(kCallPeer) ? call_peer_for_tensors(kCallPeer, {weight}).tensor()
                               : project(weight);
}

Tensor Constraint::project(const Tensor& weight) { return weight; }

Tensor NonNeg::project(const Tensor& weight) { return maximum(weight, 0); }

Tensor MaxNorm::project(const Tensor& weight) {
  return with_norms(weight, options_.axis,
                    [&](const Tensor& norms) { return minimum(norms, options_.max_value); });
}

Tensor UnitNorm::project(const Tensor& weight) {
  return with_norms(weight, options_.axis, [](const Tensor& /*norms*/) { return 1; });
}

Tensor MinMaxNorm::project(const Tensor& weight) {
  return with_norms(weight, options_.axis, [&](const Tensor& norms) {
    const Tensor clipped = clip_by_value(norms, options_.min_value, options_.max_value);
    return options_.rate * clipped + (1 - options_.rate) * norms;
  });
}

void register_constraints() {
  register_class<Constraint>("Constraint", "function");
  register_class<NonNeg>("NonNeg");
  register_class<MaxNorm>("MaxNorm");
  register_class<UnitNorm>("UnitNorm");
  register_class<MinMaxNorm>("MinMaxNorm");
}

}  // namespace ef
