// What a StepLog holds. The recorder writes it and explain() reads it.
#pragma once

#include <string>
#include <vector>

#include "eagerflow/runtime/step.h"
#include "runtime/plan/plan_cache.h"

namespace ef {

enum class FlushCause : uint8_t { StepEnded, ValueRead, TraceFull, OtherThread };

/// One flush of a step.
struct Segment {
  FlushCause cause = FlushCause::StepEnded;
  /// The user's line that read a value.
  std::string flushed_at;
  /// Null if the trace was new and ran op by op.
  Ref<const Plan> plan;
  TraceKey key;
  /// The user's line at which a trace last departed from the one in its place in the step before.
  std::string changed_at;
  int64_t changed_in_step = 0;

  /// For each op of the trace.
  std::vector<const Primitive*> primitives;
  LabelList labels;
  /// For each kernel of the plan, or each op if there is none. Empty if it has not been timed.
  std::vector<int64_t> nanoseconds;
};

struct StepLog::State {
  /// A loop that reads a value on each turn would otherwise fill the log.
  static constexpr size_t kMostSegments = 16;

  /// Held by the step that writes the log. Another thread's step goes unlogged meanwhile.
  std::atomic_flag in_use;
  int64_t steps = 0;
  /// Of the last step.
  size_t flushes = 0;
  bool immediate = false;
  /// How many steps in a row have run a trace op by op.
  int64_t unplanned_streak = 0;
  /// The first kMostSegments - 1 flushes of the last step, and its last; later ones are stale.
  std::vector<Segment> segments;
  TraceHistory history;
};

}  // namespace ef
