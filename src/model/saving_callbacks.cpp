#include "eagerflow/model/saving_callbacks.h"

#include <cstring>

#include "core/fail.h"
#include "eagerflow/core/host.h"
#include "eagerflow/model/checkpoint.h"
#include "model/path_pattern.h"
#include "model/training_state.h"
#include "nn/option_checks.h"

namespace ef {
namespace {

// The host's glue, which formats paths by its own rules and knows more formats.
constinit Method kPeerFilePath{"_file_path"};
constinit Method kPeerSaveModel{"_save"};

constexpr int64_t kProgressSize = sizeof(FitProgress) / sizeof(int64_t);

Checkpoint& with_backup_members(Checkpoint& checkpoint, Trainer& model, const Variable& progress) {
  return checkpoint.add("model", model).add("progress", progress);
}

Variable progress_variable(const FitProgress& progress) {
  return Variable(Tensor::copy_of(int64, {kProgressSize}, &progress), false, "progress");
}

}  // namespace

Value to_value(const SaveFrequency& frequency) {
  return frequency.batches ? Value(*frequency.batches) : Value("epoch");
}

void from_value(const Value& value, SaveFrequency& frequency) {
  if (value.is_text() ? value.as_text() != "epoch" : value.as_integer() < 1) {
    fail(ErrorKind::Value, "expected 'epoch' or a number of batches, but got {}.",
         to_string(value));
  }
  frequency.batches = value.is_text() ? std::nullopt : std::optional(value.as_integer());
}

void ModelCheckpoint::configure() {
  check_mode(options_.mode);
  check_positive_option(*this, "period", options_.period);
  check_positive_option(*this, "save_freq", options_.save_freq.batches.value_or(1));
  if (!best_) best_ = options_.initial_value_threshold;
}

void ModelCheckpoint::on_epoch_begin(int64_t epoch, Logs& /*logs*/) { epoch_ = epoch; }

void ModelCheckpoint::on_epoch_end(int64_t epoch, Logs& logs) {
  epoch_ = epoch;
  if (!options_.save_freq.batches && ++since_save_ >= options_.period) save(std::nullopt, logs);
}

bool ModelCheckpoint::reads_batch_logs() const { return options_.save_freq.batches.has_value(); }

void ModelCheckpoint::on_train_batch_end(int64_t batch, Logs& logs) {
  if (options_.save_freq.batches && ++since_save_ >= *options_.save_freq.batches) save(batch, logs);
}

void ModelCheckpoint::save(std::optional<int64_t> batch, const Logs& logs) {
  since_save_ = 0;
  const auto tell = [&](const std::string& news) {
    if (options_.verbose > 0) host().write(fmt::format("Epoch {}: {}\n", epoch_ + 1, news), false);
  };
  const std::string& monitor = options_.monitor;
  const std::optional<double> value =
      options_.save_best_only ? monitored(monitor, options_.mode, logs) : std::nullopt;
  if (value && !improves(*value, best_, 0)) {
    return tell(fmt::format("{} did not improve from {:.5f}", monitor, best_.value_or(*value)));
  }
  Logs fields = logs;
  fields.set("epoch", epoch_ + 1);
  if (batch) fields.set("batch", *batch + 1);
  const std::string path = overridden(kPeerFilePath)
                               ? call_peer(kPeerFilePath, {fields.as_dict()}).as_text()
                               : filled_path(options_.filepath, fields);
  tell((value ? fmt::format("{} improved to {:.5f}, ", monitor, *value) : "") + "saving model to " +
       path);
  if (overridden(kPeerSaveModel)) {
    call_peer(kPeerSaveModel, {path});
  } else {
    save_weights(model(), path);
  }
  if (value) best_ = value;
}

void BackupAndRestore::configure() {
  check_option(*this, !options_.backup_dir.empty(), "backup_dir", "a folder", options_.backup_dir);
  check_positive_option(*this, "save_freq", options_.save_freq.batches.value_or(1));
}

void BackupAndRestore::on_train_begin(Logs& /*logs*/) {
  since_save_ = 0;
  const bool found = file_exists(prefix() + ".safetensors");
  if (!model().strategy().any(found)) return;
  if (!found) {
    fail(ErrorKind::NotFound,
         "BackupAndRestore: only some ranks find a backup in '{}'. It must be a folder that all "
         "machines share.",
         options_.backup_dir);
  }
  const Variable progress = progress_variable({});
  Checkpoint checkpoint;
  with_backup_members(checkpoint, model(), progress).restore(prefix());
  FitProgress& resumed = TrainingState::of(model()).resumed.emplace();
  std::memcpy(static_cast<void*>(&resumed), progress.snapshot().view().data, sizeof resumed);
}

void BackupAndRestore::save() {
  since_save_ = 0;
  if (!model().strategy().is_chief()) return;
  Checkpoint checkpoint;
  with_backup_members(checkpoint, model(), progress_variable(TrainingState::of(model()).progress))
      .write(prefix());
}

void BackupAndRestore::on_epoch_end(int64_t /*epoch*/, Logs& /*logs*/) {
  if (!options_.save_freq.batches) save();
}

void BackupAndRestore::on_train_batch_end(int64_t /*batch*/, Logs& /*logs*/) {
  if (options_.save_freq.batches && ++since_save_ >= *options_.save_freq.batches) save();
}

void BackupAndRestore::on_train_end(Logs& /*logs*/) {
  if (options_.delete_checkpoint && model().strategy().is_chief()) remove_checkpoint(prefix());
}

}  // namespace ef
