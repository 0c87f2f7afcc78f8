#pragma once

#include "eagerflow/runtime/context.h"
#include "runtime/recorder.h"

namespace ef {

/// A thread's interceptors. Other threads may still point to its recorder after it has ended, so a
/// context is never freed: the next new thread takes it over.
struct ThreadContext {
  GraphBuilder* graph = nullptr;
  SmallVector<Observer*, 4> observers;
  /// The lists of the open UnobservedScopes.
  SmallVector<SmallVector<Observer*, 4>*, 4> hidden_observers;
  bool recording = false;
  int open_steps = 0;
  /// How many UnobservedScopes were open when the outermost step began.
  size_t scopes_around_step = 0;
  Recorder recorder;

  struct Read {
    uint64_t tensor_id;
    Variable variable;
  };
  static constexpr size_t kMaxFreshReads = 4;
  /// The variables read outside steps since the last op was computed. If the next op has a symbolic
  /// operand, its graph takes the variable in place of the value that it had.
  SmallVector<Read, kMaxFreshReads> fresh_reads;
};

extern constinit thread_local ThreadContext* this_thread_context;
ThreadContext& start_thread_context();

inline ThreadContext& thread_context() {
  ThreadContext* context = this_thread_context;
  return context ? *context : start_thread_context();
}

extern const Primitive kIdentityPrimitive;

}  // namespace ef
