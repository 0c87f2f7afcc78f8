// All that lies under a module, flattened and cached.
//
// A peer's attributes are ordinary lists and dicts, which tell no one when they change. So each use
// of a tree compares what they hold now with what they held, parents before their children, and
// every other change advances one process-wide version.
#pragma once

#include <vector>

#include "eagerflow/nn/module.h"
#include "eagerflow/nn/object_host.h"

namespace ef {

class Layer;

class ModuleTree final : public RefCounted {
 public:
  struct Weight {
    Variable variable;
    const Module* owner;
    /// It was trainable when it was tracked, so it follows its layer's `trainable`.
    bool follows_owner;

    bool trainable() const { return variable.trainable() && owner->trainable(); }
  };

  static Ref<const ModuleTree> of(const Module& root);
  /// Outdates every tree that `module` is in.
  static void invalidate(const Module& module);

  uint64_t version = 0;
  /// Each is in depth-first order, and starts with the root if that is of its kind.
  std::vector<Object*> objects;
  std::vector<Module*> modules;
  std::vector<Layer*> layers;
  std::vector<Weight> weights;
  /// The root's direct members.
  std::vector<Module*> children;

 private:
  class Builder;
  /// Returns whether the peer's attributes had changed.
  static bool refresh_attributes(const Module& module);
  bool is_current() const;
};

struct Module::Members {
  struct TrackedVariable {
    Variable variable;
    bool was_trainable;
  };

  std::vector<TrackedVariable> variables;
  std::vector<AnyHandle> objects;
  /// What the peer's attributes held when they were last looked at.
  std::vector<Member> attributes;
  /// Earlier names, which a running NameScope may still point to.
  std::vector<Ref<Label>> old_labels;

  std::atomic<bool> in_a_tree{false};
  std::atomic_flag tree_lock;
  Ref<const ModuleTree> tree;
};

}  // namespace ef
