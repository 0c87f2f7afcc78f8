// fit(), evaluate(), predict() and their forms for one batch.
#include <algorithm>

#include "core/fail.h"
#include "core/machine.h"
#include "eagerflow/core/host.h"
#include "eagerflow/data/array_batches.h"
#include "eagerflow/data/dataset_batches.h"
#include "eagerflow/ops/math.h"
#include "eagerflow/ops/random.h"
#include "eagerflow/ops/shape.h"
#include "model/callback_list.h"
#include "model/step_batches.h"
#include "model/training_state.h"

namespace ef {
namespace {

void check_at_least(std::string_view name, std::optional<int64_t> value, int64_t least) {
  if (value.value_or(least) >= least) return;
  fail(ErrorKind::Value, "`{}` must be at least {}, but it is {}.", name, least, *value);
}

[[noreturn]] void fail_without_batches(std::string_view method) {
  fail(ErrorKind::Value, "{}: the data has no batches. Is it empty, or a generator that has ended?",
       method);
}

/// Between batches, lets the user interrupt, and now and then lets the host's other threads run,
/// which small steps never do. Python hands its lock over only to a thread that has waited 5 ms
/// without being woken, so more frequent pauses would starve that thread.
void yield_between_batches() {
  constexpr int64_t kNanosecondsBetweenPauses = 12'000'000;
  thread_local int64_t last_pause = 0;
  if (now_nanoseconds() - last_pause > kNanosecondsBetweenPauses) {
    { const BlockingRegion pause; }
    last_pause = now_nanoseconds();
  }
  host().check_interrupt();
}

RunParameters parameters_of_pass(StepBatches& batches, const RunOptions& options) {
  check_at_least("steps", options.steps, 1);
  std::optional<int64_t> steps = batches.batch_count();
  if (options.steps) steps = std::min(*options.steps, steps.value_or(*options.steps));
  return {options.verbose, 1, steps};
}

/// Calls `run` with the number and the data of each batch of one pass, and returns their count.
int64_t for_each_batch(StepBatches& batches, std::optional<int64_t> limit, bool& stop,
                       FunctionRef<void(int64_t, const Nest&)> run) {
  batches.start();
  int64_t count = 0;
  for (; count != limit && !batches.agreed(stop); ++count) {
    yield_between_batches();
    const std::optional<Nest> data = batches.next();
    if (!data) break;
    run(count, *data);
  }
  batches.finish();
  return count;
}

Logs evaluate_pass(Trainer& model, TrainingState& state, StepBatches& batches,
                   std::optional<int64_t> steps, const CallbackList& callbacks) {
  model.stop_evaluating = false;
  callbacks.notify(CallbackHook::TestBegin);
  TrainingState::reset_metrics(model);
  const std::optional<int64_t> examples = batches.example_count();
  state.evaluated_examples = examples.value_or(0);
  Nest result;
  const auto run = [&](int64_t batch, const Nest& data) {
    callbacks.notify(CallbackHook::TestBatchBegin, batch);
    if (!examples) state.evaluated_examples += batches.examples_in(data);
    result = state.run_step(model, Phase::Test, data, batches.portion());
    callbacks.notify_batch_end(CallbackHook::TestBatchEnd, batch,
                               [&] { return state.logs_of(model, result); });
  };
  if (for_each_batch(batches, steps, model.stop_evaluating, run) == 0 && !model.stop_evaluating) {
    fail_without_batches("evaluate");
  }
  Logs logs = state.logs_of(model, result);
  callbacks.notify(CallbackHook::TestEnd, 0, logs);
  return logs;
}

/// One call of fit().
class FitRun {
 public:
  FitRun(Trainer& model, TrainingState& state, StepBatches& batches, StepBatches* validation,
         const FitOptions& options, std::vector<Handle<Callback>> callbacks)
      : model_(model),
        state_(state),
        batches_(batches),
        validation_(validation),
        options_(options),
        callbacks_(model, std::move(callbacks),
                   {options.verbose, options.epochs,
                    options.steps_per_epoch ? options.steps_per_epoch : batches.batch_count(),
                    validation != nullptr}) {}

  void run() {
    const std::optional<int64_t> examples = batches_.example_count();
    state_.example_count_is_final = examples.has_value();
    if (examples) state_.example_count = *examples;
    model_.stop_training = false;
    progress_ = {.epoch = options_.initial_epoch};
    state_.resumed.reset();
    if (state_.saved_stream && options_.initial_epoch > 0) {
      RandomStream::global().reset(state_.saved_stream->first, state_.saved_stream->second);
    }
    callbacks_.notify(CallbackHook::TrainBegin);
    state_.mirror_training(model_);
    state_.saved_stream.reset();
    if (state_.resumed) resume(*state_.resumed);
    Logs logs;
    for (int64_t epoch = progress_.epoch; epoch < options_.epochs; ++epoch) {
      if (batches_.agreed(model_.stop_training)) break;
      if (progress_.batch == 0 && !has_batch_for_epoch(epoch)) break;
      logs = run_epoch(epoch);
      if (validates_after(epoch + 1)) {
        for (const auto& [name, value] :
             evaluate_pass(model_, state_, *validation_, options_.validation_steps, callbacks_)) {
          logs.set("val_" + name, value);
        }
      }
      progress_.epoch = epoch + 1;
      progress_.batch = 0;
      state_.progress = progress_;
      callbacks_.notify(CallbackHook::EpochEnd, epoch, logs);
    }
    if (progress_.pass_is_open) batches_.finish();
    if (const Handle<Optimizer> optimizer = model_.optimizer()) {
      optimizer->finalize_variable_values(optimizer->trained_variables());
    }
    callbacks_.notify(CallbackHook::TrainEnd, 0, logs);
    batches_.agreed(model_.stop_training);  // no rank goes on before the chief has saved
  }

 private:
  /// Brings the data to where an earlier run had got: sources may count their passes, and draw
  /// from the global stream when one begins.
  void resume(const FitProgress& earlier) {
    const RandomStream& stream = RandomStream::global();
    const int64_t counter = stream.counter();
    for (int64_t pass = 1; pass <= earlier.passes; ++pass) {
      yield_between_batches();
      stream.reset(stream.seed(), earlier.pass_counter);
      batches_.start();
      if (pass < earlier.passes || !earlier.pass_is_open) batches_.finish();
    }
    for (int64_t batch = 0; earlier.pass_is_open && batch < earlier.taken; ++batch) {
      yield_between_batches();
      if (!batches_.next()) break;
    }
    stream.reset(stream.seed(), counter);
    progress_ = earlier;
  }

  bool validates_after(int64_t epochs) const {
    if (!validation_) return false;
    const auto& listed = options_.validation_epochs;
    return listed ? std::count(listed->begin(), listed->end(), epochs) > 0
                  : epochs % options_.validation_freq == 0;
  }

  /// The next batch of the pass that is open, or of a new one. Nothing ends the pass.
  std::optional<Nest> next_batch() {
    if (waiting_) return std::exchange(waiting_, std::nullopt);
    if (!std::exchange(progress_.pass_is_open, true)) {
      ++progress_.passes;
      progress_.pass_counter = RandomStream::global().counter();
      batches_.start();
      progress_.taken = progress_.examples_in_pass = 0;
    }
    std::optional<Nest> data = batches_.next();
    ++progress_.taken;
    if (!data) {
      progress_.pass_is_open = false;
      batches_.finish();
      if (!state_.example_count_is_final && progress_.examples_in_pass > 0) {
        state_.example_count = progress_.examples_in_pass;
        state_.example_count_is_final = true;
      }
    }
    return data;
  }

  /// Whether there is any data left. A source of known length is not read ahead, so that it may
  /// depend on what the callbacks do when the epoch begins.
  bool has_batch_for_epoch(int64_t epoch) {
    progress_.pass_is_older = progress_.pass_is_open;
    const std::optional<int64_t> count = batches_.batch_count();
    if (count > 0) return true;
    if (!count) waiting_ = next_batch_of_epoch();
    if (waiting_) return true;
    if (epoch == options_.initial_epoch) fail_without_batches("fit");
    report_shortage();
    return false;
  }

  /// An epoch of a fixed number of steps may finish one pass and begin another.
  std::optional<Nest> next_batch_of_epoch() {
    std::optional<Nest> data = next_batch();
    return !data && std::exchange(progress_.pass_is_older, false) ? next_batch() : data;
  }

  void report_shortage() {
    if (std::exchange(reported_shortage_, true) || !state_.strategy.is_chief()) return;
    host().report(
        "fit() ran out of data. A generator or a dataset must give `steps_per_epoch * epochs` "
        "batches, or be one that can be iterated again for each epoch.");
  }

  Logs run_epoch(int64_t epoch) {
    TrainingState::reset_metrics(model_);
    callbacks_.notify(CallbackHook::EpochBegin, epoch);
    Nest result;
    bool user_code_ran = true;
    const int64_t limit = options_.steps_per_epoch.value_or(INT64_MAX);
    for (int64_t batch = progress_.batch; batch < limit && !batches_.agreed(model_.stop_training);
         ++batch) {
      yield_between_batches();
      std::optional<Nest> data = next_batch_of_epoch();
      if (!data) {
        if (options_.steps_per_epoch || batch == 0) report_shortage();
        break;
      }
      if (!state_.example_count_is_final) {
        progress_.examples_in_pass += batches_.examples_in(*data);
        state_.count_examples(progress_.examples_in_pass);
      }
      if (!options_.class_weight.empty()) data = with_class_weights(*data, options_.class_weight);
      user_code_ran |= callbacks_.notify(CallbackHook::TrainBatchBegin, batch);
      if (user_code_ran) state_.check_trainable(model_, true);
      result = state_.run_step(model_, Phase::Train, *data, batches_.portion());
      progress_.batch = batch + 1;
      state_.progress = progress_;
      user_code_ran = callbacks_.notify_batch_end(CallbackHook::TrainBatchEnd, batch,
                                                  [&] { return state_.logs_of(model_, result); });
    }
    return state_.logs_of(model_, result);
  }

  Trainer& model_;
  TrainingState& state_;
  StepBatches& batches_;
  StepBatches* validation_;
  const FitOptions& options_;
  CallbackList callbacks_;

  std::optional<Nest> waiting_;
  /// It is copied to the model's state after each step, since a callback may fit the model too.
  FitProgress progress_;
  bool reported_shortage_ = false;
};

Nest join_batches(const std::vector<Nest>& batches) {
  if (batches.size() == 1) return batches[0];
  std::vector<std::vector<Tensor>> pieces(batches[0].flatten().size());
  for (const Nest& batch : batches) {
    if (!batch.same_structure(batches[0])) {
      fail(ErrorKind::Value, "predict: one batch gave {} and another {}.", to_string(batches[0]),
           to_string(batch));
    }
    auto piece = pieces.begin();
    batch.for_each([&](const Tensor& tensor) { (piece++)->push_back(tensor); });
  }
  std::vector<Tensor> joined;
  for (std::vector<Tensor>& parts : pieces) {
    joined.push_back(parts[0].rank() == 0 ? stack(parts) : concat(parts, 0));
    parts.clear();
  }
  return batches[0].pack(joined);
}

/// The data with its floating-point tensors converted as ArrayBatches converts them.
Nest converted_batch(const Trainer& model, const Nest& data) {
  const DType float_type = model.data_float_type();
  return data.map([&](const Tensor& x) {
    return is_floating(x.dtype()) && x.dtype() != float_type ? cast(x, float_type) : x;
  });
}

}  // namespace

Handle<History> Trainer::fit(const Nest& x, const Nest& y, const FitOptions& options) {
  ArrayBatches batches(pack_batch(x, y, options.sample_weight),
                       {options.batch_size, options.shuffle}, data_float_type());
  FitOptions rest = options;
  rest.sample_weight = {};
  return fit(batches, rest);
}

Handle<History> Trainer::fit(BatchSource& batches, const FitOptions& options) {
  state_->require_compiled("fit");
  check_at_least("epochs", options.epochs, 0);
  check_at_least("steps_per_epoch", options.steps_per_epoch, 1);
  check_at_least("validation_steps", options.validation_steps, 1);
  check_at_least("validation_freq", options.validation_freq, 1);
  if (!options.sample_weight.is_none()) {
    fail(ErrorKind::Value, "fit: with a source of batches, each batch holds its sample weights.");
  }
  const GraphScope no_graph(nullptr);

  BatchSource* training = &batches;
  BatchSource* validation = options.validation_batches;
  std::optional<DatasetBatches> from_dataset;
  if (!validation && options.validation_dataset) {
    validation = &from_dataset.emplace(*options.validation_dataset);
  }
  std::optional<ArrayBatches> kept;
  std::optional<ArrayBatches> held_out;
  const int64_t validation_size = options.validation_batch_size.value_or(options.batch_size);
  if (const Batch& given = options.validation_data; !validation && !given.x.is_none()) {
    validation = &held_out.emplace(pack_batch(given.x, given.y, given.sample_weight),
                                   ArrayBatches::Options{validation_size}, data_float_type());
  } else if (!validation && options.validation_split != 0) {
    const auto* arrays = dynamic_cast<ArrayBatches*>(&batches);
    if (!arrays) {
      fail(ErrorKind::Value,
           "fit: `validation_split` needs arrays or tensors. With a dataset or a generator, pass "
           "`validation_data`.");
    }
    training = &kept.emplace(*arrays);
    validation = &held_out.emplace(kept->split_off(options.validation_split, validation_size));
  }
  if (validation == training && options.steps_per_epoch && batches.batch_count()) {
    fail(ErrorKind::Value, "fit: with `steps_per_epoch`, validation needs a source of its own.");
  }

  std::vector<Handle<Callback>> callbacks = options.callbacks;
  Handle<History> history;
  for (const Handle<Callback>& callback : callbacks) {
    if (auto* given = dynamic_cast<History*>(callback.get())) history = *given;
  }
  if (!history) callbacks.push_back(history = make<History>());
  const Strategy strategy = state_->strategy_for_run(*this);
  StepBatches training_steps(strategy, *training);
  std::optional<StepBatches> validation_steps;
  if (validation) validation_steps.emplace(strategy, *validation);
  FitRun(*this, *state_, training_steps, validation ? &*validation_steps : nullptr, options,
         std::move(callbacks))
      .run();
  return history;
}

Logs Trainer::evaluate(const Nest& x, const Nest& y, const RunOptions& options) {
  ArrayBatches batches(pack_batch(x, y, options.sample_weight), {options.batch_size},
                       data_float_type());
  RunOptions rest = options;
  rest.sample_weight = {};
  return evaluate(batches, rest);
}

Logs Trainer::evaluate(BatchSource& batches, const RunOptions& options) {
  state_->require_compiled("evaluate");
  if (!options.sample_weight.is_none()) {
    fail(ErrorKind::Value, "evaluate: with a source of batches, each holds its sample weights.");
  }
  const GraphScope no_graph(nullptr);
  StepBatches steps(state_->strategy_for_run(*this), batches);
  const CallbackList callbacks(*this, options.callbacks, parameters_of_pass(steps, options));
  return evaluate_pass(*this, *state_, steps, options.steps, callbacks);
}

Nest Trainer::predict(const Nest& x, const RunOptions& options) {
  if (x.is_tensor() && options.callbacks.empty() && options.verbose == Verbosity::Silent &&
      !options.steps && x.tensor().rank() > 0 && batch_size_of(x) <= options.batch_size) {
    return predict_on_batch(x);
  }
  ArrayBatches batches(pack_batch(x), {options.batch_size}, data_float_type());
  return predict(batches, options);
}

Nest Trainer::predict(BatchSource& batches, const RunOptions& options) {
  const GraphScope no_graph(nullptr);
  StepBatches steps(state_->strategy_for_run(*this), batches);
  const CallbackList callbacks(*this, options.callbacks, parameters_of_pass(steps, options));
  if (stop_predicting) stop_predicting = false;  // so threads that predict at once only read it
  callbacks.notify(CallbackHook::PredictBegin);
  std::vector<Nest> outputs;
  for_each_batch(steps, options.steps, stop_predicting, [&](int64_t batch, const Nest& data) {
    callbacks.notify(CallbackHook::PredictBatchBegin, batch);
    outputs.push_back(state_->run_step(*this, Phase::Predict, data, steps.portion()));
    callbacks.notify_batch_end(CallbackHook::PredictBatchEnd, batch, [&] {
      Logs logs;
      logs.set("outputs", outputs.back());
      return logs;
    });
  });
  if (outputs.empty()) fail_without_batches("predict");
  callbacks.notify(CallbackHook::PredictEnd);
  return join_batches(outputs);
}

Logs Trainer::train_on_batch(const Batch& batch, const ClassWeights& class_weight,
                             bool reset_metrics) {
  state_->require_compiled("train_on_batch");
  const GraphScope no_graph(nullptr);
  if (reset_metrics) TrainingState::reset_metrics(*this);
  Nest data = converted_batch(*this, pack_batch(batch.x, batch.y, batch.sample_weight));
  if (!class_weight.empty()) data = with_class_weights(data, class_weight);
  state_->count_examples(state_->example_count + batch_size_of(data));
  state_->check_trainable(*this, false);
  return state_->logs_of(*this, state_->run_on_batch(*this, Phase::Train, data));
}

Logs Trainer::test_on_batch(const Batch& batch, bool reset_metrics) {
  state_->require_compiled("test_on_batch");
  const GraphScope no_graph(nullptr);
  if (reset_metrics) TrainingState::reset_metrics(*this);
  const Nest data = converted_batch(*this, pack_batch(batch.x, batch.y, batch.sample_weight));
  return state_->logs_of(*this, state_->run_on_batch(*this, Phase::Test, data));
}

Nest Trainer::predict_on_batch(const Nest& x) {
  const GraphScope no_graph(nullptr);
  return state_->run_step(*this, Phase::Predict, converted_batch(*this, pack_batch(x)));
}

}  // namespace ef
