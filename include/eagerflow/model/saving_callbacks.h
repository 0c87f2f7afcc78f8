// Callbacks that save the model while it trains.
#pragma once

#include "eagerflow/model/callbacks.h"

namespace ef {

/// Every epoch, or every so many batches. The host writes the first as "epoch".
struct SaveFrequency {
  std::optional<int64_t> batches;
};
Value to_value(const SaveFrequency& frequency);
void from_value(const Value& value, SaveFrequency& frequency);

struct ModelCheckpointOptions {
  static constexpr int kRequired = 1;
  /// It may hold the epoch, the batch and logged numbers: "run/{epoch:02d}-{val_loss:.2f}".
  std::string filepath;
  std::string monitor = "val_loss";
  int verbose = 0;
  bool save_best_only = false;
  /// It matters only to a host, which has formats for whole models.
  bool save_weights_only = false;
  std::string mode = "auto";
  SaveFrequency save_freq;
  /// With `save_best_only`, the value that the first save has to beat.
  std::optional<double> initial_value_threshold;
  /// Saves only after every this many epochs.
  int64_t period = 1;
  EF_OPTIONS(filepath, monitor, verbose, save_best_only, save_weights_only, mode, save_freq,
             initial_value_threshold, period)
};

/// Saves the model as save_weights() does.
class ModelCheckpoint : public Configured<ModelCheckpointOptions, MonitorCallback> {
 public:
  using Configured::Configured;
  void configure() override;
  void on_epoch_begin(int64_t epoch, Logs& logs) override;
  void on_epoch_end(int64_t epoch, Logs& logs) override;
  void on_train_batch_end(int64_t batch, Logs& logs) override;
  bool reads_batch_logs() const override;
  bool runs_on_chief_only() const override { return true; }

 private:
  void save(std::optional<int64_t> batch, const Logs& logs);

  int64_t epoch_ = 0;
  int64_t since_save_ = 0;
};

struct BackupAndRestoreOptions {
  static constexpr int kRequired = 1;
  std::string backup_dir;
  SaveFrequency save_freq;
  /// Deletes the backup once training has finished.
  bool delete_checkpoint = true;
  EF_OPTIONS(backup_dir, save_freq, delete_checkpoint)
};

/// Makes a fit() that was interrupted go on, when it is run again, from its last backup.
class BackupAndRestore : public Configured<BackupAndRestoreOptions, EpochCallback> {
 public:
  using Configured::Configured;
  void configure() override;
  void on_train_begin(Logs& logs) override;
  void on_epoch_end(int64_t epoch, Logs& logs) override;
  void on_train_batch_end(int64_t batch, Logs& logs) override;
  void on_train_end(Logs& logs) override;

 private:
  std::string prefix() const { return options_.backup_dir + "/backup"; }
  void save();

  int64_t since_save_ = 0;
};

}  // namespace ef
