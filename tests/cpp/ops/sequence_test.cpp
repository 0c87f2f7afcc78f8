// The fused primitives against their composed forms: values, gradients and second derivatives.
#include <gtest/gtest.h>

#include "eagerflow/autodiff/tape.h"
#include "eagerflow/ops/activation.h"
#include "eagerflow/ops/attention.h"
#include "eagerflow/ops/index.h"
#include "eagerflow/ops/normalization.h"
#include "eagerflow/ops/recurrent.h"
#include "eagerflow/ops/shape.h"
#include "noise.h"

namespace ef {
namespace {

using Form = FunctionRef<Tensor(Inputs)>;

/// The form's value, its gradients, and the gradients of their squares.
std::vector<Tensor> derivatives_of(Form form, const std::vector<Shape>& shapes, DType dtype) {
  std::vector<Tensor> inputs;
  for (const Shape& shape : shapes) inputs.push_back(noise(shape, inputs.size(), dtype));
  const std::vector<Source> sources(inputs.begin(), inputs.end());
  GradientTape outer;
  GradientTape inner;
  for (const Source& source : sources) {
    outer.watch(source);
    inner.watch(source);
  }
  const Tensor y = form(inputs);
  const Tensor loss = reduce_sum(y * noise(y.shape(), 50, dtype));
  std::vector<Tensor> results = inner.gradient({&loss, 1}, sources, {}, Unconnected::Zero);
  const Tensor size = square(global_norm(results));
  for (Tensor& second : outer.gradient({&size, 1}, sources, {}, Unconnected::Zero)) {
    results.push_back(second);
  }
  results.push_back(y);
  return results;
}

void expect_same_derivatives(const std::vector<Shape>& shapes, Form fused, Form composed) {
  const std::vector<Tensor> expected = derivatives_of(composed, shapes, float64);
  for (const DType dtype : {float32, float64}) {
    const std::vector<Tensor> actual = derivatives_of(fused, shapes, dtype);
    for (size_t i = 0; i < actual.size(); ++i) {
      ASSERT_EQ(actual[i].shape(), expected[i].shape());
      const double error = reduce_euclidean_norm(cast(actual[i], float64) - expected[i]).item();
      const double size = 1 + reduce_euclidean_norm(expected[i]).item();
      EXPECT_LT(error / size, dtype == float32 ? 1e-4 : 1e-11) << i << " of " << shapes[0];
    }
  }
}

TEST(Attention, AgreesWithItsWeights) {
  for (const auto& [queries, keys] : {std::pair(5, 3), {130, 170}, {200, 161}, {1, 40}}) {
    const std::vector<Tensor> masks{flags({2, 1, queries, 1}, 1), flags({3, 1, keys}, 2)};
    const AttentionOptions variants[] = {
        {},
        {.causal = true, .scale = 0.7},
        {.masks = masks, .causal = true, .average_if_all_masked = true},
        {.masks = masks, .causal = true, .dropout = 0.3, .dropout_key = key_number(3)}};
    for (const AttentionOptions& options : variants) {
      expect_same_derivatives(
          {{2, queries, 3, 5}, {2, keys, 3, 5}, {2, keys, 3, 18}},
          [&](Inputs x) { return attention(x[0], x[1], x[2], options); },
          [&](Inputs x) {
            return apply_attention_weights(attention_weights(x[0], x[1], options), x[2], options);
          });
    }
  }
}

/// The inputs are x, the three weights and the states. The result joins the last state to the rest.
Tensor run_recurrent(Inputs x, RecurrentOptions options, bool fused) {
  const CellWeights weights{x[1], x[2], x[3]};
  Outputs states(x.subspan(4, state_count(options.kind)));
  if (options.state_masks.defined()) options.state_masks = cast(options.state_masks, x[0].dtype());
  if (fused) {
    const RecurrentResult result = recurrent(x[0], weights, states, options);
    return concat({result.sequence, expand_dims(result.states.back(), 1)}, 1);
  }
  const auto activation = options.activation == CellActivation::Relu ? &relu : &tanh;
  std::vector<Tensor> masks;
  if (options.state_masks.defined()) masks = unstack(options.state_masks);
  std::vector<Tensor> steps;
  for (const Tensor& step : unstack(project_gates(x[0], x[1], {}), 1)) {
    const Outputs next =
        recurrent_step(options.kind, step, states, weights, {activation, &sigmoid}, masks);
    const Tensor taken = slice_axis(options.mask, 1, static_cast<int64_t>(steps.size()), 1);
    for (size_t i = 0; i < states.size(); ++i) states[i] = where(taken, next[i], states[i]);
    steps.push_back(states[0]);
  }
  steps.push_back(states.back());
  return stack(steps, 1);
}

TEST(Recurrent, AgreesWithItsSteps) {
  for (const CellKind kind : {CellKind::Simple, CellKind::Lstm, CellKind::Gru}) {
    for (const auto& [batch, units] : {std::pair(3, 5), {101, 18}}) {
      const int width = gate_count(kind) * units;
      const Shape bias = kind == CellKind::Gru ? Shape{2, width} : Shape{width};
      RecurrentOptions options{
          .kind = kind, .mask = flags({batch, 4}, 1), .return_sequences = true};
      for (int variant = 0; variant < 2; ++variant) {
        expect_same_derivatives(
            {{batch, 4, 3}, {3, width}, {units, width}, bias, {batch, units}, {batch, units}},
            [&](Inputs x) { return run_recurrent(x, options, true); },
            [&](Inputs x) { return run_recurrent(x, options, false); });
        options.activation = CellActivation::Relu;
        options.state_masks = noise({gate_count(kind), batch, units}, 2);
      }
    }
  }
}

// float64 takes the composed forms.
TEST(Normalization, AgreesWithFloat64) {
  for (const Shape& shape : {Shape{7, 1}, {3, 50, 6}, {40, 45}, {9, 130}, {9000, 32}}) {
    const Shape channels{shape[-1]};
    const auto check = [&](Form form) {
      expect_same_derivatives({shape, channels, channels, channels}, form, form);
    };
    check([](Inputs x) { return batch_norm_training(x[0], x[1], x[2], 1e-3).output; });
    check([](Inputs x) { return batch_norm_inference(x[0], x[3], exp(x[3]), x[1], x[2], 1e-3); });
    check([](Inputs x) { return layer_normalization(x[0], x[1], x[2], 1e-3); });
  }
}

TEST(Normalization, KeepsTheVarianceOfLargeValues) {
  const Tensor x = noise({100000, 6}, 1) * 2 + 10000;
  const BatchNormResult result = batch_norm_training(x, {}, {}, 1e-3);
  const Moments exact = moments(cast(x, float64), 0);
  EXPECT_LT(reduce_max(abs(cast(result.variance, float64) - exact.variance)).item(), 1e-5);
  EXPECT_LT(reduce_max(abs(cast(result.mean, float64) - exact.mean)).item(), 1e-3);
}

}  // namespace
}  // namespace ef
