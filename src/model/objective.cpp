#include "model/objective.h"

#include <algorithm>

#include "core/fail.h"
#include "core/text.h"
#include "eagerflow/nn/backend.h"
#include "eagerflow/nn/metrics.h"
#include "eagerflow/nn/replica.h"
#include "eagerflow/ops/math.h"
#include "eagerflow/ops/reduce.h"
#include "eagerflow/ops/softmax.h"
#include "eagerflow/runtime/context.h"

namespace ef {
namespace {

using MetricList = std::vector<Handle<Metric>>;

Handle<Loss> loss_from(const Value& description) {
  Handle<Loss> loss;
  from_value(description, loss);
  return loss;
}

MetricList metrics_from(const Value& description) {
  MetricList list;
  if (description.is_none()) return list;
  if (!description.is_sequence()) return {metrics::metric_from(description)};
  for (const Value& item : description.items()) {
    for (Handle<Metric>& metric : metrics_from(item)) list.push_back(std::move(metric));
  }
  return list;
}

/// A list without inner lists is kept as one shared item, since what it means depends on the number
/// of outputs.
ForOutputs<MetricList> split_metrics(const Value& argument) {
  const std::span<const Value> items = argument.items();
  const bool flat =
      argument.is_sequence() && std::none_of(items.begin(), items.end(), [](const Value& item) {
        return item.is_sequence() || item.is_none();
      });
  if (flat) return {.items = {metrics_from(argument)}};
  return split_for_outputs(argument, metrics_from);
}

Tensor weights_tensor(const Nest& weights) {
  return weights.is_none() ? Tensor() : weights.tensor();
}

/// A replica's share of a loss, scaled up so that the mean over all examples is the whole loss.
Tensor as_whole_loss(const Tensor& loss) {
  const Replica* replica = current_replica();
  return replica && replica->share() > 0 ? loss / replica->share() : loss;
}

bool any_negative(const Tensor& scores) {
  const bool own = scores.size() > 0 && reduce_any(scores < 0).item<bool>();
  return current_replica() ? current_replica()->any(own) : own;
}

Tensor scaled_by(const Tensor& loss, const Value& weight) {
  if (weight.is_none()) return loss;
  if (!weight.is_number()) return loss * cast(weight.as_nest(), loss.dtype());
  return weight.as_real() == 1 ? loss : loss * weight.as_real();
}

}  // namespace

void LossTracker::offer(Tensor loss, int64_t examples) {
  commit();
  offered_ = std::move(loss);
  examples_ = examples;
  used_ = true;
  if (offered_.is_symbolic()) commit();  // a node must be added while its graph is built
}

void LossTracker::commit() {
  if (!offered_.defined()) return;
  const Tensor loss = std::exchange(offered_, Tensor());
  Mean::add_values(as_whole_loss(loss), Tensor::integer(examples_, total_.dtype()));
}

void LossTracker::add_values(const Tensor& values, const Tensor& sample_weight) {
  withdraw();
  used_ = true;
  Mean::add_values(as_whole_loss(values), sample_weight);
}

Nest LossTracker::result() {
  commit();
  return Mean::result();
}

void LossTracker::reset_state() {
  withdraw();
  used_ = false;
  Mean::reset_state();
}

Objective::Objective(const CompileOptions& options)
    : losses_(split_for_outputs(options.loss, loss_from)),
      weights_(split_for_outputs(options.loss_weights)),
      metrics_(split_metrics(options.metrics)),
      weighted_metrics_(split_metrics(options.weighted_metrics)) {
  if (losses_.items.empty()) losses_ = {};
  has_metrics_ = !metrics().empty();
  bool first = true;
  for (const Handle<Loss>& loss : losses_.items) {
    if (!loss) continue;
    const bool summed = loss->reduction() == Reduction::Sum || loss->reduction() == Reduction::None;
    const Reduction reduction = summed ? Reduction::Sum : Reduction::SumOverBatchSize;
    if (std::exchange(first, false)) common_reduction_ = reduction;
    if (!loss->is_built_in() || common_reduction_ != reduction) common_reduction_.reset();
  }
}

bool Objective::has_loss() const {
  return std::any_of(losses_.items.begin(), losses_.items.end(),
                     [](const Handle<Loss>& loss) { return static_cast<bool>(loss); });
}

std::optional<Reduction> Objective::common_reduction() const { return common_reduction_; }

void Objective::match_outputs(const Trainer& model, const Nest& y_pred) {
  if (!outputs_.empty()) return;
  const OutputLayout& layout = layout_.emplace(y_pred, model.output_names());
  const std::vector<Handle<Loss>> losses = losses_.resolve(layout, "loss");
  const std::vector<Value> weights = weights_.resolve(layout, "loss_weights");
  std::vector<Output> outputs(layout.size());
  std::vector<std::string> names{"loss"};
  for (size_t i = 0; i < outputs.size(); ++i) {
    outputs[i].loss = losses[i];
    outputs[i].weight = weights[i];
    if (!losses[i] || outputs.size() == 1) continue;
    outputs[i].loss_metric = make<metrics::Mean>({.name = layout.name(i) + "_loss"});
    names.push_back(outputs[i].loss_metric->name());
  }
  place_metrics(metrics_, false, outputs, names);
  place_metrics(weighted_metrics_, true, outputs, names);
  outputs_ = std::move(outputs);
  // The host's cycle collector looks inside a metric only if a single handle holds it.
  metrics_ = weighted_metrics_ = {};
}

void Objective::place_metrics(const ForOutputs<Metrics>& given, bool weighted,
                              std::vector<Output>& outputs, std::vector<std::string>& names) const {
  const size_t count = outputs.size();
  std::vector<Metrics> placed = given.resolve(*layout_, weighted ? "weighted_metrics" : "metrics");
  const bool shared = given.form == ForOutputs<Metrics>::Form::Shared && count > 1;
  const bool one_each = shared && placed[0].size() == count;
  for (size_t i = 0; i < count; ++i) {
    if (one_each) placed[i] = {given.items[0][i]};
    for (Handle<Metric>& metric : placed[i]) {
      const std::string prefix = count > 1 ? layout_->name(i) + "_" : "";

      std::string own = metric->name();
      if (own.starts_with(prefix)) own.erase(0, prefix.size());  // from an earlier compile()
      if (weighted && std::count(names.begin(), names.end(), prefix + own) > 0)
        own.insert(0, "weighted_");
      const std::string name = unused_name(prefix + own, names);
      names.push_back(name);
      if (shared && !one_each) {
        metric = metric->clone(name);
      } else {
        metric->set_name(name);
      }
    }
    (weighted ? outputs[i].weighted_metrics : outputs[i].metrics) = std::move(placed[i]);
  }
}

void Objective::detect_logits(const OutputParts& predictions) {
  if (current_graph()) return;
  for (size_t i = 0; i < outputs_.size(); ++i) {
    const Handle<Loss>& loss = outputs_[i].loss;
    if (!loss || !loss->probability_axis() || !predictions[i].is_tensor()) continue;
    const Tensor& scores = predictions[i].tensor();
    if (scores.is_symbolic() || (scores.size() == 0 && !current_replica())) return;
    if (const int axis = *loss->probability_axis();
        scores.rank() > 1 && axis == -1 && scores.dim(axis) == 1) {
      report_for_replicas(fmt::format(
          "The loss {} expects a probability for each class, but the output '{}' has one unit, so "
          "nothing is learned. For two classes, use a sigmoid and binary_crossentropy.",
          loss->name(), layout_->name(i)));
    }
    if (!loss->is_built_in() || !is_floating(scores.dtype()) ||
        scores.annotation(Annotation::SoftmaxLogits).defined() || !any_negative(scores)) {
      continue;
    }
    if (std::count(logit_outputs_.begin(), logit_outputs_.end(), i) > 0) continue;
    logit_outputs_.push_back(static_cast<int64_t>(i));
    report_for_replicas(fmt::format(
        "The loss {} expects probabilities, but the output '{}' has negative values. They are "
        "treated as logits. To say so yourself, give the loss from_logits=True.",
        loss->name(), layout_->name(i)));
  }
  logits_checked_ = true;
}

void Objective::set_logit_outputs(std::vector<int64_t> outputs) {
  logits_checked_ = !outputs.empty();
  logit_outputs_ = std::move(outputs);
}

Nest Objective::as_probabilities(size_t index, const Nest& prediction) const {
  if (std::count(logit_outputs_.begin(), logit_outputs_.end(), index) == 0) return prediction;
  // The finding may have been loaded from a model with another loss or another last layer.
  const Handle<Loss>& loss = outputs_[index].loss;
  if (!loss || !loss->probability_axis() ||
      prediction.tensor().annotation(Annotation::SoftmaxLogits).defined()) {
    return prediction;
  }
  // A cross-entropy reads the logits off the result, so a plan drops this op.
  Tensor probabilities = softmax(prediction, *loss->probability_axis());
  if (Tensor mask = prediction.tensor().annotation(Annotation::Mask); mask.defined()) {
    probabilities.annotate(Annotation::Mask, std::move(mask));
  }
  return probabilities;
}

const Nest& Objective::labels_for(size_t index, const OutputParts& labels) const {
  if (!labels[index].is_none()) return labels[index];
  fail(ErrorKind::Value,
       "Target data is missing: the output '{}' was compiled with a loss or a metric, but the "
       "data has no labels for it. Pass `y`, or batches of (x, y).",
       layout_->name(index));
}

Tensor Objective::loss(const Trainer& model, const Nest& y, const Nest& y_pred,
                       const Nest& sample_weight) {
  if (!has_loss()) return {};
  match_outputs(model, y_pred);
  const OutputParts predictions = layout_->predictions(y_pred);
  const OutputParts labels = layout_->distribute(y, "y");
  const OutputParts weights = layout_->distribute(sample_weight, "sample_weight");
  if (!logits_checked_) detect_logits(predictions);
  Tensor total;
  for (size_t i = 0; i < outputs_.size(); ++i) {
    const Output& output = outputs_[i];
    if (!output.loss) continue;
    Tensor value = output.loss(labels_for(i, labels), as_probabilities(i, predictions[i]),
                               weights_tensor(weights[i]));
    if (output.loss_metric) {
      output.loss_metric->add_values(as_whole_loss(value),
                                     Tensor::integer(batch_size_of(labels[i]), floatx()));
    }
    value = scaled_by(value, output.weight);
    total = total.defined() ? total + cast(value, total.dtype()) : std::move(value);
  }
  return total;
}

void Objective::update_metrics(const Trainer& model, const Nest& y, const Nest& y_pred,
                               const Nest& sample_weight) {
  if (!has_metrics_) return;
  match_outputs(model, y_pred);
  const OutputParts predictions = layout_->predictions(y_pred);
  const OutputParts labels = layout_->distribute(y, "y");
  const OutputParts weights = layout_->distribute(sample_weight, "sample_weight");
  for (size_t i = 0; i < outputs_.size(); ++i) {
    const auto update = [&](Metric& metric, const Tensor& weight) {
      const bool convert = !logit_outputs_.empty() && metric.expects_probabilities();
      metric.update(labels_for(i, labels),
                    convert ? as_probabilities(i, predictions[i]) : predictions[i], weight);
    };
    for (const Handle<Metric>& metric : outputs_[i].metrics) update(*metric, {});
    for (const Handle<Metric>& metric : outputs_[i].weighted_metrics) {
      update(*metric, weights_tensor(weights[i]));
    }
  }
}

std::vector<Handle<Metric>> Objective::output_loss_metrics() const {
  Metrics list;
  for (const Output& output : outputs_) {
    if (output.loss_metric) list.push_back(output.loss_metric);
  }
  return list;
}

std::vector<Handle<Metric>> Objective::metrics() const {
  Metrics list;
  const auto append = [&](const Metrics& more) {
    list.insert(list.end(), more.begin(), more.end());
  };
  if (outputs_.empty()) {
    for (const Metrics& given : metrics_.items) append(given);
    for (const Metrics& given : weighted_metrics_.items) append(given);
  }
  for (const Output& output : outputs_) append(output.metrics);
  for (const Output& output : outputs_) append(output.weighted_metrics);
  return list;
}

void Objective::visit_handles(HandleVisitor visit) {
  visit_field(losses_.items, visit);
  visit_field(weights_.items, visit);
  visit_field(metrics_.items, visit);
  visit_field(weighted_metrics_.items, visit);
  for (Output& output : outputs_) {
    visit(output.loss);
    output.weight.visit_handles(visit);
    visit(output.loss_metric);
    visit_field(output.metrics, visit);
    visit_field(output.weighted_metrics, visit);
  }
}

}  // namespace ef
