#pragma once

#include <vector>

#include "runtime/plan/plan.h"

namespace ef {

/// The traces that one function has made lately. A tiled plan rounds sums otherwise than single ops
/// do, so whether a trace gets a plan depends on this alone, and not on what the process has
/// cached.
struct TraceHistory {
  std::vector<uint64_t> hashes;
  size_t new_traces = 0;
};

/// The plan for a sealed trace, or null if the trace is new and should run op by op.
Ref<const Plan> find_plan(const Trace& trace, TraceHistory& history, bool& compiled);

}  // namespace ef
