#include <gtest/gtest.h>

#include <atomic>
#include <cmath>
#include <thread>

#include "core/allocator.h"
#include "eagerflow/core/error.h"
#include "eagerflow/core/nest.h"
#include "eagerflow/core/threads.h"

namespace ef {
namespace {

TEST(Half, EveryValueSurvivesARoundTripThroughFloat) {
  for (int bits = 0; bits < 0x10000; ++bits) {
    Half half;
    half.bits = static_cast<uint16_t>(bits);
    const float value = half;
    ASSERT_TRUE(std::isnan(value) ? std::isnan(static_cast<float>(Half(value)))
                                  : Half(value).bits == bits);
  }
}

TEST(Half, RoundsToNearestEven) {
  EXPECT_EQ(Half(2049.0F), 2048.0F);
  EXPECT_EQ(Half(2051.0F), 2052.0F);
  EXPECT_EQ(Half(65519.0F), 65504.0F);
  EXPECT_TRUE(std::isinf(static_cast<float>(Half(65520.0F))));
  EXPECT_EQ(BFloat(257.0F), 256.0F);
  EXPECT_EQ(BFloat(259.0F), 260.0F);
}

TEST(Shapes, BroadcastKeepsWhatIsKnown) {
  EXPECT_EQ(to_string(broadcast_shapes("add", {none, 1, 3}, {5, none})), "(None, 5, 3)");
  EXPECT_THROW(broadcast_shapes("add", {2, 3}, {4}), Error);
}

TEST(Tensors, ImpossibleSizesAreRefused) {
  EXPECT_THROW(Tensor::empty(float32, {-1}), Error);
  EXPECT_THROW(Tensor::empty(float32, {int64_t{1} << 40, int64_t{1} << 40}), Error);
  try {
    Tensor::empty(float32, {int64_t{1} << 50});
    FAIL();
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), ErrorKind::ResourceExhausted);
  }
}

TEST(Tensors, AFloatOutOfRangeBecomesTheLowestInteger) {
  EXPECT_EQ(Tensor::scalar(INFINITY, int64).item<int64_t>(), INT64_MIN);
  EXPECT_EQ(constant({NAN, 3e9F}).to_vector<int>(), (std::vector{INT32_MIN, INT32_MIN}));
}

TEST(Tensors, PrintLikeNestedLists) {
  EXPECT_EQ(to_string(constant({1, 2, 3, 4}, {2, 2})),
            "Tensor([[1 2]\n [3 4]], shape=(2, 2), dtype=int32)");
  EXPECT_EQ(format_elements(constant({1.5F, 2.F, 3.F, 4.F, 5.F}), 1), "[1.5 ... 5]");
}

TEST(Nests, DictsAreWalkedInKeyOrder) {
  const Nest nest = Nest::dict({{"b", constant(2)}, {"a", Nest{constant(0), constant(1)}}});
  const std::vector<Tensor> flat = nest.flatten();
  ASSERT_EQ(flat.size(), 3);
  EXPECT_EQ(flat[2].item<int>(), 2);
  EXPECT_EQ(nest.pack(flat)["a"][1].tensor().item<int>(), 1);
}

TEST(Allocator, BlocksOfEverySizeAreAlignedAndWhole) {
  for (int64_t bytes = 1; bytes < (8 << 20); bytes += bytes / 3 + 1) {
    const Scratch<char> first(bytes);
    const Scratch<char> second(bytes);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(first.data()) % kAlignment, 0);
    std::memset(first.data(), 1, bytes);
    std::memset(second.data(), 2, bytes);
    ASSERT_EQ(first[0] + first[bytes - 1], 2);
  }
}

TEST(Threads, EveryTaskRunsOnceWhenCallersCompete) {
  set_thread_count(5);
  const auto caller = [] {
    for (int count = 0; count < 300; ++count) {
      std::vector<std::atomic<int>> runs(count % 23);
      run_tasks(count % 23, [&](int task) { ++runs[task]; });
      for (const std::atomic<int>& run : runs) ASSERT_EQ(run, 1);
    }
  };
  std::thread other(caller);
  caller();
  other.join();
  set_thread_count(0);
}

TEST(Threads, AnExceptionInATaskReachesTheCaller) {
  const auto failing = [](int task) {
    if (task == 3) throw Error(ErrorKind::Value, "task failed");
  };
  EXPECT_THROW(run_tasks(4, failing), Error);
}

}  // namespace
}  // namespace ef
