#pragma once

#include "eagerflow/nn/object.h"
#include "eagerflow/runtime/variable.h"

namespace ef {

using VariableVisitor = FunctionRef<void(detail::VariableState&)>;

/// Visits the references to variables that the object itself owns, each at most once. One that is
/// left out only keeps its variable from being collected in a cycle.
void visit_held_variables(Object& object, VariableVisitor visit);

}  // namespace ef
