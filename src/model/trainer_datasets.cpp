// fit(), evaluate() and predict() on datasets.
#include "eagerflow/data/dataset_batches.h"
#include "eagerflow/model/trainer.h"

namespace ef {

Handle<History> Trainer::fit(const Dataset& batches, const FitOptions& options) {
  DatasetBatches source(batches);
  return fit(source, options);
}

Logs Trainer::evaluate(const Dataset& batches, const RunOptions& options) {
  DatasetBatches source(batches);
  return evaluate(source, options);
}

Nest Trainer::predict(const Dataset& batches, const RunOptions& options) {
  DatasetBatches source(batches);
  return predict(source, options);
}

}  // namespace ef
