// Steps: ops are recorded instead of run, and the trace is compiled when it repeats.
#pragma once

#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "eagerflow/runtime/context.h"

namespace ef {

/// What the last step of a function or a model did, for explain(). It also remembers the plans that
/// the step used, which makes the next one quick to match.
class StepLog {
 public:
  StepLog();
  StepLog(const StepLog&) = delete;
  StepLog& operator=(const StepLog&) = delete;
  ~StepLog();

  struct State;
  State& state() const { return *state_; }

 private:
  State* state_;
};

/// While a Step lives, this thread's ops return pending tensors. They are computed when a value is
/// read, when the trace grows long, and when the outermost step ends, also by an exception.
/// Results never depend on whether a step is open. A step hides the current graph.
class Step {
 public:
  enum class Mode : uint8_t {
    Record,     // unless set_run_eagerly(true) was called
    Immediate,  // run each op at once
    Update,     // record in any case: for variable updates, which a trace makes in place
  };

  /// Only the outermost step's log is used.
  explicit Step(StepLog* log = nullptr, Mode mode = Mode::Record);
  Step(const Step&) = delete;
  Step& operator=(const Step&) = delete;
  /// Throws ResourceExhausted if the trace cannot be run, unless an exception is already in flight.
  ~Step() noexcept(false);

 private:
  GraphScope hidden_graph_{nullptr};
  bool was_recording_;
  int exceptions_in_flight_;
};

/// Returns `body()`, called inside `Scope(arguments...)`. Use it instead of returning from a Step's
/// scope: if the step then throws as it ends, Clang never destroys the value that was returned.
template <class Scope, class Body, class... Arguments>
auto call_inside(const Body& body, Arguments&&... arguments) {
  using Result = std::decay_t<decltype(body())>;
  if constexpr (std::is_void_v<Result>) {
    const Scope scope(std::forward<Arguments>(arguments)...);
    body();
  } else {
    std::optional<Result> result;
    {
      const Scope scope(std::forward<Arguments>(arguments)...);
      result.emplace(body());
    }
    return Result(std::move(*result));
  }
}

/// Whether a Step, in either mode, is open on this thread.
bool inside_step();

/// For the whole process: makes every step run each op at once.
void set_run_eagerly(bool enabled);
bool run_eagerly();

/// Shows `observer` the ops that are pending on this thread, as if it had seen them dispatched.
/// Returns the first id that the step made after its last flush, or 0 if it has not flushed.
uint64_t replay_pending_ops(Observer& observer);

/// Counts for this thread, since it started.
struct StepCounters {
  int64_t steps = 0;  // outermost ones that have begun
  int64_t flushes = 0;
  int64_t plans_compiled = 0;
  int64_t plans_replayed = 0;
};
StepCounters step_counters();

}  // namespace ef
