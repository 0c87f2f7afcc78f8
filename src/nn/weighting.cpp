#include "nn/weighting.h"

#include <algorithm>

#include "core/fail.h"
#include "eagerflow/core/attachment.h"
#include "eagerflow/ops/create.h"
#include "eagerflow/ops/math.h"
#include "eagerflow/ops/shape.h"
#include "ops/late_sizes.h"

namespace ef {
namespace {

/// `transform(x)`, which carries the logits of x, likewise transformed, its mask and attachment.
Tensor keeping_annotations(const Tensor& x, FunctionRef<Tensor(const Tensor&)> transform) {
  Tensor result = transform(x);
  for (const Annotation kind : {Annotation::SoftmaxLogits, Annotation::SigmoidLogits}) {
    const Tensor logits = x.annotation(kind);
    const bool same_classes = kind == Annotation::SigmoidLogits || !logits.defined() ||
                              result.shape().length() == x.shape().length();
    if (logits.defined() && same_classes) result.annotate(kind, transform(logits));
  }
  if (Tensor mask = x.annotation(Annotation::Mask); mask.defined()) {
    result.annotate(Annotation::Mask, std::move(mask));
  }
  attach(result, attachment_of(x));
  return result;
}

bool has_extra_unit_axis(const Tensor& x, const Tensor& other) {
  return x.shape().has_rank() && other.shape().has_rank() && x.rank() == other.rank() + 1 &&
         x.dim(-1) == 1;
}

Tensor without_last_axis(const Tensor& x) { return squeeze(x, {-1}); }
Tensor with_last_axis(const Tensor& x) { return expand_dims(x, -1); }

/// For an extra axis whose size a graph learns only when it runs. A vector becomes a column if that
/// size is 1, and else the row that it broadcasts as. More axes would change the result's rank.
void match_ranks_late(Tensor& longer, Tensor& shorter) {
  if (shorter.shape().length() == 0 || longer.shape().length() != shorter.rank() + 1) return;
  const Dim extra = longer.dim(-1);
  if (extra.known()) return;
  if (shorter.rank() > 1) {
    longer =
        keeping_annotations(longer, [](const Tensor& x) { return with_late_least_sizes(x, {2}); });
    return;
  }
  const Dim is_row = min_dim(max_dim(extra - 1, 1 - extra), 1);
  const Dim rest = shorter.dim(0) - 1;
  const Shape shape{1 + rest * (1 - is_row), 1 + rest * is_row};
  shorter = keeping_annotations(shorter, [&](const Tensor& x) { return reshape(x, shape); });
}

}  // namespace

Tensor cast_annotated(const Tensor& x, DType dtype) {
  if (x.dtype() == dtype) return x;
  return keeping_annotations(x, [&](const Tensor& tensor) { return cast(tensor, dtype); });
}

Nest cast_annotated(const Nest& nest, DType dtype) {
  return nest.map(
      [&](const Tensor& x) { return x.dtype() == DType::String ? x : cast_annotated(x, dtype); });
}

void match_ranks(Tensor& y_true, Tensor& y_pred) {
  const bool true_is_longer = has_extra_unit_axis(y_true, y_pred);
  if (!true_is_longer && !has_extra_unit_axis(y_pred, y_true)) {
    match_ranks_late(y_true, y_pred);
    return match_ranks_late(y_pred, y_true);
  }
  Tensor& longer = true_is_longer ? y_true : y_pred;
  Tensor& shorter = true_is_longer ? y_pred : y_true;
  // A vector gains an axis instead, or the mean over the last axis would be one over the batch.
  if (shorter.rank() == 1) {
    shorter = keeping_annotations(shorter, [](const Tensor& x) { return with_last_axis(x); });
  } else {
    longer = keeping_annotations(longer, [](const Tensor& x) { return without_last_axis(x); });
  }
}

Tensor in_rank_of(const Tensor& x, const Tensor& other) {
  if (has_extra_unit_axis(x, other)) return without_last_axis(x);
  return has_extra_unit_axis(other, x) ? with_last_axis(x) : x;
}

Tensor mask_of(const Nest& nest) {
  return nest.is_tensor() ? nest.tensor().annotation(Annotation::Mask) : Tensor();
}

Tensor combine_masks(const Tensor& a, const Tensor& b) {
  if (!a.defined() || !b.defined()) return a.defined() ? a : b;
  return cast(pad_rank(a, b.rank()), bool_) & cast(pad_rank(b, a.rank()), bool_);
}

Tensor align_weights(std::string_view op, Tensor& values, const Tensor& weights) {
  Tensor aligned = cast(weights, values.dtype());
  while (aligned.rank() > values.rank() && aligned.dim(-1) == 1) {
    aligned = without_last_axis(aligned);
  }
  const Shape given = values.shape();
  values = pad_rank(values, aligned.rank());
  for (int axis = 0; axis < aligned.rank(); ++axis) {
    const Dim size = aligned.dim(axis);
    if (!differ(size, values.dim(axis)) || size == 1 || axis >= given.rank()) continue;
    fail(ErrorKind::Value,
         "{}: the sample weights or the mask are {}, which does not fit the leading axes of the "
         "values, {}.",
         op, weights.shape(), given);
  }
  return aligned;
}

Tensor masked_weights(const Tensor& weights, const Tensor& mask, DType dtype) {
  if (!mask.defined()) return weights;
  if (!weights.defined()) return cast(mask, dtype);
  return cast(pad_rank(weights, mask.rank()), dtype) * cast(pad_rank(mask, weights.rank()), dtype);
}

Tensor element_weights(std::string_view op, const Tensor& values, const Tensor& weights,
                       const Tensor& mask) {
  const Tensor given = masked_weights(weights, mask, values.dtype());
  if (!given.defined()) return ones_like(values);
  Tensor padded = values;
  const Tensor aligned = align_weights(op, padded, given);
  padded = with_same_shape(op, values, padded, "The sample weights have too many axes.");
  return broadcast_to(pad_rank(aligned, values.rank()), padded.shape());
}

Tensor class_numbers(std::string_view op, const Tensor& y_true, const Tensor& y_pred) {
  const bool ranked = y_true.shape().has_rank() && y_pred.shape().has_rank();
  const bool has_unit_axis =
      ranked && y_true.rank() == y_pred.rank() && y_true.rank() > 0 && !differ(y_true.dim(-1), 1);
  if (ranked) {
    const Shape given = y_true.shape().subshape(0, y_true.rank() - (has_unit_axis ? 1 : 0));
    if (y_pred.rank() == 0 || !compatible(given, y_pred.shape().subshape(0, y_pred.rank() - 1))) {
      fail(ErrorKind::Value,
           "{}: y_true is {} and y_pred is {}, but y_true must hold a class number for each row "
           "of y_pred.{}",
           op, y_true.shape(), y_pred.shape(),
           y_true.shape() == y_pred.shape() ? " For one-hot labels, drop `sparse` from the name."
                                            : "");
    }
  }
  const bool is_index = y_true.dtype() == int32 || y_true.dtype() == int64;
  const Tensor numbers = is_index ? y_true : cast(y_true, int64);
  const Tensor labels = has_unit_axis ? without_last_axis(numbers) : numbers;
  return ranked ? with_late_size_checks(labels, y_pred.shape().subshape(0, y_pred.rank() - 1))
                : labels;
}

Tensor with_same_shape(std::string_view op, const Tensor& y_true, const Tensor& y_pred,
                       std::string_view remedy) {
  if (compatible(y_true.shape(), y_pred.shape()))
    return with_late_size_checks(y_true, y_pred.shape());
  fail(ErrorKind::Value, "{}: y_true is {} and y_pred is {}, but they must have one shape.{}{}", op,
       y_true.shape(), y_pred.shape(), remedy.empty() ? "" : " ", remedy);
}

}  // namespace ef
