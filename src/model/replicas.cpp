// What training does only when there are several replicas.
#include "eagerflow/data/array_batches.h"
#include "eagerflow/ops/index.h"
#include "model/step_batches.h"
#include "model/training_state.h"

namespace ef {
namespace {

/// What a step returned, with each number replaced by the mean over the replicas, by their shares.
Nest mean_over_replicas(const Nest& result) {
  if (result.is_none()) return result;
  Logs logs;
  logs.set_results({}, result);
  std::vector<Tensor> parts;
  for (const auto& [name, value] : logs) {
    if (value.is_number()) parts.push_back(replica_share_of(constant(value.as_real())));
  }
  const std::vector<Tensor> means = current_replica()->sum(parts);
  auto mean = means.begin();
  std::vector<std::pair<std::string, Nest>> items;
  for (const auto& [name, value] : logs) {
    items.emplace_back(name, value.is_number() ? Nest(*mean++) : value.as_nest());
  }
  return Nest::dict(std::move(items));
}

}  // namespace

void TrainingState::adopt_current_strategy() {
  if (const Strategy current = Strategy::current(); current.distributes()) strategy = current;
}

Strategy TrainingState::strategy_for_run(Trainer& model) {
  adopt_current_strategy();
  if (strategy.distributes() && !std::exchange(mirrored_, true)) strategy.mirror(model.variables());
  return strategy;
}

void TrainingState::mirror_training(Trainer& model) const {
  if (!strategy.distributes()) return;
  strategy.mirror(model.variables());
  if (optimizer) strategy.mirror(optimizer->variables());
}

Nest TrainingState::run_as_replica(Phase phase, const Portion& portion,
                                   FunctionRef<Nest()> step) const {
  if (phase != Phase::Predict) {
    return strategy.run([&] { return mean_over_replicas(step()); }, &portion);
  }
  return strategy.run(step, &portion).map([&](const Tensor& output) {
    if (output.rank() == 0) return strategy.broadcast({&output, 1})[0];
    return strategy.gather(portion.own > 0 ? output : slice_axis(output, 0, 0, 0), 0);
  });
}

Nest TrainingState::run_on_batch(Trainer& model, Phase phase, const Nest& data) {
  adopt_current_strategy();
  if (!strategy.distributes()) return run_step(model, phase, data);
  ArrayBatches whole(data, {batch_size_of(data)}, model.data_float_type());
  StepBatches parts(strategy_for_run(model), whole);
  const Nest part = parts.next().value_or(data);
  return run_step(model, phase, part, parts.portion());
}

}  // namespace ef
