#pragma once

#include "runtime/plan/plan.h"

namespace ef {

/// The plan for a sealed trace, from a bounded cache that all threads share. A trace is compiled
/// when it is seen for the second time, or at once if its tensors are large, and `compiled` is then
/// set. Before that the result is null.
Ref<const Plan> find_plan(const Trace& trace, bool& compiled);

}  // namespace ef
