// The losses and metrics that compile() was given. They are matched with the outputs on the first
// batch, since only then are the outputs of a subclassed model known.
#pragma once

#include "eagerflow/model/trainer.h"
#include "model/output_layout.h"

namespace ef {

/// The metric "loss". Keras 2's compute_loss() updates it, while Keras 3 leaves that to the caller.
/// To serve both, a loss is only offered: an update that comes before the step ends replaces it.
class LossTracker final : public metrics::Mean {
 public:
  LossTracker() : Mean({.name = "loss"}) {}

  void offer(Tensor loss, int64_t examples);
  /// Counts the loss that is on offer, if any.
  void commit();
  void withdraw() { offered_ = Tensor(); }
  /// Whether it was given a loss since it was reset.
  bool used() const { return used_; }

  void add_values(const Tensor& values, const Tensor& sample_weight) override;
  Nest result() override;
  void reset_state() override;

 private:
  Tensor offered_;
  int64_t examples_ = 0;
  bool used_ = false;
};

class Objective {
 public:
  explicit Objective(const CompileOptions& options);

  bool has_loss() const;
  /// Whether the losses average or sum a batch. Nothing if they differ, or one is the user's.
  std::optional<Reduction> common_reduction() const;

  /// The weighted sum of the outputs' losses; undefined if there is none.
  Tensor loss(const Trainer& model, const Nest& y, const Nest& y_pred, const Nest& sample_weight);
  void update_metrics(const Trainer& model, const Nest& y, const Nest& y_pred,
                      const Nest& sample_weight);

  /// With several outputs, the mean of each one's loss.
  std::vector<Handle<Metric>> output_loss_metrics() const;
  std::vector<Handle<Metric>> metrics() const;

  std::vector<int64_t> logit_outputs() const { return logit_outputs_; }
  /// Takes the place of looking at the first batch.
  void set_logit_outputs(std::vector<int64_t> outputs);

  void visit_handles(HandleVisitor visit);

 private:
  using Metrics = std::vector<Handle<Metric>>;
  struct Output {
    Handle<Loss> loss;
    Value weight;
    Handle<metrics::Mean> loss_metric;
    Metrics metrics;
    Metrics weighted_metrics;
  };

  void match_outputs(const Trainer& model, const Nest& y_pred);
  void place_metrics(const ForOutputs<Metrics>& given, bool weighted, std::vector<Output>& outputs,
                     std::vector<std::string>& names) const;
  void detect_logits(const OutputParts& predictions);
  /// The prediction as probabilities, if the output was found to give logits.
  Nest as_probabilities(size_t index, const Nest& prediction) const;
  const Nest& labels_for(size_t index, const OutputParts& labels) const;

  ForOutputs<Handle<Loss>> losses_;
  ForOutputs<Value> weights_;
  ForOutputs<Metrics> metrics_;
  ForOutputs<Metrics> weighted_metrics_;
  std::optional<Reduction> common_reduction_;
  bool has_metrics_ = false;

  std::optional<OutputLayout> layout_;
  std::vector<Output> outputs_;
  std::vector<int64_t> logit_outputs_;
  bool logits_checked_ = false;
};

}  // namespace ef
