// The convnet workload through the C++ API. Prints one JSON line, as the Python workloads do.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <vector>

#include "eagerflow/eagerflow.h"

int main() {
  constexpr int64_t kBatch = 128;
  constexpr int64_t kSteps = 50;
  const ef::Tensor images = ef::random_normal({kBatch * kSteps, 28, 28, 1});
  const ef::Tensor labels = ef::random_uniform({kBatch * kSteps}, 0, 10, ef::int64);

  ef::Sequential model(ef::Input({28, 28, 1}));
  for (int64_t filters : {32, 64}) {
    model.add<ef::Conv2D>({.filters = filters, .kernel_size = 3, .activation = "relu"});
    model.add<ef::MaxPooling2D>();
  }
  model.add<ef::Flatten>();
  model.add<ef::Dropout>({.rate = 0.5});
  model.add<ef::Dense>({.units = 10});
  model.compile({.optimizer = "adam",
                 .loss = ef::make<ef::losses::SparseCategoricalCrossentropy>({.from_logits = true}),
                 .metrics = {"accuracy"}});

  std::vector<double> milliseconds;
  for (int epoch = 0; epoch < 4; ++epoch) {
    const auto start = std::chrono::steady_clock::now();
    model.fit(images, labels, {.batch_size = kBatch, .verbose = ef::Verbosity::Silent});
    const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
    if (epoch > 0) milliseconds.push_back(time.count());
  }
  std::sort(milliseconds.begin(), milliseconds.end());
  std::printf("{\"ms_per_step\": %.4f}\n", milliseconds[1] / kSteps);
}
