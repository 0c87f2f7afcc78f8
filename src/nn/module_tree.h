// All that lies under a module, flattened and cached.
//
// A peer's attributes are ordinary lists and dicts, which tell no one when they change. So each use
// of a tree compares what they hold now with what they held, parents before their children, and
// every other change advances one process-wide version.
#pragma once

#include <vector>

#include "eagerflow/core/small_vector.h"
#include "eagerflow/nn/module.h"
#include "eagerflow/nn/object_host.h"
#include "eagerflow/ops/random.h"

namespace ef {

class Layer;

/// A restore from a checkpoint that has values for members which a module does not have yet.
class DelayedRestore : public RefCounted {
 public:
  /// Restores the members that the module, which matches the saved `node`, has by now.
  virtual void resume(Module& module, size_t node) = 0;
  /// Whether the module's initial values were all replaced, and the global random stream was
  /// restored to a point after they had been drawn.
  virtual bool replaces_draws_of(const Module& module) const = 0;
};

/// Lets a restore that waits for the module go on. Returns whether it still waits.
bool resume_restore(Module& module);

/// How many more elements this thread's new weights may have. A model that is being loaded gets
/// no more memory than its file has values for.
inline thread_local std::optional<int64_t> weight_budget;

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
  /// They last as long as the tree.
  using Variables = SmallVector<const Variable*, 64>;
  Variables variables_where(std::optional<bool> trainable) const;
  /// Outdates every tree that `module` is in.
  static void invalidate(const Module& module);
  static Module::Members& members_of(const Module& module) { return *module.members_; }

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

  std::vector<RandomStream> streams;
  Ref<DelayedRestore> delayed_restore;
  size_t saved_node = 0;

  std::atomic<bool> in_a_tree{false};
  std::atomic_flag tree_lock;
  Ref<const ModuleTree> tree;
};

}  // namespace ef
