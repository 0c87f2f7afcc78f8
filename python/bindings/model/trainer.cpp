#include "eagerflow/model/trainer.h"

#include "bindings.h"
#include "core/internal.h"
#include "eagerflow/distribute/strategy.h"
#include "nn/labels.h"
#include "object.h"
#include "runtime/explain.h"

namespace ef::python {
namespace {

using Callbacks = std::vector<Handle<Callback>>;
using Count = std::optional<int64_t>;

ClassWeights class_weights_from(nb::handle pairs) {
  ClassWeights weights;
  for (nb::handle pair : pairs) weights.emplace_back(to_integer(pair[0]), to_real(pair[1]));
  return weights;
}

nb::object logs_to_python(const Logs& logs) { return value_to_python(logs.as_dict()); }

nb::object outputs_to_numpy(const Nest& outputs) {
  return wrap(outputs, [](const Tensor& tensor) { return to_numpy(tensor, false); });
}

/// Python's steps return the results where C++'s only stand for them.
Nest step_results(Trainer& model, Nest returned) {
  return returned.is_none() ? model.metric_results() : std::move(returned);
}

void compile_model(Trainer& model, const Handle<Optimizer>& optimizer, const Value& loss,
                   const Value& loss_weights, const Value& metrics, const Value& weighted_metrics,
                   bool run_eagerly) {
  model.compile({optimizer, loss, loss_weights, metrics, weighted_metrics, run_eagerly});
}

void fit_model(Trainer& model, BatchSource& batches, nb::handle validation, nb::handle given) {
  const auto count = [&](const char* name) { return Convert<Count>::from(given[name]); };
  const CallPathRoot root;
  model.fit(
      batches,
      {.epochs = to_integer(given["epochs"]),
       .verbose = static_cast<Verbosity>(to_integer(given["verbose"])),
       .callbacks = Convert<Callbacks>::from(given["callbacks"]),
       .validation_split = to_real(given["validation_split"]),
       .validation_batches = validation.is_none() ? nullptr : nb::cast<BatchSource*>(validation),
       .class_weight = class_weights_from(given["class_weight"]),
       .initial_epoch = to_integer(given["initial_epoch"]),
       .steps_per_epoch = count("steps_per_epoch"),
       .validation_steps = count("validation_steps"),
       .validation_batch_size = count("validation_batch_size"),
       .validation_freq = to_integer(given["validation_freq"]),
       .validation_epochs =
           Convert<std::optional<std::vector<int64_t>>>::from(given["validation_epochs"])});
}

RunOptions run_options(int verbose, Count steps, Callbacks callbacks) {
  return {.verbose = static_cast<Verbosity>(verbose),
          .steps = steps,
          .callbacks = std::move(callbacks)};
}

}  // namespace

EF_BINDINGS(trainer) {
  def(m, "model_compile(model, optimizer, loss, loss_weights, metrics, weighted_metrics, eager)",
      "Chooses how to train.", &compile_model);
  def(m, "model_fit(model, batches, validation, options)", "Trains.", &fit_model);
  def(m, "model_evaluate(model, batches, verbose, steps, callbacks)", "The logs of one pass.",
      [](Trainer& model, BatchSource& batches, int verbose, Count steps, Callbacks callbacks) {
        const CallPathRoot root;
        return logs_to_python(model.evaluate(batches, run_options(verbose, steps, callbacks)));
      });
  def(m, "model_predict(model, batches, verbose, steps, callbacks)", "The outputs of one pass.",
      [](Trainer& model, BatchSource& batches, int verbose, Count steps, Callbacks callbacks) {
        const CallPathRoot root;
        return outputs_to_numpy(model.predict(batches, run_options(verbose, steps, callbacks)));
      });
  def(m, "model_train_on_batch(model, data, class_weight, reset_metrics)", "One training step.",
      [](Trainer& model, const Nest& data, nb::handle class_weight, bool reset) {
        const CallPathRoot root;
        return logs_to_python(
            model.train_on_batch(unpack_batch(data), class_weights_from(class_weight), reset));
      });
  def(m, "model_test_on_batch(model, data, reset_metrics)", "One step of evaluation.",
      [](Trainer& model, const Nest& data, bool reset) {
        const CallPathRoot root;
        return logs_to_python(model.test_on_batch(unpack_batch(data), reset));
      });
  def(m, "model_predict_on_batch(model, x)", "The outputs for one batch, as arrays.",
      [](Trainer& model, const Nest& x) {
        const CallPathRoot root;
        return outputs_to_numpy(model.predict_on_batch(x));
      });

  def(m, "model_train_step(model, data)", "The built-in training step.",
      [](Trainer& model, const Nest& data) { return step_results(model, model.train_step(data)); });
  def(m, "model_test_step(model, data)", "The built-in step of evaluation.",
      [](Trainer& model, const Nest& data) { return step_results(model, model.test_step(data)); });
  def(m, "model_predict_step(model, data)", "The built-in step of prediction.",
      [](Trainer& model, const Nest& data) { return model.predict_step(data); });
  def(m, "model_compute_loss(model, x, y, y_pred, sample_weight, training)",
      "The compiled loss plus the layers' losses.",
      [](Trainer& model, const Nest& x, Labels y, Labels y_pred, Labels weight, bool training) {
        return model.compute_loss({x, y.nest, weight.nest}, y_pred.nest, training);
      });
  def(m, "model_compiled_loss(model, y, y_pred, sample_weight, further_terms)",
      "The compiled loss plus further terms.",
      [](Trainer& model, Labels y, Labels y_pred, Labels weight, const std::vector<Tensor>& terms) {
        return model.compiled_loss(y.nest, y_pred.nest, weight.nest, terms);
      });
  def(m, "model_update_compiled_metrics(model, y, y_pred, sample_weight)",
      "Adds a batch to the compiled metrics.",
      [](Trainer& model, Labels y, Labels y_pred, Labels weight) {
        model.update_compiled_metrics(y.nest, y_pred.nest, weight.nest);
      });

  def(m, "model_metrics(model)", "All metrics.", [](Trainer& model) { return model.metrics(); });
  def(m, "model_compiled_metrics(model)", "The metrics that compile() was given.",
      [](Trainer& model) { return model.compiled_metrics(); });
  def(m, "model_loss_tracker(model)", "The metric 'loss'.",
      [](Trainer& model) { return model.loss_tracker(); });
  def(m, "model_reset_metrics(model)", "Resets all metrics.",
      [](Trainer& model) { model.reset_metrics(); });
  def(m, "model_metric_results(model)", "The result of each metric.",
      [](Trainer& model) { return model.metric_results(); });
  def(m, "model_strategy(model)", "The replicas that train it.",
      [](Trainer& model) { return model.strategy(); });
  def(m, "model_optimizer(model)", "The optimizer.",
      [](Trainer& model) { return model.optimizer(); });
  def(m, "model_set_optimizer(model, optimizer)", "Sets the optimizer.",
      [](Trainer& model, const Handle<Optimizer>& optimizer) { model.set_optimizer(optimizer); });
  def(m, "model_explanation(model)", "The report on the last step, as text and as SVG.",
      [](Trainer& model) {
        const StepLog* log = model.last_step_log();
        return log ? explanation_of(*log) : explanation_of(StepLog());
      });
  def(m, "model_data_float_type(model)", "What floating-point data is converted to.",
      [](Trainer& model) { return model.data_float_type(); });
}

}  // namespace ef::python
