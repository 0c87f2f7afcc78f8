#include "eagerflow/nn/metrics.h"

#include "core/fail.h"
#include "eagerflow/nn/backend.h"
#include "eagerflow/nn/registry.h"
#include "eagerflow/ops/create.h"
#include "eagerflow/ops/math.h"
#include "eagerflow/ops/reduce.h"
#include "eagerflow/ops/shape.h"
#include "nn/builtin_classes.h"
#include "nn/weighting.h"

namespace ef::metrics {
namespace {

Tensor matches(const Tensor& a, const Tensor& b) { return cast(equal(a, b), floatx()); }

/// What "accuracy" and "crossentropy" stand for. The shapes choose the form on each update, so the
/// metric exists from compile() on.
class MetricByShape final : public MeanMetric {
 public:
  MetricByShape(bool is_accuracy, std::string name)
      : MeanMetric({.name = std::move(name)}), is_accuracy_(is_accuracy) {}

  Handle<Metric> clone(std::string name) override {
    return make<MetricByShape>(is_accuracy_, std::move(name));
  }
  std::optional<bool> higher_is_better() const override { return is_accuracy_; }
  bool expects_probabilities() const override { return !is_accuracy_; }

 protected:
  Tensor per_example(const Tensor& y_true, const Tensor& y_pred) override {
    if (y_pred.rank() < 2 || y_pred.dim(-1) == 1) {
      return is_accuracy_ ? binary_accuracy(y_true, y_pred)
                          : losses::binary_crossentropy(y_true, y_pred);
    }
    if (y_true.rank() < y_pred.rank() || y_true.dim(-1) == 1) {
      return is_accuracy_ ? sparse_categorical_accuracy(y_true, y_pred)
                          : losses::sparse_categorical_crossentropy(y_true, y_pred);
    }
    return is_accuracy_ ? categorical_accuracy(y_true, y_pred)
                        : losses::categorical_crossentropy(y_true, y_pred);
  }

 private:
  bool is_accuracy_;
};

Handle<Metric> metric_named(const std::string& name) {
  if (name == "accuracy" || name == "acc") return make<MetricByShape>(true, name);
  if (name == "crossentropy" || name == "ce") return make<MetricByShape>(false, name);
  if (!find_class(Metric::kFamily, name) && find_class(Loss::kFamily, name)) {
    return make<MeanMetricWrapper>({.fn = name.c_str()}, {.name = name});
  }
  Handle<Metric> metric = name.c_str();
  metric->set_name(name);
  return metric;
}

}  // namespace

Tensor accuracy(const Tensor& y_true, const Tensor& y_pred) {
  Tensor truth = y_true;
  Tensor guess = cast(y_pred, y_true.dtype() == DType::String ? DType::String : float64);
  if (truth.dtype() != DType::String) truth = cast(truth, float64);
  match_ranks(truth, guess);
  truth = with_same_shape("accuracy", truth, guess,
                          "To compare classes, use categorical_accuracy or its sparse form.");
  return matches(truth, guess);
}

Tensor binary_accuracy(const Tensor& y_true, const Tensor& y_pred, double threshold) {
  Tensor truth = cast(y_true, floatx());
  Tensor guess = is_floating(y_pred.dtype()) ? y_pred : cast(y_pred, floatx());
  match_ranks(truth, guess);
  const Tensor right = matches(truth, cast(guess > threshold, floatx()));
  return right.shape().has_rank() && right.rank() == 0 ? right : reduce_mean(right, -1);
}

Tensor categorical_accuracy(const Tensor& y_true, const Tensor& y_pred) {
  const Tensor labels = with_same_shape("categorical_accuracy", y_true, y_pred,
                                        "For class numbers, use sparse_categorical_accuracy.");
  const Tensor truth = labels.dtype() == bool_ ? cast(labels, int32) : labels;
  return matches(argmax(truth, -1), argmax(y_pred, -1));
}

Tensor sparse_categorical_accuracy(const Tensor& y_true, const Tensor& y_pred) {
  const Tensor labels = class_numbers("sparse_categorical_accuracy", y_true, y_pred);
  return matches(labels, argmax(y_pred, -1, labels.dtype()));
}

Tensor sparse_top_k_categorical_accuracy(const Tensor& y_true, const Tensor& y_pred, int64_t k) {
  const Tensor labels = class_numbers("sparse_top_k_categorical_accuracy", y_true, y_pred);
  const Tensor is_label =
      equal(expand_dims(labels, -1), range(0, y_pred.dim(-1), 1, labels.dtype()));
  const Tensor score = reduce_sum(where(is_label, y_pred, 0), -1, true);
  const Tensor valid = reduce_any(is_label & equal(y_pred, y_pred), -1);  // in range, and not NaN
  return cast(valid & (count_nonzero(y_pred > score, -1) < k), floatx());
}

Tensor top_k_categorical_accuracy(const Tensor& y_true, const Tensor& y_pred, int64_t k) {
  const Tensor labels =
      with_same_shape("top_k_categorical_accuracy", y_true, y_pred,
                      "For class numbers, use sparse_top_k_categorical_accuracy.");
  return sparse_top_k_categorical_accuracy(argmax(cast(labels, floatx()), -1), y_pred, k);
}

Nest RootMeanSquaredError::result() { return sqrt(Mean::result()); }

Tensor BinaryAccuracy::per_example(const Tensor& y_true, const Tensor& y_pred) {
  return binary_accuracy(y_true, y_pred, options_.threshold);
}

Tensor TopKCategoricalAccuracy::per_example(const Tensor& y_true, const Tensor& y_pred) {
  return top_k_categorical_accuracy(y_true, y_pred, options_.k);
}

Tensor SparseTopKCategoricalAccuracy::per_example(const Tensor& y_true, const Tensor& y_pred) {
  return sparse_top_k_categorical_accuracy(y_true, y_pred, options_.k);
}

Tensor CosineSimilarity::per_example(const Tensor& y_true, const Tensor& y_pred) {
  return -losses::cosine_similarity(y_true, y_pred, options_.axis);
}

Tensor BinaryCrossentropy::per_example(const Tensor& y_true, const Tensor& y_pred) {
  return losses::binary_crossentropy(y_true, y_pred, options_);
}

Tensor CategoricalCrossentropy::per_example(const Tensor& y_true, const Tensor& y_pred) {
  return losses::categorical_crossentropy(y_true, y_pred, options_);
}

Tensor SparseCategoricalCrossentropy::per_example(const Tensor& y_true, const Tensor& y_pred) {
  return losses::sparse_categorical_crossentropy(y_true, y_pred, options_);
}

Handle<Metric> metric_from(const Value& description) {
  if (description.is_text()) return metric_named(description.as_text());
  Object* object = description.object().object();
  if (auto* metric = dynamic_cast<Metric*>(object)) return *metric;
  if (description.kind() != Value::Kind::Object) {
    fail(ErrorKind::Value, "A metric must be a name, a function, a Loss or a Metric, not {}.",
         to_string(description));
  }
  MeanMetricWrapperOptions options;
  from_value(description, options.fn);
  return make<MeanMetricWrapper>(std::move(options));
}

}  // namespace ef::metrics

namespace ef {

void register_metrics() {
  using namespace metrics;
  register_class<Metric>("Metric");
  register_class<Sum>("Sum");
  register_class<Mean>("Mean");
  register_class<MeanMetricWrapper>("MeanMetricWrapper");
  register_class<Accuracy>("Accuracy");
  register_class<BinaryAccuracy>("BinaryAccuracy");
  register_class<CategoricalAccuracy>("CategoricalAccuracy");
  register_class<SparseCategoricalAccuracy>("SparseCategoricalAccuracy");
  register_class<TopKCategoricalAccuracy>("TopKCategoricalAccuracy");
  register_class<SparseTopKCategoricalAccuracy>("SparseTopKCategoricalAccuracy");
  register_class<MeanSquaredError>("MeanSquaredError", "mse");
  register_class<RootMeanSquaredError>("RootMeanSquaredError");
  register_class<MeanAbsoluteError>("MeanAbsoluteError", "mae");
  register_class<MeanAbsolutePercentageError>("MeanAbsolutePercentageError", "mape");
  register_class<MeanSquaredLogarithmicError>("MeanSquaredLogarithmicError", "msle");
  register_class<LogCoshError>("LogCoshError", "logcosh");
  register_class<Poisson>("Poisson");
  register_class<KLDivergence>("KLDivergence", "kld kullback_leibler_divergence");
  register_class<Hinge>("Hinge");
  register_class<SquaredHinge>("SquaredHinge");
  register_class<CategoricalHinge>("CategoricalHinge");
  register_class<CosineSimilarity>("CosineSimilarity");
  register_class<BinaryCrossentropy>("BinaryCrossentropy", "bce");
  register_class<CategoricalCrossentropy>("CategoricalCrossentropy");
  register_class<SparseCategoricalCrossentropy>("SparseCategoricalCrossentropy");
}

}  // namespace ef
