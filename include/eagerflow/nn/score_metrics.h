// Metrics that keep statistics for each class or output: F-scores, R2 and intersection over union.
#pragma once

#include "eagerflow/nn/metric.h"

namespace ef::metrics {

/// Sums over the examples, for each column of (examples, columns) labels and predictions. The first
/// batch says how many columns there are.
class ColumnMetric : public Metric {
 public:
  using Metric::Metric;
  void update_state(const Tensor& y_true, const Tensor& y_pred,
                    const Tensor& sample_weight = {}) override;
  std::optional<bool> higher_is_better() const override { return true; }

 protected:
  /// What each element adds to each of the sums.
  virtual std::vector<Tensor> terms(const Tensor& y_true, const Tensor& y_pred) const = 0;
  /// The weighted sums of terms(). Before the first batch, `count` single zeros.
  std::vector<Tensor> sums(size_t count) const;

  /// How many examples with a weight other than zero it was given.
  Variable examples_;

 private:
  Variable sums_;
};

struct FBetaScoreOptions {
  /// "micro", "macro" or "weighted". Without it, the result has a score for each class.
  std::optional<std::string> average;
  /// How many times more recall counts than precision.
  double beta = 1;
  /// A prediction above it is a yes. Without it, the highest of each example is.
  std::optional<double> threshold;
  EF_OPTIONS(average, beta, threshold)
};

/// The weighted harmonic mean of precision and recall, for one-hot or multi-hot labels.
class FBetaScore : public Configured<FBetaScoreOptions, ColumnMetric> {
 public:
  using Configured::Configured;
  void configure() override;
  Nest result() override;

 protected:
  std::vector<Tensor> terms(const Tensor& y_true, const Tensor& y_pred) const override;
  virtual std::string_view usual_name() const { return "fbeta_score"; }
};

/// The harmonic mean of precision and recall.
class F1Score : public FBetaScore {
 public:
  using FBetaScore::FBetaScore;
  void list_options(FieldList& fields) override;

 protected:
  std::string_view usual_name() const override { return "f1_score"; }
};

struct R2ScoreOptions {
  /// Or "variance_weighted_average". Without it, the result has a score for each output.
  std::optional<std::string> class_aggregation = "uniform_average";
  /// If it is positive, the score is adjusted for this many explanatory variables.
  int64_t num_regressors = 0;
  EF_OPTIONS(class_aggregation, num_regressors)
};

/// The share of the labels' variance that the predictions explain.
class R2Score : public Configured<R2ScoreOptions, ColumnMetric> {
 public:
  using Configured::Configured;
  void configure() override;
  Nest result() override;

 protected:
  std::vector<Tensor> terms(const Tensor& y_true, const Tensor& y_pred) const override;
};

struct IoUOptions {
  static constexpr int kRequired = 2;
  int64_t num_classes = 0;
  /// The classes to average over. The default is all.
  std::optional<std::vector<int64_t>> target_class_ids;
  /// Elements with this label are not counted.
  std::optional<int64_t> ignore_class;
  /// Whether they are class numbers, rather than a score for each class along `axis`.
  bool sparse_y_true = true;
  bool sparse_y_pred = true;
  int axis = -1;
};

/// Intersection over union, averaged over those of the target classes that occur.
class IoU : public Metric {
 public:
  using Options = IoUOptions;

  explicit IoU(IoUOptions options = {}, MetricOptions common = {});
  void update_state(const Tensor& y_true, const Tensor& y_pred,
                    const Tensor& sample_weight = {}) override;
  Nest result() override;
  std::optional<bool> higher_is_better() const override { return true; }
  void list_options(FieldList& fields) override;
  void configure() override;
  EF_ATTRIBUTES(Metric, total_cm_)

 protected:
  /// Lists the options that follow the number of classes and the target classes.
  void list_later_options(FieldList& fields, bool one_hot);

  IoUOptions options_;

 private:
  /// The confusion matrix: a row for each label and a column for each prediction.
  Variable total_cm_;
};

/// IoU over all classes.
class MeanIoU : public IoU {
 public:
  struct Options : IoUOptions {
    static constexpr int kRequired = 1;
  };
  explicit MeanIoU(int64_t num_classes = 0, MetricOptions common = {});
  void list_options(FieldList& fields) override;
};

/// IoU for one-hot labels and a score for each class.
class OneHotIoU : public IoU {
 public:
  explicit OneHotIoU(IoUOptions options = {}, MetricOptions common = {});
  void list_options(FieldList& fields) override;
};

/// MeanIoU for one-hot labels and a score for each class.
class OneHotMeanIoU : public MeanIoU {
 public:
  explicit OneHotMeanIoU(int64_t num_classes = 0, MetricOptions common = {});
  void list_options(FieldList& fields) override;
};

/// IoU for labels of 0 and 1. A prediction of at least `threshold` stands for 1.
class BinaryIoU : public IoU {
 public:
  struct Options {};
  explicit BinaryIoU(std::vector<int64_t> target_class_ids = {0, 1}, double threshold = 0.5,
                     MetricOptions common = {});
  void update_state(const Tensor& y_true, const Tensor& y_pred,
                    const Tensor& sample_weight = {}) override;
  void list_options(FieldList& fields) override;

 private:
  double threshold_;
};

}  // namespace ef::metrics
