// What a Trainer keeps, and the running of one batch.
#pragma once

#include <memory>

#include "eagerflow/distribute/strategy.h"
#include "model/objective.h"
#include "nn/step_site.h"

namespace ef {

class GradientTape;

enum class Phase : uint8_t { Train, Test, Predict };

/// How far fit() has got. Backups store it as a vector of int64.
struct FitProgress {
  /// The step that comes next.
  int64_t epoch = 0;
  int64_t batch = 0;
  /// The passes over the data that were begun, and the batches taken from one that is open.
  int64_t passes = 0;
  int64_t taken = 0;
  int64_t pass_is_open = 0;
  /// Whether the open pass began in an earlier epoch.
  int64_t pass_is_older = 0;
  int64_t examples_in_pass = 0;
  /// Of the global random stream, when the last pass began.
  int64_t pass_counter = 0;
};

class TrainingState {
 public:
  static TrainingState& of(Trainer& model) { return *model.state_; }

  /// Runs the step of `phase`, or what the model's peer overrides it with, inside a Step.
  /// With `portion`, `data` is this replica's part of the batch.
  Nest run_step(Trainer& model, Phase phase, const Nest& data, const Portion* portion = nullptr);
  /// run_step() on a whole batch, which several replicas divide.
  Nest run_on_batch(Trainer& model, Phase phase, const Nest& data);
  /// Reads what a step of training or testing returned, or the metrics that it stands for.
  Logs logs_of(Trainer& model, const Nest& step_result) const;
  /// Resets the metrics, in whatever way the model's peer does that.
  static void reset_metrics(Trainer& model);
  /// Throws a Value error that opens with `method` unless the model is compiled.
  void require_compiled(std::string_view method) const;

  /// Finds out whether the next steps must put back the `trainable` flags of compile().
  void check_trainable(const Trainer& model, bool report);
  /// Reports, on a C++ model's first step, a trainable variable that it read but does not hold.
  void check_members(const Trainer& model, const GradientTape& tape);
  /// Counts a training batch towards the number of examples, while that is unknown.
  void count_examples(int64_t seen);

  /// Adds what add_metric() reported to the means, once in each step.
  void tally_added_metrics(const Trainer& model);
  /// The layers' losses, with the default KL terms weighted for a batch of this many examples.
  Tensor add_layer_losses(const Trainer& model, Tensor total, int64_t examples);

  /// Takes the strategy whose scope is open, if it has several replicas.
  void adopt_current_strategy();
  /// The strategy for a run that is about to begin. The first run gets the chief's weights.
  Strategy strategy_for_run(Trainer& model);
  /// Gives all replicas the chief's weights and optimizer state.
  void mirror_training(Trainer& model) const;

  Strategy strategy = Strategy::current();
  Handle<Optimizer> optimizer;
  /// Shared, so that a step can finish with the one that it began with.
  std::shared_ptr<Objective> objective;
  Handle<LossTracker> loss_tracker;
  std::vector<Handle<metrics::Mean>> added_metrics;
  TrainableState trainable_at_compile;

  int64_t example_count = 0;
  bool example_count_is_final = false;
  /// Stands in for `example_count` in a model that is evaluated before it is trained.
  int64_t evaluated_examples = 0;
  std::atomic<const StepLog*> last_log = nullptr;

  FitProgress progress;
  /// Where the fit() that is beginning should go on from.
  std::optional<FitProgress> resumed;
  /// The global stream's seed and counter when a model that was loaded had been saved.
  std::optional<std::pair<int64_t, int64_t>> saved_stream;

 private:
  Nest run_in_step(Trainer& model, Phase phase, const Nest& data);
  /// Runs `step` under the strategy, and returns what all replicas' results come to.
  Nest run_as_replica(Phase phase, const Portion& portion, FunctionRef<Nest()> step) const;

  StepSite sites_[3];
  bool mirrored_ = false;
  bool trainable_changed_ = false;
  bool reported_trainable_ = false;
  bool reported_kl_ = false;
  bool checked_members_ = false;
  /// The number of the step in which add_metric()'s values were last counted.
  int64_t tallied_step_ = -1;
};

/// The batch with its sample weights multiplied by the weight of each example's class.
Nest with_class_weights(const Nest& data, const ClassWeights& class_weight);

}  // namespace ef
