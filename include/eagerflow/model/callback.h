#pragma once

#include "eagerflow/model/logs.h"
#include "eagerflow/nn/options.h"

namespace ef {

class Trainer;

enum class Verbosity : uint8_t {
  Silent,
  Progress,  // a progress bar
  Summary,   // a line for each epoch
};

/// What fit(), evaluate() or predict() is about to do.
struct RunParameters {
  Verbosity verbose = Verbosity::Silent;
  int64_t epochs = 1;
  /// In each epoch, if that is known.
  std::optional<int64_t> steps;
  /// Whether fit() has data to validate on.
  bool validates = false;
};

/// One for each of Callback's hooks.
enum class CallbackHook : uint8_t {
  TrainBegin,
  TrainEnd,
  TrainBatchBegin,
  TrainBatchEnd,
  TestBegin,
  TestEnd,
  TestBatchBegin,
  TestBatchEnd,
  PredictBegin,
  PredictEnd,
  PredictBatchBegin,
  PredictBatchEnd,
  EpochBegin,
  EpochEnd,
};
/// The hook that the method of this name is.
std::optional<CallbackHook> hook_named(std::string_view name);

/// Hooks run between steps. What one adds to the logs, later callbacks and the History see.
class Callback : public Object {
 public:
  static constexpr std::string_view kFamily = "callbacks";

  virtual void on_train_begin(Logs& /*logs*/) {}
  virtual void on_train_end(Logs& /*logs*/) {}
  virtual void on_epoch_begin(int64_t /*epoch*/, Logs& /*logs*/) {}
  virtual void on_epoch_end(int64_t /*epoch*/, Logs& /*logs*/) {}
  virtual void on_train_batch_begin(int64_t /*batch*/, Logs& /*logs*/) {}
  virtual void on_train_batch_end(int64_t /*batch*/, Logs& /*logs*/) {}
  virtual void on_test_begin(Logs& /*logs*/) {}
  virtual void on_test_end(Logs& /*logs*/) {}
  virtual void on_test_batch_begin(int64_t /*batch*/, Logs& /*logs*/) {}
  virtual void on_test_batch_end(int64_t /*batch*/, Logs& /*logs*/) {}
  virtual void on_predict_begin(Logs& /*logs*/) {}
  virtual void on_predict_end(Logs& /*logs*/) {}
  virtual void on_predict_batch_begin(int64_t /*batch*/, Logs& /*logs*/) {}
  /// The logs hold the batch's "outputs".
  virtual void on_predict_batch_end(int64_t /*batch*/, Logs& /*logs*/) {}
  /// Runs in place of the remaining hooks when an exception ends the run.
  virtual void on_abort() noexcept {}

  /// Whether the hook that ends this batch needs its logs. If no callback's does, they are empty
  /// and no metric is read, which saves a few microseconds a step.
  virtual bool reads_batch_logs() const { return peer() == nullptr; }

  /// Whether it only prints or saves, so that of several replicas only the chief runs it. A peer
  /// says so by having a method `_runs_on_chief_only`.
  virtual bool runs_on_chief_only() const;

  /// Runs a hook, or with `to_peer` what the peer overrides it with. Hooks of a whole run take no
  /// `index`.
  void notify(CallbackHook hook, int64_t index, Logs& logs, bool to_peer);
  /// Runs a hook, whatever a peer overrides it with.
  void run_hook(CallbackHook hook, int64_t index, Logs& logs);
  bool peer_overrides_hook(CallbackHook hook) const;

  /// Tells it of the run that is about to begin, through its peer if it has one.
  void attach(Trainer& model, const RunParameters& parameters);
  /// A model that has no peer is only borrowed, for the length of its run.
  void set_model(Trainer* model);
  void set_parameters(const RunParameters& parameters) { parameters_ = parameters; }
  /// Throws a Runtime error if it has none.
  Trainer& model() const;
  const RunParameters& parameters() const { return parameters_; }

  void visit_handles(HandleVisitor visit) override;

 private:
  Trainer* model_ = nullptr;
  AnyHandle model_owner_;
  RunParameters parameters_;
};

/// The logs of each epoch. fit() returns one.
class History : public Callback {
 public:
  const std::vector<int64_t>& epochs() const { return epochs_; }
  const std::vector<Logs>& logs() const { return logs_; }
  /// One number for each epoch that logged `name`. Throws a Key error if none did.
  std::vector<double> series(std::string_view name) const;

  void on_train_begin(Logs& logs) override;
  void on_epoch_end(int64_t epoch, Logs& logs) override;
  bool reads_batch_logs() const override { return false; }
  void visit_handles(HandleVisitor visit) override;

 private:
  std::vector<int64_t> epochs_;
  std::vector<Logs> logs_;
};

}  // namespace ef
