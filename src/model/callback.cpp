#include "eagerflow/model/callback.h"

#include <algorithm>
#include <exception>

#include "core/fail.h"
#include "eagerflow/distribute/strategy.h"
#include "eagerflow/model/callbacks.h"
#include "eagerflow/model/trainer.h"
#include "model/callback_list.h"

namespace ef {
namespace {

// In the order of CallbackHook.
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
constinit Method kChiefOnly{"_runs_on_chief_only"};
constinit Method kAttachCallback{"_attach"};

}  // namespace

bool Callback::peer_overrides_hook(CallbackHook hook) const {
  return peer() && (overridden(kHookMethods[static_cast<int>(hook)]) ||
                    (hook == CallbackHook::TrainBatchBegin && overridden(kOnBatchBegin)) ||
                    (hook == CallbackHook::TrainBatchEnd && overridden(kOnBatchEnd)));
}

bool Callback::runs_on_chief_only() const { return overridden(kChiefOnly); }

void Callback::notify(CallbackHook hook, int64_t index, Logs& logs, bool to_peer) {
  if (!to_peer) return run_hook(hook, index, logs);
  const char* name = kHookMethods[static_cast<int>(hook)].name;
  logs = Logs(call_peer(kCallHook, {name, index, logs.as_dict()}));
}

void Callback::run_hook(CallbackHook hook, int64_t index, Logs& logs) {
  // clang-format off
  switch (hook) {
    case CallbackHook::TrainBegin: return on_train_begin(logs);
    case CallbackHook::TrainEnd: return on_train_end(logs);
    case CallbackHook::TrainBatchBegin: return on_train_batch_begin(index, logs);
    case CallbackHook::TrainBatchEnd: return on_train_batch_end(index, logs);
    case CallbackHook::TestBegin: return on_test_begin(logs);
    case CallbackHook::TestEnd: return on_test_end(logs);
    case CallbackHook::TestBatchBegin: return on_test_batch_begin(index, logs);
    case CallbackHook::TestBatchEnd: return on_test_batch_end(index, logs);
    case CallbackHook::PredictBegin: return on_predict_begin(logs);
    case CallbackHook::PredictEnd: return on_predict_end(logs);
    case CallbackHook::PredictBatchBegin: return on_predict_batch_begin(index, logs);
    case CallbackHook::PredictBatchEnd: return on_predict_batch_end(index, logs);
    case CallbackHook::EpochBegin: return on_epoch_begin(index, logs);
    case CallbackHook::EpochEnd: return on_epoch_end(index, logs);
  }
  // clang-format on
}

std::optional<CallbackHook> hook_named(std::string_view name) {
  for (size_t i = 0; i < std::size(kHookMethods); ++i) {
    if (kHookMethods[i].name == name) return static_cast<CallbackHook>(i);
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
  if (!model.strategy().is_chief()) {
    std::erase_if(callbacks_, [](const auto& callback) { return callback->runs_on_chief_only(); });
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

void CallbackList::notify(CallbackHook hook, int64_t index, Logs& logs) const {
  for (const Handle<Callback>& callback : callbacks_) {
    callback->notify(hook, index, logs, callback->peer_overrides_hook(hook));
  }
}

bool CallbackList::notify(CallbackHook hook, int64_t index) const {
  Logs logs;
  bool reached_peer = false;
  for (const Handle<Callback>& callback : callbacks_) {
    const bool to_peer = callback->peer_overrides_hook(hook);
    callback->notify(hook, index, logs, to_peer);
    reached_peer |= to_peer;
  }
  return reached_peer;
}

bool CallbackList::notify_batch_end(CallbackHook hook, int64_t index,
                                    FunctionRef<Logs()> make_logs) const {
  SmallVector<bool, 16> to_peer;
  bool wanted = false;
  for (const Handle<Callback>& callback : callbacks_) {
    wanted |=
        to_peer.emplace_back(callback->peer_overrides_hook(hook)) || callback->reads_batch_logs();
  }
  Logs logs = wanted ? make_logs() : Logs();
  for (size_t i = 0; i < callbacks_.size(); ++i)
    callbacks_[i]->notify(hook, index, logs, to_peer[i]);
  return wanted;
}

}  // namespace ef
