// The vector kernels, other than products and element-wise loops, against the baseline. Sizes lie
// below, at and between whole vectors.
#include <numbers>

#include "agreement.h"
#include "cpu/mean_field.h"
#include "eagerflow/autodiff/tape.h"
#include "eagerflow/nn/optimizers.h"
#include "eagerflow/ops/attention.h"
#include "eagerflow/ops/bitcast.h"
#include "eagerflow/ops/create.h"
#include "eagerflow/ops/dropout.h"
#include "eagerflow/ops/index.h"
#include "eagerflow/ops/linalg.h"
#include "eagerflow/ops/matmul.h"
#include "eagerflow/ops/normalization.h"
#include "eagerflow/ops/pooling.h"
#include "eagerflow/ops/recurrent.h"
#include "eagerflow/ops/shape.h"
#include "eagerflow/ops/softmax.h"
#include "eagerflow/runtime/step.h"
#include "instruction_sets.h"
#include "noise.h"

namespace ef {
namespace {

constexpr int kWidths[] = {1, 2, 3, 4, 7, 10, 16, 37, 150};

class Kernels : public AgainstBaseline {
 protected:
  void check_values(FunctionRef<Outputs()> compute) {
    const Outputs expected = on_baseline(compute);
    const Outputs found = compute();
    for (size_t i = 0; i < found.size(); ++i) {
      const DType dtype = found[i].dtype();
      const double tolerance = dtype == float32 ? 1e-4 : dtype == float64 ? 1e-11 : 0;
      EXPECT_TRUE(agree(found[i], expected[i], tolerance))
          << "result " << i << ", " << name_of(dtype) << " " << found[i].shape();
    }
  }

  /// The form's value and gradients, for operands of these shapes in float32 and in float64.
  void check(const std::vector<Shape>& shapes, FunctionRef<Tensor(Inputs)> form) {
    for (const DType dtype : {float32, float64}) {
      check_values([&] {
        Outputs inputs;
        for (const Shape& shape : shapes) inputs.push_back(noise(shape, inputs.size(), dtype));
        const std::vector<Source> sources(inputs.begin(), inputs.end());
        GradientTape tape;
        for (const Source& source : sources) tape.watch(source);
        Outputs results{form(inputs)};
        const Tensor weights = noise(results[0].shape(), 50, dtype);
        for (Tensor& slope : tape.gradient(results, sources, {&weights, 1}, Unconnected::Zero)) {
          results.push_back(slope);
        }
        return results;
      });
    }
  }

  /// `x` with a few of its elements replaced.
  static Tensor sprinkled(const Tensor& x, double value) {
    return where(noise(x.shape(), 60) > 1, value, x);
  }
};

TEST_P(Kernels, Reductions) {
  for (const DType dtype : {float32, float64, int32, int64}) {
    for (const int width : kWidths) {
      const Tensor x = cast(noise({21, width}, 1) * (is_floating(dtype) ? 2 : 9), dtype);
      for (const Tensor& y : {x, is_floating(dtype) ? sprinkled(x, NAN) : x * 100'000'000}) {
        for (const int axis : {0, 1}) {
          check_values([&]() -> Outputs {
            return {reduce_sum(y, axis), reduce_prod(y, axis), reduce_max(y, axis),
                    reduce_min(y, axis), argmax(y, axis),      argmin(y, axis),
                    cumsum(y, axis),     cumprod(y, axis),     reduce_sum(y)};
          });
        }
      }
    }
  }
}

TEST_P(Kernels, CopiesOfShortRows) {
  for (const int width : {1, 2, 3, 4, 6}) {
    const Shape shape{67, 2, width};
    check({shape}, [](Inputs x) { return reverse(x[0], {2}); });
    check({shape}, [](Inputs x) { return tile(x[0], {1, 1, 2}); });
    check({shape}, [](Inputs x) { return transpose(x[0], {0, 2, 1}); });
    check({shape}, [](Inputs x) { return strided_slice(x[0], {ellipsis, Slice{0, none, 2}}); });
  }
}

TEST_P(Kernels, SoftmaxAndCrossEntropies) {
  for (const int width : kWidths) {
    const Shape shape{19, width};
    for (const double odd : {80.0, -HUGE_VAL, double(NAN)}) {
      check({shape}, [&](Inputs x) { return softmax(sprinkled(x[0], odd)); });
      check({shape}, [&](Inputs x) { return log_softmax(sprinkled(x[0], odd)); });
    }
    check({shape, shape}, [](Inputs x) { return softmax_cross_entropy_with_logits(x[0], x[1]); });
    check({shape, shape}, [](Inputs x) { return sigmoid_cross_entropy_with_logits(x[0], x[1]); });
    for (const DType dtype : {int32, int64}) {
      const Tensor labels = range(0, 19, 1, dtype) % width;
      check({shape},
            [&](Inputs x) { return sparse_softmax_cross_entropy_with_logits(labels, x[0]); });
    }
  }
}

TEST_P(Kernels, Pooling) {
  const PoolOptions variants[] = {
      {}, {.window = {3}, .strides = {2}, .padding = Padding::Same}, {.window = {17}}};
  for (const PoolOptions& options : variants) {
    for (const int channels : {1, 3, 4, 6, 21}) {
      const Shape shape{2, 17, 18, channels};
      check({shape}, [&](Inputs x) { return avg_pool(x[0], options); });
      check({shape}, [&](Inputs x) { return max_pool(sprinkled(x[0], NAN), options); });
      check({shape}, [&](Inputs x) {
        GradientTape tape;
        tape.watch(x[0]);
        return tape.gradient(square(max_pool(x[0], options)), x[0]);
      });
      check_values(
          [&]() -> Outputs { return {max_pool(cast(noise(shape, 1) * 99, int64), options)}; });
    }
  }
}

TEST_P(Kernels, Normalization) {
  for (const int width : kWidths) {
    const std::vector<Shape> shapes{{67, width}, {width}, {width}};
    check(shapes, [](Inputs x) { return batch_norm_training(x[0], x[1], x[2], 0.1).output; });
    check(shapes, [](Inputs x) { return batch_norm_inference(x[0], x[1], exp(x[2]), {}, {}, 0); });
    check(shapes, [](Inputs x) { return layer_normalization(x[0], x[1], x[2], 0.1); });
  }
}

TEST_P(Kernels, AttentionAndDropout) {
  for (const auto& [queries, keys] : {std::pair(5, 3), {70, 37}}) {
    const AttentionOptions masked{.masks = {flags({queries, keys}, 1), flags({keys}, 2)},
                                  .causal = true,
                                  .dropout = 0.3,
                                  .dropout_key = key_number(3)};
    for (const AttentionOptions& options : {AttentionOptions(), masked}) {
      check({{1, queries, 2, 5}, {1, keys, 2, 5}, {1, keys, 2, 18}},
            [&](Inputs x) { return attention(x[0], x[1], x[2], options); });
    }
  }
  for (const double rate : {0.1, 0.5}) {
    check({{3001}}, [&](Inputs x) { return dropout(x[0], rate, key_number(1)); });
  }
}

TEST_P(Kernels, RecurrentCells) {
  for (const CellKind kind : {CellKind::Simple, CellKind::Lstm, CellKind::Gru}) {
    for (const CellActivation activation : {CellActivation::Tanh, CellActivation::Relu}) {
      for (const int units : {3, 18}) {
        const int width = gate_count(kind) * units;
        const Shape bias = kind == CellKind::Gru ? Shape{2, width} : Shape{width};
        const RecurrentOptions options{kind, activation, flags({5, 4}, 1)};
        check({{5, 4, 3}, {3, width}, {units, width}, bias}, [&](Inputs x) {
          return recurrent(x[0], {x[1], x[2], x[3]}, {}, options).states[0];
        });
      }
    }
  }
}

TEST_P(Kernels, FactorsAndSolvers) {
  for (const int n : {3, 21, 70}) {
    const auto definite = [&](const Tensor& x) { return matmul(x, x, true) + eye(n, x.dtype()); };
    check({{n, n}}, [&](Inputs x) { return cholesky(definite(x[0])); });
    for (const int columns : {1, 5}) {
      check({{n, n}, {n, columns}}, [&](Inputs x) { return solve(definite(x[0]), x[1]); });
      check({{n, n}, {n, columns}}, [&](Inputs x) { return cholesky_solve(definite(x[0]), x[1]); });
    }
    const Tensor x = noise({n, n}, 1, float64);
    check_values([&]() -> Outputs { return {qr(x).q, abs(svd(x).u), abs(eigh(x).vectors)}; });
  }
}

TEST_P(Kernels, OptimizerUpdates) {
  const auto optimizers = []() -> std::vector<Handle<Optimizer>> {
    return {make<SGD>(),
            make<SGD>({.momentum = 0.9}),
            make<SGD>({.momentum = 0.9, .nesterov = true}),
            make<AdamW>(),
            make<Adam>({.amsgrad = true}),
            make<Nadam>(),
            make<Adamax>(),
            make<RMSprop>(),
            make<RMSprop>({.momentum = 0.9}),
            make<RMSprop>({.centered = true}),
            make<RMSprop>({.momentum = 0.9, .centered = true}),
            make<Adagrad>(),
            make<Adadelta>({.learning_rate = 1.0}),
            make<Lion>()};
  };
  for (const DType dtype : {float32, float64}) {
    check_values([&] {
      Outputs changes;
      for (const Handle<Optimizer>& optimizer : optimizers()) {
        // Once the step is compiled, the table's gradient arrives as rows.
        const Tensor start = noise({300, 19}, 1, dtype) / 50;
        const Variable table(start);
        const Variable factors(noise({19}, 2, dtype));
        const auto loss = [&] { return reduce_sum(gather(table, constant({7, 2, 7})) * factors); };
        StepLog log;
        for (int i = 0; i < 4; ++i) {
          const Step step(&log);
          optimizer->minimize(loss, {table, factors});
        }
        changes.push_back((table - start) * 100);
        changes.push_back(factors * 100);
      }
      return changes;
    });
  }
}

TEST_P(Kernels, MeanFieldWeights) {
  for (const int count : {1, 37, 5000}) {
    check_values([&]() -> Outputs {
      const Tensor x = noise({3, count}, 1) * 6;
      const float* loc = x.values<float>().data();
      const float* raw = loc + count;
      const float* normal = raw + count;
      std::vector<float> scaled(count);
      std::vector<float> slope(count);
      const double divergence = cpu::mean_field_noise(loc, raw, normal, count, scaled.data());
      cpu::mean_field_gradient(raw, scaled.data(), loc, 0.5F, count, slope.data());
      return {constant(static_cast<float>(divergence)), constant(scaled), constant(slope)};
    });
  }
}

TEST_P(Kernels, RandomNumbersHaveTheSameBitsOnEveryProcessor) {
  const auto checksum = [](const Tensor& x) {
    return reduce_sum(cast(bitcast(x, int32), int64) * range(1, 5002, 1, int64)).item<int64_t>();
  };
  EXPECT_EQ(checksum(random_bits({5001}, int32, key_number(1))), -221350388724270);
  EXPECT_EQ(checksum(random_uniform({5001}, 0, 1, float32, key_number(2))), 13169803255679864);
  EXPECT_EQ(checksum(random_normal({5001}, 0, 1, float32, key_number(3))), -459041283249054);
  EXPECT_EQ(checksum(random_rademacher({5001}, float32, key_number(4))), -135488878936064);
  const Tensor doubles = random_normal({5000}, 0, 1, float64, key_number(5));
  EXPECT_EQ(reduce_sum(cast(bitcast(doubles, int32), int64)).item<int64_t>(), -46454007584);
}

TEST_P(Kernels, Float64NormalsAreBoxAndMullersTransformOfTheUniformNumbers) {
  const auto uniform = random_uniform({5000}, 0, 1, float64, key_number(5)).to_vector<double>();
  const auto normal = random_normal({5000}, 0, 1, float64, key_number(5)).to_vector<double>();
  for (size_t i = 0; i < normal.size(); i += 2) {
    const double radius = std::sqrt(-2 * std::log(1 - uniform[i]));
    const double angle = 2 * std::numbers::pi * uniform[i + 1];
    ASSERT_NEAR(normal[i], radius * std::cos(angle), 2e-15 * radius);
    ASSERT_NEAR(normal[i + 1], radius * std::sin(angle), 2e-15 * radius);
  }
}

EF_FOR_EACH_INSTRUCTION_SET(Kernels);

}  // namespace
}  // namespace ef
