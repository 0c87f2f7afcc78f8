#include "nn/held_variables.h"

#include <unordered_set>

#include "eagerflow/nn/optimizer.h"
#include "nn/layer_state.h"
#include "nn/module_tree.h"
#include "runtime/spin_lock.h"

namespace ef {

void visit_held_variables(Object& object, VariableVisitor visit) {
  const auto visit_variable = [&](const Variable& variable) {
    if (variable.defined()) visit(*variable.state());
  };
  FieldList attributes;
  object.list_attributes(attributes);
  std::unordered_set<void*> seen;  // a member may have several names
  for (const Field& field : attributes.fields()) {
    if (field.type == &Field::kTypeOf<Variable> && seen.insert(field.address).second) {
      visit_variable(*static_cast<const Variable*>(field.address));
    }
  }
  if (const auto* optimizer = dynamic_cast<Optimizer*>(&object)) {
    for (const Variable& variable : optimizer->trained_variables()) visit_variable(variable);
  }
  if (const auto* layer = dynamic_cast<Layer*>(&object)) {
    for (const auto& penalty : LayerRunner::penalties_of(*layer)) visit_variable(penalty.weight);
  }
  if (const auto* module = dynamic_cast<Module*>(&object)) {
    auto& members = ModuleTree::members_of(*module);
    for (const auto& tracked : members.variables) visit_variable(tracked.variable);
    const SpinGuard guard(members.tree_lock);
    if (!members.tree || members.tree->use_count() > 1) return;
    for (const ModuleTree::Weight& weight : members.tree->weights) visit_variable(weight.variable);
  }
}

}  // namespace ef
