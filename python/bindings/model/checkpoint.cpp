// Checkpoints, and what Keras's file formats need to know of modules.
#include "bindings.h"
#include "eagerflow/nn/optimizer.h"
#include "eagerflow/nn/registry.h"
#include "model/saved_members.h"
#include "nn/module_tree.h"
#include "object.h"

namespace ef::python {
namespace {

template <class Pairs>
nb::object dict_of_pairs(const Pairs& pairs) {
  nb::dict dict;
  for (const auto& [name, value] : pairs) {
    dict[Convert<std::string_view>::to(name)] = value_to_python(value);
  }
  return dict;
}

SavedState saved_state_from(nb::handle tensors, std::string graph) {
  SavedState state{{}, std::move(graph)};
  for (nb::handle key : tensors) state.tensors.emplace_back(to_text(key), to_tensor(tensors[key]));
  return state;
}

nb::object state_to_python(const SavedState& state) {
  return nb::make_tuple(dict_of_pairs(state.tensors),
                        Convert<std::string_view>::to(state.object_graph));
}

}  // namespace

EF_BINDINGS(checkpoint) {
  register_class<Checkpoint>("Checkpoint");
  const nb::class_<RestoreStatus> status_class(m, "RestoreStatus", "How far a restore has got.");
  const nb::class_<CheckpointManager> manager_class(m, "CheckpointManager",
                                                    "The checkpoints of a folder.");

  def(m, "checkpoint_set_root(checkpoint, root)", "Makes the members of `root` count as its own.",
      [](Checkpoint& self, nb::handle root) { self.set_root(carry(root)); });
  def(m, "checkpoint_write(checkpoint, prefix)", "Writes it.",
      [](Checkpoint& self, const std::string& prefix) { self.write(prefix); });
  def(m, "checkpoint_save(checkpoint, prefix)", "Writes it under the next number.",
      [](Checkpoint& self, const std::string& prefix) { return self.save(prefix); });
  def(m, "checkpoint_restore(checkpoint, prefix)", "Restores it.",
      [](Checkpoint& self, const std::string& prefix) { return self.restore(prefix); });
  def(m, "save_weights(model, prefix)", "Writes a checkpoint of the model.", &save_weights);
  def(m, "load_weights(model, prefix)", "Restores the model from a checkpoint.", &load_weights);
  def(m, "status_unused_values(status)", "The keys of the values that have found no place.",
      [](const RestoreStatus& status) { return status.unused_values(); });
  def(m, "status_unmatched_variables(status)", "The keys of the variables without a value.",
      [](const RestoreStatus& status) { return status.unmatched_variables(); });
  def(m, "status_restored_count(status)", "How many variables were restored.",
      [](const RestoreStatus& status) { return status.restored_count(); });

  def(m, "checkpoint_manager(checkpoint, directory, max_to_keep, hours, checkpoint_name)",
      "A manager, which must not outlive the checkpoint.",
      [](Checkpoint& checkpoint, std::string directory, std::optional<int64_t> max_to_keep,
         std::optional<double> hours, std::string name) {
        return CheckpointManager(checkpoint, std::move(directory),
                                 {max_to_keep, hours, std::move(name)});
      });
  def(m, "manager_save(manager, number)", "Saves, and deletes what is too old.",
      [](CheckpointManager& self, std::optional<int64_t> number) { return self.save(number); });
  def(m, "manager_checkpoints(manager)", "The prefixes, oldest first.",
      [](const CheckpointManager& self) { return self.checkpoints(); });

  def(m, "write_checkpoint(prefix, tensors, graph)", "Writes a dict of tensors as a checkpoint.",
      [](const std::string& prefix, nb::handle tensors, std::string graph) {
        write_checkpoint(prefix, saved_state_from(tensors, std::move(graph)));
      });
  def(m, "read_checkpoint(prefix)", "A checkpoint's dict of tensors, and its object graph.",
      [](const std::string& prefix) { return state_to_python(read_checkpoint(prefix)); });
  def(m, "remove_checkpoint(prefix)", "Deletes a checkpoint's files.", &remove_checkpoint);
  def(m, "read_checkpoint_list(folder, file_name)", "A folder's checkpoints, oldest first.",
      [](const std::string& folder, const std::string& name) {
        return read_checkpoint_list(folder, name).prefixes;
      });
  def(m, "write_checkpoint_list(folder, prefixes, file_name)", "Lists a folder's checkpoints.",
      [](const std::string& folder, std::vector<std::string> prefixes, const std::string& name) {
        write_checkpoint_list(folder, {std::move(prefixes)}, name);
      });
}

EF_BINDINGS(saved_state) {
  def(m, "capture_state(module)", "What a checkpoint of the module would hold.",
      [](Module& module) { return state_to_python(capture_state({borrowed_module(module)})); });
  def(m, "restore_state(module, tensors, graph)", "The inverse of `capture_state`.",
      [](Module& module, nb::handle tensors, std::string graph) {
        restore_state(saved_state_from(tensors, std::move(graph)), {borrowed_module(module)},
                      false);
      });
  def(m, "resume_restore(module)", "Restores what a module has gained. True if it awaits more.",
      &resume_restore);
  def(m, "restore_variables(variables, values)", "Sets all the variables, or none.",
      &restore_variables);
  def(m, "saved_members(module)", "What a checkpoint finds directly inside it, by name.",
      [](Module& module) { return dict_of_pairs(saved_members_of(borrowed_module(module))); });
  def(m, "extra_state(module)", "What it holds besides variables, by name.",
      [](Module& module) { return dict_of_pairs(extra_state_of(module)); });
  def(m, "set_extra_state(module, attribute, state)", "Sets an item of `extra_state`.",
      &set_extra_state);
  def(m, "own_variables(module)", "Its variables, without those of the modules inside it.",
      [](const Module& module) {
        std::vector<Variable> variables;
        const Ref<const ModuleTree> tree = ModuleTree::of(module);
        for (const ModuleTree::Weight& weight : tree->weights) {
          if (weight.owner == &module) variables.push_back(weight.variable);
        }
        return variables;
      });
  def(m, "optimizer_slots(optimizer, variable)", "Its state for the variable, by name.",
      [](const Optimizer& self, const Variable& variable) {
        return dict_of_pairs(self.named_slots_of(variable));
      });
  def(m, "optimizer_make_slot(optimizer, variable, slot)", "A slot, or None if it has no such.",
      [](Optimizer& self, const Variable& variable, std::string_view name) {
        return self.make_slot(variable, name);
      });
  def(m, "set_weight_budget(elements)",
      "Limits the elements of the weights that this thread makes, and returns the former limit.",
      [](std::optional<int64_t> elements) { return std::exchange(weight_budget, elements); });
  def(m, "to_snake_case(class_name)", "A class's name as layers are named.", &to_snake_case);
}

}  // namespace ef::python
