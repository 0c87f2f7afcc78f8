// What only C++ can reach: operands that are numbers, and the scopes that govern random streams.
#include "eagerflow/ops/math.h"

#include <gtest/gtest.h>

#include "eagerflow/core/error.h"
#include "eagerflow/ops/activation.h"
#include "eagerflow/ops/random.h"
#include "eagerflow/ops/reduce.h"

namespace ef {
namespace {

double one_draw(std::optional<int64_t> seed = std::nullopt) {
  return random_normal({}, 0, 1, float32, next_random_key(seed)).item();
}

TEST(Operand, ANumberTakesTheOtherOperandsDType) {
  const Variable w(constant({1.0, 2.0}));
  const Tensor y = 2 * constant({0.1, -3.0}) + w;
  EXPECT_EQ(y.to_vector<double>(), (std::vector{2 * 0.1 + 1, -4.0}));
  EXPECT_EQ(reduce_sum(where(y > 0, 1, 0.5), {0}).item(), 1.5);
  EXPECT_THROW(constant(1) * 0.5, Error);
  EXPECT_THROW(constant(uint8_t{1}) + 256, Error);
}

TEST(Activation, CompositesHaveTheirDefinedValues) {
  const Tensor x = constant({-4.0, 1.5});
  EXPECT_EQ(hard_sigmoid(x).to_vector<double>(), (std::vector{0.0, 0.75}));
  EXPECT_EQ(hard_silu(x).to_vector<double>(), (std::vector{0.0, 1.125}));
  EXPECT_NEAR(mish(constant(1.0)).item(), 0.8650983882673103, 1e-12);
  EXPECT_NEAR(elu(constant(-1.0), -2).item(), 1.2642411176571153, 1e-12);
}

TEST(RandomRollback, UndoesDrawsFromEveryStream) {
  const RandomStream stream(3);
  double first = 0;
  {
    const RandomRollback rollback;
    stream.next_key();
    first = one_draw();
    const RandomRollback inner;
    stream.next_key();
  }
  EXPECT_EQ(stream.counter(), 0);
  EXPECT_EQ(one_draw(), first);
}

TEST(RandomRollback, NeverRepeatsAKeptDraw) {
  double kept = 0;
  {
    const RandomRollback rollback;
    one_draw();
    const KeptDraws keeping;
    kept = one_draw();
  }
  for (int i = 0; i < 3; ++i) EXPECT_NE(one_draw(), kept);
}

TEST(ElementRandomScope, DrawsDependOnTheElementAndNotOnTheOrder) {
  const auto draws_for = [](int64_t element) {
    const ElementRandomScope scope(7, 0, element);
    return std::vector{one_draw(), one_draw(), one_draw(5)};
  };
  const std::vector<double> first = draws_for(0);
  const std::vector<double> second = draws_for(1);
  EXPECT_EQ(draws_for(0), first);
  EXPECT_NE(first[0], first[1]);
  EXPECT_NE(first[0], second[0]);
  EXPECT_NE(first[2], second[2]);
}

}  // namespace
}  // namespace ef
