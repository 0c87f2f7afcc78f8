#include "eagerflow/model/checkpoint.h"

#include <ctime>

#include "core/fail.h"
#include "model/saved_members.h"

namespace ef {
namespace {

double seconds_since_1970() {
  std::timespec now{};
  std::timespec_get(&now, TIME_UTC);
  return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
}

void make_latest_checkpoint(const std::string& prefix) {
  write_checkpoint_list(folder_of(prefix), {{prefix}});
}

void drop_from_list(CheckpointList& list, size_t position) {
  list.prefixes.erase(list.prefixes.begin() + position);
  list.times.erase(list.times.begin() + position);
}

}  // namespace

void save_weights(Module& model, const std::string& prefix) {
  write_checkpoint(prefix, capture_state({borrowed_module(model)}));
  make_latest_checkpoint(prefix);
}

RestoreStatus load_weights(Module& model, const std::string& prefix) {
  RestoreStatus status = restore_state(read_checkpoint(prefix), {borrowed_module(model)}, false);
  if (status.restored_count() == 0 && !model.variables().empty()) {
    fail(ErrorKind::Value,
         "load_weights: nothing in '{}' belongs to the model '{}'. Was it saved from another "
         "model, or by a Checkpoint, which gives the model a name?",
         prefix, model.name());
  }
  return status;
}

Checkpoint::Checkpoint() : save_counter(Tensor::integer(0, int64), false, "save_counter") {}

Checkpoint& Checkpoint::add(std::string name, Value member) {
  bool taken = name == "save_counter";
  for (const auto& [earlier, value] : named_) taken = taken || earlier == name;
  if (taken) fail(ErrorKind::Value, "Checkpoint: it already has a member named '{}'.", name);
  if (saved_members_of(Value::list({member})).empty()) {
    fail(ErrorKind::Value, "Checkpoint: '{}' is {}, which holds no variable or module.", name,
         to_string(member));
  }
  named_.emplace_back(std::move(name), std::move(member));
  return *this;
}

Checkpoint& Checkpoint::add(std::string name, Module& member) {
  return add(std::move(name), borrowed_module(member));
}

Checkpoint& Checkpoint::add(std::string name, DatasetIterator& iterator) {
  return add(std::move(name), borrowed_iterator(iterator));
}

std::vector<Value> Checkpoint::roots() {
  std::vector<Value> roots{borrowed_module(*this)};
  if (!root_.is_none()) roots.push_back(root_);
  return roots;
}

void Checkpoint::write(const std::string& prefix) {
  write_checkpoint(prefix, capture_state(roots()));
}

std::string Checkpoint::write_numbered(const std::string& prefix, std::optional<int64_t> number) {
  const Tensor before = save_counter.snapshot();
  const int64_t count = before.item<int64_t>() + 1;
  const std::string numbered = fmt::format("{}-{}", prefix, number.value_or(count));
  save_counter.restore(Tensor::integer(count, save_counter.dtype()));
  try {
    write(numbered);
  } catch (...) {
    save_counter.restore(before);
    throw;
  }
  return numbered;
}

std::string Checkpoint::save(const std::string& prefix) {
  const std::string numbered = write_numbered(prefix);
  make_latest_checkpoint(numbered);
  return numbered;
}

RestoreStatus Checkpoint::restore(const std::string& prefix) {
  return restore_state(read_checkpoint(prefix), roots(), true);
}

void Checkpoint::visit_handles(HandleVisitor visit) {
  Module::visit_handles(visit);
  for (auto& [name, member] : named_) member.visit_handles(visit);
  root_.visit_handles(visit);
}

CheckpointManager::CheckpointManager(Checkpoint& checkpoint, std::string directory,
                                     CheckpointManagerOptions options)
    : checkpoint_(&checkpoint),
      directory_(std::move(directory)),
      options_(std::move(options)),
      list_(read_checkpoint_list(directory_)) {
  if (options_.max_to_keep.value_or(1) < 1) {
    fail(ErrorKind::Value, "CheckpointManager: `max_to_keep` must be positive or None, not {}.",
         *options_.max_to_keep);
  }
  if (options_.checkpoint_name.find('/') != std::string::npos) {
    fail(ErrorKind::Value, "CheckpointManager: `checkpoint_name` cannot name a folder: '{}'.",
         options_.checkpoint_name);
  }
  if (!directory_.empty() && !directory_.ends_with('/')) directory_ += '/';
  if (!list_.last_preserved_time) list_.last_preserved_time = seconds_since_1970();
}

std::string CheckpointManager::save(std::optional<int64_t> number) {
  const std::string prefix =
      checkpoint_->write_numbered(directory_ + options_.checkpoint_name, number);
  CheckpointList list = list_;
  for (size_t i = list.prefixes.size(); i-- > 0;) {
    if (list.prefixes[i] == prefix) drop_from_list(list, i);
  }
  list.prefixes.push_back(prefix);
  list.times.push_back(seconds_since_1970());

  std::vector<std::string> outdated;
  const std::optional<double> hours = options_.keep_checkpoint_every_n_hours;
  while (std::ssize(list.prefixes) > options_.max_to_keep.value_or(INT64_MAX)) {
    if (hours > 0 && list.times[0] - *list.last_preserved_time >= *hours * 3600) {
      list.last_preserved_time = list.times[0];
    } else {
      outdated.push_back(list.prefixes[0]);
    }
    drop_from_list(list, 0);
  }
  // Nothing is deleted until the list names the new checkpoint.
  write_checkpoint_list(directory_, list);
  list_ = std::move(list);
  for (const std::string& old : outdated) remove_checkpoint(old);
  return prefix;
}

std::optional<std::string> CheckpointManager::latest_checkpoint() const {
  return list_.prefixes.empty() ? std::nullopt : std::optional(list_.prefixes.back());
}

}  // namespace ef
