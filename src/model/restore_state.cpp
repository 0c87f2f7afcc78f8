// Restoring walks the saved objects and the live ones side by side, along members of the same name.
// A module that lacks a member keeps the restoration, which goes on when the module gains one.
#include <deque>
#include <unordered_map>
#include <unordered_set>

#include "core/fail.h"
#include "eagerflow/nn/layer.h"
#include "eagerflow/nn/optimizer.h"
#include "eagerflow/runtime/context.h"
#include "io/json.h"
#include "model/saved_members.h"
#include "nn/module_tree.h"
#include "nn/optimizer_updater.h"

namespace ef {
namespace {

constinit Method kAwaitRestore{"_await_restore"};

void check_saved_value(const Variable& variable, const Tensor& value, std::string_view source) {
  if (value.dtype() == variable.dtype() && compatible(value.shape(), variable.shape())) return;
  fail(ErrorKind::Value, "The variable '{}' is {} of shape {}, but {} is {} of shape {}.",
       variable.name(), variable.dtype(), variable.shape(), source, value.dtype(), value.shape());
}

}  // namespace

class Restoration final : public DelayedRestore {
 public:
  explicit Restoration(SavedState state) : graph_(Json::parse(state.object_graph)) {
    for (auto& [key, tensor] : state.tensors) waiting.emplace(std::move(key), std::move(tensor));
    bound_.resize(graph_.at("nodes").items().size());
    variables_.resize(bound_.size());
    node_number(0);
  }

  void start(const std::vector<Value>& roots, bool resumes_training) {
    const Tensor stream = take(std::string(kGlobalStreamKey));
    const std::vector<int64_t> numbers =
        stream.defined() ? stream.to_vector<int64_t>() : std::vector<int64_t>();
    match(roots, 0);
    restored_stream_ = resumes_training && matched_optimizer_ && numbers.size() == 2;
    if (restored_stream_) RandomStream::global().reset(numbers[0], numbers[1]);
  }

  void resume(Module& module, size_t node) override {
    delayed_ = true;
    match({borrowed_module(module)}, node);
  }

  bool replaces_draws_of(const Module& module) const override {
    for (const Variable& variable : module.variables()) {
      if (!restored.contains(variable.id())) return false;
    }
    return restored_stream_;
  }

  std::unordered_map<std::string, Tensor> waiting;
  std::unordered_set<uint64_t> restored;

 private:
  struct Match {
    Value live;
    size_t node;
    /// For a container: the match of the module that holds it, and the name that it has there.
    size_t holder;
    std::string attribute;
    /// For a module: the saved members that it, or a container in it, lacks.
    std::vector<std::pair<size_t, std::string>> missing;
  };

  struct MatchedOptimizer {
    Optimizer* optimizer;
    /// Either the restoration holds the optimizer, or the optimizer holds it through `wait`.
    Value held;
    const DelayedRestore* wait = nullptr;
  };

  /// Keeps a waiting optimizer and the restoration from keeping each other alive.
  class OptimizerWait final : public DelayedRestore {
   public:
    OptimizerWait(Restoration& owner, size_t node, Optimizer& optimizer)
        : owner_(Ref<Restoration>::share(&owner)), node_(node) {
      owner.optimizers_[node] = {&optimizer, Value(), this};
    }
    ~OptimizerWait() override {
      const auto found = owner_->optimizers_.find(node_);
      if (found == owner_->optimizers_.end() || found->second.wait != this) return;
      owner_->optimizers_.erase(found);
    }
    void resume(Module& module, size_t node) override { owner_->resume(module, node); }
    bool replaces_draws_of(const Module& module) const override {
      return owner_->replaces_draws_of(module);
    }

   private:
    Ref<Restoration> owner_;
    size_t node_;
  };

  size_t node_number(const Json& number) const {
    if (static_cast<uint64_t>(number.as_integer()) < bound_.size()) return number.as_integer();
    fail(ErrorKind::DataLoss, "The checkpoint is damaged: it has no object {}.", number.dump());
  }
  const Json& saved(size_t node, std::string_view part) const {
    return graph_.at("nodes").items()[node].at(part);
  }
  Tensor take(const std::string& key) {
    auto taken = waiting.extract(key);
    return taken ? taken.mapped() : Tensor();
  }

  void match(const std::vector<Value>& roots, size_t node) {
    const GraphScope no_graph(nullptr);
    std::deque<Match> matches;
    std::unordered_set<const void*> seen;
    for (const Value& root : roots) {
      matches.push_back({root, node, matches.size()});
      seen.insert(identity_of(root));
    }
    bound_[node] = true;
    for (size_t i = 0; i < matches.size(); ++i) match_members(matches, i, seen);
    apply(matches);
    for (const Match& match : matches) wait_if_incomplete(match);
  }

  void match_members(std::deque<Match>& matches, size_t index,
                     std::unordered_set<const void*>& seen) {
    const Match& owner = matches[index];
    const Json& children = saved(owner.node, "children");
    std::unordered_map<std::string, size_t> unmatched;
    for (size_t i = 0; i < children.keys().size(); ++i) {
      unmatched.emplace(children.keys()[i], node_number(children.items()[i]));
    }
    const auto attribute_for = [&](const std::string& name) {
      return owner.holder == index ? name : owner.attribute;
    };
    for (const auto& [name, live] : saved_members_of(owner.live)) {
      const auto child = unmatched.extract(name);
      // An optimizer that a model is compiled with later is meant to start afresh.
      if (!child || (delayed_ && name.starts_with(kCompiledOptimizer))) continue;
      const void* identity = identity_of(live);
      if (identity && (!seen.insert(identity).second || bound_[child.mapped()])) continue;
      bound_[child.mapped()] = true;
      const size_t holder = identity ? matches.size() : owner.holder;
      matches.push_back({live, child.mapped(), holder, attribute_for(name)});
    }
    for (const auto& [name, node] : unmatched) {
      if (name.starts_with(kCompiledOptimizer)) continue;
      matches[owner.holder].missing.emplace_back(node, attribute_for(name));
    }
  }

  /// All that may fail comes before the first variable is changed.
  void apply(const std::deque<Match>& matches) {
    std::vector<std::pair<Variable, std::string>> assignments;
    const auto plan = [&](const Variable& variable, const std::string& key) {
      const auto found = waiting.find(key);
      if (found == waiting.end()) return;
      check_saved_value(variable, found->second, "the checkpoint's " + key);
      assignments.emplace_back(variable, key);
    };
    for (const Match& match : matches) {
      if (auto* optimizer = dynamic_cast<Optimizer*>(saved_object(match.live))) {
        optimizers_[match.node] = {optimizer, match.live};
        matched_optimizer_ = true;
      }
      const Json* key = saved(match.node, "values").find(kVariableValue);
      if (!key || match.live.kind() != Value::Kind::Variable) continue;
      plan(variables_[match.node] = match.live.as_variable(), key->as_text());
    }
    for (const Json& slot : graph_.at("slots").items()) {
      const Variable variable = variable_for_slot(slot.items());
      if (variable.defined()) plan(variable, slot.items()[3].as_text());
    }
    for (const Match& match : matches) restore_extra_state(match);
    for (const auto& [variable, key] : assignments) {
      const Tensor value = take(key);
      if (!value.defined()) continue;
      variable.restore(value);
      restored.insert(variable.id());
    }
  }

  /// `slot` holds the numbers of the optimizer and of the variable, a name and a key.
  Variable variable_for_slot(const std::vector<Json>& slot) {
    if (slot.size() != 4) fail(ErrorKind::DataLoss, "The checkpoint has a damaged slot.");
    const auto found = optimizers_.find(node_number(slot[0]));
    const Variable& variable = variables_[node_number(slot[1])];
    if (found == optimizers_.end() || !variable.defined()) return {};
    Optimizer& optimizer = *found->second.optimizer;
    if (builds_itself_later(optimizer) || !waiting.contains(slot[3].as_text())) return {};
    return optimizer.make_slot(variable, slot[2].as_text());
  }

  static bool builds_itself_later(const Optimizer& optimizer) {
    return !optimizer.built() && optimizer.overridden(kOptimizerBuild);
  }

  /// Building a layer may start its random streams anew.
  static bool may_seed_later(Object& object) {
    const auto* layer = dynamic_cast<Layer*>(&object);
    return layer && !layer->built() && !ModuleTree::members_of(*layer).streams.empty();
  }

  void restore_extra_state(const Match& match) {
    Object* object = saved_object(match.live);
    if (!object) return;
    const Json& keys = saved(match.node, "values");
    for (size_t i = 0; i < keys.keys().size(); ++i) {
      const auto found = waiting.find(keys.items()[i].as_text());
      if (found == waiting.end() || keys.keys()[i] == kVariableValue) continue;
      set_extra_state(*object, keys.keys()[i], Tensor(found->second));
      // A checkpoint and its root share a node, and either may be the state's owner.
      if ((match.node != 0 || delayed_) && !may_seed_later(*object))
        waiting.erase(keys.items()[i].as_text());
    }
  }

  void wait_if_incomplete(const Match& match) {
    auto* module = dynamic_cast<Module*>(saved_object(match.live));
    if (!module) return;
    std::vector<Value> attributes;
    for (const auto& [node, attribute] : match.missing) {
      if (!bound_[node]) attributes.emplace_back(attribute);
    }
    auto* optimizer = dynamic_cast<Optimizer*>(module);
    const bool waits = !attributes.empty() || may_seed_later(*module) ||
                       (optimizer && builds_itself_later(*optimizer));
    auto& members = ModuleTree::members_of(*module);
    members.delayed_restore = waits ? Ref<DelayedRestore>::share(this) : Ref<DelayedRestore>();
    if (waits && optimizer) {
      members.delayed_restore = make_ref<OptimizerWait>(*this, match.node, *optimizer);
    }
    members.saved_node = match.node;
    if (waits && module->overridden(kAwaitRestore)) {
      module->call_peer(kAwaitRestore, {Value::list(std::move(attributes))});
    }
  }

  Json graph_;
  // By the number of the saved node.
  std::vector<bool> bound_;
  std::vector<Variable> variables_;
  std::unordered_map<size_t, MatchedOptimizer> optimizers_;

  bool delayed_ = false;
  bool matched_optimizer_ = false;
  bool restored_stream_ = false;
};

RestoreStatus restore_state(SavedState state, std::vector<Value> roots, bool resumes_training) {
  if (state.object_graph.empty()) {
    fail(ErrorKind::Value,
         "This checkpoint has variables by name, not objects. Restore it with a "
         "tf.compat.v1.train.Saver, or read it with tf.train.load_checkpoint.");
  }
  auto restoration = make_ref<Restoration>(std::move(state));
  restoration->start(roots, resumes_training);
  return {std::move(restoration), std::move(roots)};
}

void restore_variables(std::span<const Variable> variables, std::span<const Tensor> values) {
  if (variables.size() != values.size()) {
    fail(ErrorKind::Value, "There are {} values for {} variables.", values.size(),
         variables.size());
  }
  for (size_t i = 0; i < values.size(); ++i) {
    check_saved_value(variables[i], values[i], "its saved value");
  }
  for (size_t i = 0; i < values.size(); ++i) variables[i].restore(values[i]);
}

RestoreStatus::RestoreStatus(Ref<Restoration> restoration, std::vector<Value> roots)
    : restoration_(std::move(restoration)), roots_(std::move(roots)) {}
RestoreStatus::RestoreStatus(const RestoreStatus& other) = default;
RestoreStatus& RestoreStatus::operator=(const RestoreStatus& other) = default;
RestoreStatus::~RestoreStatus() = default;

std::vector<std::string> RestoreStatus::unused_values() const {
  std::vector<std::string> keys;
  for (const auto& [key, tensor] : restoration_->waiting) {
    const bool counts = key.ends_with(kVariableValue) || key.ends_with(kOwnState);
    if (counts && !key.starts_with(".ATTRIBUTES/")) keys.push_back(key);
  }
  return keys;
}

std::vector<std::string> RestoreStatus::unmatched_variables() const {
  std::vector<std::string> keys;
  for (const auto& [key, variable] : keyed_variables(roots_)) {
    // The weights that a model saves have no counter.
    if (restoration_->restored.contains(variable.id()) || key.starts_with("save_counter/"))
      continue;
    keys.push_back(key);
  }
  return keys;
}

int64_t RestoreStatus::restored_count() const { return std::ssize(restoration_->restored); }

void RestoreStatus::assert_consumed() const {
  if (const std::vector<std::string> keys = unused_values(); !keys.empty()) {
    fail(ErrorKind::Value, "{} saved values were not used, such as {}.", keys.size(), keys[0]);
  }
  if (const std::vector<std::string> keys = unmatched_variables(); !keys.empty()) {
    fail(ErrorKind::Value, "{} variables were not restored, such as {}.", keys.size(), keys[0]);
  }
}

}  // namespace ef
