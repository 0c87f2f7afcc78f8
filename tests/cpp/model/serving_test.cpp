// Models on several threads. These tests are mainly for ThreadSanitizer.
#include <gtest/gtest.h>

#include "concurrently.h"
#include "eagerflow/model/sequential.h"
#include "eagerflow/nn/layers/convolution.h"
#include "eagerflow/nn/layers/core.h"
#include "eagerflow/nn/layers/normalization.h"
#include "eagerflow/nn/layers/regularization.h"
#include "eagerflow/nn/layers/reshaping.h"
#include "eagerflow/ops/index.h"
#include "eagerflow/ops/reduce.h"
#include "noise.h"

namespace ef {
namespace {

class Serving : public testing::Test {
 protected:
  static Handle<Sequential> convnet() {
    set_seed(1);
    const auto model = make<Sequential>(Input({8, 8, 3}));
    model->add<Conv2D>({.filters = 8, .kernel_size = 3, .activation = "relu"});
    model->add<BatchNormalization>();
    model->add<Flatten>();
    model->add<Dropout>({.rate = 0.1, .seed = 1});
    model->add<Dense>({.units = 3, .activation = "softmax"});
    model->compile({.optimizer = "adam", .loss = "sparse_categorical_crossentropy"});
    return model;
  }

  std::vector<double> train(Sequential& model) const {
    const FitOptions options{
        .batch_size = 16, .epochs = 6, .verbose = Verbosity::Silent, .shuffle = false};
    return model.fit(images, labels, options)->series("loss");
  }

  const Tensor images = noise({48, 8, 8, 3}, 1);
  const Tensor labels = argmax(noise({48, 3}, 2), 1);
};

TEST_F(Serving, EightThreadsPredictWhileAnotherModelTrains) {
  const Handle<Sequential> served = convnet();
  const Handle<Sequential> learner = convnet();
  const Tensor expected = convnet()->predict(images);
  std::vector<double> losses;
  concurrently(9, [&](int number) {
    if (number == 8) losses = train(*learner);
    for (int count = 1 + number; number < 8 && count < 48; count += 8) {
      const Tensor found = served->predict(slice_axis(images, 0, 0, count));
      EXPECT_LT(reduce_max(abs(found - slice_axis(expected, 0, 0, count))).item(), 1e-5);
    }
  });
  EXPECT_EQ(losses, train(*convnet()));
}

TEST_F(Serving, ThreadsPredictOnTheModelThatIsTraining) {
  const Handle<Sequential> model = convnet();
  std::vector<double> losses;
  concurrently(3, [&](int number) {
    if (number == 0) losses = train(*model);
    for (int i = 0; number > 0 && i < 10; ++i) {
      const Tensor found = number == 1 ? model->predict_on_batch(images) : model->predict(images);
      EXPECT_NEAR(reduce_sum(found).item(), 48, 1e-3);
    }
  });
  EXPECT_LT(losses.back(), losses.front());
}

TEST_F(Serving, ThreadsBuildAndTrainModelsOfTheirOwn) {
  concurrently(3, [&](int) {
    const std::vector<double> losses = train(*convnet());
    EXPECT_LT(losses.back(), losses.front());
  });
}

}  // namespace
}  // namespace ef
