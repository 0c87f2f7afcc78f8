#pragma once

#include "eagerflow/distribute/sharded_batches.h"

namespace ef {

/// A run's batches as its steps take them: whole, or with several replicas, this one's part.
class StepBatches {
 public:
  StepBatches(Strategy strategy, BatchSource& source) : strategy_(strategy), source_(&source) {
    if (!strategy.distributes()) return;
    shards_ = dynamic_cast<ShardedBatches*>(&source);
    if (!shards_) source_ = shards_ = &own_shards_.emplace(strategy, source);
  }
  StepBatches(const StepBatches&) = delete;
  StepBatches& operator=(const StepBatches&) = delete;

  void start() { source_->start(); }
  /// In place of a part without rows it gives a stand-in, which portion() says does not count.
  std::optional<Nest> next() {
    std::optional<Nest> data = source_->next();
    if (shards_ && data && shards_->portion().own == 0) data = shards_->stand_in();
    return data;
  }
  void finish() { source_->finish(); }
  std::optional<int64_t> batch_count() { return source_->batch_count(); }
  std::optional<int64_t> example_count() { return source_->example_count(); }

  /// Of the last batch; null with one replica.
  const Portion* portion() const { return shards_ ? &shards_->portion() : nullptr; }
  /// How many examples all replicas have in the last batch, which was `data`.
  int64_t examples_in(const Nest& data) const {
    return shards_ ? shards_->portion().total : batch_size_of(data);
  }
  /// Sets the flag on all replicas if a callback has set it on any, and returns it.
  bool agreed(bool& stop) const {
    if (shards_) stop = strategy_.any(stop);
    return stop;
  }

 private:
  Strategy strategy_;
  BatchSource* source_;
  ShardedBatches* shards_ = nullptr;
  std::optional<ShardedBatches> own_shards_;
};

}  // namespace ef
