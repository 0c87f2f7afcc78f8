// The part of a Model that trains it:
//
//   model->compile({.optimizer = "adam", .loss = "mse", .metrics = {"mae"}});
//   auto history = model->fit(x, y, {.batch_size = 64, .epochs = 5, .validation_split = 0.1});
//   double error = model->evaluate(test_x, test_y)["mae"];
//
// Each batch runs inside one Step, so its code runs as written and is compiled underneath.
#pragma once

#include <memory>

#include "eagerflow/data/batch_source.h"
#include "eagerflow/data/dataset.h"
#include "eagerflow/model/callback.h"
#include "eagerflow/nn/layer.h"
#include "eagerflow/nn/metric.h"
#include "eagerflow/nn/optimizer.h"

namespace ef {

class StepLog;
class Strategy;
class TrainingState;

/// One item for all outputs, a list with one for each, or a dict by their names.
struct PerOutput : Value {
  using Value::Value;
  PerOutput() = default;
  PerOutput(Value value) : Value(std::move(value)) {}
  PerOutput(std::initializer_list<Value> items) : Value(list(items)) {}
};

struct CompileOptions {
  Handle<Optimizer> optimizer = "rmsprop";
  /// Names or Loss objects. None leaves an output without a loss.
  PerOutput loss;
  /// Numbers, or variables, which are read on each step.
  PerOutput loss_weights;
  /// Names or Metric objects, or for several outputs, lists of them.
  PerOutput metrics;
  /// Metrics that also get the sample weights.
  PerOutput weighted_metrics;
  /// Runs each op at once.
  bool run_eagerly = false;
};

/// The weight of each class that does not weigh 1.
using ClassWeights = std::vector<std::pair<int64_t, double>>;

/// Options marked "Arrays" apply only when the data is tensors.
struct FitOptions {
  /// Arrays.
  int64_t batch_size = 32;
  /// The number of the epoch before which training ends.
  int64_t epochs = 1;
  Verbosity verbose = Verbosity::Progress;
  std::vector<Handle<Callback>> callbacks;
  /// Arrays: the share of the rows, taken from the end, to validate on instead of training on.
  double validation_split = 0;
  /// What to validate on: tensors, a dataset of batches, or another source of them.
  Batch validation_data;
  std::optional<Dataset> validation_dataset;
  BatchSource* validation_batches = nullptr;
  /// Arrays.
  bool shuffle = true;
  ClassWeights class_weight;
  /// Arrays.
  Nest sample_weight;
  int64_t initial_epoch = 0;
  /// Without it, an epoch is one pass. With it, a pass goes on from epoch to epoch.
  std::optional<int64_t> steps_per_epoch;
  std::optional<int64_t> validation_steps;
  /// The default is `batch_size`.
  std::optional<int64_t> validation_batch_size;
  /// Validates after every this many epochs, or if `validation_epochs` is given, after those.
  int64_t validation_freq = 1;
  /// They count from 1.
  std::optional<std::vector<int64_t>> validation_epochs;
};

/// For evaluate() and predict().
struct RunOptions {
  /// Arrays.
  int64_t batch_size = 32;
  Verbosity verbose = Verbosity::Silent;
  /// Arrays, in evaluate().
  Nest sample_weight;
  std::optional<int64_t> steps;
  std::vector<Handle<Callback>> callbacks;
};

/// What a model has found out while it was trained. It belongs with the saved model.
struct TrainingFacts {
  /// The outputs whose loss expects probabilities but was given logits, by position.
  std::vector<int64_t> logit_outputs;
  /// What a default KL term is divided by: the number of training examples, or of those seen.
  int64_t example_count = 0;
  bool example_count_is_final = false;
};

class Trainer : public Layer {
 public:
  explicit Trainer(LayerOptions options = {});
  ~Trainer() override;

  /// Chooses how to train, and fixes which weights are trained.
  void compile(CompileOptions options);
  bool compiled() const;

  Handle<History> fit(const Nest& x, const Nest& y, const FitOptions& options = {});
  Handle<History> fit(BatchSource& batches, const FitOptions& options = {});
  Logs evaluate(const Nest& x, const Nest& y, const RunOptions& options = {});
  Logs evaluate(BatchSource& batches, const RunOptions& options = {});
  /// The outputs of all batches, joined along axis 0.
  Nest predict(const Nest& x, const RunOptions& options = {});
  Nest predict(BatchSource& batches, const RunOptions& options = {});
  /// The same for a dataset of batches.
  Handle<History> fit(const Dataset& batches, const FitOptions& options = {});
  Logs evaluate(const Dataset& batches, const RunOptions& options = {});
  Nest predict(const Dataset& batches, const RunOptions& options = {});

  /// Without `reset_metrics`, the results include the batches since the last reset.
  Logs train_on_batch(const Batch& batch, const ClassWeights& class_weight = {},
                      bool reset_metrics = true);
  Logs test_on_batch(const Batch& batch, bool reset_metrics = true);
  Nest predict_on_batch(const Nest& x);

  // What one batch does: see unpack_batch(). The first two return a dict of what to log, or None
  // to log the results of metrics().
  virtual Nest train_step(const Nest& data);
  virtual Nest test_step(const Nest& data);
  virtual Nest predict_step(const Nest& data);
  /// The compiled loss plus the layers' losses.
  virtual Tensor compute_loss(const Batch& batch, const Nest& y_pred, bool training);
  /// Updates the compiled metrics, and returns what the step returns.
  virtual Nest compute_metrics(const Batch& batch, const Nest& y_pred);

  /// The compiled loss plus `further_terms`, which it also adds to the metric "loss".
  Tensor compiled_loss(const Nest& y, const Nest& y_pred, const Nest& sample_weight = {},
                       std::span<const Tensor> further_terms = {});
  void update_compiled_metrics(const Nest& y, const Nest& y_pred, const Nest& sample_weight = {});

  /// "loss", each output's loss, the compiled metrics, then the metrics that are members of the
  /// model or its layers, and those of add_metric().
  std::vector<Handle<Metric>> metrics();
  /// metrics(), or what a peer overrides it with.
  std::vector<Handle<Metric>> reported_metrics();
  std::vector<Handle<Metric>> compiled_metrics() const;
  void reset_metrics();
  /// A dict of the results of reported_metrics().
  Nest metric_results();

  /// Null before compile().
  const Handle<Optimizer>& optimizer() const;
  void set_optimizer(Handle<Optimizer> optimizer);
  /// The metric "loss". Null before compile().
  Handle<Metric> loss_tracker() const;

  /// What floating-point data is converted to: floatx(), or float64 for a float64 model.
  DType data_float_type() const;

  /// That in whose scope it was made, compiled or run.
  const Strategy& strategy() const;

  TrainingFacts training_facts() const;
  /// Call it after compile().
  void set_training_facts(const TrainingFacts& facts);
  /// The log of the kind of step that ran last; null if none has.
  const StepLog* last_step_log() const;

  void visit_handles(HandleVisitor visit) override;
  EF_ATTRIBUTES(Layer, run_eagerly, stop_training, stop_evaluating, stop_predicting)

  bool run_eagerly = false;
  /// A callback sets one of these to end the run after the current batch.
  bool stop_training = false;
  bool stop_evaluating = false;
  bool stop_predicting = false;

 private:
  friend class TrainingState;
  std::unique_ptr<TrainingState> state_;
};

}  // namespace ef
