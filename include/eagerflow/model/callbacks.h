// The built-in callbacks.
#pragma once

#include <functional>

#include "eagerflow/model/callback.h"
#include "eagerflow/model/progress_bar.h"

namespace ef {

/// A callback that looks at no batch.
class EpochCallback : public Callback {
 public:
  bool reads_batch_logs() const override { return false; }
};

/// Shows the progress of a run. One is added to each run that is not silent.
class ProgbarLogger : public Callback {
 public:
  void on_train_begin(Logs& logs) override;
  void on_train_end(Logs& logs) override;
  void on_epoch_begin(int64_t epoch, Logs& logs) override;
  void on_epoch_end(int64_t epoch, Logs& logs) override;
  void on_train_batch_end(int64_t batch, Logs& logs) override;
  void on_test_begin(Logs& logs) override;
  void on_test_batch_end(int64_t batch, Logs& logs) override;
  void on_test_end(Logs& logs) override;
  void on_predict_begin(Logs& logs) override;
  void on_predict_batch_end(int64_t batch, Logs& logs) override;
  void on_predict_end(Logs& logs) override;
  void on_abort() noexcept override;
  bool reads_batch_logs() const override;
  bool runs_on_chief_only() const override { return true; }

  /// The default is ProgressBar::detect_style().
  void set_style(ProgressBar::Style style) { style_ = style; }

 private:
  void begin(std::optional<int64_t> steps);
  void advance(int64_t batch, const Logs& logs);
  void end(const Logs& logs);

  std::optional<ProgressBar::Style> style_;
  std::optional<ProgressBar> bar_;
  std::optional<int64_t> steps_of_last_epoch_;
  int64_t done_ = 0;
  bool in_fit_ = false;
  bool validating_ = false;
  /// Whether this batch's logs were asked for. The bar is drawn only with them.
  mutable bool drawing_ = false;
};

/// Runs functions as hooks: `make<LambdaCallback>({.on_epoch_end = [](auto epoch, auto& logs)
/// {}})`.
class LambdaCallback : public Callback {
 public:
  struct Options {
    std::function<void(int64_t epoch, Logs&)> on_epoch_begin, on_epoch_end;
    std::function<void(Logs&)> on_train_begin, on_train_end;
    std::function<void(int64_t batch, Logs&)> on_train_batch_begin, on_train_batch_end;
  };
  explicit LambdaCallback(Options hooks) : hooks_(std::move(hooks)) {}

  void on_epoch_begin(int64_t epoch, Logs& logs) override;
  void on_epoch_end(int64_t epoch, Logs& logs) override;
  void on_train_begin(Logs& logs) override;
  void on_train_end(Logs& logs) override;
  void on_train_batch_begin(int64_t batch, Logs& logs) override;
  void on_train_batch_end(int64_t batch, Logs& logs) override;
  bool reads_batch_logs() const override { return static_cast<bool>(hooks_.on_train_batch_end); }

 private:
  Options hooks_;
};

/// A callback that follows one logged number from epoch to epoch.
class MonitorCallback : public EpochCallback {
 public:
  EF_ATTRIBUTES(Callback, best_, wait_)

 protected:
  /// Throws unless `mode` is "auto", "min" or "max".
  void check_mode(const std::string& mode) const;
  /// The number, or nothing after a report that the logs lack it.
  std::optional<double> monitored(const std::string& monitor, const std::string& mode,
                                  const Logs& logs);
  /// Whether `value` beats `reference` by more than `min_delta`. Any number beats none.
  bool improves(double value, std::optional<double> reference, double min_delta) const;

  std::optional<double> best_;
  /// The epochs since the last improvement.
  int64_t wait_ = 0;

 private:
  bool higher_is_better_ = false;
  bool reported_missing_ = false;
};

struct EarlyStoppingOptions {
  std::string monitor = "val_loss";
  double min_delta = 0;
  int64_t patience = 0;
  int verbose = 0;
  /// "min", "max", or "auto" to ask the metric.
  std::string mode = "auto";
  /// Only a value that also beats this one restarts the wait.
  std::optional<double> baseline;
  bool restore_best_weights = false;
  int64_t start_from_epoch = 0;
  EF_OPTIONS(monitor, min_delta, patience, verbose, mode, baseline, restore_best_weights,
             start_from_epoch)
};

/// Ends training once a number has not improved for `patience` epochs.
class EarlyStopping : public Configured<EarlyStoppingOptions, MonitorCallback> {
 public:
  using Configured::Configured;
  void configure() override { check_mode(options_.mode); }
  void on_train_begin(Logs& logs) override;
  void on_epoch_end(int64_t epoch, Logs& logs) override;
  void on_train_end(Logs& logs) override;

  /// 0 if it has not stopped training.
  int64_t stopped_epoch() const { return stopped_epoch_; }
  int64_t best_epoch() const { return best_epoch_; }
  EF_ATTRIBUTES(MonitorCallback, stopped_epoch_, best_epoch_, best_weights_)

 private:
  int64_t stopped_epoch_ = 0;
  int64_t best_epoch_ = 0;
  std::optional<std::vector<Tensor>> best_weights_;
};

struct ReduceLROnPlateauOptions {
  std::string monitor = "val_loss";
  double factor = 0.1;
  int64_t patience = 10;
  int verbose = 0;
  std::string mode = "auto";
  double min_delta = 1e-4;
  /// The epochs after a reduction that do not count towards the next.
  int64_t cooldown = 0;
  double min_lr = 0;
  EF_OPTIONS(monitor, factor, patience, verbose, mode, min_delta, cooldown, min_lr)
};

/// Multiplies the learning rate by `factor` once a number has not improved for `patience` epochs.
class ReduceLROnPlateau : public Configured<ReduceLROnPlateauOptions, MonitorCallback> {
 public:
  using Configured::Configured;
  void configure() override;
  void on_train_begin(Logs& logs) override;
  void on_epoch_end(int64_t epoch, Logs& logs) override;
  EF_ATTRIBUTES(MonitorCallback, cooldown_counter_)

 private:
  int64_t cooldown_counter_ = 0;
};

/// Sets the learning rate when each epoch begins, and logs it as "learning_rate".
class LearningRateScheduler : public EpochCallback {
 public:
  using Schedule = std::function<double(int64_t epoch, double current_rate)>;

  /// Without a schedule, it asks its peer.
  explicit LearningRateScheduler(Schedule schedule = {}, int verbose = 0)
      : schedule_(std::move(schedule)), verbose_(verbose) {}
  void on_epoch_begin(int64_t epoch, Logs& logs) override;
  void on_epoch_end(int64_t epoch, Logs& logs) override;
  EF_ATTRIBUTES(Callback, verbose_)

 private:
  Schedule schedule_;
  int verbose_;
};

struct TerminateOnNaNOptions {
  /// Throws a Runtime error instead.
  bool raise_error = false;
  EF_OPTIONS(raise_error)
};

/// Ends training after a batch whose loss is NaN or infinite.
class TerminateOnNaN : public Configured<TerminateOnNaNOptions, Callback> {
 public:
  using Configured::Configured;
  void on_train_batch_end(int64_t batch, Logs& logs) override;
  bool reads_batch_logs() const override { return true; }
};

struct CSVLoggerOptions {
  static constexpr int kRequired = 1;
  std::string filename;
  std::string separator = ",";
  bool append = false;
  EF_OPTIONS(filename, separator, append)
};

/// Writes each epoch's logs as a row of a file. The first epoch decides the columns.
class CSVLogger : public Configured<CSVLoggerOptions, EpochCallback> {
 public:
  using Configured::Configured;
  void on_train_begin(Logs& logs) override;
  void on_epoch_end(int64_t epoch, Logs& logs) override;
  bool runs_on_chief_only() const override { return true; }

 private:
  void write(const std::string& text, const char* mode) const;

  std::vector<std::string> columns_;
  bool needs_header_ = true;
};

/// Makes these classes, and a model's own metrics, known by name to a host language.
void register_training_classes();

}  // namespace ef
