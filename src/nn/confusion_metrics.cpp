#include "eagerflow/nn/confusion_metrics.h"

#include <algorithm>
#include <array>
#include <limits>

#include "core/fail.h"
#include "eagerflow/nn/backend.h"
#include "eagerflow/nn/registry.h"
#include "eagerflow/ops/activation.h"
#include "eagerflow/ops/create.h"
#include "eagerflow/ops/index.h"
#include "eagerflow/ops/lookup.h"
#include "eagerflow/ops/reduce.h"
#include "eagerflow/ops/shape.h"
#include "nn/builtin_classes.h"
#include "nn/option_checks.h"
#include "nn/weighting.h"
#include "ops/array_support.h"
#include "ops/unchecked_segments.h"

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

/// `count` evenly spaced thresholds from 0 to 1, without those two.
std::vector<double> inner_thresholds(const Metric& metric, int64_t count, int64_t fewest) {
  constexpr int64_t kMost = 1 << 24;
  if (count < fewest || count > kMost) {
    fail(ErrorKind::Value, "{}: `num_thresholds` must be in [{}, {}], but it is {}.",
         metric.class_name(), fewest, kMost, count);
  }
  std::vector<double> thresholds;
  for (int64_t i = 1; i < count - 1; ++i) {
    thresholds.push_back(static_cast<double>(i) / static_cast<double>(count - 1));
  }
  return thresholds;
}

Tensor share_of(const Tensor& part, const Tensor& rest) { return divide_no_nan(part, part + rest); }

/// The values at the lower and at the upper threshold of each interval.
Tensor interval_starts(const Tensor& x) { return strided_slice(x, {Slice{none, -1}}); }
Tensor interval_ends(const Tensor& x) { return strided_slice(x, {Slice{1}}); }
Tensor interval_falls(const Tensor& x) { return interval_starts(x) - interval_ends(x); }

/// The weights of the yeses that are wrong and right, and of the noes that are right and wrong,
/// each as (thresholds, labels). They come from operands of shape (examples, labels).
using Outcomes = std::array<Tensor, 4>;

Outcomes outcomes_of_one(const Tensor& truth, const Tensor& guess, const Tensor& weights,
                         const Tensor& threshold) {
  const Tensor said_yes = guess > threshold;
  const Tensor yeses = where(said_yes, weights, 0), noes = where(said_yes, 0, weights);
  return {reduce_sum(where(truth, 0, yeses), 0), reduce_sum(where(truth, yeses, 0), 0),
          reduce_sum(where(truth, 0, noes), 0), reduce_sum(where(truth, noes, 0), 0)};
}

/// The weights go into a table by truth, by label, and by how many thresholds are exceeded.
Outcomes outcomes_of_many(const Tensor& truth, const Tensor& guess, const Tensor& weights,
                          const Tensor& thresholds) {
  const Tensor ordered = sort(thresholds), ranks = searchsorted(ordered, thresholds);
  const Dim labels = guess.dim(1), buckets = thresholds.dim(0) + 1;
  const Tensor exceeded = reshape(searchsorted(ordered, reshape(guess, {-1})), guess.shape());
  const Tensor places = exceeded + range(labels) * dim_tensor(buckets);
  const Tensor cells = where(truth, places + dim_tensor(labels * buckets), places);
  const Tensor table =
      reshape(segment_sum_unchecked(cast(weights, float64), cells, 2 * labels * buckets),
              {2, labels, buckets});
  const auto by_truth = [&](const Tensor& sums) {
    return unstack(
        transpose(cast(gather_unchecked(sums, ranks, 2, 0), weights.dtype()), {0, 2, 1}));
  };
  const auto yeses = by_truth(cumsum(table, 2, true, true)), noes = by_truth(cumsum(table, 2));
  return {yeses[0], yeses[1], noes[0], noes[1]};
}

}  // namespace

void ConfusionMetric::set_thresholds(const std::vector<double>& thresholds) {
  Metric::configure();
  thresholds_ = constant(thresholds, {static_cast<int64_t>(thresholds.size()), 1});
  if (!counts_by_label()) make_counts(std::nullopt);
}

void ConfusionMetric::make_counts(std::optional<Dim> labels) {
  const Shape shape = labels ? Shape{thresholds_.dim(0), *labels} : Shape{thresholds_.dim(0)};
  if (true_positives_.defined()) {
    if (compatible(true_positives_.shape(), shape)) return;
    fail(ErrorKind::Value,
         "The metric '{}' has counts of shape {}, not {}: the number of its thresholds and labels "
         "cannot be changed.",
         name(), true_positives_.shape(), shape);
  }
  true_positives_ = add_state("true_positives", shape);
  false_positives_ = add_state("false_positives", shape);
  true_negatives_ = add_state("true_negatives", shape);
  false_negatives_ = add_state("false_negatives", shape);
}

void ConfusionMetric::update_state(const Tensor& y_true, const Tensor& y_pred,
                                   const Tensor& sample_weight) {
  ensure_configured();
  const DType type = dtype();
  Tensor truth = cast(y_true, bool_);
  Tensor guess = cast(y_pred, type);
  match_ranks(truth, guess);
  truth = with_same_shape(name(), truth, guess, "It needs a label of 0 or 1 for each prediction.");
  Tensor weights = element_weights(name(), guess, sample_weight, mask_of(y_pred));
  select(truth, guess, weights);

  if (counts_by_label()) {
    if (guess.rank() != 2) {
      fail(ErrorKind::Value, "{}: with `multi_label`, y_pred must be (examples, labels), not {}.",
           name(), guess.shape());
    }
    make_counts(guess.dim(1));
  }
  weights = broadcast_to(weights, guess.shape());
  if (!counts_by_label()) {
    for (Tensor* x : {&truth, &guess, &weights}) *x = reshape(*x, {-1, 1});
  }
  const Tensor thresholds = cast(reshape(thresholds_, {-1}), type);
  const auto count = thresholds.dim(0) == 1 ? outcomes_of_one : outcomes_of_many;
  const Outcomes outcomes = count(truth, guess, weights, thresholds);
  const Variable* totals[] = {&false_positives_, &true_positives_, &true_negatives_,
                              &false_negatives_};
  for (size_t i = 0; i < outcomes.size(); ++i) {
    totals[i]->assign(*totals[i] + reshape(outcomes[i], totals[i]->shape()));
  }
}

void ConfusionMetric::select_class(int64_t class_id, Tensor& y_true, Tensor& y_pred,
                                   Tensor& weights) {
  for (Tensor* x : {&y_true, &y_pred, &weights}) *x = strided_slice(*x, {ellipsis, class_id});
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
  if (options_.class_id) select_class(*options_.class_id, y_true, y_pred, weights);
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
    thresholds = inner_thresholds(*this, options_.num_thresholds, 2);
  }
  thresholds.insert(thresholds.begin(), -epsilon());
  thresholds.push_back(1 + epsilon());
  set_thresholds(thresholds);
  if (options_.num_labels) {
    check_option(*this, options_.multi_label && *options_.num_labels > 0, "num_labels",
                 "positive, and come with multi_label=True", *options_.num_labels);
    make_counts(*options_.num_labels);
  }
}

void AUC::select(Tensor& /*y_true*/, Tensor& y_pred, Tensor& weights) const {
  // Beyond the outer thresholds, a prediction would keep the curve from reaching its corner.
  y_pred = options_.from_logits ? sigmoid(y_pred) : clip_by_value(y_pred, 0, 1);
  if (options_.label_weights && !options_.multi_label) {
    weights *= cast(constant(*options_.label_weights), weights.dtype());
  }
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
                                  interval_ends(right + false_negatives_)),
                    0);
}

Tensor AUC::areas() const {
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
  return reduce_sum(interval_falls(x) * heights, 0);
}

Nest AUC::result() {
  ensure_configured();
  if (!options_.multi_label) return areas();
  if (!true_positives_.defined()) return zeros({}, dtype());
  if (!options_.label_weights) return reduce_mean(areas());
  const Tensor weights = cast(constant(*options_.label_weights), dtype());
  return divide_no_nan(reduce_sum(areas() * weights), reduce_sum(weights));
}

std::string_view OperatingPoint::constrained_name() const {
  constexpr std::string_view kNames[] = {"precision", "recall", "sensitivity", "specificity"};
  return kNames[static_cast<int>(constrained())];
}

void OperatingPoint::list_options(FieldList& fields) {
  fields.add(constrained_name(), options_.at);
  fields.add("num_thresholds, class_id", options_.num_thresholds, options_.class_id);
  Metric::list_options(fields);  // NOLINT(bugprone-parent-virtual-call): `at` has another name
}

void OperatingPoint::configure() {
  const auto& [at, count, class_id] = options_;
  check_option(*this, at >= 0 && at <= 1, constrained_name(), "in [0, 1]", at);
  check_option(*this, class_id.value_or(0) >= 0, "class_id", "at least 0", to_value(class_id));
  std::vector<double> thresholds = inner_thresholds(*this, count, 1);
  thresholds.insert(thresholds.begin(), 0);
  thresholds.push_back(1);
  set_thresholds(count == 1 ? std::vector{0.5} : thresholds);
}

void OperatingPoint::select(Tensor& y_true, Tensor& y_pred, Tensor& weights) const {
  if (options_.class_id) select_class(*options_.class_id, y_true, y_pred, weights);
}

Tensor OperatingPoint::rates(Rate rate) const {
  if (rate == Rate::Specificity) return share_of(true_negatives_, false_positives_);
  return share_of(true_positives_, rate == Rate::Precision ? false_positives_ : false_negatives_);
}

Nest OperatingPoint::result() {
  ensure_configured();
  return reduce_max(where(rates(constrained()) >= options_.at, rates(best()), 0));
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
  register_class<PrecisionAtRecall>("PrecisionAtRecall");
  register_class<RecallAtPrecision>("RecallAtPrecision");
  register_class<SensitivityAtSpecificity>("SensitivityAtSpecificity");
  register_class<SpecificityAtSensitivity>("SpecificityAtSensitivity");
}

}  // namespace ef
