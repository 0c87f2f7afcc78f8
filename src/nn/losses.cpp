#include "eagerflow/nn/losses.h"

#include <cmath>
#include <numbers>

#include "core/fail.h"
#include "eagerflow/nn/backend.h"
#include "eagerflow/nn/registry.h"
#include "eagerflow/ops/activation.h"
#include "eagerflow/ops/reduce.h"
#include "eagerflow/ops/shape.h"
#include "eagerflow/ops/softmax.h"
#include "nn/builtin_classes.h"
#include "nn/weighting.h"

namespace ef::losses {
namespace {

/// Labels and predictions of one floating-point dtype and, where they can be, of one rank.
struct Paired {
  Tensor truth, guess;
};

Paired paired(const Tensor& y_true, const Tensor& y_pred) {
  const DType dtype = is_floating(y_pred.dtype()) ? y_pred.dtype() : floatx();
  Paired pair{cast(y_true, dtype), cast_annotated(y_pred, dtype)};
  match_ranks(pair.truth, pair.guess);
  return pair;
}

Tensor mean_over(const Tensor& x, int axis = -1) {
  if (x.shape().has_rank() && x.rank() == 0) return x;
  // Dropping an axis of size 1 takes no kernel.
  if (x.shape().has_rank() && axis == -1 && x.dim(-1) == 1) return squeeze(x, {-1});
  return reduce_mean(x, axis);
}

Tensor margin_shortfall(const Tensor& y_true, const Tensor& y_pred) {
  const auto [truth, guess] = paired(y_true, y_pred);
  const Tensor binary = reduce_all(equal(truth, 0) | equal(truth, 1));
  return maximum(1 - where(binary, 2 * truth - 1, truth) * guess, 0);
}

Tensor clipped_probabilities(const Tensor& p) { return clip_by_value(p, epsilon(), 1 - epsilon()); }

/// The logits that `y_pred` came from, or that it is; undefined if it is only probabilities.
Tensor logits_of(const Tensor& y_pred, Annotation kind, bool from_logits) {
  const Tensor logits = y_pred.annotation(kind);
  return logits.defined() || !from_logits ? logits : y_pred;
}

Tensor class_logits_of(const Tensor& y_pred, int axis, bool from_logits) {
  const bool last = axis == -1 || (y_pred.shape().has_rank() && axis == y_pred.rank() - 1);
  if (last) return logits_of(y_pred, Annotation::SoftmaxLogits, from_logits);
  return from_logits ? y_pred : Tensor();
}

void check_smoothing(std::string_view op, double smoothing) {
  if (smoothing >= 0 && smoothing <= 1) return;
  fail(ErrorKind::Value, "{}: `label_smoothing` must be in [0, 1], but it is {}.", op, smoothing);
}

/// For a label and a score for each class along `axis`. The labels are smoothed.
Paired paired_classes(std::string_view op, const Tensor& y_true, const Tensor& y_pred,
                      double smoothing, int axis) {
  Paired pair = paired(y_true, y_pred);
  auto& [truth, guess] = pair;
  check_smoothing(op, smoothing);
  truth =
      with_same_shape(op, truth, guess, "For class numbers, use sparse_categorical_crossentropy.");
  if (smoothing != 0) {
    truth = truth * (1 - smoothing) +
            smoothing / cast(dim_tensor(guess.dim(axis), int64), truth.dtype());
  }
  return pair;
}

Tensor class_probabilities(const Tensor& scores, int axis) {
  return clipped_probabilities(scores / reduce_sum(scores, axis, true));
}

/// Smooths `pair.truth`, and returns the cross-entropy of each element.
Tensor binary_crossentropies(Paired& pair, bool from_logits, double smoothing) {
  auto& [truth, guess] = pair;
  check_smoothing("binary_crossentropy", smoothing);
  truth = with_same_shape("binary_crossentropy", truth, guess);
  if (smoothing != 0) truth = truth * (1 - smoothing) + 0.5 * smoothing;
  const Tensor logits = logits_of(guess, Annotation::SigmoidLogits, from_logits);
  if (logits.defined()) return sigmoid_cross_entropy_with_logits(truth, logits);
  const Tensor p = clipped_probabilities(guess);
  return -(truth * log(p) + (1 - truth) * log(1 - p));
}

std::vector<const std::type_info*>& library_loss_types() {
  static std::vector<const std::type_info*> types;
  return types;
}

template <class T>
void register_loss(std::string_view name, std::string_view aliases = {}) {
  register_class<T>(name, aliases);
  library_loss_types().push_back(&typeid(T));
}

}  // namespace

Tensor mean_squared_error(const Tensor& y_true, const Tensor& y_pred) {
  const auto [truth, guess] = paired(y_true, y_pred);
  return mean_over(squared_difference(guess, truth));
}

Tensor mean_absolute_error(const Tensor& y_true, const Tensor& y_pred) {
  const auto [truth, guess] = paired(y_true, y_pred);
  return mean_over(abs(guess - truth));
}

Tensor mean_absolute_percentage_error(const Tensor& y_true, const Tensor& y_pred) {
  const auto [truth, guess] = paired(y_true, y_pred);
  return 100 * mean_over(abs((truth - guess) / maximum(abs(truth), epsilon())));
}

Tensor mean_squared_logarithmic_error(const Tensor& y_true, const Tensor& y_pred) {
  const auto [truth, guess] = paired(y_true, y_pred);
  return mean_over(
      squared_difference(log1p(maximum(guess, epsilon())), log1p(maximum(truth, epsilon()))));
}

Tensor huber(const Tensor& y_true, const Tensor& y_pred, double delta) {
  if (delta < 0) fail(ErrorKind::Value, "huber: `delta` cannot be negative, but is {}.", delta);
  const auto [truth, guess] = paired(y_true, y_pred);
  const Tensor error = guess - truth, clipped = clip_by_value(error, -delta, delta);
  return mean_over(clipped * (error - 0.5 * clipped));
}

Tensor log_cosh(const Tensor& y_true, const Tensor& y_pred) {
  const auto [truth, guess] = paired(y_true, y_pred);
  const Tensor error = guess - truth;
  return mean_over(error + softplus(-2 * error) - std::numbers::ln2);
}

Tensor poisson(const Tensor& y_true, const Tensor& y_pred) {
  const auto [truth, guess] = paired(y_true, y_pred);
  return mean_over(guess - truth * log(guess + epsilon()));
}

Tensor kl_divergence(const Tensor& y_true, const Tensor& y_pred) {
  const auto [truth, guess] = paired(y_true, y_pred);
  const Tensor p = clip_by_value(truth, epsilon(), 1);
  return reduce_sum(p * log(p / clip_by_value(guess, epsilon(), 1)), -1);
}

Tensor cosine_similarity(const Tensor& y_true, const Tensor& y_pred, int axis) {
  const auto [truth, guess] = paired(y_true, y_pred);
  const double floor = epsilon() * epsilon();
  return -reduce_sum(l2_normalize(truth, axis, floor) * l2_normalize(guess, axis, floor), axis);
}

Tensor hinge(const Tensor& y_true, const Tensor& y_pred) {
  return mean_over(margin_shortfall(y_true, y_pred));
}

Tensor squared_hinge(const Tensor& y_true, const Tensor& y_pred) {
  return mean_over(square(margin_shortfall(y_true, y_pred)));
}

Tensor categorical_hinge(const Tensor& y_true, const Tensor& y_pred) {
  const auto [truth, guess] = paired(y_true, y_pred);
  return maximum(reduce_max((1 - truth) * guess, -1) - reduce_sum(truth * guess, -1) + 1, 0);
}

Tensor binary_crossentropy(const Tensor& y_true, const Tensor& y_pred,
                           const CrossentropyOptions& options) {
  Paired pair = paired(y_true, y_pred);
  return mean_over(binary_crossentropies(pair, options.from_logits, options.label_smoothing),
                   options.axis);
}

Tensor binary_focal_crossentropy(const Tensor& y_true, const Tensor& y_pred,
                                 const FocalCrossentropyOptions& options) {
  Paired pair = paired(y_true, y_pred);
  Tensor loss = binary_crossentropies(pair, options.from_logits, options.label_smoothing);
  const auto& [truth, guess] = pair;
  const bool raw = options.from_logits && !guess.annotation(Annotation::SigmoidLogits).defined();
  const Tensor p = raw ? sigmoid(guess) : guess;
  loss *= pow(1 - (truth * p + (1 - truth) * (1 - p)), options.gamma);
  if (options.apply_class_balancing) {
    loss *= truth * options.alpha + (1 - truth) * (1 - options.alpha);
  }
  return mean_over(loss, options.axis);
}

Tensor categorical_crossentropy(const Tensor& y_true, const Tensor& y_pred,
                                const CrossentropyOptions& options) {
  const auto [truth, guess] = paired_classes("categorical_crossentropy", y_true, y_pred,
                                             options.label_smoothing, options.axis);
  const Tensor logits = class_logits_of(guess, options.axis, options.from_logits);
  if (logits.defined()) return softmax_cross_entropy_with_logits(truth, logits, options.axis);
  return -reduce_sum(truth * log(class_probabilities(guess, options.axis)), options.axis);
}

Tensor categorical_focal_crossentropy(const Tensor& y_true, const Tensor& y_pred,
                                      const CategoricalFocalOptions& options) {
  const auto [truth, guess] = paired_classes("categorical_focal_crossentropy", y_true, y_pred,
                                             options.label_smoothing, options.axis);
  const Tensor logits = class_logits_of(guess, options.axis, options.from_logits);
  const Tensor log_p = logits.defined()
                           ? maximum(log_softmax(logits, options.axis), std::log(epsilon()))
                           : log(class_probabilities(guess, options.axis));
  std::vector<double> alphas;
  from_value(options.alpha, alphas);
  const Tensor alpha = cast(constant(alphas), guess.dtype());
  const Tensor doubt = maximum(1 - exp(log_p), epsilon());
  return -reduce_sum(alpha * pow(doubt, options.gamma) * truth * log_p, options.axis);
}

Tensor tversky(const Tensor& y_true, const Tensor& y_pred, double alpha, double beta, Axes axes) {
  auto [truth, guess] = paired(y_true, y_pred);
  truth = with_same_shape("tversky", truth, guess);
  const Tensor both = reduce_sum(truth * guess, axes);
  const Tensor wrong = reduce_sum(alpha * (1 - truth) * guess + beta * truth * (1 - guess), axes);
  return 1 - both / (both + wrong + epsilon());
}

Tensor dice(const Tensor& y_true, const Tensor& y_pred, Axes axes) {
  auto [truth, guess] = paired(y_true, y_pred);
  truth = with_same_shape("dice", truth, guess);
  return 1 - 2 * reduce_sum(truth * guess, axes) / (reduce_sum(truth + guess, axes) + epsilon());
}

Tensor sparse_categorical_crossentropy(const Tensor& y_true, const Tensor& y_pred,
                                       const SparseCrossentropyOptions& options) {
  constexpr std::string_view kOp = "sparse_categorical_crossentropy";
  check_smoothing(kOp, options.label_smoothing);
  const Tensor guess = is_floating(y_pred.dtype()) ? y_pred : cast(y_pred, floatx());
  Tensor logits = class_logits_of(guess, options.axis, options.from_logits);
  if (!logits.defined()) logits = log(clipped_probabilities(guess));
  if (options.axis != -1) logits = move_axis(logits, options.axis, -1);

  Tensor labels = class_numbers(kOp, y_true, logits);
  Tensor counted;
  if (options.ignore_class) {
    counted = not_equal(labels, *options.ignore_class);
    labels = where(counted, labels, 0);
  }
  Tensor loss = sparse_softmax_cross_entropy_with_logits(labels, logits);
  if (const double share = options.label_smoothing; share != 0) {
    loss = (1 - share) * loss - share * reduce_mean(log_softmax(logits), -1);
  }
  if (counted.defined()) {
    loss = where(counted, loss, 0);
    loss.annotate(Annotation::Mask, counted);
  }
  return loss;
}

Tensor Huber::call(const Tensor& y_true, const Tensor& y_pred) {
  return huber(y_true, y_pred, options_.delta);
}

Tensor CosineSimilarity::call(const Tensor& y_true, const Tensor& y_pred) {
  return cosine_similarity(y_true, y_pred, options_.axis);
}

Tensor BinaryCrossentropy::call(const Tensor& y_true, const Tensor& y_pred) {
  return binary_crossentropy(y_true, y_pred, options_);
}

Tensor BinaryFocalCrossentropy::call(const Tensor& y_true, const Tensor& y_pred) {
  return binary_focal_crossentropy(y_true, y_pred, options_);
}

Tensor CategoricalCrossentropy::call(const Tensor& y_true, const Tensor& y_pred) {
  return categorical_crossentropy(y_true, y_pred, options_);
}

std::optional<int> CategoricalCrossentropy::probability_axis() const {
  return options_.from_logits ? std::nullopt : std::optional(options_.axis);
}

Tensor CategoricalFocalCrossentropy::call(const Tensor& y_true, const Tensor& y_pred) {
  return categorical_focal_crossentropy(y_true, y_pred, options_);
}

std::optional<int> CategoricalFocalCrossentropy::probability_axis() const {
  return options_.from_logits ? std::nullopt : std::optional(options_.axis);
}

Tensor Tversky::call(const Tensor& y_true, const Tensor& y_pred) {
  const Axes axes = options_.axis ? Axes(std::span<const int64_t>(*options_.axis)) : Axes();
  return tversky(y_true, y_pred, options_.alpha, options_.beta, axes);
}

void Dice::list_options(FieldList& fields) {
  Loss::list_options(fields);  // NOLINT(bugprone-parent-virtual-call): it has no alpha or beta
  fields.add("axis", options_.axis);
}

Tensor SparseCategoricalCrossentropy::call(const Tensor& y_true, const Tensor& y_pred) {
  return sparse_categorical_crossentropy(y_true, y_pred, options_);
}

std::optional<int> SparseCategoricalCrossentropy::probability_axis() const {
  return options_.from_logits ? std::nullopt : std::optional(options_.axis);
}

}  // namespace ef::losses

namespace ef {

bool Loss::is_library_class() const {
  if (!class_of(*this)) return false;  // asking the registry also fills it
  for (const std::type_info* type : losses::library_loss_types()) {
    if (*type == typeid(*this)) return true;
  }
  return false;
}

void register_losses() {
  using namespace losses;
  register_class<Loss>("Loss");
  register_class<LossFunction>("LossFunction", "function");
  register_loss<MeanSquaredError>("MeanSquaredError", "mse");
  register_loss<MeanAbsoluteError>("MeanAbsoluteError", "mae");
  register_loss<MeanAbsolutePercentageError>("MeanAbsolutePercentageError", "mape");
  register_loss<MeanSquaredLogarithmicError>("MeanSquaredLogarithmicError", "msle");
  register_loss<LogCosh>("LogCosh");
  register_loss<Poisson>("Poisson");
  register_loss<KLDivergence>("KLDivergence", "kld kullback_leibler_divergence");
  register_loss<Hinge>("Hinge");
  register_loss<SquaredHinge>("SquaredHinge");
  register_loss<CategoricalHinge>("CategoricalHinge");
  register_loss<Huber>("Huber", "huber_loss");
  register_loss<CosineSimilarity>("CosineSimilarity");
  register_loss<BinaryCrossentropy>("BinaryCrossentropy", "bce");
  register_loss<BinaryFocalCrossentropy>("BinaryFocalCrossentropy");
  register_loss<CategoricalCrossentropy>("CategoricalCrossentropy");
  register_loss<CategoricalFocalCrossentropy>("CategoricalFocalCrossentropy");
  register_loss<Tversky>("Tversky");
  register_loss<Dice>("Dice");
  register_loss<SparseCategoricalCrossentropy>("SparseCategoricalCrossentropy");
}

}  // namespace ef
