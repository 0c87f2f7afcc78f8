#include "eagerflow/nn/metrics.h"

#include "bindings.h"
#include "nn/labels.h"
#include "object.h"

namespace ef::python {

EF_BINDINGS(metrics) {
  using namespace metrics;
  def(m, "metric_update_state(metric, y_true, y_pred, sample_weight=None)", "Adds a batch.",
      [](Metric& metric, Labels y_true, Labels y_pred, const Tensor& sample_weight) {
        metric.update_nested(y_true.nest, y_pred.nest, sample_weight);
      });
  def(m, "metric_add_values(metric, values, sample_weight=None)", "Adds values to a sum or a mean.",
      [](Sum& metric, const Tensor& values, const Tensor& sample_weight) {
        metric.add_values(values, sample_weight);
      });
  def(m, "metric_result(metric)", "The result so far.",
      [](Metric& metric) { return metric.result(); });
  def(m, "metric_reset_state(metric)", "Forgets all batches.",
      [](Metric& metric) { metric.reset_state(); });
  def(m, "metric_dtype(metric)", "The name of the dtype of a metric's state.",
      [](Metric& metric) { return name_of(metric.dtype()); });
  def(m, "metric_track(metric, variable)", "Makes a variable part of a metric's state.",
      [](Metric& metric, const Variable& variable) { return metric.track(variable); });
  def(m, "member_metrics(module)", "The metrics among the members of a layer and those inside it.",
      [](Module& module) { return member_metrics(module); });

  def(m, "binary_accuracy(y_true, y_pred, threshold=0.5)",
      "The share of the last axis where `y_pred > threshold` agrees with the label.",
      &binary_accuracy);
  def(m, "categorical_accuracy(y_true, y_pred)",
      "1 where the highest score is that of the one-hot label, else 0.", &categorical_accuracy);
  def(m, "sparse_categorical_accuracy(y_true, y_pred)",
      "1 where the highest score is that of the class number, else 0.",
      &sparse_categorical_accuracy);
  def(m, "top_k_categorical_accuracy(y_true, y_pred, k=5)",
      "1 where the one-hot label is among the `k` highest scores, else 0.",
      &top_k_categorical_accuracy);
  def(m, "sparse_top_k_categorical_accuracy(y_true, y_pred, k=5, !from_sorted_ids=False)",
      "1 where the class number is among the `k` highest scores, else 0.",
      &sparse_top_k_categorical_accuracy);
}

}  // namespace ef::python
