#pragma once

#include "eagerflow/data/batch_source.h"
#include "eagerflow/distribute/strategy.h"

namespace ef {

/// What the batches of each rank's source are.
enum class Sharding : uint8_t {
  /// Global batches, the same on all ranks. Each replica takes its rows. If the first batches of a
  /// pass differ, the chief's are sent to all.
  SameData,
  /// Global batches of the rank's own data. It takes each in as many steps as there are replicas.
  OwnData,
  /// This replica's batches.
  PerReplica,
};

/// This replica's part of each batch. A pass ends on all replicas at once: one that has no rows for
/// a step gets a batch without any. fit() wraps any other source in one, with Sharding::SameData.
class ShardedBatches : public BatchSource {
 public:
  /// It borrows `source`.
  ShardedBatches(Strategy strategy, BatchSource& source, Sharding sharding = Sharding::SameData);

  void start() override;
  std::optional<Nest> next() override;
  void finish() override { source_.finish(); }
  /// Both count for all replicas together.
  std::optional<int64_t> batch_count() override;
  std::optional<int64_t> example_count() override;

  /// That of the batch that next() gave last.
  const Portion& portion() const { return portion_; }
  /// If that batch has no rows: one of the same form that has some, for a step to run on.
  const Nest& stand_in() const { return stand_in_; }

 private:
  std::optional<Nest> next_of_same_data();
  std::optional<Nest> next_of_own_data();
  std::optional<Nest> next_piece();
  void compare_data(const Nest& batch);

  Strategy strategy_;
  BatchSource& source_;
  Sharding sharding_;
  Portion portion_;
  Nest stand_in_;
  bool compared_ = false;
  bool data_differs_ = false;
  bool ended_ = false;
  /// With OwnData: the batch that is being cut up, and how many of its pieces are left.
  Nest whole_;
  int pieces_left_ = 0;
};

}  // namespace ef
