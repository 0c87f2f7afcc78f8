// Saving and restoring the state of training:
//
//   ef::Checkpoint checkpoint;
//   checkpoint.add("model", model);
//   ef::CheckpointManager manager(checkpoint, "run", {.max_to_keep = 3});
//   if (auto latest = manager.latest_checkpoint()) checkpoint.restore(*latest);
//   ...
//   manager.save();
//
// A checkpoint is named by a prefix, such as "run/ckpt-3", to which its files add a suffix.
#pragma once

#include "eagerflow/io/tensor_file.h"
#include "eagerflow/nn/module.h"

namespace ef {

class DatasetIterator;
class Restoration;

/// What a checkpoint holds.
struct SavedState {
  NamedTensors tensors;
  /// JSON that says how the objects refer to each other. Empty if tensors only go by their names.
  std::string object_graph;
};

/// How far a restore has got. A value whose variable does not exist yet waits for it.
class RestoreStatus {
 public:
  RestoreStatus(Ref<Restoration> restoration, std::vector<Value> roots);
  RestoreStatus(const RestoreStatus& other);
  RestoreStatus& operator=(const RestoreStatus& other);
  ~RestoreStatus();

  /// The keys of the saved values that have found no place.
  std::vector<std::string> unused_values() const;
  /// The keys that the variables which were not restored would be saved under.
  std::vector<std::string> unmatched_variables() const;
  int64_t restored_count() const;
  /// Throws a Value error unless both lists are empty.
  void assert_consumed() const;

 private:
  Ref<Restoration> restoration_;
  std::vector<Value> roots_;
};

/// The state of all that is reachable from the roots, whose members count as those of one object.
SavedState capture_state(const std::vector<Value>& roots);
/// If a shape or a dtype does not fit, it throws a Value error and changes no variable. With
/// `resumes_training`, restoring an optimizer also puts back the global random stream.
RestoreStatus restore_state(SavedState state, std::vector<Value> roots, bool resumes_training);
/// Sets all the variables or, if a value does not fit its variable, none.
void restore_variables(std::span<const Variable> variables, std::span<const Tensor> values);

/// Replaces the checkpoint atomically.
void write_checkpoint(const std::string& prefix, const SavedState& state);
SavedState read_checkpoint(const std::string& prefix);
/// The file that holds the tensors. Throws NotFound if there is none.
std::string checkpoint_file(const std::string& prefix);
void remove_checkpoint(const std::string& prefix);

/// What the file "checkpoint" in a folder says, oldest first. Times are in seconds since 1970.
struct CheckpointList {
  std::vector<std::string> prefixes;
  std::vector<double> times;
  std::optional<double> last_preserved_time;
};
/// It names only checkpoints that exist and are in that folder.
CheckpointList read_checkpoint_list(const std::string& folder,
                                    std::string_view file_name = "checkpoint");
void write_checkpoint_list(const std::string& folder, const CheckpointList& list,
                           std::string_view file_name = "checkpoint");
std::optional<std::string> latest_checkpoint(const std::string& folder);

/// Saves a model, with its optimizer, as the latest checkpoint of its folder.
void save_weights(Module& model, const std::string& prefix);
/// Throws a Value error if nothing in the checkpoint belongs to the model.
RestoreStatus load_weights(Module& model, const std::string& prefix);

/// Named things to save together. What it is given by reference must outlive it.
class Checkpoint : public Module {
 public:
  Checkpoint();

  /// A variable, a handle to a module, or a list or a dict of them.
  Checkpoint& add(std::string name, Value member);
  Checkpoint& add(std::string name, Module& member);
  Checkpoint& add(std::string name, DatasetIterator& iterator);
  /// Saves the members of `root` as if they were its own.
  void set_root(Value root) { root_ = std::move(root); }

  void write(const std::string& prefix);
  /// Writes "PREFIX-N", where N counts the saves, makes it the latest, and returns that name.
  std::string save(const std::string& prefix);
  /// Restoring an optimizer also puts back the global random stream.
  RestoreStatus restore(const std::string& prefix);

  /// Counts one more save and writes "PREFIX-N". If that fails, the count stays as it was.
  std::string write_numbered(const std::string& prefix, std::optional<int64_t> number = {});
  const std::vector<std::pair<std::string, Value>>& members() const { return named_; }

  bool contributes_variables() const override { return false; }
  void visit_handles(HandleVisitor visit) override;
  EF_ATTRIBUTES(Module, save_counter)

  Variable save_counter;

 private:
  std::vector<Value> roots();

  std::vector<std::pair<std::string, Value>> named_;
  Value root_;
};

struct CheckpointManagerOptions {
  /// Without it, all are kept.
  std::optional<int64_t> max_to_keep;
  /// Spares for good a checkpoint that was made this long after the last one that was spared.
  std::optional<double> keep_checkpoint_every_n_hours;
  std::string checkpoint_name = "ckpt";
};

/// Numbers the checkpoints in a folder, and deletes the old ones.
class CheckpointManager {
 public:
  /// It takes over the checkpoints that the folder lists. `checkpoint` must outlive it.
  CheckpointManager(Checkpoint& checkpoint, std::string directory,
                    CheckpointManagerOptions options = {});

  /// Returns the prefix. The default number is the checkpoint's count of saves.
  std::string save(std::optional<int64_t> number = {});
  /// Oldest first.
  const std::vector<std::string>& checkpoints() const { return list_.prefixes; }
  std::optional<std::string> latest_checkpoint() const;

 private:
  Checkpoint* checkpoint_;
  std::string directory_;
  CheckpointManagerOptions options_;
  CheckpointList list_;
};

}  // namespace ef
