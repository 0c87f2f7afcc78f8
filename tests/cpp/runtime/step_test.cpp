#include "eagerflow/runtime/step.h"

#include <gtest/gtest.h>

#include <cmath>
#include <memory>
#include <stdexcept>
#include <thread>

#include "eagerflow/autodiff/tape.h"
#include "eagerflow/core/threads.h"
#include "eagerflow/ops/activation.h"
#include "eagerflow/ops/create.h"
#include "eagerflow/ops/math.h"
#include "eagerflow/ops/matmul.h"
#include "eagerflow/ops/random.h"
#include "eagerflow/ops/reduce.h"
#include "eagerflow/ops/shape.h"
#include "eagerflow/runtime/explain.h"

namespace ef {
namespace {

using Body = FunctionRef<std::vector<Tensor>()>;

std::vector<Tensor> run_in_step(StepLog& log, Body body) {
  const Step step(&log);
  return body();
}

/// Checks the first run and the planned runs of `body` against immediate execution.
Explanation check_against_immediate(Body body) {
  const std::vector<Tensor> expected = body();
  StepLog log;
  for (int run = 0; run < 3; ++run) {
    const std::vector<Tensor> found = run_in_step(log, body);
    for (size_t i = 0; i < expected.size(); ++i) {
      EXPECT_EQ(found[i].shape(), expected[i].shape());
      const double scale = reduce_max(abs(expected[i])).item();
      EXPECT_LE(reduce_max(abs(found[i] - expected[i])).item(), 1e-4 * scale) << "result " << i;
    }
  }
  return explain(log);
}

TEST(Step, ElementwiseOpsBecomeOneKernelAndDeadOnesNone) {
  const Tensor x = random_normal({7, 5});
  const Explanation explanation = check_against_immediate([&]() -> std::vector<Tensor> {
    const Tensor unused = matmul(x, x, true);
    return {tanh(x * x + x) * sigmoid(x * x)};
  });
  ASSERT_EQ(explanation.flushes.size(), 1);
  ASSERT_EQ(explanation.flushes[0].kernels.size(), 1);
  EXPECT_EQ(explanation.flushes[0].kernels[0].ops.size(), 5);  // x * x is computed once
}

TEST(Step, ForwardAndBackwardPassesAreTiledOnAnyNumberOfThreads) {
  const Tensor x = random_normal({75, 130, 48});
  const Variable weights(random_normal({48, 40}, 0, 0.1));
  const Variable bias(random_normal({40}));
  for (int threads : {1, 2, 3}) {
    set_thread_count(threads);
    const Explanation explanation = check_against_immediate([&] {
      GradientTape tape;
      const Tensor hidden = tanh(matmul(reshape(x * 0.5, {-1, 48}), weights) + bias);
      const Tensor per_example = reduce_sum(square(reshape(hidden, {75, -1})), 1);
      std::vector<Tensor> results = tape.gradient(reduce_mean(per_example), {weights, bias});
      results.push_back(per_example);
      return results;
    });
    EXPECT_FALSE(explanation.flushes[0].tiled_stages.empty());
  }
  set_thread_count(0);
}

TEST(Step, AChangingScalarCompilesNothingNew) {
  StepLog log;
  const Tensor x = ones({3, 11});
  int64_t compiled = 0;
  for (int i = 0; i < 20; ++i) {
    if (i == 2) compiled = step_counters().plans_compiled;
    const Tensor y = run_in_step(log, [&] { return std::vector{x * (i + 2) + 3}; })[0];
    EXPECT_EQ(y.values<float>()[0], i + 5);
  }
  EXPECT_EQ(step_counters().plans_compiled, compiled);
}

TEST(Step, AnExceptionLeavesWhatImmediateExecutionWould) {
  const Variable total(constant(1.0F));
  const auto failing = [&] {
    const Step step;
    total.assign(total * 3);
    total.assign(reduce_sum(ones({2}) + ones({3})));
  };
  EXPECT_THROW(failing(), std::exception);
  EXPECT_FALSE(total.value().is_pending());
  EXPECT_EQ(total.value().item(), 3);
}

TEST(Step, AnotherThreadCanReadAPendingVariable) {
  const Variable count(constant(0.0F));
  std::atomic<bool> done = false;
  std::thread reader([&] {
    for (double last = 0; !done;) {
      const double seen = count.value().item();
      EXPECT_GE(seen, std::exchange(last, seen));
    }
  });
  for (int i = 0; i < 300; ++i) {
    const Step step;
    for (int j = 0; j < 10; ++j) count.assign(count + 1);
  }
  done = true;
  reader.join();
  EXPECT_EQ(count.value().item(), 3000);
}

TEST(Step, ALongChainIsDifferentiatedInSeveralFlushes) {
  StepLog log;
  const Variable start(constant(1.0));
  const Tensor slope = run_in_step(log, [&] {
    GradientTape tape;
    Tensor x = start;
    for (int i = 0; i < 20000; ++i) x = x * 1.0001;
    return std::vector{tape.gradient(x, start)};
  })[0];
  EXPECT_NEAR(slope.item(), std::pow(1.0001, 20000), 1e-6);
  EXPECT_GT(explain(log).flush_count, 1);
}

TEST(Step, AResultIsReleasedIfItsScopeThrowsAsItEnds) {
  struct Failing {
    ~Failing() noexcept(false) { throw std::runtime_error("the step failed"); }
  };
  const auto shared = std::make_shared<int>();
  EXPECT_THROW(call_inside<Failing>([&] { return shared; }), std::runtime_error);
  EXPECT_EQ(shared.use_count(), 1);
}

}  // namespace
}  // namespace ef
