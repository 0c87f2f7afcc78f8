// Pipelines that run on several threads. These tests are mainly for ThreadSanitizer.
#include <gtest/gtest.h>

#include <atomic>

#include "concurrently.h"
#include "eagerflow/core/error.h"
#include "eagerflow/data/dataset.h"
#include "eagerflow/ops/math.h"
#include "eagerflow/ops/random.h"
#include "eagerflow/ops/reduce.h"

namespace ef {
namespace {

// A stage starts threads only for work that takes a while.
Tensor slow_on_the_host(const Tensor& x) {
  std::this_thread::sleep_for(std::chrono::microseconds(100));
  return x;
}

Tensor slow_in_a_graph(const Tensor& x) {
  return x + cast(reduce_max(random_uniform({20000})), int64);
}

/// 0 to 119, through every stage that has threads.
Dataset parallel_pipeline() {
  const auto every_fourth = [](const Tensor& first) {
    return Dataset::range(first.item<int>(), 120, 4).map(slow_on_the_host).prefetch(2);
  };
  return Dataset::range(4)
      .interleave(every_fourth, 4, 1, 3)
      .map(pure(slow_in_a_graph), 3)
      .batch(3)
      .prefetch()
      .unbatch()
      .map(slow_on_the_host, kAutotune);
}

TEST(PipelineThreads, KeepTheOrderInPassesThatShareACache) {
  const Dataset dataset = parallel_pipeline().cache().repeat(2).prefetch(4);
  concurrently(2, [&](int) {
    int count = 0;
    for (const Nest& element : dataset) ASSERT_EQ(element.tensor().item<int>(), count++ % 120);
    EXPECT_EQ(count, 240);
  });
}

TEST(PipelineThreads, ShareAnIterator) {
  DatasetIterator iterator(parallel_pipeline().shuffle(10));
  std::atomic<int> sum = 0;
  concurrently(3, [&](int) {
    while (const std::optional<Nest> element = iterator.next()) {
      sum += element->tensor().item<int>();
      iterator.position();
    }
  });
  EXPECT_EQ(sum, 119 * 120 / 2);
}

TEST(PipelineThreads, StopWhenTheIteratorIsDropped) {
  std::atomic<int> calls = 0;
  const Dataset dataset = parallel_pipeline().repeat().map([&](const Tensor& x) {
    ++calls;
    return x;
  });
  for (const int taken : {0, 1, 7, 40, 130}) {
    {
      DatasetIterator iterator(dataset.prefetch(8));
      for (int i = 0; i < taken; ++i) ASSERT_EQ(iterator.next()->tensor().item<int>(), i % 120);
    }
    const int calls_when_dropped = calls;
    slow_on_the_host({});
    EXPECT_EQ(calls, calls_when_dropped);
  }
}

TEST(PipelineThreads, PassAnErrorOnInItsPlace) {
  const auto failing = [](const Tensor& x) {
    if (x.item<int>() % 10 == 9) throw Error(ErrorKind::Value, "a bad element");
    return slow_on_the_host(x);
  };
  DatasetIterator iterator(Dataset::range(60).map(failing, 3).prefetch(3));
  for (int i = 0; i < 60; ++i) {
    if (i % 10 == 9) {
      EXPECT_THROW(iterator.next(), Error);
    } else {
      EXPECT_EQ(iterator.next()->tensor().item<int>(), i);
    }
  }
}

}  // namespace
}  // namespace ef
