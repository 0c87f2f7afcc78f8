#include "eagerflow/model/callbacks.h"

#include <algorithm>
#include <cmath>

#include "core/fail.h"
#include "eagerflow/core/host.h"
#include "eagerflow/distribute/strategy.h"
#include "eagerflow/model/saving_callbacks.h"
#include "eagerflow/model/trainer.h"
#include "eagerflow/nn/registry.h"
#include "model/objective.h"
#include "nn/option_checks.h"

namespace ef {
namespace {

// The host's glue, which adapts the arguments to the schedule's signature.
constinit Method kNextRate{"_next_rate"};

void say(const Callback& callback, const std::string& line) {
  if (callback.model().strategy().is_chief()) host().write(line + "\n", false);
}

Optimizer& optimizer_of(const Callback& callback) {
  const Handle<Optimizer>& optimizer = callback.model().optimizer();
  if (!optimizer) fail(ErrorKind::Value, "{}: the model has no optimizer.", callback.class_name());
  return *optimizer;
}

bool higher_is_better_for(std::string_view monitor, Trainer& model) {
  if (monitor.starts_with("val_")) monitor.remove_prefix(4);
  for (const Handle<Metric>& metric : model.reported_metrics()) {
    const std::optional<bool> higher = metric->higher_is_better();
    if (higher && metric->name() == monitor) return *higher;
  }
  return monitor.ends_with("acc") || monitor.ends_with("accuracy") || monitor.ends_with("auc");
}

}  // namespace

void LambdaCallback::on_epoch_begin(int64_t epoch, Logs& logs) {
  if (hooks_.on_epoch_begin) hooks_.on_epoch_begin(epoch, logs);
}

void LambdaCallback::on_epoch_end(int64_t epoch, Logs& logs) {
  if (hooks_.on_epoch_end) hooks_.on_epoch_end(epoch, logs);
}

void LambdaCallback::on_train_begin(Logs& logs) {
  if (hooks_.on_train_begin) hooks_.on_train_begin(logs);
}

void LambdaCallback::on_train_end(Logs& logs) {
  if (hooks_.on_train_end) hooks_.on_train_end(logs);
}

void LambdaCallback::on_train_batch_begin(int64_t batch, Logs& logs) {
  if (hooks_.on_train_batch_begin) hooks_.on_train_batch_begin(batch, logs);
}

void LambdaCallback::on_train_batch_end(int64_t batch, Logs& logs) {
  if (hooks_.on_train_batch_end) hooks_.on_train_batch_end(batch, logs);
}

void MonitorCallback::check_mode(const std::string& mode) const {
  check_option(*this, mode == "auto" || mode == "min" || mode == "max", "mode",
               "'auto', 'min' or 'max'", mode);
}

std::optional<double> MonitorCallback::monitored(const std::string& monitor,
                                                 const std::string& mode, const Logs& logs) {
  higher_is_better_ = mode == "auto" ? higher_is_better_for(monitor, model()) : mode == "max";
  const std::optional<double> value = logs.number(monitor);
  if (!value && !std::exchange(reported_missing_, true)) {
    host().report(fmt::format("{} follows '{}', which is not logged. The logs hold: {}.",
                              class_name(), monitor, logs.names()));
  }
  return value;
}

bool MonitorCallback::improves(double value, std::optional<double> reference,
                               double min_delta) const {
  if (!reference) return !std::isnan(value);
  const double margin = std::abs(min_delta);
  return higher_is_better_ ? value - margin > *reference : value + margin < *reference;
}

void EarlyStopping::on_train_begin(Logs& /*logs*/) {
  wait_ = stopped_epoch_ = best_epoch_ = 0;
  best_.reset();
  best_weights_.reset();
}

void EarlyStopping::on_epoch_end(int64_t epoch, Logs& logs) {
  const std::optional<double> value = monitored(options_.monitor, options_.mode, logs);
  if (!value || epoch < options_.start_from_epoch) return;
  const bool improved = improves(*value, best_, options_.min_delta);
  if (improved || (options_.restore_best_weights && !best_weights_)) {
    best_epoch_ = epoch;
    if (options_.restore_best_weights) best_weights_ = model().get_weights();
  }
  ++wait_;
  if (improved) {
    best_ = value;
    if (improves(*value, options_.baseline, options_.min_delta)) wait_ = 0;
  } else if (wait_ >= options_.patience && epoch > 0) {
    stopped_epoch_ = epoch;
    model().stop_training = true;
  }
}

void EarlyStopping::on_train_end(Logs& /*logs*/) {
  const bool verbose = options_.verbose > 0;
  if (verbose && stopped_epoch_ > 0)
    say(*this, fmt::format("Epoch {}: early stopping", stopped_epoch_ + 1));
  if (!options_.restore_best_weights || !best_weights_) return;
  if (verbose)
    say(*this, fmt::format("Restoring the weights of epoch {}, the best.", best_epoch_ + 1));
  model().set_weights(*best_weights_);
}

void ReduceLROnPlateau::configure() {
  check_mode(options_.mode);
  check_option(*this, options_.factor >= 0 && options_.factor < 1, "factor", "in [0, 1)",
               options_.factor);
}

void ReduceLROnPlateau::on_train_begin(Logs& /*logs*/) {
  wait_ = cooldown_counter_ = 0;
  best_.reset();
}

void ReduceLROnPlateau::on_epoch_end(int64_t epoch, Logs& logs) {
  const double rate = optimizer_of(*this).learning_rate();
  logs.set("learning_rate", rate);
  const std::optional<double> value = monitored(options_.monitor, options_.mode, logs);
  if (!value) return;
  if (cooldown_counter_ > 0) {
    --cooldown_counter_;
    wait_ = 0;
  }
  if (improves(*value, best_, options_.min_delta)) {
    best_ = value;
    wait_ = 0;
    return;
  }
  // The rate is kept as float32, so the floor is compared as one.
  if (cooldown_counter_ > 0 || ++wait_ < options_.patience ||
      rate <= static_cast<float>(options_.min_lr)) {
    return;
  }
  const double reduced = std::max(rate * options_.factor, options_.min_lr);
  optimizer_of(*this).set_learning_rate(reduced);
  if (options_.verbose > 0) {
    say(*this, fmt::format("\nEpoch {}: ReduceLROnPlateau lowers the learning rate to {:.6g}.",
                           epoch + 1, reduced));
  }
  cooldown_counter_ = options_.cooldown;
  wait_ = 0;
}

void LearningRateScheduler::on_epoch_begin(int64_t epoch, Logs& /*logs*/) {
  if (!schedule_ && !peer()) fail(ErrorKind::Value, "LearningRateScheduler has no schedule.");
  const double current = optimizer_of(*this).learning_rate();
  const double rate =
      schedule_ ? schedule_(epoch, current) : call_peer(kNextRate, {epoch, current}).as_real();
  optimizer_of(*this).set_learning_rate(rate);
  if (verbose_ > 0) {
    say(*this, fmt::format("\nEpoch {}: LearningRateScheduler sets the learning rate to {:.6g}.",
                           epoch + 1, rate));
  }
}

void LearningRateScheduler::on_epoch_end(int64_t /*epoch*/, Logs& logs) {
  logs.set("learning_rate", optimizer_of(*this).learning_rate());
}

void TerminateOnNaN::on_train_batch_end(int64_t batch, Logs& logs) {
  const std::optional<double> loss = logs.number("loss");
  if (!loss || std::isfinite(*loss)) return;
  const std::string message =
      fmt::format("Batch {}: the loss is {}, so training ends.", batch, *loss);
  if (options_.raise_error) fail(ErrorKind::Runtime, "{}", message);
  say(*this, message);
  model().stop_training = true;
}

void register_training_classes() {
  register_class<LossTracker>("LossTracker");
  register_class<Callback>("Callback");
  register_class<History>("History");
  register_class<ProgbarLogger>("ProgbarLogger");
  register_class<EarlyStopping>("EarlyStopping");
  register_class<ReduceLROnPlateau>("ReduceLROnPlateau");
  register_class<LearningRateScheduler>("LearningRateScheduler");
  register_class<TerminateOnNaN>("TerminateOnNaN");
  register_class<CSVLogger>("CSVLogger");
  register_class<ModelCheckpoint>("ModelCheckpoint");
  register_class<BackupAndRestore>("BackupAndRestore");
}

}  // namespace ef
