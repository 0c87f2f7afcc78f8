// Metrics of yes-or-no decisions. A label other than zero is a yes, and so is a prediction above
// the threshold.
#pragma once

#include "eagerflow/nn/metric.h"

namespace ef::metrics {

/// Keeps the weighted counts of the four outcomes, for each of several thresholds.
class ConfusionMetric : public Metric {
 public:
  using Metric::Metric;

  void update_state(const Tensor& y_true, const Tensor& y_pred,
                    const Tensor& sample_weight = {}) override;
  std::optional<bool> higher_is_better() const override { return true; }
  EF_ATTRIBUTES(Metric, true_positives_, false_positives_, true_negatives_, false_negatives_)

 protected:
  /// Makes the counts, unless they exist and these are their thresholds, or are by label.
  void set_thresholds(const std::vector<double>& thresholds);
  /// Whether each position of the last axis has a column of counts.
  virtual bool counts_by_label() const { return false; }
  /// Makes the counts unless they exist, and checks their shape if they do.
  void make_counts(std::optional<Dim> labels);
  /// Keeps only one position of the last axis.
  static void select_class(int64_t class_id, Tensor& y_true, Tensor& y_pred, Tensor& weights);
  /// Lets a subclass change the three tensors, which have one shape, before they are counted.
  virtual void select(Tensor& /*y_true*/, Tensor& /*y_pred*/, Tensor& /*weights*/) const {}
  /// A result for each threshold, as a scalar if there is only one.
  static Tensor for_each_threshold(const Tensor& results);

  Variable true_positives_, false_positives_, true_negatives_, false_negatives_;

 private:
  Tensor thresholds_;
};

struct OutcomeCountOptions {
  /// In [0, 1]. The default is 0.5.
  std::optional<std::vector<double>> thresholds;
  EF_OPTIONS(thresholds)
};

/// The count of one outcome.
class OutcomeCount : public Configured<OutcomeCountOptions, ConfusionMetric> {
 public:
  using Configured::Configured;
  void configure() override;
};

template <bool Right, bool Positive>
class CountOf : public OutcomeCount {
 public:
  using OutcomeCount::OutcomeCount;
  Nest result() override {
    ensure_configured();
    return for_each_threshold(Right ? (Positive ? true_positives_ : true_negatives_)
                                    : (Positive ? false_positives_ : false_negatives_));
  }
  std::optional<bool> higher_is_better() const override { return Right; }
};

using TruePositives = CountOf<true, true>;
using TrueNegatives = CountOf<true, false>;
using FalsePositives = CountOf<false, true>;
using FalseNegatives = CountOf<false, false>;

struct PrecisionOptions {
  /// In [0, 1]. The default is 0.5, or with `top_k`, none.
  std::optional<std::vector<double>> thresholds;
  /// Only the highest predictions along the last axis can be a yes.
  std::optional<int64_t> top_k;
  /// Counts only this position of the last axis.
  std::optional<int64_t> class_id;
  EF_OPTIONS(thresholds, top_k, class_id)
};

/// What Precision and Recall share.
class RetrievalMetric : public Configured<PrecisionOptions, ConfusionMetric> {
 public:
  using Configured::Configured;
  void configure() override;

 protected:
  void select(Tensor& y_true, Tensor& y_pred, Tensor& weights) const override;
};

/// The share of the predicted yeses that are right.
class Precision : public RetrievalMetric {
 public:
  using RetrievalMetric::RetrievalMetric;
  Nest result() override;
};

/// The share of the true yeses that were predicted.
class Recall : public RetrievalMetric {
 public:
  using RetrievalMetric::RetrievalMetric;
  Nest result() override;
};

struct AUCOptions {
  int64_t num_thresholds = 200;
  /// "ROC" or "PR".
  std::string curve = "ROC";
  /// "interpolation", or for a lower or an upper bound, "minoring" or "majoring".
  std::string summation_method = "interpolation";
  /// Replaces the evenly spaced thresholds.
  std::optional<std::vector<double>> thresholds;
  /// Gives each position of the last axis a curve of its own, and averages their areas.
  bool multi_label = false;
  /// By default the first batch says how many there are.
  std::optional<int64_t> num_labels;
  /// A weight for each position of the last axis.
  std::optional<std::vector<double>> label_weights;
  bool from_logits = false;
  EF_OPTIONS(num_thresholds, curve, summation_method, thresholds, multi_label, num_labels,
             label_weights, from_logits)
};

/// The area under the ROC curve or the precision-recall curve.
class AUC : public Configured<AUCOptions, ConfusionMetric> {
 public:
  using Configured::Configured;
  void configure() override;
  Nest result() override;

 protected:
  void select(Tensor& y_true, Tensor& y_pred, Tensor& weights) const override;
  bool counts_by_label() const override { return options_.multi_label; }

 private:
  Tensor areas() const;
  Tensor interpolated_precision_area() const;
};

struct OperatingPointOptions {
  static constexpr int kRequired = 1;
  /// The least value that the other rate must have.
  double at = 0;
  int64_t num_thresholds = 200;
  /// Counts only this position of the last axis.
  std::optional<int64_t> class_id;
  EF_OPTIONS(at, num_thresholds, class_id)
};

/// The best value of one rate, among the thresholds at which another is high enough.
class OperatingPoint : public Configured<OperatingPointOptions, ConfusionMetric> {
 public:
  enum class Rate : uint8_t { Precision, Recall, Sensitivity, Specificity };

  using Configured::Configured;
  void list_options(FieldList& fields) override;
  void configure() override;
  Nest result() override;

 protected:
  virtual Rate best() const = 0;
  virtual Rate constrained() const = 0;
  void select(Tensor& y_true, Tensor& y_pred, Tensor& weights) const override;

 private:
  Tensor rates(Rate rate) const;
  std::string_view constrained_name() const;
};

template <OperatingPoint::Rate Best, OperatingPoint::Rate Constrained>
class BestAt : public OperatingPoint {
 public:
  using OperatingPoint::OperatingPoint;

 protected:
  Rate best() const override { return Best; }
  Rate constrained() const override { return Constrained; }
};

using PrecisionAtRecall = BestAt<OperatingPoint::Rate::Precision, OperatingPoint::Rate::Recall>;
using RecallAtPrecision = BestAt<OperatingPoint::Rate::Recall, OperatingPoint::Rate::Precision>;
using SensitivityAtSpecificity =
    BestAt<OperatingPoint::Rate::Sensitivity, OperatingPoint::Rate::Specificity>;
using SpecificityAtSensitivity =
    BestAt<OperatingPoint::Rate::Specificity, OperatingPoint::Rate::Sensitivity>;

}  // namespace ef::metrics
