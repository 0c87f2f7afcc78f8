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
  /// The same, with empty logs. Returns whether a peer overrides the hook.
  bool notify(CallbackHook hook, int64_t index = 0) const;
  /// For the hook that ends a batch, whose logs are made only if a callback reads them. Returns
  /// whether one did.
  bool notify_batch_end(CallbackHook hook, int64_t index, FunctionRef<Logs()> make_logs) const;

 private:
  std::vector<Handle<Callback>> callbacks_;
  int exceptions_in_flight_;
};

}  // namespace ef
