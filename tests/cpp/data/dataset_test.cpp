#include <gtest/gtest.h>

#include "eagerflow/core/error.h"
#include "eagerflow/data/dataset_batches.h"
#include "eagerflow/data/stage.h"
#include "eagerflow/model/sequential.h"
#include "eagerflow/nn/layers/core.h"
#include "eagerflow/ops/create.h"
#include "eagerflow/ops/math.h"

namespace ef {
namespace {

using Numbers = std::vector<int64_t>;

Numbers numbers_in(const Dataset& dataset) {
  Numbers numbers;
  for (const Nest& element : dataset) numbers.push_back(element.tensor().item<int64_t>());
  return numbers;
}

TEST(Dataset, FunctionsTakePartsAndReturnTensorsNumbersOrDatasets) {
  const Dataset dataset =
      Dataset::zip({Dataset::range(4), Dataset::counter(10)})
          .filter([](const Tensor& a, const Tensor&) { return a.item<int>() != 1; })
          .map([](const Tensor& a, const Tensor& b) { return a + b; }, kAutotune)
          .flat_map([](const Tensor& x) { return Dataset::from_tensors(x).repeat(2); })
          .prefetch(2);
  EXPECT_EQ(numbers_in(dataset), (Numbers{10, 10, 14, 14, 16, 16}));
  EXPECT_EQ(dataset.element_spec().tensor().dtype(), int64);
}

TEST(Dataset, APureFunctionIsTracedOnce) {
  int calls = 0;
  const Dataset dataset = Dataset::range(3).map(pure([&](const Tensor& x) {
    ++calls;
    return x * 2;
  }));
  EXPECT_EQ(numbers_in(dataset), (Numbers{0, 2, 4}));
  EXPECT_EQ(calls, 1);
}

TEST(Dataset, ANewSourceNeedsOnlyAStream) {
  using namespace pipeline;
  const auto open = [](const Pass&) {
    return stream_of([left = 2]() mutable -> std::optional<Chunk> {
      if (left-- == 0) return std::nullopt;
      return Chunk::of_rows(constant({1, 2, 3}), 3);
    });
  };
  const Dataset source = make_dataset({.name = "triples", .open = open, .spec = [] {
                                         return Nest(spec_tensor({int32, {}}));
                                       }});
  EXPECT_EQ(numbers_in(source.skip(2)), (Numbers{3, 1, 2, 3}));
  EXPECT_THROW(source.get_single_element(), Error);
}

TEST(Dataset, RepeatedExamplesCountOnce) {
  const Dataset rows = Dataset::range(50).shuffle(9);
  EXPECT_EQ(DatasetBatches(rows.batch(8).repeat().prefetch()).example_count(), 50);
  EXPECT_EQ(DatasetBatches(rows.repeat(3).batch(8)).example_count(), 50);
  EXPECT_EQ(DatasetBatches(rows.take(20).batch(8)).example_count(), 20);
  EXPECT_EQ(DatasetBatches(rows.batch(8).take(2)).example_count(), std::nullopt);
}

TEST(Dataset, TrainsAModel) {
  const Dataset batches = Dataset::from_tensor_slices({ones({40, 2}), ones({40, 1})}).batch(8);
  Sequential model(Input({2}));
  model.add<Dense>({.units = 1});
  model.compile({.optimizer = "sgd", .loss = "mse"});
  model.fit(batches, {.epochs = 40, .verbose = Verbosity::Silent});
  EXPECT_LT(model.evaluate(batches)["loss"], 1e-4);
  EXPECT_EQ(model.predict(batches).tensor().shape(), (Shape{40, 1}));
}

}  // namespace
}  // namespace ef
