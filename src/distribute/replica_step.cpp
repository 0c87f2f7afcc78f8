#include "distribute/replica_step.h"

#include <algorithm>

#include "eagerflow/ops/index.h"
#include "eagerflow/ops/math.h"
#include "eagerflow/ops/shape.h"
#include "ops/draw_variant.h"

namespace ef {
namespace {

/// Every replica's loss depends on a sum, so its gradient is the sum of their gradients.
class SumOverReplicas final : public GradientRule {
 public:
  SumOverReplicas(World& world, bool contributes) : world_(world), contributes_(contributes) {}

  std::vector<Tensor> backward(Inputs output_gradients) override {
    return world_.sum("the gradient of an all-reduce", output_gradients, contributes_);
  }

 private:
  World& world_;
  bool contributes_;
};

}  // namespace

ReplicaStep::ReplicaStep(World& world, double share)
    : world_(world), share_(share), previous_variant_(exchange_draw_variant(world.rank())) {
  add_observer(this);
}

ReplicaStep::~ReplicaStep() {
  remove_observer(this);
  exchange_draw_variant(previous_variant_);
}

std::vector<Tensor> ReplicaStep::sum(Inputs values) {
  std::vector<Tensor> sums = world_.sum("all-reduce", values, share_ > 0);
  const bool watched = current_observers().size() > 1;
  if (!watched || !std::ranges::all_of(values, &Tensor::defined)) return sums;
  const Outputs tracked =
      attach_gradient(values, sums, make_ref<SumOverReplicas>(world_, share_ > 0));
  return {tracked.begin(), tracked.end()};
}

Tensor ReplicaStep::concat(const Tensor& rows) {
  const Tensor own = share_ > 0 ? rows : slice_axis(rows, 0, 0, 0);
  return ef::concat(world_.gather("the slices of a gradient", own), 0);
}

bool ReplicaStep::any(bool flag) { return world_.largest("a vote", flag && share_ > 0) != 0; }

void ReplicaStep::on_variable_read(const Variable& variable) { read_ids_.push_back(variable.id()); }

void ReplicaStep::on_variable_write(const Variable& variable) {
  if (std::ranges::any_of(writes_,
                          [&](const Write& write) { return write.variable.is(variable); })) {
    return;
  }
  const bool was_read = std::ranges::count(read_ids_, variable.id()) > 0;
  writes_.push_back({variable, was_read ? variable.snapshot() : Tensor()});
}

void ReplicaStep::combine_writes() {
  const UnobservedScope unobserved;
  std::vector<const Write*> added;
  std::vector<Tensor> changes;
  std::vector<Variable> copied;
  std::vector<Tensor> copies;
  for (Write& write : writes_) {
    const Variable& variable = write.variable;
    const Tensor after = variable.snapshot();
    const Aggregation aggregation = aggregation_of(variable);
    const bool mean = aggregation == Aggregation::Mean && is_floating(after.dtype());
    if (!mean && (aggregation != Aggregation::Sum || !is_numeric(after.dtype()))) {
      copied.push_back(variable);
      copies.push_back(after);
      continue;
    }
    // A mean needs no earlier value, which may be infinite, as the start of a running minimum is.
    if (mean || (write.before.defined() && !(write.before.shape() == after.shape()))) {
      write.before = Tensor();
    }
    added.push_back(&write);
    changes.push_back(mean                     ? cast(after, float64) * share_
                      : write.before.defined() ? after - write.before
                                               : after);
  }
  const std::vector<Tensor> totals = world_.sum("the end of a step", changes, share_ > 0);
  for (size_t i = 0; i < added.size(); ++i) {
    const auto& [variable, before] = *added[i];
    variable.restore(before.defined() ? before + totals[i] : cast(totals[i], variable.dtype()));
  }
  if (copied.empty()) return;
  copies = world_.broadcast("the end of a step", copies);
  for (size_t i = 0; i < copied.size(); ++i) copied[i].restore(copies[i]);
}

}  // namespace ef
