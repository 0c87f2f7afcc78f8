#include <gtest/gtest.h>

#include "eagerflow/core/error.h"
#include "eagerflow/model/sequential.h"
#include "eagerflow/nn/initializers.h"
#include "eagerflow/nn/layers.h"
#include "eagerflow/nn/registry.h"
#include "eagerflow/ops/activation.h"
#include "eagerflow/ops/create.h"

namespace ef {
namespace {

struct ShiftOptions {
  double amount = 1;
  std::optional<int64_t> unused;
  EF_OPTIONS(amount, unused)
};

/// Shifts only while training.
class Shift : public Configured<ShiftOptions, Layer> {
 public:
  using Configured::Configured;
  Tensor forward(const Tensor& x) override { return training() ? x + options_.amount : x; }
};

Handle<Dense> summing(int64_t units) {
  return make<Dense>({.units = units, .kernel_initializer = "ones"});
}

TEST(Layer, OptionsServeConstructionAndConfigs) {
  register_class<Shift>("Shift");
  const auto original = make<Shift>({.amount = 3}, {.name = "up"});
  Handle<Layer> copy = "shift";
  copy->set_options(original->options_by_name());
  EXPECT_EQ(copy->name(), "up");
  EXPECT_EQ(copy(ones({1}), CallOptions{.training = true}).item(), 4);
  EXPECT_THROW(copy->set_options(Value::dict({{"amonut", 2}})), Error);
  EXPECT_THROW(make<Dense>({.units = -1}), Error);
}

TEST(Layer, WorksOnTheStackButIsNotSharedFromThere) {
  Dense dense({.units = 1, .activation = relu, .kernel_initializer = make<Constant>({.value = 2})});
  EXPECT_EQ(dense(ones({1, 3}, float64)).item(), 6);
  EXPECT_THROW(dense(Input({3})), Error);
  Conv2D unchecked({.filters = 1, .kernel_size = {1, 2, 3}});
  EXPECT_THROW(unchecked(ones({1, 4, 4, 1})), Error);
}

TEST(Sequential, PassesTrainingOnAndFreezes) {
  Sequential model;
  model.add(summing(2));
  model.add<Shift>({.amount = 10});
  model.add(make<Lambda>([](const Tensor& x) { return 2 * x; }));
  Dense& head = model.add<Dense>({.units = 1, .kernel_initializer = "ones"});
  EXPECT_EQ(model(ones({1, 3})).item(), 12);
  EXPECT_EQ(model(ones({1, 3}), {.training = true}).item(), 52);

  const TrainableState before(model);
  head.set_trainable(false);
  EXPECT_EQ(before.first_change(model), head.name());
  {
    const TrainableScope scope(model, before);
    EXPECT_EQ(model.trainable_variables().size(), 4);
  }
  EXPECT_EQ(model.trainable_variables().size(), 2);
}

TEST(Model, OwnsTheLayersThatItIsWiredFrom) {
  const Tensor a = Input({3});
  const Tensor b = Input({3});
  const Handle<Dense> shared = summing(2);
  const Nest joined = make<Concatenate>()(Nest{shared(a), shared(b * 2)});
  Model model({a, b}, summing(1)(joined));
  EXPECT_EQ(model({ones({1, 3}), ones({1, 3})}).tensor().item(), 18);
  EXPECT_EQ(model.count_params(), 13);
  EXPECT_EQ(model.output().tensor().shape(), Shape({none, 1}));
}

}  // namespace
}  // namespace ef
