#include "nn/module_tree.h"

#include <unordered_set>

#include "eagerflow/nn/layer.h"
#include "runtime/spin_lock.h"

namespace ef {
namespace {

std::atomic<uint64_t> module_structure_version{1};

}  // namespace

class ModuleTree::Builder {
 public:
  explicit Builder(ModuleTree& tree) : tree_(tree) {}

  void add(Object* object, int depth, bool with_variables) {
    if (!object) return;
    auto* module = dynamic_cast<Module*>(object);
    if (module && depth == 1 && children_.insert(module).second) tree_.children.push_back(module);
    if (!seen_.insert(object).second) return;
    tree_.objects.push_back(object);
    if (!module) return;

    tree_.modules.push_back(module);
    if (auto* layer = dynamic_cast<Layer*>(module)) tree_.layers.push_back(layer);
    Module::Members& members = *module->members_;
    if (refresh_attributes(*module)) invalidate(*module);
    members.in_a_tree = true;

    with_variables = with_variables && (depth == 0 || module->contributes_variables());
    if (with_variables) add_variables(*module);
    for (const AnyHandle& member : members.objects) add(member.object(), depth + 1, with_variables);
    for (const Member& member : members.attributes) add(member.object, depth + 1, with_variables);
  }

 private:
  void add_variables(const Module& module) {
    const auto add_those = [&](FunctionRef<bool(bool trainable)> wanted) {
      for (const auto& [variable, was_trainable] : module.members_->variables) {
        if (wanted(was_trainable)) add_weight({variable, &module, was_trainable});
      }
      for (const Member& member : module.members_->attributes) {
        if (!member.variable || !wanted(member.variable->trainable)) continue;
        add_weight({Variable(Ref<detail::VariableState>::share(member.variable)), &module, false});
      }
    };
    if (module.sorts_attributes()) return add_those([](bool) { return true; });
    add_those([](bool trainable) { return trainable; });
    add_those([](bool trainable) { return !trainable; });
  }

  void add_weight(Weight weight) {
    if (seen_.insert(weight.variable.state().get()).second) {
      tree_.weights.push_back(std::move(weight));
    }
  }

  ModuleTree& tree_;
  std::unordered_set<const void*> seen_;
  std::unordered_set<const void*> children_;
};

bool ModuleTree::refresh_attributes(const Module& module) {
  if (!module.peer()) return false;
  thread_local std::vector<Member> found;
  std::vector<Member>& current = found;
  current.clear();
  object_host().list_members(module.peer(), module.sorts_attributes(), current);
  if (current == module.members_->attributes) return false;
  module.members_->attributes = current;
  return true;
}

bool ModuleTree::is_current() const {
  if (version != module_structure_version) return false;
  for (const Module* module : modules) {
    if (refresh_attributes(*module)) {
      invalidate(*module);
      return false;
    }
  }
  return true;
}

ModuleTree::Variables ModuleTree::variables_where(std::optional<bool> trainable) const {
  const bool root_trains = modules.front()->trainable();
  Variables chosen;
  for (const Weight& weight : weights) {
    if (!trainable || *trainable == (root_trains && weight.trainable())) {
      chosen.push_back(&weight.variable);
    }
  }
  return chosen;
}

void ModuleTree::invalidate(const Module& module) {
  if (module.members_->in_a_tree) ++module_structure_version;
}

Ref<const ModuleTree> ModuleTree::of(const Module& root) {
  Module::Members& members = *root.members_;
  Ref<const ModuleTree> cached;
  {
    const SpinGuard lock(members.tree_lock);
    cached = members.tree;
  }
  if (cached && cached->is_current()) return cached;

  auto tree = make_ref<ModuleTree>();
  Builder(*tree).add(const_cast<Module*>(&root), 0, true);
  tree->version = module_structure_version;
  const SpinGuard lock(members.tree_lock);
  members.tree = tree;
  return tree;
}

bool resume_restore(Module& module) {
  auto& members = ModuleTree::members_of(module);
  // It is taken away meanwhile, since restoring may set attributes of a peer.
  if (const Ref<DelayedRestore> restore = std::exchange(members.delayed_restore, {})) {
    restore->resume(module, members.saved_node);
  }
  return static_cast<bool>(members.delayed_restore);
}

uint64_t structure_version(const Module& root) { return ModuleTree::of(root)->version; }

}  // namespace ef
