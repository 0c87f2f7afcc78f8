#pragma once

#include "eagerflow/model/callback.h"

namespace ef {

/// The callbacks of one run of fit(), evaluate() or predict(), with a progress bar if it needs one.
class CallbackList {
 public:
  CallbackList(Trainer& model, std::vector<Handle<Callback>> callbacks,
               const RunParameters& parameters);
  CallbackList(const CallbackList&) = delete;
  CallbackList& operator=(const CallbackList&) = delete;
  ~CallbackList();

  /// Runs each callback's hook.
  void notify(CallbackHook hook, int64_t index, Logs& logs) const;
  /// The same, with empty logs.
  void notify(CallbackHook hook, int64_t index = 0) const;
  /// Whether the hook that ends a batch needs its logs.
  bool wants_logs(CallbackHook hook) const;
  /// Whether a peer overrides the hook.
  bool overrides(CallbackHook hook) const;

 private:
  std::vector<Handle<Callback>> callbacks_;
  int exceptions_in_flight_;
};

}  // namespace ef
