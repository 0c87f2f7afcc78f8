#include "eagerflow/ops/softmax.h"

#include "cpu/softmax.h"
#include "eagerflow/ops/activation.h"
#include "eagerflow/ops/create.h"
#include "eagerflow/ops/reduce.h"
#include "eagerflow/ops/shape.h"
#include "ops/composed_gradient.h"
#include "ops/support.h"

namespace ef {
namespace {

using cpu::SoftmaxKind;

template <SoftmaxKind Kind>
void softmax_kernel(const KernelCall& call) {
  cpu::run_softmax(Kind, call.inputs, call.outputs[0]);
}

void check_logits(std::string_view op, const Tensor& logits) {
  check_floating(op, logits);
  if (logits.shape().has_rank() && logits.rank() == 0) {
    fail("{}: the logits need an axis of classes, but they are a scalar.", op);
  }
}

Shape without_classes(const Shape& shape) {
  return shape.has_rank() ? shape.subshape(0, shape.rank() - 1) : shape;
}

Tensor sum_over_classes(const Tensor& x) { return reduce_sum(x, -1, true); }

constexpr Primitive kSoftmaxGradient{
    .name = "softmax_gradient",
    .infer = infer_like_first_input,
    .kernel = softmax_kernel<SoftmaxKind::SoftmaxGradient>,
    .gradient =
        [](Backward& b) {
          differentiate_as(b, 2, [](Inputs in) -> Outputs {
            return {in[0] * (in[1] - sum_over_classes(in[0] * in[1]))};
          });
        },
    .saved_inputs = 0b11,
    .split = split_by_rows<>,
};

constexpr Primitive kSoftmax{
    .name = "softmax",
    .infer = infer_like_first_input,
    .kernel = softmax_kernel<SoftmaxKind::Softmax>,
    .gradient =
        [](Backward& b) {
          b.set(0, dispatch(kSoftmaxGradient, {b.output(), b.grad()}));
        },
    .saved_outputs = 1,
    .split = split_by_rows<>,
};

constexpr Primitive kLogSoftmax{
    .name = "log_softmax",
    .infer = infer_like_first_input,
    .kernel = softmax_kernel<SoftmaxKind::LogSoftmax>,
    .gradient =
        [](Backward& b) { b.set(0, b.grad() - exp(b.output()) * sum_over_classes(b.grad())); },
    .saved_outputs = 1,
    .split = split_by_rows<>,
};

/// From the logits, the labels and the gradient of each row's loss.
Outputs composed_cross_entropy_gradient(Inputs in) {
  const Tensor labels =
      is_integer(in[1].dtype()) ? one_hot(in[1], in[0].dim(-1), in[0].dtype()) : in[1];
  return {expand_dims(in[2], -1) * (softmax(in[0]) * sum_over_classes(labels) - labels)};
}

constexpr Primitive kCrossEntropyGradient{
    .name = "softmax_cross_entropy_gradient",
    .infer = infer_like_first_input,
    .kernel = softmax_kernel<SoftmaxKind::CrossEntropyGradient>,
    .gradient = [](Backward& b) { differentiate_as(b, 3, &composed_cross_entropy_gradient); },
    .saved_inputs = 0b111,
    .split = split_by_rows<>,
};

void cross_entropy_gradient(Backward& b) {
  if (b.needs(0)) b.set(0, dispatch(kCrossEntropyGradient, {b.input(0), b.input(1), b.grad()}));
  if (b.needs(1)) b.set(1, expand_dims(-b.grad(), -1) * log_softmax(b.input(0)));
}

/// The kernels read both operands over one shape, which a graph learns only when it runs.
void check_labels_match(std::string_view op, Inputs inputs) {
  check_same_dtype(op, inputs[0], inputs[1]);
  if (compatible(inputs[0].shape(), inputs[1].shape())) return;
  fail(ErrorKind::Value, "{}: the labels are {} but the logits are {}; they need one shape.", op,
       inputs[1].shape(), inputs[0].shape());
}

constexpr Primitive kCrossEntropy{
    .name = "softmax_cross_entropy",
    .infer =
        [](Inputs inputs, const Attrs&, OutputTypes& outputs) {
          check_logits("softmax_cross_entropy_with_logits", inputs[0]);
          check_labels_match("softmax_cross_entropy_with_logits", inputs);
          outputs.push_back({inputs[0].dtype(), without_classes(inputs[0].shape())});
        },
    .kernel = softmax_kernel<SoftmaxKind::CrossEntropy>,
    .gradient = cross_entropy_gradient,
    .saved_inputs = 0b11,
    .split = split_by_rows<>,
};

constexpr std::string_view kSparseEntropyName = "sparse_softmax_cross_entropy_with_logits";

void infer_sparse_cross_entropy(Inputs inputs, const Attrs&, OutputTypes& outputs) {
  check_logits(kSparseEntropyName, inputs[0]);
  check_dtype(kSparseEntropyName, inputs[1].dtype(), kIndexTypes);
  const Shape rows = without_classes(inputs[0].shape());
  if (!compatible(rows, inputs[1].shape())) {
    fail(ErrorKind::Value,
         "{}: logits of shape {} need class numbers of shape {}, but the labels are {}. One-hot "
         "labels go to softmax_cross_entropy_with_logits.",
         kSparseEntropyName, inputs[0].shape(), rows, inputs[1].shape());
  }
  outputs.push_back({inputs[0].dtype(), rows.has_rank() ? rows : inputs[1].shape()});
}

template <class Label>
void check_class_numbers(Inputs inputs) {
  const int64_t classes = inputs[0].dim(-1).value();
  for (const Label label : inputs[1].values<Label>()) {
    if (label >= 0 && label < classes) continue;
    fail(
        "{}: the label {} is outside the range [0, {}) of the logits' classes. Number the classes "
        "from 0, and give the last layer one unit for each.",
        kSparseEntropyName, label, classes);
  }
}

constexpr Primitive kSparseCrossEntropy{
    .name = "sparse_softmax_cross_entropy",
    .infer = infer_sparse_cross_entropy,
    .kernel = softmax_kernel<SoftmaxKind::CrossEntropy>,
    .check_values =
        [](Inputs inputs, const Attrs&) {
          if (inputs[1].dtype() == int32) return check_class_numbers<int32_t>(inputs);
          check_class_numbers<int64_t>(inputs);
        },
    .gradient = cross_entropy_gradient,
    .saved_inputs = 0b11,
    .split = split_by_rows<>,
};

constexpr Primitive kSigmoidCrossEntropy{
    .name = "sigmoid_cross_entropy",
    .infer =
        [](Inputs inputs, const Attrs&, OutputTypes& outputs) {
          check_floating("sigmoid_cross_entropy_with_logits", inputs[0]);
          check_labels_match("sigmoid_cross_entropy_with_logits", inputs);
          outputs.push_back(inputs[0].type());
        },
    .kernel = softmax_kernel<SoftmaxKind::SigmoidCrossEntropy>,
    .gradient =
        [](Backward& b) {
          if (b.needs(0)) b.set(0, b.grad() * (sigmoid(b.input(0)) - b.input(1)));
          if (b.needs(1)) b.set(1, -b.grad() * b.input(0));
        },
    .saved_inputs = 0b11,
    .split = split_by_rows<0, 0, 1>,
};

bool is_last_axis(std::string_view op, const Tensor& x, int axis) {
  return axis == -1 || normalize_axis(op, axis, x.rank()) == x.rank() - 1;
}

/// For an axis other than the last, along which whole vectors of columns reduce at once. That beats
/// transposing to the rows that the kernels take, and back.
Tensor below_greatest(const Tensor& logits, int axis) {
  const Tensor x = widened(logits);
  return x - stop_gradient(reduce_max(x, axis, true));
}

}  // namespace

Tensor softmax(const Tensor& logits, int axis) {
  check_logits("softmax", logits);
  if (!is_last_axis("softmax", logits, axis)) {
    const Tensor terms = exp(below_greatest(logits, axis));
    return cast(terms / reduce_sum(terms, axis, true), logits.dtype());
  }
  Tensor result = dispatch_widened(kSoftmax, {logits});
  result.annotate(Annotation::SoftmaxLogits, logits);
  return result;
}

Tensor log_softmax(const Tensor& logits, int axis) {
  check_logits("log_softmax", logits);
  if (is_last_axis("log_softmax", logits, axis)) return dispatch_widened(kLogSoftmax, {logits});
  const Tensor shifted = below_greatest(logits, axis);
  return cast(shifted - log(reduce_sum(exp(shifted), axis, true)), logits.dtype());
}

Tensor softmax_cross_entropy_with_logits(const Tensor& labels, const Tensor& logits, int axis) {
  constexpr std::string_view kOp = "softmax_cross_entropy_with_logits";
  check_logits(kOp, logits);
  Tensor x = logits;
  Tensor targets = cast(labels, logits.dtype());
  const bool sized = x.shape().all_known() && targets.shape().all_known();
  if (!sized || !compatible(x.shape(), targets.shape())) {
    broadcast_shapes(kOp, x.shape(), targets.shape());
    // Adding broadcasts sizes that a graph does not know yet, too.
    targets += zeros_like(x);
    x += zeros_like(targets);
  }
  if (is_last_axis(kOp, x, axis)) return dispatch_widened(kCrossEntropy, {x, targets});
  return dispatch_widened(kCrossEntropy, {move_axis(x, axis, -1), move_axis(targets, axis, -1)});
}

Tensor sparse_softmax_cross_entropy_with_logits(const Tensor& labels, const Tensor& logits) {
  return dispatch_widened(kSparseCrossEntropy, {logits, labels});
}

Tensor sigmoid_cross_entropy_with_logits(const Tensor& labels, const Tensor& logits) {
  check_same_dtype("sigmoid_cross_entropy_with_logits", labels, logits);
  return dispatch_widened(kSigmoidCrossEntropy, {logits, labels});
}

Tensor weighted_cross_entropy_with_logits(const Tensor& labels, const Tensor& logits,
                                          const Tensor& positive_weight) {
  const Tensor plain = sigmoid_cross_entropy_with_logits(labels, logits);
  return plain + (positive_weight - 1) * labels * softplus(-logits);
}

}  // namespace ef
