// AddressSanitizer must see a kernel's overrun wherever the output lies.
#include "core/poison.h"

#include <gtest/gtest.h>

#include "eagerflow/ops/create.h"
#include "eagerflow/ops/reduce.h"
#include "eagerflow/runtime/primitive.h"
#include "eagerflow/runtime/step.h"

namespace ef {
namespace {

bool overruns = false;

void clear_output(const KernelCall& call) {
  std::memset(call.outputs[0].data, 0, call.outputs[0].bytes() + (overruns ? 1 : 0));
}

constexpr Primitive kClear{
    .name = "clear",
    .infer = [](Inputs x, const Attrs&, OutputTypes& types) { types.push_back(x[0].type()); },
    .kernel = clear_output,
    .split = [](const KernelCall&) { return RowSplit{.possible = true}; }};

TEST(Poison, OverrunsAreSeenInBlocksArenasAndTiles) {
  if (!kAddressSanitizer) GTEST_SKIP() << "needs AddressSanitizer";
  testing::FLAGS_gtest_death_test_style = "threadsafe";
  for (const Shape& shape : {Shape{1, 3}, Shape{2000, 500}}) {
    const Tensor x = ones(shape);
    StepLog log;
    const auto in_a_step = [&] {
      const Step step(&log);
      return reduce_sum(dispatch(kClear, {dispatch(kClear, {x})}), 1);
    };
    overruns = false;
    in_a_step();
    in_a_step();
    overruns = true;
    EXPECT_DEATH(dispatch(kClear, {x}), "heap-buffer-overflow");
    EXPECT_DEATH(in_a_step(), "use-after-poison");
  }
}

}  // namespace
}  // namespace ef
