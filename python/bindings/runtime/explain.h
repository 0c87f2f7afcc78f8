#pragma once

#include "bindings.h"
#include "eagerflow/runtime/step.h"

namespace ef::python {

/// What an `_explanation()` method returns to eagerflow.explain: the report as text and as SVG.
std::pair<std::string, std::string> explanation_of(const StepLog& log);

}  // namespace ef::python
