#include "explain.h"

#include "eagerflow/runtime/explain.h"

namespace ef::python {

std::pair<std::string, std::string> explanation_of(const StepLog& log) {
  const Explanation explanation = explain(log);
  return {to_string(explanation), to_svg(explanation)};
}

EF_BINDINGS(explain) {
  def(m, "plans_replayed()", "How often this thread has run a plan that it had compiled.",
      [] { return step_counters().plans_replayed; });
  def(m, "plans_compiled()", "How many plans this thread has compiled.",
      [] { return step_counters().plans_compiled; });
}

}  // namespace ef::python
