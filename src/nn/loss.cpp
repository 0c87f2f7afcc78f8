#include "eagerflow/nn/loss.h"

#include "core/fail.h"
#include "eagerflow/core/attachment.h"
#include "eagerflow/nn/backend.h"
#include "eagerflow/nn/module.h"
#include "eagerflow/nn/object_host.h"
#include "eagerflow/nn/registry.h"
#include "eagerflow/nn/replica.h"
#include "eagerflow/ops/math.h"
#include "eagerflow/ops/reduce.h"
#include "eagerflow/ops/shape.h"
#include "nn/layer_state.h"
#include "nn/weighting.h"

namespace ef {
namespace {

constinit Method kLossCall{"call"};
constinit Method kLossInvoke{"__call__"};
// The host's glue, which passes the weights by keyword.
constinit Method kCallLoss{"_call_with_weights"};

constexpr std::string_view kReductionNames[] = {"sum_over_batch_size", "mean_with_sample_weight",
                                                "sum", "none"};

const Tensor& loss_value(const Loss& loss, const Nest& result) {
  if (result.is_tensor()) return result.tensor();
  fail(ErrorKind::Value, "The loss '{}' must return one tensor, but it returned {}.", loss.name(),
       to_string(result));
}

/// The replica whose share of a mean a loss gives. A loss inside a layer is one of its terms, which
/// get their share later, and one inside another loss runs as if alone.
Replica* sharing_replica() {
  Replica* const replica = current_replica();
  return replica && !inside_layer_call() ? replica : nullptr;
}

Tensor share_of_mean(const Loss& loss, const Tensor& value, const Replica* replica) {
  const bool is_mean = loss.reduction() != Reduction::Sum && loss.reduction() != Reduction::None;
  return replica && is_mean ? value * replica->share() : value;
}

/// `total` over the sum of the weights of all replicas.
Tensor over_weights(const Tensor& total, const Tensor& own_weights, Replica* replica) {
  return divide_no_nan(total, replica ? replica->sum({&own_weights, 1})[0] : own_weights);
}

Tensor reduce_losses(const Loss& loss, Tensor values, const Tensor& sample_weight,
                     const Tensor& mask, Replica* replica) {
  const Reduction reduction = loss.reduction();
  if (!sample_weight.defined() && !mask.defined()) {
    if (reduction == Reduction::None || (values.shape().has_rank() && values.rank() == 0)) {
      return share_of_mean(loss, values, replica);
    }
    const bool empty = values.shape().fully_known() && values.size() == 0;
    return reduction == Reduction::Sum || empty ? reduce_sum(values)
                                                : share_of_mean(loss, reduce_mean(values), replica);
  }
  Tensor weights = masked_weights(sample_weight, mask, values.dtype());
  weights = align_weights("loss", values, weights);
  weights = pad_rank(weights, values.rank());
  const Tensor weighted = values * weights;
  if (reduction == Reduction::None) return weighted;
  if (reduction == Reduction::Sum) return reduce_sum(weighted);
  if (reduction == Reduction::MeanWithSampleWeight) {
    return over_weights(reduce_sum(weighted), reduce_sum(broadcast_to(weights, weighted.shape())),
                        replica);
  }
  Tensor mean = share_of_mean(loss, reduce_mean(weighted), replica);
  if (!mask.defined()) return mean;
  const Tensor kept = reduce_mean(cast(mask, values.dtype()));
  return over_weights(mean, share_of_mean(loss, kept, replica), replica);
}

}  // namespace

Value to_value(Reduction reduction) { return kReductionNames[static_cast<int>(reduction)]; }

void from_value(const Value& value, Reduction& reduction) {
  const std::string name = value.is_none() ? "none" : value.as_text();
  const std::string_view wanted =
      name == "auto" || name == "mean" ? kReductionNames[0] : std::string_view(name);
  for (size_t i = 0; i < std::size(kReductionNames); ++i) {
    if (kReductionNames[i] != wanted) continue;
    reduction = static_cast<Reduction>(i);
    return;
  }
  fail(ErrorKind::Value,
       "'{}' is not a reduction. Use 'sum_over_batch_size', 'mean', 'mean_with_sample_weight', "
       "'sum' or 'none'.",
       name);
}

std::string Loss::name() const {
  if (common_.name) return *common_.name;
  std::string name = to_snake_case(is_library_class() ? class_of(*this)->name : class_name());
  if (name == "huber" && is_library_class()) return "huber_loss";  // as Keras logs it
  std::erase_if(name, [](char letter) { return letter == '<' || letter == '>'; });  // "<lambda>"
  return name;
}

DType Loss::dtype() const { return common_.dtype ? *common_.dtype : floatx(); }

bool Loss::is_built_in() const {
  return is_library_class() && !overrides_method(kLossCall) && !overrides_method(kLossInvoke);
}

bool Loss::overrides_method(Method& method) const {
  return peer() && !stands_for_function() && overridden(method);
}

Tensor Loss::operator()(const Nest& y_true, const Nest& y_pred, const Tensor& sample_weight) {
  if (!overrides_method(kLossInvoke)) return reduced(y_true, y_pred, sample_weight);
  const Replica* const replica = sharing_replica();
  const ReplicaScope alone(nullptr);
  const Nest result = call_peer_for_tensors(kCallLoss, {y_true, y_pred, sample_weight});
  return share_of_mean(*this, loss_value(*this, result), replica);
}

Tensor Loss::reduced(const Nest& y_true, const Nest& y_pred, const Tensor& sample_weight) {
  Replica* const replica = sharing_replica();
  const ReplicaScope alone(nullptr);
  const DType type = dtype();
  const Nest predictions = cast_annotated(y_pred, type);
  Tensor values;
  if (overrides_method(kLossCall)) {
    const Nest labels = cast_annotated(y_true, type);
    values = loss_value(*this, call_peer_for_tensors(kLossCall, {labels, predictions}));
  } else {
    values =
        call_nested(takes_class_numbers() ? y_true : cast_annotated(y_true, type), predictions);
  }
  // A loss that has already reduced the batch leaves nothing for a mask to select.
  const bool scalar = values.shape().has_rank() && values.rank() == 0;
  const Tensor mask = scalar ? Tensor() : combine_masks(mask_of(y_pred), mask_of(values));
  return reduce_losses(*this, cast(values, type), sample_weight, mask, replica);
}

Tensor Loss::call_nested(const Nest& y_true, const Nest& y_pred) {
  if (!y_true.is_tensor() || !y_pred.is_tensor()) {
    fail(ErrorKind::Value, "The loss '{}' takes two tensors, but y_true is {} and y_pred is {}.",
         name(), to_string(y_true), to_string(y_pred));
  }
  Tensor labels = y_true.tensor();
  Tensor predictions = y_pred.tensor();
  if (!is_built_in() && attachment_of(predictions)) {
    // The predictions stand for a distribution, whose shape cannot follow the labels'.
    labels = in_rank_of(labels, predictions);
  } else if (!takes_class_numbers()) {
    match_ranks(labels, predictions);
  }
  return call(labels, predictions);
}

Tensor Loss::call(const Tensor& /*y_true*/, const Tensor& /*y_pred*/) {
  fail(ErrorKind::NotImplemented, "The loss {} must define call(y_true, y_pred).", class_name());
}

Tensor LossFunction::call(const Tensor& y_true, const Tensor& y_pred) {
  if (function_) return function_(y_true, y_pred);
  return loss_value(*this, call_peer_for_tensors(kCallPeer, {y_true, y_pred}));
}

Tensor LossFunction::call_nested(const Nest& y_true, const Nest& y_pred) {
  if (function_ || (y_true.is_tensor() && y_pred.is_tensor())) {
    return Loss::call_nested(y_true, y_pred);
  }
  return loss_value(*this, call_peer_for_tensors(kCallPeer, {y_true, y_pred}));
}

}  // namespace ef
