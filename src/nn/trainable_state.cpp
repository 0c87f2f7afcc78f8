#include <algorithm>

#include "nn/layer_state.h"
#include "nn/module_tree.h"

namespace ef {
namespace {

/// What `flags`, which is sorted, says of `id`; `current` if it says nothing.
bool recorded_flag(const std::vector<std::pair<uint64_t, bool>>& flags, uint64_t id, bool current) {
  const auto found = std::lower_bound(flags.begin(), flags.end(), std::pair(id, false));
  return found != flags.end() && found->first == id ? found->second : current;
}

}  // namespace

TrainableState::TrainableState(const Layer& root) {
  const Ref<const ModuleTree> tree = ModuleTree::of(root);
  for (const Layer* layer : tree->layers)
    layers_.emplace_back(layer->state_->id, layer->trainable());
  std::sort(layers_.begin(), layers_.end());
  for (const ModuleTree::Weight& weight : tree->weights) {
    weights_.emplace_back(weight.variable.id(), weight.variable.trainable());
  }
  std::sort(weights_.begin(), weights_.end());
}

std::string TrainableState::first_change(const Layer& root) const {
  const Ref<const ModuleTree> tree = ModuleTree::of(root);
  for (const Layer* layer : tree->layers) {
    const bool current = layer->trainable();
    if (recorded_flag(layers_, layer->state_->id, current) != current) return layer->name();
  }
  for (const auto& [variable, owner, follows_owner] : tree->weights) {
    const bool current = variable.trainable();
    if (recorded_flag(weights_, variable.id(), current) != current) return variable.name();
  }
  return {};
}

void TrainableState::restore(Layer& root) const {
  const Ref<const ModuleTree> tree = ModuleTree::of(root);
  bool changed = false;
  for (Layer* layer : tree->layers) {
    const bool recorded = recorded_flag(layers_, layer->state_->id, layer->trainable());
    changed |= std::exchange(layer->common_.trainable, recorded) != recorded;
  }
  for (const auto& [variable, owner, follows_owner] : tree->weights) {
    // A weight that was made after the state was taken goes with its layer.
    const bool fallback = follows_owner && changed ? owner->trainable() : variable.trainable();
    const bool recorded = recorded_flag(weights_, variable.id(), fallback);
    if (recorded == variable.trainable()) continue;
    variable.set_trainable(recorded);
    ModuleTree::invalidate(root);
  }
  if (changed) ModuleTree::invalidate(root);
}

}  // namespace ef
