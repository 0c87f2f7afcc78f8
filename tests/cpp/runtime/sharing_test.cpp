// What threads may share. These tests are mainly for ThreadSanitizer.
#include <gtest/gtest.h>

#include <future>

#include "concurrently.h"
#include "eagerflow/autodiff/tape.h"
#include "eagerflow/core/threads.h"
#include "eagerflow/graph/function.h"
#include "eagerflow/ops/assign.h"
#include "eagerflow/ops/create.h"
#include "eagerflow/ops/math.h"
#include "eagerflow/ops/matmul.h"
#include "eagerflow/ops/random.h"
#include "eagerflow/ops/reduce.h"

namespace ef {
namespace {

TEST(Sharing, NoUpdateOfAVariableIsLost) {
  const Variable total(zeros({500}));
  const Tensor one = ones({500});
  const auto count = [&] {
    assign_add(total, one * 3);
    assign_sub(total, one);
    scatter_add(total, constant({0}), constant({1.F}));
    EXPECT_GT(reduce_min(total).item(), 0);
  };
  auto compiled = function(count);
  concurrently(4, [&](int number) {
    for (int i = 0; i < 50; ++i) number == 0 ? count() : compiled();
  });
  EXPECT_EQ(total.value().values<float>()[0], 600);
  EXPECT_EQ(total.value().values<float>()[499], 400);
}

TEST(Sharing, APendingTensorIsReadUsedAndDroppedByOtherThreads) {
  const Tensor x = ones({40});
  StepLog log;
  for (int round = 0; round < 60; ++round) {
    std::vector<std::future<double>> sums;
    const Step step(&log);
    Tensor y = x;
    for (int i = 1; i <= 3; ++i) {
      y = y + x;
      sums.push_back(std::async(std::launch::async, [y, round] {
        if (round % 2 == 0) return reduce_sum(y).item();
        const Step own_step;
        return reduce_sum(abs(y)).item();
      }));
    }
    for (int i = 0; i < 3; ++i) EXPECT_EQ(sums[i].get(), 40 * (i + 2));
  }
}

TEST(Sharing, OneFunctionRunsOnSeveralThreads) {
  const Variable weights(ones({16, 16}));
  auto slope = function([&](const Tensor& x) {
    GradientTape tape;
    return reduce_mean(tape.gradient(reduce_sum(matmul(x, weights)), weights));
  });
  const ConcreteFunction traced = slope.concrete(TensorSpec{{none, 16}});
  concurrently(4, [&](int number) {
    // There are more sizes than the plan cache holds.
    for (int i = 0; i < 300; ++i) {
      const Tensor x = ones({1 + i / 2, 16});
      EXPECT_EQ((number % 2 ? traced(x).tensor() : slope(x)).item(), 1 + i / 2);
    }
  });
}

TEST(Sharing, AStreamGivesEachKeyOnce) {
  const RandomStream stream(1);
  concurrently(3, [&](int) {
    for (int i = 0; i < 100; ++i) {
      random_normal({3}, 0, 1, float32, stream.next_key());
      random_normal({3}, 0, 1, float32, next_random_key(i % 2));
    }
  });
  EXPECT_EQ(stream.counter(), 300);
}

TEST(Sharing, ThePoolPublishesResultsAsItsSizeChanges) {
  concurrently(2, [](int) {
    for (int round = 0; round < 200; ++round) {
      set_thread_count(1 + round % 4);
      if (round % 50 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(2));
      std::vector<int> results(7);
      run_tasks(7, [&](int task) { results[task] = round; });
      ASSERT_EQ(results, std::vector<int>(7, round));
    }
  });
  set_thread_count(0);
}

}  // namespace
}  // namespace ef
