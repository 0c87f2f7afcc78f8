#include "eagerflow/runtime/step.h"

#include <exception>

#include "runtime/thread_context.h"

namespace ef {
namespace {

constinit std::atomic<bool> steps_run_eagerly{false};

}  // namespace

StepLog::StepLog() : state_(new State()) {}
StepLog::~StepLog() { delete state_; }

Step::Step(StepLog* log, Mode mode) : exceptions_in_flight_(std::uncaught_exceptions()) {
  ThreadContext& context = thread_context();
  const bool record = mode == Mode::Update || (mode == Mode::Record && !run_eagerly());
  if (context.open_steps == 0) context.recorder.finish_paused();
  if (context.open_steps++ == 0) {
    context.scopes_around_step = context.hidden_observers.size();
    context.recorder.begin_step(log, !record);
  }
  was_recording_ = std::exchange(context.recording, record);
}

Step::~Step() noexcept(false) {
  ThreadContext& context = thread_context();
  const bool recorded = std::exchange(context.recording, was_recording_);
  try {
    if (--context.open_steps == 0) {
      context.recorder.end_step();
    } else if (recorded && !was_recording_) {
      context.recorder.flush(FlushCause::StepEnded);
    } else if (!recorded && context.hidden_observers.size() <= context.scopes_around_step) {
      context.recorder.note_gap();  // no gradient passes through ops that are hidden from tapes
    }
  } catch (const std::exception&) {
    // The step's tensors raise the error again when they are read.
    if (std::uncaught_exceptions() == exceptions_in_flight_) throw;
  }
}

bool inside_step() { return thread_context().open_steps > 0; }

void set_run_eagerly(bool enabled) { steps_run_eagerly = enabled; }
bool run_eagerly() { return steps_run_eagerly.load(std::memory_order_relaxed); }

uint64_t replay_pending_ops(Observer& observer) {
  ThreadContext& context = thread_context();
  return context.recording ? context.recorder.replay(observer) : UINT64_MAX;
}

StepCounters step_counters() { return thread_context().recorder.counters(); }

}  // namespace ef
