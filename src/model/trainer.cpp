// compile(), and what happens in one step. The loops are in trainer_loops.cpp.
#include "eagerflow/model/trainer.h"

#include <algorithm>
#include <cmath>

#include "core/fail.h"
#include "eagerflow/autodiff/tape.h"
#include "eagerflow/core/host.h"
#include "eagerflow/graph/program.h"
#include "eagerflow/nn/backend.h"
#include "eagerflow/ops/math.h"
#include "eagerflow/ops/reduce.h"
#include "graph/bound_values.h"
#include "model/training_state.h"

namespace ef {
namespace {

constinit Method kStepMethods[] = {{"train_step"}, {"test_step"}, {"predict_step"}};
constinit Method kComputeLoss{"compute_loss"};
constinit Method kComputeMetrics{"compute_metrics"};
constinit Method kMetricsProperty{"metrics"};
constinit Method kResetMetrics{"reset_metrics"};
// The host's glue.
constinit Method kCallComputeLoss{"_call_compute_loss"};
constinit Method kListMetrics{"_list_metrics"};

Tensor add_term(const Tensor& total, const Tensor& term) {
  Tensor sum = SymbolicBindings::resolve(term);
  if (!sum.shape().has_rank() || sum.rank() > 0) sum = reduce_sum(sum);
  if (total.defined()) return total + cast(sum, total.dtype());
  return is_floating(sum.dtype()) && !is_half(sum.dtype()) ? sum : cast(sum, floatx());
}

/// The loss of a batch, from the peer if it overrides compute_loss(). It goes to the tracker.
Tensor loss_of_step(Trainer& model, LossTracker& tracker, const Batch& batch, const Nest& y_pred,
                    bool training) {
  Tensor loss;
  if (model.overridden(kComputeLoss)) {
    const Nest result = model.call_peer_for_tensors(
        kCallComputeLoss, {batch.x, batch.y, y_pred, batch.sample_weight, training});
    if (!result.is_tensor()) {
      fail(ErrorKind::Value, "compute_loss() must return one tensor, but it returned {}.",
           to_string(result));
    }
    loss = result.tensor();
  } else {
    loss = model.compute_loss(batch, y_pred, training);
  }
  tracker.withdraw();
  tracker.offer(loss, batch_size_of(batch.x));
  return loss;
}

Nest metrics_of_step(Trainer& model, const Batch& batch, const Nest& y_pred) {
  if (!model.overridden(kComputeMetrics)) return model.compute_metrics(batch, y_pred);
  return model.call_peer_for_tensors(kComputeMetrics,
                                     {batch.x, batch.y, y_pred, batch.sample_weight});
}

void append_new(std::vector<Handle<Metric>>& list, Handle<Metric> metric) {
  const auto is_it = [&](const Handle<Metric>& listed) { return listed.get() == metric.get(); };
  if (metric && std::none_of(list.begin(), list.end(), is_it)) list.push_back(std::move(metric));
}

}  // namespace

void TrainingState::require_compiled(std::string_view method) const {
  if (objective) return;
  fail(ErrorKind::Value, "{}: the model must be compiled first. Call compile(optimizer, loss).",
       method);
}

void TrainingState::check_trainable(const Trainer& model, bool report) {
  const std::string changed = trainable_at_compile.first_change(model);
  trainable_changed_ = !changed.empty();
  if (!trainable_changed_ || !report || std::exchange(reported_trainable_, true)) return;
  if (!strategy.is_chief()) return;
  host().report(fmt::format(
      "`trainable` of '{}' has changed since the model '{}' was compiled. fit() trains the weights "
      "that were trainable then. Call compile() again for the change to count.",
      changed, model.name()));
}

void TrainingState::check_members(const Trainer& model, const GradientTape& tape) {
  // A peer's attributes are members without being asked, so what it leaves out is left out on
  // purpose.
  if (std::exchange(checked_members_, true) || model.peer()) return;
  const std::vector<Variable> members = model.variables();
  for (const Variable& read : tape.watched_variables()) {
    if (std::ranges::any_of(members, [&](const Variable& own) { return own.is(read); })) continue;
    return report_for_replicas(fmt::format(
        "The model '{}' uses the variable '{}', which is not among its members, so it is neither "
        "trained nor saved. Make layers with add<T>() and weights with add_weight(), or track() "
        "them. If it should stay as it is, make it non-trainable.",
        model.name(), read.name()));
  }
}

void TrainingState::count_examples(int64_t seen) {
  if (!example_count_is_final) example_count = std::max(example_count, seen);
}

Nest TrainingState::run_step(Trainer& model, Phase phase, const Nest& data,
                             const Portion* portion) {
  const auto index = static_cast<size_t>(phase);
  std::optional<TrainableScope> as_compiled;
  if (phase == Phase::Train && trainable_changed_) as_compiled.emplace(model, trainable_at_compile);
  last_log.store(&sites_[index].log(), std::memory_order_relaxed);
  const auto run = [&] {
    const SymbolicBindings bindings;
    if (!portion) return run_in_step(model, phase, data);
    return run_as_replica(phase, *portion, [&] { return run_in_step(model, phase, data); });
  };
  const Step::Mode mode = model.run_eagerly ? Step::Mode::Immediate : Step::Mode::Record;
  return call_inside<StepSite::Open>(run, sites_[index], mode);
}

Nest TrainingState::run_in_step(Trainer& model, Phase phase, const Nest& data) {
  const auto index = static_cast<size_t>(phase);
  const auto run = [&] {
    if (model.overridden(kStepMethods[index])) {
      return model.call_peer_for_tensors(kStepMethods[index], {data});
    }
    return phase == Phase::Train  ? model.train_step(data)
           : phase == Phase::Test ? model.test_step(data)
                                  : model.predict_step(data);
  };
  if (phase == Phase::Predict) return run();

  tallied_step_ = -1;
  loss_tracker->withdraw();  // a step that failed may have left an offer
  Nest result = run();
  if (!result.is_none() && !result.is_dict()) {
    fail(ErrorKind::Value, "{}() must return a dict of the values to log, but it returned {}.",
         kStepMethods[index].name, to_string(result));
  }
  loss_tracker->commit();
  tally_added_metrics(model);
  return result;
}

Logs TrainingState::logs_of(Trainer& model, const Nest& step_result) const {
  Logs returned;
  if (!step_result.is_none()) {
    returned.set_results({}, step_result);
    if (returned.find("loss") && !loss_tracker->used()) return returned;
  }
  // A step that logs exactly the model's metrics stands for their results over all batches.
  const std::vector<Handle<Metric>> metrics = model.reported_metrics();
  const auto is_returned = [&](const Handle<Metric>& metric) {
    return returned.find(metric->name());
  };
  if (!step_result.is_none() && (metrics.size() != returned.size() ||
                                 !std::all_of(metrics.begin(), metrics.end(), is_returned))) {
    return returned;
  }
  Logs results;
  for (const Handle<Metric>& metric : metrics) results.set_results(metric->name(), metric->value());
  return results;
}

void TrainingState::reset_metrics(Trainer& model) {
  if (model.overridden(kResetMetrics)) {
    model.call_peer(kResetMetrics, {});
  } else {
    model.reset_metrics();
  }
}

void TrainingState::tally_added_metrics(const Trainer& model) {
  const std::vector<MetricTerm> terms = model.metric_terms();
  if (terms.empty()) return;
  const int64_t step = step_counters().steps;
  if (std::exchange(tallied_step_, step) == step && inside_step()) return;
  for (const MetricTerm& term : terms) {
    auto mean = std::find_if(added_metrics.begin(), added_metrics.end(),
                             [&](const auto& metric) { return metric->name() == term.name; });
    if (mean == added_metrics.end()) {
      mean = added_metrics.insert(mean, make<metrics::Mean>({.name = term.name}));
    }
    (*mean)->add_values(SymbolicBindings::resolve(term.value));
  }
}

Tensor TrainingState::add_layer_losses(const Trainer& model, Tensor total, int64_t examples) {
  Tensor divergence;
  for (const LossTerm& term : model.loss_terms()) {
    Tensor& sum = term.kind == LossTerm::Kind::DefaultDivergence ? divergence : total;
    sum = add_term(sum, current_replica() ? replica_share_of(SymbolicBindings::resolve(term.value))
                                          : term.value);
  }
  if (!divergence.defined()) return total;

  const std::optional<Reduction> reduction =
      objective ? objective->common_reduction() : std::nullopt;
  if (!reduction) {
    if (!std::exchange(reported_kl_, true)) {
      report_for_replicas(
          "The KL terms of the variational layers are added to your own loss as they are. If that "
          "loss is a mean over examples, divide them by the number of training examples, with the "
          "layers' `kernel_divergence_fn`.");
    }
    return add_term(total, divergence);
  }
  if (const Replica* replica = current_replica(); replica && replica->share() > 0) {
    examples = std::llround(static_cast<double>(examples) / replica->share());
  }
  const int64_t count =
      example_count > 0 ? example_count : std::max({evaluated_examples, examples, int64_t{1}});
  const auto share = static_cast<double>(*reduction == Reduction::Sum ? examples : 1);
  return add_term(total, divergence * (share / static_cast<double>(count)));
}

Trainer::Trainer(LayerOptions options)
    : Layer(std::move(options)), state_(std::make_unique<TrainingState>()) {}

Trainer::~Trainer() = default;

void Trainer::compile(CompileOptions options) {
  const GraphScope no_graph(nullptr);
  state_->adopt_current_strategy();
  state_->objective = std::make_shared<Objective>(options);
  state_->optimizer = std::move(options.optimizer);
  state_->loss_tracker = make<LossTracker>();
  state_->trainable_at_compile = TrainableState(*this);
  run_eagerly = options.run_eagerly;
}

DType Trainer::data_float_type() const { return dtype() == float64 ? float64 : floatx(); }

bool Trainer::compiled() const { return state_->objective != nullptr; }

Nest Trainer::train_step(const Nest& data) {
  state_->require_compiled("train_step");
  const Batch batch = unpack_batch(data);
  GradientTape tape;
  const Nest y_pred = (*this)(batch.x, {.training = true});
  const Tensor loss = loss_of_step(*this, *Handle(state_->loss_tracker), batch, y_pred, true);
  tape.stop();
  state_->check_members(*this, tape);
  const std::vector<Variable> weights = trainable_variables();
  if (weights.empty()) return metrics_of_step(*this, batch, y_pred);
  const Handle<Optimizer> updater = optimizer();
  if (!updater) fail(ErrorKind::Value, "train_step: the model was compiled without an optimizer.");
  if (!current_replica() || overridden(kStepMethods[0])) {
    updater->apply(tape.gradient(loss, weights), weights);
    return metrics_of_step(*this, batch, y_pred);
  }
  // Adding up the replicas' gradients flushes the step, which must write out in full each layer's
  // output that is still held. So what may use those comes first, and then they are let go.
  const std::vector<Tensor> gradients = tape.gradient(loss, weights);
  Nest results = metrics_of_step(*this, batch, y_pred);
  state_->tally_added_metrics(*this);
  forget_bound_values();
  updater->apply(gradients, weights);
  return results;
}

Nest Trainer::test_step(const Nest& data) {
  state_->require_compiled("test_step");
  const Batch batch = unpack_batch(data);
  const Nest y_pred = (*this)(batch.x, {.training = false});
  loss_of_step(*this, *Handle(state_->loss_tracker), batch, y_pred, false);
  return metrics_of_step(*this, batch, y_pred);
}

Nest Trainer::predict_step(const Nest& data) {
  return (*this)(data.kind() == Nest::Kind::Tuple ? unpack_batch(data).x : data,
                 {.training = false});
}

Tensor Trainer::compute_loss(const Batch& batch, const Nest& y_pred, bool training) {
  const std::shared_ptr<Objective> objective = state_->objective;
  const int64_t examples = batch_size_of(batch.x.is_none() ? y_pred : batch.x);
  Tensor total =
      objective ? objective->loss(*this, batch.y, y_pred, batch.sample_weight) : Tensor();
  total = state_->add_layer_losses(*this, std::move(total), examples);
  if (!total.defined()) {
    if (training) {
      fail(ErrorKind::Value,
           "No loss to compute. Give compile() a `loss`, call add_loss(), or override "
           "compute_loss() or train_step().");
    }
    total = Tensor::scalar(0, floatx());
  }
  if (objective && inside_step()) state_->loss_tracker->offer(total, examples);
  return total;
}

Tensor Trainer::compiled_loss(const Nest& y, const Nest& y_pred, const Nest& sample_weight,
                              std::span<const Tensor> further_terms) {
  state_->require_compiled("compiled_loss");
  Tensor total = std::shared_ptr(state_->objective)->loss(*this, y, y_pred, sample_weight);
  for (const Tensor& term : further_terms) {
    total = add_term(total, replica_share_of(SymbolicBindings::resolve(term)));
  }
  if (!total.defined()) total = Tensor::scalar(0, floatx());
  state_->loss_tracker->offer(total, batch_size_of(y_pred));
  return total;
}

Nest Trainer::compute_metrics(const Batch& batch, const Nest& y_pred) {
  update_compiled_metrics(batch.y, y_pred, batch.sample_weight);
  return {};
}

void Trainer::update_compiled_metrics(const Nest& y, const Nest& y_pred,
                                      const Nest& sample_weight) {
  if (const std::shared_ptr<Objective> objective = state_->objective) {
    objective->update_metrics(*this, y, y_pred, sample_weight);
  }
  state_->tally_added_metrics(*this);
}

std::vector<Handle<Metric>> Trainer::compiled_metrics() const {
  return state_->objective ? state_->objective->metrics() : std::vector<Handle<Metric>>();
}

std::vector<Handle<Metric>> Trainer::metrics() {
  std::vector<Handle<Metric>> list;
  if (const Objective* objective = state_->objective.get()) {
    list.push_back(state_->loss_tracker);
    for (Handle<Metric>& metric : objective->output_loss_metrics())
      list.push_back(std::move(metric));
    for (Handle<Metric>& metric : objective->metrics()) append_new(list, std::move(metric));
  }
  for (Handle<Metric>& metric : member_metrics(*this)) append_new(list, std::move(metric));
  for (const auto& metric : state_->added_metrics) list.push_back(metric);
  return list;
}

std::vector<Handle<Metric>> Trainer::reported_metrics() {
  if (!overridden(kMetricsProperty)) return metrics();
  std::vector<Handle<Metric>> list;
  from_value(call_peer(kListMetrics, {}), list);
  std::erase_if(list, [](const Handle<Metric>& metric) { return !metric; });
  return list;
}

void Trainer::reset_metrics() {
  std::vector<Handle<Metric>> list = reported_metrics();
  append_new(list, state_->loss_tracker);
  for (Handle<Metric>& metric : compiled_metrics()) append_new(list, std::move(metric));
  for (const Handle<Metric>& metric : list) metric->reset();
}

Nest Trainer::metric_results() {
  std::vector<std::pair<std::string, Nest>> results;
  const auto set = [&](const std::string& name, const Nest& value) {
    std::erase_if(results, [&](const auto& entry) { return entry.first == name; });
    results.emplace_back(name, value);
  };
  for (const Handle<Metric>& metric : reported_metrics()) {
    const Nest value = metric->value();
    if (!value.is_dict()) set(metric->name(), value);
    for (size_t i = 0; i < value.keys().size(); ++i) set(value.keys()[i], value.items()[i]);
  }
  return Nest::dict(std::move(results));
}

const Handle<Optimizer>& Trainer::optimizer() const { return state_->optimizer; }
void Trainer::set_optimizer(Handle<Optimizer> optimizer) {
  state_->optimizer = std::move(optimizer);
}
Handle<Metric> Trainer::loss_tracker() const { return state_->loss_tracker; }
const StepLog* Trainer::last_step_log() const { return state_->last_log; }

const Strategy& Trainer::strategy() const { return state_->strategy; }

TrainingFacts Trainer::training_facts() const {
  return {compiled() ? state_->objective->logit_outputs() : std::vector<int64_t>(),
          state_->example_count, state_->example_count_is_final};
}

void Trainer::set_training_facts(const TrainingFacts& facts) {
  state_->require_compiled("set_training_facts");
  state_->objective->set_logit_outputs(facts.logit_outputs);
  state_->example_count = facts.example_count;
  state_->example_count_is_final = facts.example_count_is_final;
}

void Trainer::visit_handles(HandleVisitor visit) {
  Layer::visit_handles(visit);
  visit(state_->optimizer);
  visit(state_->loss_tracker);
  visit_field(state_->added_metrics, visit);
  if (state_->objective) state_->objective->visit_handles(visit);
}

}  // namespace ef
