// Fits a plane on as many ranks as it is started on: `mpiexec -n 2 data_parallel`.
#include <eagerflow/distribute/strategy.h>
#include <eagerflow/model/sequential.h>
#include <eagerflow/nn/layers/core.h>
#include <eagerflow/ops/random.h>
#include <eagerflow/ops/reduce.h>

#include <cstdio>

int main() {
  const ef::Strategy strategy = ef::Strategy::multi_worker();
  const auto scope = strategy.scope();
  ef::set_seed(0);
  const ef::Tensor x = ef::random_normal({1000, 3});
  const ef::Tensor y = ef::reduce_sum(x, 1, true) + 2;

  ef::Sequential model(ef::Input({3}));
  model.add<ef::Dense>({.units = 1});
  model.compile({.optimizer = "sgd", .loss = "mse"});
  model.fit(x, y, {.batch_size = 32, .epochs = 12, .verbose = ef::Verbosity::Summary});

  const double error = model.evaluate(x, y)["loss"];
  if (strategy.is_chief()) {
    std::printf("Error on %d replicas: %g\n", strategy.num_replicas_in_sync(), error);
  }
  return error < 1e-3 ? 0 : 1;
}
