#include "runtime/recorder.h"

#include <algorithm>
#include <exception>

#include "core/fail.h"
#include "core/float_mode.h"
#include "eagerflow/core/host.h"
#include "eagerflow/core/threads.h"
#include "runtime/interpreter.h"
#include "runtime/interrupts.h"
#include "runtime/kernel_call.h"
#include "runtime/plan/plan_cache.h"
#include "runtime/spin_lock.h"
#include "runtime/thread_context.h"

namespace ef {
namespace {

constexpr size_t kLongestTrace = 8192;

/// Stands in for a trace that could not be run.
class LostTrace final : public Producer {
 public:
  void produce() override {
    fail(ErrorKind::ResourceExhausted, "this tensor has no value: its step ran out of memory.");
  }
};
LostTrace lost_trace;

/// Takes the variables' locks if they are free. Waiting for one might mean waiting for the host's.
class LockedVariables {
 public:
  explicit LockedVariables(std::span<const Variable* const> variables) : variables_(variables) {
    while (!all() && !variables_[locked_]->state()->lock.test_and_set(std::memory_order_acquire)) {
      ++locked_;
    }
  }
  LockedVariables(const LockedVariables&) = delete;
  LockedVariables& operator=(const LockedVariables&) = delete;
  ~LockedVariables() {
    while (locked_ > 0) variables_[--locked_]->state()->lock.clear(std::memory_order_release);
  }

  bool all() const { return locked_ == variables_.size(); }

 private:
  std::span<const Variable* const> variables_;
  size_t locked_ = 0;
};

}  // namespace

void Recorder::begin_step(StepLog* log, bool immediate) {
  const SpinGuard guard(lock_);
  const bool ours = log && !log->state().in_use.test_and_set(std::memory_order_acquire);
  log_ = ours ? &log->state() : &own_log_;
  ++counters_.steps;
  log_->flushes = 0;
  log_->immediate = immediate;
  step_is_unplanned_ = false;
  first_id_after_gap_.store(0, std::memory_order_relaxed);
}

void Recorder::end_step() {
  struct LogRelease {
    Recorder& recorder;
    ~LogRelease() {
      const SpinGuard guard(recorder.lock_);
      StepLog::State* log = std::exchange(recorder.log_, &recorder.own_log_);
      recorder.progress_.nanoseconds = nullptr;  // a paused trace may outlive the log
      ++log->steps;
      log->unplanned_streak = recorder.step_is_unplanned_ ? log->unplanned_streak + 1 : 0;
      log->in_use.clear(std::memory_order_release);
    }
  } const release{*this};
  flush(FlushCause::StepEnded);
}

inline Segment& Recorder::current_segment() {
  const size_t index = std::min(log_->flushes, StepLog::State::kMostSegments - 1);
  if (index == log_->segments.size()) log_->segments.emplace_back();
  return log_->segments[index];
}

/// Lines and times are for explain() alone, so a step that never repeats only samples them.
bool Recorder::watching_closely() const {
  return log_ != &own_log_ && log_->flushes < StepLog::State::kMostSegments &&
         (log_->unplanned_streak < 8 || log_->steps % 64 == 0);
}

inline void Recorder::compare_with_previous_step() {
  if (matched_ == kDiverged) return;
  const std::span<const int64_t> key = trace_.key();
  const TraceKey& expected = current_segment().key;
  // Not std::equal, whose wide loads would have to wait for the words just written.
  int64_t differences = key.size() > expected.size() ? 1 : 0;
  for (size_t i = matched_; differences == 0 && i < key.size(); ++i) {
    differences = key[i] ^ expected[i];
  }
  matched_ = differences == 0 ? key.size() : kDiverged;
}

/// Whether another trace owes it its value.
inline bool Recorder::is_foreign(const Tensor& tensor) const {
  const Producer* producer = tensor.storage()->producer.load(std::memory_order_acquire);
  return producer && producer != this;
}

inline Recorder::Sequel Recorder::append(const Primitive& primitive, Inputs inputs,
                                         const Attrs& attrs, Inputs outputs) {
  trace_.append(primitive, inputs, attrs, outputs, this);
  trace_length_.store(trace_.ops().size(), std::memory_order_relaxed);
  const bool matched_so_far = matched_ != kDiverged;
  compare_with_previous_step();
  return {matched_so_far && matched_ == kDiverged && log_->steps > 0 && watching_closely(),
          trace_.ops().size() >= kLongestTrace || trace_.hoards_inputs()};
}

void Recorder::follow_up(Sequel sequel) {
  if (sequel.wants_line) {
    std::string line = host().caller_location();  // may run the host's code, so not under the lock
    const SpinGuard guard(lock_);
    diverged_at_ = std::move(line);
  }
  if (sequel.full) flush(FlushCause::TraceFull);
}

void Recorder::record(const Primitive& primitive, Inputs inputs, const Attrs& attrs,
                      Inputs outputs) {
  finish_paused();
  for (const Tensor& input : inputs) {
    if (is_foreign(input)) input.view();
  }
  Sequel sequel;
  {
    const SpinGuard guard(lock_);
    trace_.make_room(inputs.size(), attrs, outputs.size());
    sequel = append(primitive, inputs, attrs, outputs);
  }
  if (sequel.wants_line || sequel.full) follow_up(sequel);
}

bool Recorder::record_update(const Primitive& primitive, std::span<const Variable* const> variables,
                             Inputs operands, const Attrs& attrs) {
  finish_paused();
  Sequel sequel;
  {
    const SpinGuard guard(lock_);
    const LockedVariables locked(variables);
    if (!locked.all()) return false;
    SmallVector<BorrowedTensor, 8> borrowed;
    for (const Variable* variable : variables) borrowed.emplace_back(variable->state()->value);
    for (const Tensor& operand : operands) borrowed.emplace_back(operand);
    const Inputs inputs = BorrowedTensor::as_tensors(borrowed);
    for (const Tensor& input : inputs) {
      if (!input.defined() || input.is_symbolic() || is_foreign(input)) return false;
    }
    OutputTypes types;
    primitive.infer(inputs, attrs, types);
    Outputs outputs;
    size_t bytes = 0;
    for (size_t i = 0; i < variables.size(); ++i) {
      bytes += checked_bytes(types[i].dtype, types[i].shape);
      outputs.emplace_back(make_ref<Storage>(types[i].dtype, types[i].shape), variables[i]->id());
      outputs[i].storage()->in_variable.store(true, std::memory_order_relaxed);
    }
    if (bytes > kLargestPendingBytes) return false;
    trace_.make_room(inputs.size(), attrs, outputs.size(), variables.size());
    for (const Variable* variable : variables) trace_.take_value(*variable);
    sequel = append(primitive, inputs, attrs, outputs);
    for (size_t i = 0; i < variables.size(); ++i) {
      variables[i]->state()->value = std::move(outputs[i]);
    }
  }
  if (sequel.wants_line || sequel.full) follow_up(sequel);
  return true;
}

void Recorder::note_write(const Variable& variable, const Tensor& previous, const Tensor& value) {
  if (!previous.defined() || !value.defined() || previous.is_pending()) return;
  const SpinGuard guard(lock_);
  if (!paused_) trace_.note_write(variable, previous.storage(), value);
}

void Recorder::note_detour(const Primitive* primitive, Ref<GradientRule> rule, Inputs inputs,
                           const Attrs& attrs, Inputs outputs) {
  const size_t position = trace_length_.load(std::memory_order_relaxed);
  detours_.tensors.make_room(inputs.size() + outputs.size());
  detours_.attrs.make_room(attrs.length());
  detours_.ops.push_back({position, primitive, std::move(rule), inputs.size(), outputs.size(),
                          static_cast<size_t>(attrs.length())});
  for (const Tensor& input : inputs) detours_.tensors.push_back(input);
  for (const Tensor& output : outputs) detours_.tensors.push_back(output);
  for (int64_t attr : attrs.values()) detours_.attrs.push_back(attr);
  if (detours_.ops.size() >= kLongestTrace) flush(FlushCause::TraceFull);
}

void Recorder::note_alias(uint64_t from_id, uint64_t to_id) {
  const int64_t ids[] = {static_cast<int64_t>(from_id), static_cast<int64_t>(to_id)};
  note_detour(nullptr, {}, {}, Attrs(ids), {});
}

/// Detours belong to the recording thread alone. Releasing a rule may run the host's code, which
/// may add more of them.
void Recorder::forget_detours() {
  while (!detours_.ops.empty()) {
    const Ref<GradientRule> rule = std::move(detours_.ops.back().rule);
    detours_.ops.pop_back();
  }
  detours_.tensors.clear();
  detours_.attrs.clear();
}

void Recorder::produce() {
  const bool own = this_thread_context && this == &this_thread_context->recorder;
  flush(own ? FlushCause::ValueRead : FlushCause::OtherThread);
}

void Recorder::flush(FlushCause cause) {
  std::string line;
  if (cause == FlushCause::OtherThread) {
    first_id_after_gap_ = UINT64_MAX;
  } else {
    forget_detours();
    if (cause != FlushCause::StepEnded) note_gap();
  }
  if (cause == FlushCause::ValueRead) {
    bool wants_line = false;
    {
      const SpinGuard guard(lock_);
      wants_line = watching_closely();
    }
    if (wants_line) line = host().caller_location();
  }
  // An exception that leaves a step does not wait for a long trace.
  const auto may_stop = [&] {
    return cause == FlushCause::StepEnded && std::uncaught_exceptions() > 0;
  };
  if (paused_.load(std::memory_order_relaxed) && may_stop()) return;
  while (!run_for_a_while(cause, line) && !may_stop()) allow_interrupt();
}

/// Returns false if the trace has paused.
bool Recorder::run_for_a_while(FlushCause cause, std::string& line) {
  // Both of these end after the lock is given up.
  std::vector<Variable> orphans;
  std::optional<BlockingRegion> region;
  const SpinGuard guard(lock_);
  if (trace_.empty()) return true;
  if (!line.empty()) current_segment().flushed_at = std::exchange(line, {});
  try {
    if (!run_trace(cause, region)) return false;
  } catch (...) {
    if (!progress_.overwrote_inputs) trace_.undo_writes();
    settle(&lost_trace, orphans);
    throw;
  }
  settle(nullptr, orphans);
  return true;
}

/// Ends the trace. Its results are computed, or else are left to `outcome`.
void Recorder::settle(Producer* outcome, std::vector<Variable>& orphans) {
  for (const Trace::Slot& slot : trace_.slots()) {
    if (slot.wanted) slot.storage->producer.store(outcome, std::memory_order_release);
  }
  orphans = trace_.clear();
  trace_length_.store(0, std::memory_order_relaxed);
  progress_ = {};
  paused_plan_ = {};
  paused_.store(false, std::memory_order_relaxed);
  matched_ = 0;
  ++counters_.flushes;
}

/// Brings the log's segment up to date with the sealed trace, and finds its plan if it has one.
void Recorder::update_segment(Segment& segment) {
  const bool changed = matched_ != segment.key.size();
  if (changed) {
    segment.key.assign(trace_.key().begin(), trace_.key().end());
    segment.primitives.clear();
    for (const Trace::Op& op : trace_.ops()) segment.primitives.push_back(op.primitive);
    if (watching_closely()) {
      segment.changed_at = std::exchange(diverged_at_, {});
      segment.changed_in_step = log_->steps + 1;
    }
  }
  std::swap(segment.labels, trace_.labels());
  if (changed || !segment.plan || segment.plan->threads != available_threads()) {
    bool compiled = false;
    segment.plan = {};
    segment.nanoseconds.clear();
    segment.plan = find_plan(trace_, log_->history, compiled);
    counters_.plans_compiled += compiled ? 1 : 0;
  }
}

/// Seals the trace and enters it in the log. Returns its plan, if it has one.
const Plan* Recorder::begin_run(FlushCause cause) {
  trace_.seal();
  compare_with_previous_step();
  Segment& segment = current_segment();
  segment.cause = cause;
  update_segment(segment);

  const Plan* plan = segment.plan.get();
  const bool stale = segment.nanoseconds.empty() || log_->steps < 4 || log_->steps % 64 == 0;
  if (stale && watching_closely()) {
    segment.nanoseconds.assign(plan ? plan->kernels.size() : trace_.ops().size(), 0);
    progress_.nanoseconds = segment.nanoseconds.data();
  }
  if (plan) ++counters_.plans_replayed;
  if (!plan) step_is_unplanned_ = true;
  ++log_->flushes;
  return plan;
}

bool Recorder::run_trace(FlushCause cause, std::optional<BlockingRegion>& region) {
  const bool resumes = paused_.load(std::memory_order_relaxed);
  const Plan* plan = resumes ? paused_plan_.get() : begin_run(cause);
  if (resumes || (plan ? plan->bytes_moved : trace_.bytes()) > kBytesWorthUnblocking) {
    region.emplace();
    const bool may_pause = cause != FlushCause::OtherThread;
    progress_.pause_at = may_pause ? now_nanoseconds() + kNanosecondsBetweenInterrupts : 0;
  }
  const KernelFloatMode mode;
  if (plan ? execute(*plan, trace_.slots(), progress_) : interpret(trace_, progress_)) return true;
  paused_plan_ = Ref<const Plan>::share(plan);
  paused_.store(true, std::memory_order_relaxed);
  return false;
}

uint64_t Recorder::replay(Observer& observer) {
  finish_paused();
  const SpinGuard guard(lock_);
  auto detour = detours_.ops.begin();
  const Tensor* tensors = detours_.tensors.data();
  const int64_t* attrs = detours_.attrs.data();
  const auto replay_detours_up_to = [&](size_t position) {
    for (; detour != detours_.ops.end() && detour->position <= position; ++detour) {
      const Inputs inputs(tensors, detour->input_count);
      const Inputs outputs(tensors + inputs.size(), detour->output_count);
      if (detour->primitive) {
        observer.on_op(*detour->primitive, inputs, Attrs(std::span(attrs, detour->attr_count)),
                       outputs);
      } else if (detour->rule) {
        observer.on_custom_op(inputs, outputs, detour->rule);
      } else {
        observer.on_alias(attrs[0], attrs[1]);
      }
      tensors += inputs.size() + outputs.size();
      attrs += detour->attr_count;
    }
  };
  for (size_t position = 0; position < trace_.ops().size(); ++position) {
    replay_detours_up_to(position);
    const Trace::Op& op = trace_.ops()[position];
    Outputs inputs;
    Outputs outputs;
    for (uint32_t i = 0; i < op.input_count; ++i) {
      const Trace::Slot& slot = trace_.slots()[trace_.input_slots(op)[i]];
      inputs.push_back(Tensor(slot.storage, trace_.input_ids(op)[i]));
    }
    for (const Trace::Slot& slot : trace_.slots().subspan(op.first_output, op.output_count)) {
      outputs.push_back(Tensor(slot.storage, slot.id));
    }
    observer.on_op(*op.primitive, inputs, trace_.attrs(op), outputs);
  }
  replay_detours_up_to(SIZE_MAX);
  return first_id_after_gap_;
}

StepCounters Recorder::counters() {
  const SpinGuard guard(lock_);
  return counters_;
}

}  // namespace ef
