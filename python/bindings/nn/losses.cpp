#include "eagerflow/nn/losses.h"

#include "bindings.h"
#include "nn/labels.h"
#include "object.h"
#include "operands.h"

namespace ef::python {

EF_BINDINGS(losses) {
  using namespace losses;
  def(m, "loss_reduced(loss, y_true, y_pred, sample_weight=None)", "The weighted and reduced loss.",
      [](Loss& loss, Labels y_true, Labels y_pred, const Tensor& sample_weight) {
        return loss.reduced(y_true.nest, y_pred.nest, sample_weight);
      });
  def(m, "loss_call(loss, y_true, y_pred)", "The loss of each example.",
      [](Loss& loss, const Tensor& y_true, const Tensor& y_pred) {
        return loss.call(y_true, y_pred);
      });
  def(m, "loss_name(loss)", "The name of a loss.", [](Loss& loss) { return loss.name(); });

  def(m, "mean_squared_error(y_true, y_pred)", "The mean squared difference over the last axis.",
      &mean_squared_error);
  def(m, "mean_absolute_error(y_true, y_pred)", "The mean absolute difference over the last axis.",
      &mean_absolute_error);
  def(m, "mean_absolute_percentage_error(y_true, y_pred)",
      "The mean absolute difference over the last axis, in percent of `y_true`.",
      &mean_absolute_percentage_error);
  def(m, "mean_squared_logarithmic_error(y_true, y_pred)",
      "The mean squared difference of log(1 + y) over the last axis.",
      &mean_squared_logarithmic_error);
  def(m, "huber(y_true, y_pred, delta=1.0)",
      "The mean of an error that is quadratic up to `delta` and linear beyond.", &huber);
  def(m, "log_cosh(y_true, y_pred)", "The mean of log(cosh(error)) over the last axis.", &log_cosh);
  def(m, "poisson(y_true, y_pred)", "The mean of y_pred - y_true * log(y_pred) over the last axis.",
      &poisson);
  def(m, "kl_divergence(y_true, y_pred)",
      "The sum of y_true * log(y_true / y_pred) over the last axis.", &kl_divergence);
  def(m, "cosine_similarity(y_true, y_pred, axis=-1)",
      "The negative cosine of the angle between the vectors along `axis`.", &cosine_similarity);
  def(m, "hinge(y_true, y_pred)",
      "The mean of max(1 - y_true * y_pred, 0). Labels of 0 and 1 stand for -1 and 1.", &hinge);
  def(m, "squared_hinge(y_true, y_pred)", "The same as `hinge`, with each term squared.",
      &squared_hinge);
  def(m, "categorical_hinge(y_true, y_pred)",
      "By how much the right class fails to lead every other by 1.", &categorical_hinge);

  def(m, "binary_crossentropy(y_true, y_pred, from_logits=False, label_smoothing=0.0, axis=-1)",
      "The mean cross-entropy of yes-or-no labels over `axis`.",
      [](const Tensor& y_true, const Tensor& y_pred, bool from_logits, double smoothing, int axis) {
        return binary_crossentropy(y_true, y_pred, {from_logits, smoothing, axis});
      });
  def(m,
      "categorical_crossentropy(y_true, y_pred, from_logits=False, label_smoothing=0.0, axis=-1)",
      "The cross-entropy of one-hot labels along `axis`.",
      [](const Tensor& y_true, const Tensor& y_pred, bool from_logits, double smoothing, int axis) {
        return categorical_crossentropy(y_true, y_pred, {from_logits, smoothing, axis});
      });
  def(m,
      "sparse_categorical_crossentropy(y_true, y_pred, from_logits=False, ignore_class=None, "
      "axis=-1, label_smoothing=0.0)",
      "The cross-entropy of class numbers, for scores along `axis`.",
      [](const Tensor& y_true, const Tensor& y_pred, bool from_logits,
         std::optional<int64_t> ignore_class, int axis, double smoothing) {
        return sparse_categorical_crossentropy(y_true, y_pred,
                                               {from_logits, ignore_class, axis, smoothing});
      });
  def(m,
      "binary_focal_crossentropy(y_true, y_pred, apply_class_balancing=False, alpha=0.25, "
      "gamma=2.0, from_logits=False, label_smoothing=0.0, axis=-1)",
      "A binary cross-entropy in which examples that are already right count for less.",
      [](const Tensor& y_true, const Tensor& y_pred, bool balance, double alpha, double gamma,
         bool from_logits, double smoothing, int axis) {
        return binary_focal_crossentropy(y_true, y_pred,
                                         {balance, alpha, gamma, from_logits, smoothing, axis});
      });
  def(m,
      "categorical_focal_crossentropy(y_true, y_pred, alpha=0.25, gamma=2.0, from_logits=False, "
      "label_smoothing=0.0, axis=-1)",
      "A cross-entropy of one-hot labels in which examples that are already right count for less.",
      [](const Tensor& y_true, const Tensor& y_pred, const Value& alpha, double gamma,
         bool from_logits, double smoothing, int axis) {
        return categorical_focal_crossentropy(y_true, y_pred,
                                              {alpha, gamma, from_logits, smoothing, axis});
      });
  def(m, "tversky(y_true, y_pred, alpha=0.5, beta=0.5, axis=None)",
      "1 minus the overlap of two masks, where a false yes counts `alpha` and a false no `beta`.",
      &tversky);
  def(m, "dice(y_true, y_pred, axis=None)",
      "1 minus twice the intersection of two masks over the sum of their sizes.", &dice);
}

}  // namespace ef::python
