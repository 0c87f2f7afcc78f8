#include "eagerflow/model/callback.h"

#include <algorithm>
#include <exception>

#include "core/fail.h"
#include "eagerflow/model/callbacks.h"
#include "eagerflow/model/trainer.h"
#include "model/callback_list.h"

namespace ef {
namespace {

// In the order of Hook.
constinit Method kHookMethods[] = {
    {"on_train_begin"},   {"on_train_end"},   {"on_train_batch_begin"},   {"on_train_batch_end"},
    {"on_test_begin"},    {"on_test_end"},    {"on_test_batch_begin"},    {"on_test_batch_end"},
    {"on_predict_begin"}, {"on_predict_end"}, {"on_predict_batch_begin"}, {"on_predict_batch_end"},
    {"on_epoch_begin"},   {"on_epoch_end"},
};
// Older names for the hooks of a training batch.
constinit Method kOnBatchBegin{"on_batch_begin"};
constinit Method kOnBatchEnd{"on_batch_end"};
// The host's glue.
constinit Method kCallHook{"_call_hook"};
constinit Method kAttachCallback{"_attach"};

}  // namespace

bool Callback::peer_overrides_hook(Hook hook) const {
  return peer() && (overridden(kHookMethods[static_cast<int>(hook)]) ||
                    (hook == Hook::TrainBatchBegin && overridden(kOnBatchBegin)) ||
                    (hook == Hook::TrainBatchEnd && overridden(kOnBatchEnd)));
}

void Callback::notify(Hook hook, int64_t index, Logs& logs) {
  if (!peer_overrides_hook(hook)) return run_hook(hook, index, logs);
  const char* name = kHookMethods[static_cast<int>(hook)].name;
  logs = Logs(call_peer(kCallHook, {name, index, logs.as_dict()}));
}

void Callback::run_hook(Hook hook, int64_t index, Logs& logs) {
  // clang-format off
  switch (hook) {
    case Hook::TrainBegin: return on_train_begin(logs);
    case Hook::TrainEnd: return on_train_end(logs);
    case Hook::TrainBatchBegin: return on_train_batch_begin(index, logs);
    case Hook::TrainBatchEnd: return on_train_batch_end(index, logs);
    case Hook::TestBegin: return on_test_begin(logs);
    case Hook::TestEnd: return on_test_end(logs);
    case Hook::TestBatchBegin: return on_test_batch_begin(index, logs);
    case Hook::TestBatchEnd: return on_test_batch_end(index, logs);
    case Hook::PredictBegin: return on_predict_begin(logs);
    case Hook::PredictEnd: return on_predict_end(logs);
    case Hook::PredictBatchBegin: return on_predict_batch_begin(index, logs);
    case Hook::PredictBatchEnd: return on_predict_batch_end(index, logs);
    case Hook::EpochBegin: return on_epoch_begin(index, logs);
    case Hook::EpochEnd: return on_epoch_end(index, logs);
  }
  // clang-format on
}

std::optional<Hook> hook_named(std::string_view name) {
  for (size_t i = 0; i < std::size(kHookMethods); ++i) {
    if (kHookMethods[i].name == name) return static_cast<Hook>(i);
  }
  return std::nullopt;
}

void Callback::attach(Trainer& model, const RunParameters& parameters) {
  set_model(&model);
  parameters_ = parameters;
  if (!peer()) return;
  const Value steps = parameters.steps ? Value(*parameters.steps) : Value();
  const Value params = Value::dict({{"verbose", static_cast<int>(parameters.verbose)},
                                    {"epochs", parameters.epochs},
                                    {"steps", steps}});
  call_peer(kAttachCallback, {AnyHandle(&model), params});
}

void Callback::set_model(Trainer* model) {
  model_owner_ = AnyHandle(model && model->peer() ? model : nullptr);
  model_ = model;
}

Trainer& Callback::model() const {
  if (model_ && (model_owner_ || !peer())) return *model_;
  fail(ErrorKind::Runtime, "The callback {} has no model. Pass it to fit(), or call set_model().",
       class_name());
}

void Callback::visit_handles(HandleVisitor visit) {
  Object::visit_handles(visit);
  visit(model_owner_);
}

void History::on_train_begin(Logs& /*logs*/) {
  epochs_.clear();
  logs_.clear();
}

void History::on_epoch_end(int64_t epoch, Logs& logs) {
  epochs_.push_back(epoch);
  logs_.push_back(logs);
}

std::vector<double> History::series(std::string_view name) const {
  std::vector<double> values;
  for (const Logs& logs : logs_) {
    if (const std::optional<double> value = logs.number(name)) values.push_back(*value);
  }
  if (!values.empty()) return values;
  fail(ErrorKind::Key, "No epoch logged a number named '{}'. The last one logged: {}.", name,
       logs_.empty() ? "nothing" : logs_.back().names());
}

void History::visit_handles(HandleVisitor visit) {
  Callback::visit_handles(visit);
  visit_field(logs_, visit);
}

CallbackList::CallbackList(Trainer& model, std::vector<Handle<Callback>> callbacks,
                           const RunParameters& parameters)
    : callbacks_(std::move(callbacks)), exceptions_in_flight_(std::uncaught_exceptions()) {
  bool has_progress = false;
  for (const Handle<Callback>& callback : callbacks_) {
    if (!callback) fail(ErrorKind::Value, "`callbacks` holds None.");
    has_progress = has_progress || dynamic_cast<ProgbarLogger*>(callback.get());
  }
  if (!has_progress && parameters.verbose != Verbosity::Silent) {
    callbacks_.push_back(make<ProgbarLogger>());
  }
  for (const Handle<Callback>& callback : callbacks_) callback->attach(model, parameters);
}

CallbackList::~CallbackList() {
  const bool aborted = std::uncaught_exceptions() > exceptions_in_flight_;
  for (const Handle<Callback>& callback : callbacks_) {
    if (aborted) callback->on_abort();
    if (!callback->peer()) callback->set_model(nullptr);
  }
}

void CallbackList::notify(Hook hook, int64_t index, Logs& logs) const {
  for (const Handle<Callback>& callback : callbacks_) callback->notify(hook, index, logs);
}

void CallbackList::notify(Hook hook, int64_t index) const {
  Logs logs;
  notify(hook, index, logs);
}

bool CallbackList::overrides(Hook hook) const {
  return std::any_of(callbacks_.begin(), callbacks_.end(), [&](const Handle<Callback>& callback) {
    return callback->peer_overrides_hook(hook);
  });
}

bool CallbackList::wants_logs(Hook hook) const {
  bool wanted = overrides(hook);
  for (const Handle<Callback>& callback : callbacks_) wanted |= callback->reads_batch_logs();
  return wanted;
}

}  // namespace ef
