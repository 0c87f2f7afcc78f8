#include "eagerflow/distribute/sharded_batches.h"

#include "core/fail.h"
#include "distribute/world.h"
#include "eagerflow/core/host.h"
#include "eagerflow/data/array_batches.h"
#include "eagerflow/ops/index.h"
#include "eagerflow/ops/sparse.h"

namespace ef {
namespace {

void refuse_composites(const Nest& batch) {
  if (is_composite(batch)) {
    fail(ErrorKind::NotImplemented,
         "Ragged and sparse tensors cannot be divided among replicas. Make them dense first.");
  }
  for (const Nest& item : batch.items()) refuse_composites(item);
}

/// The number of rows, which all tensors of a batch that is divided must share.
int64_t rows_to_divide(const Nest& batch) {
  refuse_composites(batch);
  const int64_t rows = batch_size_of(batch);
  batch.for_each([&](const Tensor& tensor) {
    if (tensor.rank() > 0 && tensor.dim(0) == rows) return;
    fail(ErrorKind::Value,
         "A batch is divided among replicas along the first axis, which all its tensors must "
         "share, but it is {}. Is the dataset batched?",
         to_string(batch));
  });
  return rows;
}

Nest rows_in(const Nest& batch, RowRange rows) {
  return batch.map([&](const Tensor& tensor) {
    return tensor.rank() == 0 ? tensor : slice_axis(tensor, 0, rows.first, rows.count);
  });
}

}  // namespace

ShardedBatches::ShardedBatches(Strategy strategy, BatchSource& source, Sharding sharding)
    : strategy_(strategy), source_(source), sharding_(sharding) {}

void ShardedBatches::start() {
  // So that all ranks shuffle alike.
  if (strategy_.distributes() && sharding_ == Sharding::SameData) strategy_.share_random_stream();
  source_.start();
  compared_ = ended_ = false;
  pieces_left_ = 0;
}

std::optional<Nest> ShardedBatches::next() {
  if (strategy_.distributes()) {
    return sharding_ == Sharding::SameData ? next_of_same_data() : next_of_own_data();
  }
  std::optional<Nest> batch = source_.next();
  portion_.own = portion_.total = batch ? batch_size_of(*batch) : 0;
  return batch;
}

void ShardedBatches::compare_data(const Nest& batch) {
  compared_ = true;
  if (data_differs_ || strategy_.world_->all_equal("the first batch", batch.flatten())) return;
  data_differs_ = true;
  if (!strategy_.is_chief()) return;
  host().report(
      "The ranks' data differs, so the chief's batches are sent to all. It is faster to seed what "
      "shuffles the data. To give each rank its own data, use distribute_datasets_from_function.");
}

std::optional<Nest> ShardedBatches::next_of_same_data() {
  const int part = strategy_.replica_id();
  const int parts = strategy_.num_replicas_in_sync();
  auto* const arrays = dynamic_cast<ArrayBatches*>(&source_);
  if (arrays && compared_ && !data_differs_ && arrays->next_size() >= parts) {
    portion_.total = arrays->next_size();
    const RowRange rows = part_of_rows(portion_.total, part, parts);
    portion_.own = rows.count;
    return arrays->next_rows(rows);
  }
  std::optional<Nest> batch = source_.next();
  if (!batch) return batch;
  if (!compared_) compare_data(*batch);
  if (data_differs_) batch = batch->pack(strategy_.world_->broadcast("a batch", batch->flatten()));
  portion_.total = rows_to_divide(*batch);
  const RowRange rows = part_of_rows(portion_.total, part, parts);
  portion_.own = rows.count;
  if (rows.count == 0) stand_in_ = *batch;
  return rows_in(*batch, rows);
}

std::optional<Nest> ShardedBatches::next_piece() {
  const int parts = strategy_.num_replicas_in_sync();
  if (pieces_left_ == 0) {
    std::optional<Nest> batch = source_.next();
    if (!batch) return batch;
    whole_ = std::move(*batch);
    pieces_left_ = parts;
  }
  // Ranks begin with different pieces, so that those of one step add up to a whole batch.
  const int piece = (strategy_.replica_id() + parts - pieces_left_--) % parts;
  stand_in_ = whole_;
  return rows_in(whole_, part_of_rows(rows_to_divide(whole_), piece, parts));
}

std::optional<Nest> ShardedBatches::next_of_own_data() {
  std::optional<Nest> batch;
  if (!ended_) batch = sharding_ == Sharding::OwnData ? next_piece() : source_.next();
  ended_ = !batch;
  portion_.own = batch ? batch_size_of(*batch) : 0;
  if (portion_.own > 0) stand_in_ = *batch;
  const Tensor counts = constant<int64_t>({portion_.own, !ended_});
  const std::vector<int64_t> totals =
      strategy_.world_->sum("the next batch", {&counts, 1})[0].to_vector<int64_t>();
  if (totals[1] == 0) return std::nullopt;
  portion_.total = totals[0];
  if (portion_.total == 0) return next_of_own_data();
  if (batch) return batch;
  if (stand_in_.is_none()) {
    fail(ErrorKind::Value, "Rank {} has no data, but others have. Each needs at least one batch.",
         strategy_.replica_id());
  }
  refuse_composites(stand_in_);
  return rows_in(stand_in_, {});
}

std::optional<int64_t> ShardedBatches::batch_count() {
  const bool known = sharding_ == Sharding::SameData || !strategy_.distributes();
  return known ? source_.batch_count() : std::nullopt;
}

std::optional<int64_t> ShardedBatches::example_count() {
  const bool known = sharding_ == Sharding::SameData || !strategy_.distributes();
  return known ? source_.example_count() : std::nullopt;
}

}  // namespace ef
