// Both primitives end with the same inputs: the dropout's key and rate, if it drops, and the masks.
#include "eagerflow/ops/attention.h"

#include <cmath>
#include <limits>

#include "cpu/attention.h"
#include "eagerflow/ops/create.h"
#include "eagerflow/ops/dropout.h"
#include "eagerflow/ops/matmul.h"
#include "eagerflow/ops/random.h"
#include "eagerflow/ops/reduce.h"
#include "eagerflow/ops/shape.h"
#include "eagerflow/ops/softmax.h"
#include "ops/composed_gradient.h"
#include "ops/dropout_operands.h"
#include "ops/support.h"

namespace ef {
namespace {

enum AttentionAttr { kScoreScale, kCausal, kAveragesMasked, kDropsWeights };

/// Before the common inputs come the query, key and value; for the gradient, also the output's
/// gradient, the output and the statistics.
constexpr int kAttentionOperands = 3;
constexpr int kAttentionGradientOperands = 6;

int first_attention_mask(int operands, const Attrs& attrs) {
  return operands + (attrs[kDropsWeights] != 0 ? 2 : 0);
}

cpu::AttentionCall attention_call(const KernelCall& call, int operands, const View& output,
                                  const View& statistics) {
  const std::span<const View> in = call.inputs;
  return {.query = in[0],
          .key = in[1],
          .value = in[2],
          .output = output,
          .statistics = statistics,
          .masks = in.subspan(first_attention_mask(operands, call.attrs)),
          .scale = call.attrs.real(kScoreScale),
          .causal = call.attrs[kCausal] != 0,
          .average_if_all_masked = call.attrs[kAveragesMasked] != 0,
          .dropout = call.attrs[kDropsWeights] != 0
                         ? dropout_mask_of(in[operands], in[operands + 1])
                         : cpu::DropoutMask{},
          .first_row = call.first_row};
}

template <int Operands>
RowSplit split_attention(const KernelCall& call) {
  if (call.inputs.size() > 32) return {};
  RowSplit split{.possible = true};
  for (int i = Operands; i < call.inputs.size(); ++i) {
    const View& input = call.inputs[i];
    if (input.rank() < 4 || input.dim(0) == 1) split.shared_inputs |= 1U << i;
  }
  return split;
}

/// (batch, heads, queries, keys).
Shape attention_scores_shape(const Tensor& query, const Tensor& key, Inputs masks) {
  check_floating("attention", query);
  check_same_dtype("attention", query, key);
  if (query.rank() != 4 ||
      !compatible(key.shape(), {query.dim(0), none, query.dim(2), query.dim(3)})) {
    fail(
        "attention: the query {} and the key {} must be (batch, time, heads, depth), and differ "
        "only in time.",
        query.shape(), key.shape());
  }
  const Shape scores{query.dim(0), query.dim(2), query.dim(1), key.dim(1)};
  for (const Tensor& mask : masks) {
    check_dtype("attention", mask.dtype(), kBoolType);
    bool fits = mask.rank() <= 4;
    for (int back = 1; fits && back <= mask.rank(); ++back) {
      fits = !differ(mask.dim(-back), 1) || !differ(mask.dim(-back), scores[-back]);
    }
    if (fits) continue;
    fail("attention: a mask of shape {} does not broadcast to (batch, heads, queries, keys) = {}.",
         mask.shape(), scores);
  }
  return scores;
}

void infer_attention(Inputs in, const Attrs& attrs, OutputTypes& outputs) {
  Shape scores = attention_scores_shape(
      in[0], in[1], in.subspan(first_attention_mask(kAttentionOperands, attrs)));
  check_same_dtype("attention", in[0], in[2]);
  if (!compatible(in[2].shape(), {scores[0], scores[3], scores[1], none})) {
    fail("attention: the key {} and the value {} may differ only in their last axis.",
         in[1].shape(), in[2].shape());
  }
  if (attrs[kDropsWeights] != 0) check_dropout_operands("attention", in[3], in[4]);
  outputs.push_back({in[0].dtype(), {scores[0], scores[2], scores[1], in[2].dim(3)}});
  scores.set(3, 2);
  outputs.push_back({in[0].dtype(), scores});
}

double attention_scale(const Tensor& query, const AttentionOptions& options) {
  if (!options.scale) return 1 / std::sqrt(static_cast<double>(max_dim(query.dim(3), 1).value()));
  if (*options.scale >= 1e-30 && *options.scale <= 1e30) return *options.scale;
  fail("attention: the scale must be positive and finite, but it is {}.", *options.scale);
}

void attention_second_gradient(Backward& b) {
  const Attrs& attrs = b.attrs();
  AttentionOptions options{.causal = attrs[kCausal] != 0,
                           .scale = attrs.real(kScoreScale),
                           .average_if_all_masked = attrs[kAveragesMasked] != 0};
  int next = kAttentionGradientOperands;
  if (attrs[kDropsWeights] != 0) {
    options.dropout_key = b.input(next++);
    options.dropout = b.input(next++).item();
  }
  while (next < b.input_count()) options.masks.push_back(b.input(next++));
  differentiate_as(b, 4, [&](Inputs in) {
    return pull_back(in.first(3), in.last(1), [&](Inputs x) -> Outputs {
      return {apply_attention_weights(attention_weights(x[0], x[1], options), x[2], options)};
    });
  });
}

constexpr Primitive kAttentionGradient{
    .name = "attention_gradient",
    .infer = infer_like_first_inputs<3>,
    .kernel =
        [](const KernelCall& call) {
          cpu::attention_backward(
              attention_call(call, kAttentionGradientOperands, call.inputs[4], call.inputs[5]),
              {call.inputs[3], call.outputs[0], call.outputs[1], call.outputs[2]});
        },
    .gradient = attention_second_gradient,
    .saved_inputs = kAllOperands,
    .split = split_attention<kAttentionGradientOperands>,
};

void attention_gradient(Backward& b) {
  if (!b.grad().defined()) return;
  SmallVector<Tensor, 12> inputs{b.input(0), b.input(1),  b.input(2),
                                 b.grad(),   b.output(0), b.output(1)};
  for (int i = kAttentionOperands; i < b.input_count(); ++i) inputs.push_back(b.input(i));
  set_needed(b, dispatch_all(kAttentionGradient, inputs, b.attrs()));
}

constexpr Primitive kAttention{
    .name = "attention",
    .infer = infer_attention,
    .kernel =
        [](const KernelCall& call) {
          cpu::attention_forward(
              attention_call(call, kAttentionOperands, call.outputs[0], call.outputs[1]));
        },
    .gradient = attention_gradient,
    .saved_inputs = kAllOperands,
    .saved_outputs = 0b11,
    .split = split_attention<kAttentionOperands>,
};

Tensor heads_first(const Tensor& x) { return swap_axes(x, 1, 2); }

}  // namespace

Tensor attention(const Tensor& query, const Tensor& key, const Tensor& value,
                 const AttentionOptions& options) {
  attention_scores_shape(query, key, options.masks);
  check_same_dtype("attention", query, value);
  check_dropout_rate("attention", options.dropout);
  SmallVector<Tensor, 8> inputs;
  for (const Tensor* x : {&query, &key, &value}) inputs.push_back(widened(*x));
  if (options.dropout > 0) {
    inputs.push_back(options.dropout_key.defined() ? options.dropout_key : next_random_key());
    inputs.push_back(constant(options.dropout));
  }
  for (Tensor mask : options.masks) {
    while (mask.rank() < 4) mask = expand_dims(mask, 0);
    inputs.push_back(mask);
  }
  const Attrs attrs{real_attr(attention_scale(query, options)), options.causal,
                    options.average_if_all_masked, options.dropout > 0};
  return cast(dispatch_all(kAttention, inputs, attrs)[0], query.dtype());
}

Tensor attention_weights(const Tensor& query, const Tensor& key, const AttentionOptions& options,
                         const Tensor& bias) {
  const Shape shape = attention_scores_shape(query, key, options.masks);
  Tensor scores = matmul(heads_first(widened(query)), heads_first(widened(key)), false, true) *
                  attention_scale(query, options);
  if (bias.defined()) scores += cast(bias, scores.dtype());
  Tensor seen;
  if (options.causal) seen = expand_dims(range(shape[2]), 1) >= range(shape[3]);
  for (const Tensor& mask : options.masks) seen = seen.defined() ? logical_and(seen, mask) : mask;
  if (!seen.defined()) return cast(softmax(scores), query.dtype());
  const Tensor weights = softmax(where(seen, scores, std::numeric_limits<float>::lowest()));
  return cast(options.average_if_all_masked ? weights : where(seen, weights, 0), query.dtype());
}

Tensor apply_attention_weights(const Tensor& weights, const Tensor& value,
                               const AttentionOptions& options) {
  return heads_first(
      matmul(dropout(weights, options.dropout, options.dropout_key), heads_first(value)));
}

}  // namespace ef
