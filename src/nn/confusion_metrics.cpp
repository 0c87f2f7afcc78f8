#include "eagerflow/nn/confusion_metrics.h"

#include <algorithm>
#include <limits>

#include "core/fail.h"
#include "eagerflow/nn/backend.h"
#include "eagerflow/nn/registry.h"
#include "eagerflow/ops/activation.h"
#include "eagerflow/ops/create.h"
#include "eagerflow/ops/index.h"
#include "eagerflow/ops/matmul.h"
#include "eagerflow/ops/reduce.h"
#include "eagerflow/ops/shape.h"
#include "nn/builtin_classes.h"
#include "nn/weighting.h"

namespace ef::metrics {
namespace {

constexpr double kBelowAnyScore = -std::numeric_limits<double>::infinity();

std::vector<double> checked_thresholds(const Metric& metric,
                                       const std::optional<std::vector<double>>& thresholds,
                                       double fallback) {
  if (!thresholds) return {fallback};
  for (double threshold : *thresholds) {
    if (threshold >= 0 && threshold <= 1) continue;
    fail(ErrorKind::Value, "{}: thresholds must be in [0, 1], but one is {}.", metric.class_name(),
         threshold);
  }
  return *thresholds;
}

Tensor share_of(const Tensor& part, const Tensor& rest) { return divide_no_nan(part, part + rest); }

/// The values at the lower and at the upper threshold of each interval.
Tensor interval_starts(const Tensor& x) { return strided_slice(x, {Slice{none, -1}}); }
Tensor interval_ends(const Tensor& x) { return strided_slice(x, {Slice{1}}); }
Tensor interval_falls(const Tensor& x) { return interval_starts(x) - interval_ends(x); }

}  // namespace

void ConfusionMetric::set_thresholds(const std::vector<double>& thresholds) {
  Metric::configure();
  const auto count = static_cast<int64_t>(thresholds.size());
  if (true_positives_.defined() && differ(true_positives_.shape()[0], count)) {
    fail(ErrorKind::Value, "The number of thresholds of the metric '{}' cannot be changed.",
         name());
  }
  thresholds_ = constant(thresholds, {count, 1});
  if (true_positives_.defined()) return;
  true_positives_ = add_state("true_positives", {count});
  false_positives_ = add_state("false_positives", {count});
  true_negatives_ = add_state("true_negatives", {count});
  false_negatives_ = add_state("false_negatives", {count});
}

void ConfusionMetric::update_state(const Tensor& y_true, const Tensor& y_pred,
                                   const Tensor& sample_weight) {
  ensure_configured();
  const DType type = dtype();
  Tensor truth = cast(y_true, bool_);
  Tensor guess = cast(y_pred, type);
  match_ranks(truth, guess);
  check_same_shape(name(), truth, guess, "It needs a label of 0 or 1 for each prediction.");
  Tensor weights = masked_weights(sample_weight, mask_of(y_pred), type);
  if (weights.defined()) {
    weights = align_weights(name(), guess, weights);
    check_same_shape(name(), truth, guess, "The sample weights have too many axes.");
    weights = broadcast_to(pad_rank(weights, guess.rank()), guess.shape());
  } else {
    weights = ones_like(guess);
  }
  select(truth, guess, weights);

  // Each product has a row for each threshold, and columns for the true yeses and the true noes.
  const Tensor by_label =
      reshape(stack({where(truth, weights, 0), where(truth, 0, weights)}, -1), {-1, 2});
  const Tensor said_yes = reshape(guess, {1, -1}) > cast(thresholds_, type);
  const std::vector<Tensor> yeses = unstack(matmul(cast(said_yes, type), by_label), 1);
  const std::vector<Tensor> noes = unstack(matmul(cast(!said_yes, type), by_label), 1);
  true_positives_.assign(true_positives_ + yeses[0]);
  false_positives_.assign(false_positives_ + yeses[1]);
  false_negatives_.assign(false_negatives_ + noes[0]);
  true_negatives_.assign(true_negatives_ + noes[1]);
}

Tensor ConfusionMetric::for_each_threshold(const Tensor& results) {
  return results.dim(0) == 1 ? squeeze(results) : results;
}

void OutcomeCount::configure() {
  set_thresholds(checked_thresholds(*this, options_.thresholds, 0.5));
}

void RetrievalMetric::configure() {
  if (options_.top_k.value_or(1) < 1 || options_.class_id.value_or(0) < 0) {
    fail(ErrorKind::Value, "{}: `top_k` must be positive and `class_id` must not be negative.",
         class_name());
  }
  set_thresholds(
      checked_thresholds(*this, options_.thresholds, options_.top_k ? kBelowAnyScore : 0.5));
}

void RetrievalMetric::select(Tensor& y_true, Tensor& y_pred, Tensor& weights) const {
  if (options_.top_k) {
    const Tensor best = one_hot(top_k(y_pred, *options_.top_k).indices, y_pred.dim(-1));
    y_pred = where(reduce_sum(best, -2) > 0, y_pred, kBelowAnyScore);
  }
  if (options_.class_id) {
    for (Tensor* x : {&y_true, &y_pred, &weights}) {
      *x = strided_slice(*x, {ellipsis, *options_.class_id});
    }
  }
}

Nest Precision::result() {
  ensure_configured();
  return for_each_threshold(share_of(true_positives_, false_positives_));
}

Nest Recall::result() {
  ensure_configured();
  return for_each_threshold(share_of(true_positives_, false_negatives_));
}

void AUC::configure() {
  if (options_.multi_label) {
    fail(ErrorKind::NotImplemented, "AUC: `multi_label=True` is not implemented.");
  }
  std::transform(options_.curve.begin(), options_.curve.end(), options_.curve.begin(), ::toupper);
  const std::string& method = options_.summation_method;
  if ((options_.curve != "ROC" && options_.curve != "PR") ||
      (method != "interpolation" && method != "minoring" && method != "majoring")) {
    fail(
        ErrorKind::Value,
        "AUC: `curve` must be 'ROC' or 'PR', and `summation_method` 'interpolation', 'minoring' or "
        "'majoring', but they are '{}' and '{}'.",
        options_.curve, method);
  }
  std::vector<double> thresholds;
  if (options_.thresholds) {
    thresholds = checked_thresholds(*this, options_.thresholds, 0);
    std::sort(thresholds.begin(), thresholds.end());
  } else {
    constexpr int64_t kMost = 1 << 24;
    const int64_t count = options_.num_thresholds;
    if (count < 2 || count > kMost) {
      fail(ErrorKind::Value, "AUC: `num_thresholds` must be in [2, {}], but it is {}.", kMost,
           count);
    }
    for (int64_t i = 1; i < count - 1; ++i) {
      thresholds.push_back(static_cast<double>(i) / static_cast<double>(count - 1));
    }
  }
  thresholds.insert(thresholds.begin(), -epsilon());
  thresholds.push_back(1 + epsilon());
  set_thresholds(thresholds);
}

void AUC::select(Tensor& /*y_true*/, Tensor& y_pred, Tensor& weights) const {
  if (options_.from_logits) y_pred = sigmoid(y_pred);
  if (options_.label_weights) weights *= cast(constant(*options_.label_weights), weights.dtype());
}

// Between two thresholds the counts change in proportion, and the precision therefore does not:
// Davis and Goadrich, "The relationship between precision-recall and ROC curves", 2006.
Tensor AUC::interpolated_precision_area() const {
  const Tensor right = true_positives_;
  const Tensor said = right + false_positives_;
  const Tensor slope = divide_no_nan(interval_falls(right), maximum(interval_falls(said), 0));
  const Tensor intercept = interval_ends(right) - slope * interval_ends(said);
  const Tensor growth =
      where(interval_ends(said) > 0, divide_no_nan(interval_starts(said), interval_ends(said)), 1);
  return reduce_sum(divide_no_nan(slope * (interval_falls(right) + intercept * log(growth)),
                                  interval_ends(right + false_negatives_)));
}

Nest AUC::result() {
  ensure_configured();
  const bool roc = options_.curve == "ROC";
  const std::string& method = options_.summation_method;
  if (!roc && method == "interpolation") return interpolated_precision_area();
  const Tensor recall = share_of(true_positives_, false_negatives_);
  const Tensor x = roc ? share_of(false_positives_, true_negatives_) : recall;
  const Tensor y = roc ? recall : share_of(true_positives_, false_positives_);
  const Tensor start = interval_starts(y);
  const Tensor end = interval_ends(y);
  const Tensor heights = method == "minoring"   ? minimum(start, end)
                         : method == "majoring" ? maximum(start, end)
                                                : (start + end) / 2;
  return reduce_sum(interval_falls(x) * heights);
}

}  // namespace ef::metrics

namespace ef {

void register_confusion_metrics() {
  using namespace metrics;
  register_class<TruePositives>("TruePositives");
  register_class<TrueNegatives>("TrueNegatives");
  register_class<FalsePositives>("FalsePositives");
  register_class<FalseNegatives>("FalseNegatives");
  register_class<Precision>("Precision");
  register_class<Recall>("Recall");
  register_class<AUC>("AUC");
}

}  // namespace ef
