#include "eagerflow/data/dataset_batches.h"

#include "core/fail.h"
#include "data/elements.h"

namespace ef {
namespace {

std::optional<int64_t> if_counted(int64_t count) {
  return count >= 0 ? std::optional(count) : std::nullopt;
}

}  // namespace

std::optional<Nest> DatasetBatches::next() {
  if (!iterator_) start();
  std::optional<Nest> batch = iterator_->next();
  if (batch && pipeline::has_nested_dataset(*batch)) {
    fail(ErrorKind::Type,
         "A batch holds a nested dataset. Turn windows into tensors with flat_map.");
  }
  return batch;
}

std::optional<int64_t> DatasetBatches::batch_count() { return if_counted(dataset_.cardinality()); }

std::optional<int64_t> DatasetBatches::example_count() {
  return if_counted(pipeline::extent_of(dataset_).examples);
}

}  // namespace ef
