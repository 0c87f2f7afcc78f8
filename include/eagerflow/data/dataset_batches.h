#pragma once

#include "eagerflow/data/batch_source.h"
#include "eagerflow/data/dataset.h"

namespace ef {

/// A dataset whose elements are batches, for fit(), evaluate() and predict().
class DatasetBatches final : public BatchSource {
 public:
  explicit DatasetBatches(Dataset dataset) : dataset_(std::move(dataset)) {}

  void start() override { iterator_.emplace(dataset_); }
  std::optional<Nest> next() override;
  void finish() override { iterator_.reset(); }

  std::optional<int64_t> batch_count() override;
  /// Repetitions of the same examples count once.
  std::optional<int64_t> example_count() override;

 private:
  Dataset dataset_;
  std::optional<DatasetIterator> iterator_;
};

}  // namespace ef
