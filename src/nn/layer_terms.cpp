// The losses and metrics that layers add while they run.
#include "core/fail.h"
#include "eagerflow/graph/program.h"
#include "eagerflow/nn/layer.h"
#include "nn/layer_call.h"
#include "nn/layer_state.h"
#include "nn/module_tree.h"
#include "runtime/spin_lock.h"

namespace ef {

namespace {

/// Of loss and metric terms, in all layers. While it is zero, a call has nothing to clear.
std::atomic<int64_t> live_term_count{0};

}  // namespace

void Layer::add_loss(const Tensor& value, LossTerm::Kind kind) {
  if (ProbeScope::active()) return;
  LossTerm term{SymbolicBindings::resolve(value), kind};
  if (is_model_tensor(term.value)) return add_symbolic_term(term.value, {});
  const SpinGuard lock(state_->terms_lock);
  state_->loss_terms.push_back(std::move(term));
  ++live_term_count;
}

void Layer::add_metric(const Tensor& value, std::string name) {
  if (name.empty()) fail(ErrorKind::Value, "add_metric: the metric needs a name.");
  if (ProbeScope::active()) return;
  MetricTerm term{std::move(name), SymbolicBindings::resolve(value)};
  if (is_model_tensor(term.value)) return add_symbolic_term(term.value, std::move(term.name));
  const SpinGuard lock(state_->terms_lock);
  state_->metric_terms.push_back(std::move(term));
  ++live_term_count;
}

void Layer::add_symbolic_term(const Tensor& /*value*/, std::string /*metric_name*/) {
  fail(ErrorKind::Value,
       "'{}' is not a functional model, so it cannot take a symbolic tensor as a loss or a metric. "
       "Add the term inside call(), or to the model that computes the tensor.",
       name());
}

void Layer::add_loss_function(AnyHandle host_function) {
  state_->loss_functions.push_back(std::move(host_function));
}

void LayerRunner::drop_own_terms(const Layer& layer) {
  Layer::State& state = *layer.state_;
  const SpinGuard lock(state.terms_lock);
  const size_t count = state.loss_terms.size() + state.metric_terms.size();
  if (count == 0) return;
  live_term_count -= static_cast<int64_t>(count);
  state.loss_terms.clear();
  state.metric_terms.clear();
}

void LayerRunner::clear_terms(const Layer& root) {
  if (live_term_count.load(std::memory_order_relaxed) == 0) return;
  const Ref<const ModuleTree> tree = ModuleTree::of(root);
  for (const Layer* layer : tree->layers) drop_own_terms(*layer);
}

std::vector<LossTerm> Layer::loss_terms() const {
  const Ref<const ModuleTree> tree = ModuleTree::of(*this);
  std::vector<LossTerm> terms;
  if (live_term_count.load(std::memory_order_relaxed) > 0) {
    for (const Layer* layer : tree->layers) {
      State& state = *layer->state_;
      const SpinGuard lock(state.terms_lock);
      terms.insert(terms.end(), state.loss_terms.begin(), state.loss_terms.end());
    }
  }
  for (const Layer* layer : tree->layers) {
    for (const auto& [weight, regularizer] : layer->state_->penalties) {
      if (weight.trainable() && trainable()) terms.push_back({regularizer(weight.value())});
    }
    for (const AnyHandle& function : layer->state_->loss_functions) {
      const Nest values = function.object()->call_peer_for_tensors(kCallPeer, {});
      values.for_each([&](const Tensor& value) { terms.push_back({value}); });
    }
  }
  return terms;
}

std::vector<Tensor> Layer::losses() const {
  std::vector<Tensor> values;
  for (LossTerm& term : loss_terms()) values.push_back(std::move(term.value));
  return values;
}

std::vector<MetricTerm> Layer::metric_terms() const {
  std::vector<MetricTerm> terms;
  if (live_term_count.load(std::memory_order_relaxed) == 0) return terms;
  const Ref<const ModuleTree> tree = ModuleTree::of(*this);
  for (const Layer* layer : tree->layers) {
    State& state = *layer->state_;
    const SpinGuard lock(state.terms_lock);
    terms.insert(terms.end(), state.metric_terms.begin(), state.metric_terms.end());
  }
  return terms;
}

}  // namespace ef
