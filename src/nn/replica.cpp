#include "eagerflow/nn/replica.h"

#include <cstdlib>
#include <mutex>
#include <unordered_map>

#include "core/fail.h"
#include "eagerflow/core/host.h"
#include "eagerflow/ops/math.h"
#include "eagerflow/ops/reduce.h"
#include "eagerflow/ops/shape.h"
#include "nn/weighting.h"

namespace ef {
namespace {

constinit thread_local Replica* running_replica = nullptr;
constinit thread_local Mirror current_mirror = nullptr;

// Only a process that has peers fills this, so others spend no memory on it.
std::mutex aggregations_mutex;
auto& aggregations = *new std::unordered_map<uint64_t, Aggregation>;

}  // namespace

Replica* current_replica() { return running_replica; }

ReplicaScope::ReplicaScope(Replica* replica) : previous_(std::exchange(running_replica, replica)) {}
ReplicaScope::~ReplicaScope() { running_replica = previous_; }

Tensor replica_share_of(const Tensor& term) {
  return running_replica ? term * running_replica->share() : term;
}

Tensor compute_average_loss(const Tensor& per_example_loss, const Tensor& sample_weight,
                            const Tensor& global_batch_size) {
  Tensor losses = per_example_loss;
  if (sample_weight.defined()) {
    const Tensor weights = align_weights("compute_average_loss", losses, sample_weight);
    losses = losses * pad_rank(weights, losses.rank());
  }
  const Tensor total = reduce_sum(losses);
  if (!global_batch_size.defined()) {
    if (losses.rank() == 0) {
      fail("compute_average_loss: the loss must have an axis of examples, but it is a scalar.");
    }
    const Tensor examples = cast(dim_tensor(losses.dim(0), int64), total.dtype());
    return replica_share_of(divide_no_nan(total, examples));
  }
  const Tensor& size = global_batch_size;
  if (!is_integer(size.dtype())) {
    fail(ErrorKind::Type, "compute_average_loss: `global_batch_size` must be an integer, not {}.",
         size.dtype());
  }
  if (size.rank() != 0) {
    fail(ErrorKind::Value, "compute_average_loss: `global_batch_size` must be a scalar, not {}.",
         size.shape());
  }
  if (!size.is_symbolic() && size.item<int64_t>() < 0) {
    fail("compute_average_loss: `global_batch_size` is negative: {}.", size.item<int64_t>());
  }
  return divide_no_nan(total, cast(size, total.dtype()));
}

Tensor scale_regularization_loss(const Tensor& regularization_loss) {
  return replica_share_of(reduce_sum(regularization_loss));
}

void report_for_replicas(std::string_view message) {
  if (!running_replica || running_replica->id() == 0) host().report(message);
}

void set_aggregation(const Variable& variable, Aggregation aggregation) {
  if (launched_processes() < 2) return;
  const std::lock_guard lock(aggregations_mutex);
  aggregations[variable.id()] = aggregation;
}

Aggregation aggregation_of(const Variable& variable) {
  const std::lock_guard lock(aggregations_mutex);
  const auto found = aggregations.find(variable.id());
  return found == aggregations.end() ? Aggregation::Mean : found->second;
}

Tensor mirrored(const Tensor& initial_value) {
  return current_mirror ? current_mirror(initial_value) : initial_value;
}

Mirror exchange_mirror(Mirror mirror) { return std::exchange(current_mirror, mirror); }

int launched_processes() {
  static const int count = [] {
    for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"}) {
      if (const char* text = std::getenv(name))
        return static_cast<int>(std::strtol(text, nullptr, 10));
    }
    return 0;
  }();
  return count;
}

}  // namespace ef
