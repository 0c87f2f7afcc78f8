#include <gtest/gtest.h>

#include "eagerflow/core/error.h"
#include "eagerflow/core/host.h"
#include "eagerflow/data/array_batches.h"
#include "eagerflow/model/callbacks.h"
#include "eagerflow/model/sequential.h"
#include "eagerflow/nn/layers/core.h"
#include "eagerflow/nn/metrics.h"
#include "eagerflow/nn/optimizers.h"
#include "eagerflow/ops/create.h"
#include "eagerflow/ops/random.h"
#include "eagerflow/ops/reduce.h"

namespace ef {
namespace {

constexpr Verbosity kSilent = Verbosity::Silent;

TEST(Training, AClassifierLearns) {
  set_seed(1);
  const Tensor x = random_normal({400, 3});
  const Tensor y = argmax(x, -1);
  Sequential model(Input({3}));
  model.add<Dense>({.units = 16, .activation = "relu"});
  model.add<Dense>({.units = 3, .activation = "softmax"});
  model.compile({.optimizer = make<Adam>({.learning_rate = 0.02}),
                 .loss = "sparse_categorical_crossentropy",
                 .metrics = {"accuracy", make<metrics::SparseTopKCategoricalAccuracy>({.k = 2})}});
  const auto stopper = make<EarlyStopping>({.monitor = "val_accuracy", .patience = 5});

  const auto history = model.fit(
      x, y, {.epochs = 200, .verbose = kSilent, .callbacks = {stopper}, .validation_split = 0.25});

  EXPECT_EQ(history->series("val_loss").size(), stopper->stopped_epoch() + 1);
  const double accuracy = model.evaluate(x, y)["accuracy"];
  EXPECT_GT(accuracy, 0.9);
  const Tensor right = equal(argmax(model.predict(x), -1), y);
  EXPECT_NEAR(reduce_mean(cast(right, float32)).item(), accuracy, 1e-6);
  EXPECT_THROW(history->series("acuracy"), Error);
}

TEST(Training, FunctionsServeAsLossesMetricsAndHooks) {
  Sequential model(Input({1}));
  model.add<Dense>({.units = 1, .use_bias = false, .kernel_initializer = "ones"});
  const auto output = [](const Tensor& /*y_true*/, const Tensor& y_pred) { return y_pred; };
  model.compile({.optimizer = "sgd",
                 .loss = make<LossFunction>(output),
                 .metrics = {make<metrics::MeanMetricWrapper>(output, "output")}});
  std::vector<double> means;
  const auto watcher = make<LambdaCallback>(
      {.on_train_batch_end = [&](int64_t, Logs& logs) { means.push_back(logs["output"]); }});
  const auto rates = make<LearningRateScheduler>([](int64_t epoch, double) { return epoch + 1.0; });

  model.fit(ones({2, 1}), ones({2, 1}),
            {.batch_size = 1, .epochs = 2, .verbose = kSilent, .callbacks = {watcher, rates}});

  EXPECT_EQ(means, (std::vector{1.0, 0.5, -1.0, -2.0}));
}

TEST(Training, OptimizersAndMetricsWorkOnTheStack) {
  const Variable w(constant(1.F));
  SGD sgd({.learning_rate = 0.25});
  metrics::Mean mean;
  for (int step = 0; step < 2; ++step) mean.add_values(sgd.minimize([&] { return w * w; }, {w}));
  EXPECT_EQ(w.value().item(), 0.25);
  EXPECT_EQ(mean.result().tensor().item(), 0.625);
}

/// Passes its input on, and adds a default KL term of 120.
class ConstantDivergence : public Layer {
 public:
  Tensor forward(const Tensor& x) override {
    add_loss(constant(120.F), LossTerm::Kind::DefaultDivergence);
    return x;
  }
};

/// Does not say how long it is.
class Stream final : public BatchSource {
 public:
  explicit Stream(const Tensor& x) : batches_(pack_batch(x, x), {.batch_size = 2}) {}
  void start() override { batches_.start(); }
  std::optional<Nest> next() override { return batches_.next(); }

 private:
  ArrayBatches batches_;
};

class DivergenceWeight : public testing::Test, public Host {
 protected:
  DivergenceWeight() {
    set_host(*this);
    model.add<ConstantDivergence>();
    model.compile({.loss = "mse"});
  }
  ~DivergenceWeight() override { set_host(usual_host); }
  void report(std::string_view /*message*/) override { ++reports; }

  Host& usual_host = host();
  int reports = 0;
  Sequential model;
  const Tensor x = ones({6, 1});
};

TEST_F(DivergenceWeight, IsOneOverTheTrainingExamples) {
  EXPECT_FLOAT_EQ(model.evaluate(x, x, {.batch_size = 2})["loss"], 20);
  const auto history =
      model.fit(x, x, {.batch_size = 2, .verbose = kSilent, .validation_split = 0.5});
  EXPECT_FLOAT_EQ(history->series("loss")[0], 40);
  EXPECT_FLOAT_EQ(history->series("val_loss")[0], 40);
  EXPECT_FLOAT_EQ(model.evaluate(x, x)["loss"], 40);
  EXPECT_FLOAT_EQ(model.train_on_batch({x, x})["loss"], 40);
  EXPECT_EQ(model.losses()[0].item(), 120);
  EXPECT_EQ(reports, 0);
}

TEST_F(DivergenceWeight, UsesTheExamplesSeenUntilAPassEnds) {
  Stream stream(x);
  const auto losses = model.fit(stream, {.epochs = 2, .verbose = kSilent})->series("loss");
  EXPECT_FLOAT_EQ(losses[0], (60 + 30 + 20) / 3.0);
  EXPECT_FLOAT_EQ(losses[1], 20);
}

TEST_F(DivergenceWeight, IsTheBatchsShareForASummedLoss) {
  model.compile({.loss = make<losses::MeanSquaredError>({.reduction = Reduction::Sum})});
  EXPECT_FLOAT_EQ(model.fit(x, x, {.batch_size = 2, .verbose = kSilent})->series("loss")[0], 40);
}

TEST_F(DivergenceWeight, IsLeftWholeBesideALossOfTheUsers) {
  model.compile({.loss = make<LossFunction>(losses::mean_squared_error)});
  EXPECT_EQ(model.fit(x, x, {.batch_size = 2, .verbose = kSilent})->series("loss")[0], 120);
  EXPECT_EQ(reports, 1);
}

}  // namespace
}  // namespace ef
