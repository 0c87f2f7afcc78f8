// Collects a thread's ops inside a step, and runs them when their values are needed.
//
// Each op is compared, as it arrives, with the trace that the step before made at this point. If
// all match, the flush goes straight to that trace's plan; if one does not, its line is the one
// that explain() blames. Any thread may flush, so all state is under one lock. Its holder never
// waits for the host's lock, so fork() can wait for it.
//
// A long flush by the recording thread pauses now and then, and gives up the lock to look for an
// interrupt. If there is one, the trace stays sealed and half run until it is next needed.
#pragma once

#include <optional>

#include "eagerflow/core/host.h"
#include "eagerflow/runtime/step.h"
#include "runtime/progress.h"
#include "runtime/step_log.h"
#include "runtime/trace.h"

namespace ef {

/// An op with larger outputs runs at once, so that a lack of memory is raised at the user's line.
inline constexpr size_t kLargestPendingBytes = size_t{1} << 30;

class Recorder final : public Producer {
 public:
  void begin_step(StepLog* log, bool immediate);
  /// Flushes. The step is over even if that throws.
  void end_step();

  void record(const Primitive& primitive, Inputs inputs, const Attrs& attrs, Inputs outputs);
  /// See record_update() in variable_writes.h.
  bool record_update(const Primitive& primitive, std::span<const Variable* const> variables,
                     Inputs operands, const Attrs& attrs);
  /// Remembers, for replay(), an op of the step that is not in the trace.
  void note_unrecorded_op(const Primitive& primitive, Inputs inputs, const Attrs& attrs,
                          Inputs outputs) {
    if (primitive.gradient && !outputs.empty() && is_floating(outputs[0].dtype())) {
      note_detour(&primitive, {}, inputs, attrs, outputs);
    }
  }
  void note_custom_op(Inputs inputs, Inputs outputs, const Ref<GradientRule>& rule) {
    note_detour(nullptr, rule, inputs, Attrs(), outputs);
  }
  void note_alias(uint64_t from_id, uint64_t to_id);
  /// If the trace cannot be run, the variable gets `previous` back.
  void note_write(const Variable& variable, const Tensor& previous, const Tensor& value);

  void flush(FlushCause cause);
  /// Runs the rest of a trace that was interrupted.
  void finish_paused() {
    if (paused_.load(std::memory_order_relaxed)) [[unlikely]]
      flush(FlushCause::TraceFull);
  }
  void produce() override;
  /// Declares that ops of this step have been, or may have been, run without being recorded.
  void note_gap() { first_id_after_gap_ = Tensor::new_id(); }

  /// See replay_pending_ops().
  uint64_t replay(Observer& observer);
  StepCounters counters();
  std::atomic_flag& lock() { return lock_; }

 private:
  /// An op that a tape would have seen between those of the trace.
  struct Detour {
    size_t position;  // how many ops of the trace came before it
    /// If there is neither, it is an alias, and its attrs are the two ids.
    const Primitive* primitive;
    Ref<GradientRule> rule;
    size_t input_count, output_count, attr_count;
  };
  struct Detours {
    std::vector<Detour> ops;
    SmallVector<Tensor, 8> tensors;
    SmallVector<int64_t, 8> attrs;
  };

  /// What is left to do after an op was appended, once the lock is given up.
  struct Sequel {
    bool wants_line = false;
    bool full = false;
  };

  Sequel append(const Primitive& primitive, Inputs inputs, const Attrs& attrs, Inputs outputs);
  void follow_up(Sequel sequel);
  bool is_foreign(const Tensor& tensor) const;
  void note_detour(const Primitive* primitive, Ref<GradientRule> rule, Inputs inputs,
                   const Attrs& attrs, Inputs outputs);
  void forget_detours();
  Segment& current_segment();
  bool watching_closely() const;
  void compare_with_previous_step();
  void update_segment(Segment& segment);
  bool run_for_a_while(FlushCause cause, std::string& line);
  bool run_trace(FlushCause cause, std::optional<BlockingRegion>& region);
  const Plan* begin_run(FlushCause cause);
  void settle(Producer* outcome, std::vector<Variable>& orphans);

  std::atomic_flag lock_;
  Trace trace_;
  std::atomic<size_t> trace_length_ = 0;  // for reading without the lock
  Progress progress_;
  /// Only the recording thread sets it, so that thread may rely on false without the lock.
  std::atomic<bool> paused_ = false;
  Ref<const Plan> paused_plan_;
  Detours detours_;
  std::atomic<uint64_t> first_id_after_gap_ = 0;

  StepLog::State own_log_;  // for steps that bring none
  StepLog::State* log_ = &own_log_;
  bool step_is_unplanned_ = false;
  /// How much of the key equals the previous step's, or kDiverged.
  static constexpr size_t kDiverged = SIZE_MAX;
  size_t matched_ = 0;
  std::string diverged_at_;
  StepCounters counters_;
};

}  // namespace ef
