// The built-in metrics that are a mean over examples.
#pragma once

#include "eagerflow/nn/losses.h"
#include "eagerflow/nn/metric.h"

namespace ef::metrics {

// Each function gives 1 for a right prediction and 0 for a wrong one, as floatx().

/// Whether the prediction equals the label.
Tensor accuracy(const Tensor& y_true, const Tensor& y_pred);
/// A prediction above `threshold` stands for 1.
Tensor binary_accuracy(const Tensor& y_true, const Tensor& y_pred, double threshold = 0.5);
/// For one-hot labels.
Tensor categorical_accuracy(const Tensor& y_true, const Tensor& y_pred);
/// For class numbers.
Tensor sparse_categorical_accuracy(const Tensor& y_true, const Tensor& y_pred);
/// Whether fewer than `k` classes score higher than the right one.
Tensor top_k_categorical_accuracy(const Tensor& y_true, const Tensor& y_pred, int64_t k = 5);
Tensor sparse_top_k_categorical_accuracy(const Tensor& y_true, const Tensor& y_pred, int64_t k = 5);

/// The class for a function that has no options.
template <Tensor (*Function)(const Tensor&, const Tensor&), bool HigherIsBetter = false>
class MeanOf : public MeanMetric {
 public:
  using MeanMetric::MeanMetric;
  std::optional<bool> higher_is_better() const override { return HigherIsBetter; }

 protected:
  Tensor per_example(const Tensor& y_true, const Tensor& y_pred) override {
    return Function(y_true, y_pred);
  }
};

using Accuracy = MeanOf<accuracy, true>;
using CategoricalAccuracy = MeanOf<categorical_accuracy, true>;
using SparseCategoricalAccuracy = MeanOf<sparse_categorical_accuracy, true>;
using MeanSquaredError = MeanOf<losses::mean_squared_error>;
using MeanAbsoluteError = MeanOf<losses::mean_absolute_error>;
using MeanAbsolutePercentageError = MeanOf<losses::mean_absolute_percentage_error>;
using MeanSquaredLogarithmicError = MeanOf<losses::mean_squared_logarithmic_error>;
using Poisson = MeanOf<losses::poisson>;
using KLDivergence = MeanOf<losses::kl_divergence>;
using Hinge = MeanOf<losses::hinge>;
using SquaredHinge = MeanOf<losses::squared_hinge>;
using CategoricalHinge = MeanOf<losses::categorical_hinge>;

class LogCoshError : public MeanOf<losses::log_cosh> {
 public:
  using MeanOf::MeanOf;
  void configure() override {
    if (!name_) set_name("logcosh");
    MeanOf::configure();
  }
};

class RootMeanSquaredError : public MeanSquaredError {
 public:
  using MeanSquaredError::MeanSquaredError;
  Nest result() override;
};

/// A mean whose own options come after `name` and `dtype` in positional order.
template <class OwnOptions, bool HigherIsBetter = false>
class MeanWith : public Configured<OwnOptions, MeanMetric> {
 public:
  using Configured<OwnOptions, MeanMetric>::Configured;
  std::optional<bool> higher_is_better() const override { return HigherIsBetter; }
  void list_options(FieldList& fields) override {
    Metric::list_options(fields);  // NOLINT(bugprone-parent-virtual-call): it reverses the order
    this->options_.list_fields(fields);
  }
};

struct BinaryAccuracyOptions {
  double threshold = 0.5;
  EF_OPTIONS(threshold)
};

class BinaryAccuracy : public MeanWith<BinaryAccuracyOptions, true> {
 public:
  using MeanWith::MeanWith;

 protected:
  Tensor per_example(const Tensor& y_true, const Tensor& y_pred) override;
};

struct TopKOptions {
  int64_t k = 5;
  EF_OPTIONS(k)
};

class TopKCategoricalAccuracy : public Configured<TopKOptions, MeanMetric> {
 public:
  using Configured::Configured;
  std::optional<bool> higher_is_better() const override { return true; }

 protected:
  Tensor per_example(const Tensor& y_true, const Tensor& y_pred) override;
};

class SparseTopKCategoricalAccuracy : public TopKCategoricalAccuracy {
 public:
  using TopKCategoricalAccuracy::TopKCategoricalAccuracy;

 protected:
  Tensor per_example(const Tensor& y_true, const Tensor& y_pred) override;
};

/// The cosine itself, unlike the loss.
class CosineSimilarity : public MeanWith<losses::CosineSimilarityOptions, true> {
 public:
  using MeanWith::MeanWith;

 protected:
  Tensor per_example(const Tensor& y_true, const Tensor& y_pred) override;
};

class BinaryCrossentropy : public MeanWith<losses::CrossentropyOptions> {
 public:
  using MeanWith::MeanWith;

 protected:
  Tensor per_example(const Tensor& y_true, const Tensor& y_pred) override;
};

class CategoricalCrossentropy : public MeanWith<losses::CrossentropyOptions> {
 public:
  using MeanWith::MeanWith;
  bool expects_probabilities() const override { return !options_.from_logits; }

 protected:
  Tensor per_example(const Tensor& y_true, const Tensor& y_pred) override;
};

class SparseCategoricalCrossentropy : public MeanWith<losses::SparseCrossentropyOptions> {
 public:
  using MeanWith::MeanWith;
  bool expects_probabilities() const override { return !options_.from_logits; }

 protected:
  Tensor per_example(const Tensor& y_true, const Tensor& y_pred) override;
};

/// The metric that compile() makes of a name, a loss, a function of the host or a metric. For
/// "accuracy" and "crossentropy" the shapes choose the binary, sparse or categorical form.
Handle<Metric> metric_from(const Value& description);

}  // namespace ef::metrics
