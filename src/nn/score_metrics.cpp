#include "eagerflow/nn/score_metrics.h"

#include "core/fail.h"
#include "eagerflow/nn/backend.h"
#include "eagerflow/nn/registry.h"
#include "eagerflow/ops/create.h"
#include "eagerflow/ops/index.h"
#include "eagerflow/ops/math.h"
#include "eagerflow/ops/reduce.h"
#include "eagerflow/ops/shape.h"
#include "nn/builtin_classes.h"
#include "nn/option_checks.h"
#include "nn/weighting.h"

// The subclasses take other options than their parents do, and in another order.
// NOLINTBEGIN(bugprone-parent-virtual-call)
namespace ef::metrics {

void ColumnMetric::update_state(const Tensor& y_true, const Tensor& y_pred,
                                const Tensor& sample_weight) {
  ensure_configured();
  // A variance is a small difference of these sums, for which float32 is too coarse.
  Tensor truth = pad_rank(cast(y_true, float64), 2);
  const Tensor guess = pad_rank(cast(y_pred, float64), 2);
  truth = with_same_shape(name(), truth, guess, "It needs a label for each prediction.");
  const Dim columns = guess.dim(-1);
  if (guess.rank() != 2 || (sums_.defined() && differ(sums_.shape()[1], columns))) {
    fail(ErrorKind::Value,
         "{}: y_pred is {}, but it must be (examples, columns), with the same columns each time.",
         name(), guess.shape());
  }
  const Tensor weights = element_weights(name(), guess, sample_weight, mask_of(y_pred));
  std::vector<Tensor> totals = terms(truth, guess);
  for (Tensor& total : totals) total = reduce_sum(total * weights, 0);
  const Tensor added = stack(totals);
  if (!sums_.defined()) {
    sums_ = add_state("sums", added.shape(), float64);
    examples_ = add_state("examples", {}, float64);
  }
  sums_.assign(sums_ + added);
  examples_.assign(examples_ + reduce_sum(cast(reduce_any(not_equal(weights, 0), 1), float64)));
}

std::vector<Tensor> ColumnMetric::sums(size_t count) const {
  return sums_.defined() ? unstack(sums_) : std::vector(count, zeros({1}, float64));
}

void FBetaScore::configure() {
  if (!name_) set_name(std::string(usual_name()));
  Metric::configure();
  auto& [average, beta, threshold] = options_;
  if (average) check_choice(*this, "average", *average, {"micro", "macro", "weighted"});
  check_option(*this, beta > 0, "beta", "positive", beta);
  check_option(*this, !threshold || (*threshold > 0 && *threshold <= 1), "threshold", "in (0, 1]",
               to_value(threshold));
}

std::vector<Tensor> FBetaScore::terms(const Tensor& y_true, const Tensor& y_pred) const {
  // A row of zeros has no highest prediction.
  const Tensor said = options_.threshold
                          ? cast(y_pred, dtype()) > *options_.threshold
                          : (y_pred >= reduce_max(y_pred, -1, true)) & (abs(y_pred) > 1e-9);
  const Tensor yes = cast(said, y_true.dtype());
  return {yes * y_true, yes, y_true};
}

Nest FBetaScore::result() {
  ensure_configured();
  std::vector<Tensor> counts = sums(3);
  if (options_.average == "micro") {
    for (Tensor& count : counts) count = reduce_sum(count);
  }
  const Tensor &right = counts[0], &said = counts[1], &present = counts[2];
  const double weight = options_.beta * options_.beta;
  Tensor score = divide_no_nan((1 + weight) * right, weight * present + said);
  if (options_.average == "macro") score = reduce_mean(score);
  if (options_.average == "weighted") {
    score = divide_no_nan(reduce_sum(score * present), reduce_sum(present));
  }
  return cast(score, dtype());
}

void F1Score::list_options(FieldList& fields) {
  fields.add("average, threshold", options_.average, options_.threshold);
  Metric::list_options(fields);
}

void R2Score::configure() {
  if (!name_) set_name("r2_score");
  Metric::configure();
  auto& [aggregation, regressors] = options_;
  if (aggregation) {
    check_choice(*this, "class_aggregation", *aggregation,
                 {"uniform_average", "variance_weighted_average"});
  }
  check_option(*this, regressors >= 0, "num_regressors", "at least 0", regressors);
}

std::vector<Tensor> R2Score::terms(const Tensor& y_true, const Tensor& y_pred) const {
  return {ones_like(y_true), y_true, square(y_true), squared_difference(y_true, y_pred)};
}

Nest R2Score::result() {
  ensure_configured();
  if (!examples_.defined()) return zeros({}, dtype());
  const std::vector<Tensor> all = sums(4);
  const Tensor &count = all[0], &total = all[1], &squares = all[2], &errors = all[3];
  const Tensor spread = squares - divide_no_nan(square(total), count);
  // Constant labels are explained wholly or not at all.
  Tensor score = where(spread <= 0, cast(equal(errors, 0), float64), 1 - errors / spread);
  if (options_.class_aggregation == "uniform_average") {
    score = reduce_mean(score);
  } else if (options_.class_aggregation) {
    score = divide_no_nan(reduce_sum(score * spread), reduce_sum(spread));
  }
  if (options_.num_regressors > 0) {
    const Tensor freedom = examples_ - 1 - options_.num_regressors;
    score = where(freedom > 0, 1 - (1 - score) * (examples_ - 1) / freedom, score);
  }
  return cast(score, dtype());
}

IoU::IoU(IoUOptions options, MetricOptions common)
    : Metric(std::move(common)), options_(std::move(options)) {}

void IoU::list_later_options(FieldList& fields, bool one_hot) {
  Metric::list_options(fields);
  fields.add("ignore_class", options_.ignore_class);
  if (!one_hot) fields.add("sparse_y_true", options_.sparse_y_true);
  fields.add("sparse_y_pred, axis", options_.sparse_y_pred, options_.axis);
}

void IoU::list_options(FieldList& fields) {
  fields.add("num_classes, target_class_ids", options_.num_classes, options_.target_class_ids);
  list_later_options(fields, false);
}

void IoU::configure() {
  Metric::configure();
  const int64_t classes = options_.num_classes;
  constexpr int64_t kMostClasses = 1 << 15;
  check_option(*this, classes > 0 && classes <= kMostClasses, "num_classes", "in [1, 32768]",
               classes);
  for (const int64_t id : options_.target_class_ids.value_or(std::vector<int64_t>())) {
    check_option(*this, id >= 0 && id < classes, "target_class_ids", "in [0, num_classes)", id);
  }
  // float32 would stop counting at 2^24 pixels.
  if (!total_cm_.defined()) total_cm_ = add_state("total_cm", {classes, classes}, float64);
  check_option(*this, total_cm_.shape()[0] == classes, "num_classes", "left as it was", classes);
}

void IoU::update_state(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight) {
  ensure_configured();
  Tensor truth = options_.sparse_y_true ? cast(y_true, int64) : argmax(y_true, options_.axis);
  Tensor guess = options_.sparse_y_pred ? cast(y_pred, int64) : argmax(y_pred, options_.axis);
  match_ranks(truth, guess);
  truth =
      with_same_shape(name(), truth, guess,
                      "For a score for each class, pass sparse_y_pred=False or take their argmax.");
  Tensor weights = element_weights(name(), cast(truth, float64), sample_weight, mask_of(y_pred));
  if (options_.ignore_class) {
    const Tensor counted = not_equal(truth, *options_.ignore_class);
    for (Tensor* x : {&truth, &guess, &weights}) *x = where(counted, *x, 0);
  }
  const Tensor cells = reshape(stack({truth, guess}, -1), {-1, 2});
  total_cm_.assign(tensor_scatter_nd_add(total_cm_, cells, reshape(weights, {-1})));
}

Nest IoU::result() {
  ensure_configured();
  Tensor both = diag_part(total_cm_);
  Tensor either = reduce_sum(total_cm_, 0) + reduce_sum(total_cm_, 1) - both;
  if (options_.target_class_ids) {
    const Tensor targets = constant(*options_.target_class_ids);
    for (Tensor* x : {&both, &either}) *x = gather(*x, targets);
  }
  const Tensor occurring = reduce_sum(cast(not_equal(either, 0), float64));
  const Tensor mean = divide_no_nan(reduce_sum(divide_no_nan(both, either)), occurring);
  return cast(mean, is_floating(dtype()) ? dtype() : floatx());
}

MeanIoU::MeanIoU(int64_t num_classes, MetricOptions common)
    : IoU({.num_classes = num_classes}, std::move(common)) {}

void MeanIoU::list_options(FieldList& fields) {
  fields.add("num_classes", options_.num_classes);
  list_later_options(fields, false);
}

OneHotIoU::OneHotIoU(IoUOptions options, MetricOptions common)
    : IoU(std::move(options), std::move(common)) {
  options_.sparse_y_true = options_.sparse_y_pred = false;
}

void OneHotIoU::list_options(FieldList& fields) {
  fields.add("num_classes, target_class_ids", options_.num_classes, options_.target_class_ids);
  list_later_options(fields, true);
}

OneHotMeanIoU::OneHotMeanIoU(int64_t num_classes, MetricOptions common)
    : MeanIoU(num_classes, std::move(common)) {
  options_.sparse_y_true = options_.sparse_y_pred = false;
}

void OneHotMeanIoU::list_options(FieldList& fields) {
  fields.add("num_classes", options_.num_classes);
  list_later_options(fields, true);
}

BinaryIoU::BinaryIoU(std::vector<int64_t> target_class_ids, double threshold, MetricOptions common)
    : IoU({.num_classes = 2, .target_class_ids = std::move(target_class_ids)}, std::move(common)),
      threshold_(threshold) {}

void BinaryIoU::list_options(FieldList& fields) {
  fields.add("target_class_ids, threshold", options_.target_class_ids, threshold_);
  Metric::list_options(fields);
}

void BinaryIoU::update_state(const Tensor& y_true, const Tensor& y_pred,
                             const Tensor& sample_weight) {
  IoU::update_state(y_true, cast(y_pred, floatx()) >= threshold_,
                    masked_weights(sample_weight, mask_of(y_pred), float64));
}

}  // namespace ef::metrics
// NOLINTEND(bugprone-parent-virtual-call)

namespace ef {

void register_score_metrics() {
  using namespace metrics;
  register_class<FBetaScore>("FBetaScore");
  register_class<F1Score>("F1Score");
  register_class<R2Score>("R2Score");
  register_class<IoU>("IoU");
  register_class<MeanIoU>("MeanIoU");
  register_class<OneHotIoU>("OneHotIoU");
  register_class<OneHotMeanIoU>("OneHotMeanIoU");
  register_class<BinaryIoU>("BinaryIoU");
}

}  // namespace ef
