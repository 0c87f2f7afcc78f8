// What layers, losses and optimizers need to know when several replicas share a batch. The
// strategies in distribute/ supply it.
#pragma once

#include <string_view>
#include <vector>

#include "eagerflow/runtime/context.h"

namespace ef {

/// One of several copies of a step, each of which has a part of the batch. All replicas must call
/// the collective methods in the same order.
class Replica {
 public:
  virtual int id() const = 0;
  /// Its part of the batch. The shares of all replicas add up to 1.
  virtual double share() const = 0;
  /// The sum of each tensor over the replicas. It is differentiable. Undefined tensors stay so.
  virtual std::vector<Tensor> sum(Inputs values) = 0;
  /// The rows of all replicas that have a share, in their order.
  virtual Tensor concat(const Tensor& rows) = 0;
  /// Whether any replica says true.
  virtual bool any(bool flag) = 0;

 protected:
  ~Replica() = default;
};

/// The replica that this thread is running; null unless there are several.
Replica* current_replica();

/// Makes `replica` the current one until the scope ends. Null makes code run as if it were alone.
class ReplicaScope {
 public:
  explicit ReplicaScope(Replica* replica);
  ReplicaScope(const ReplicaScope&) = delete;
  ReplicaScope& operator=(const ReplicaScope&) = delete;
  ~ReplicaScope();

 private:
  Replica* previous_;
};

/// A term that every replica computes, times this one's share, so that their sum counts it once.
Tensor replica_share_of(const Tensor& term);
/// The sum of the weighted losses over the size of the whole batch, by default that of all
/// replicas.
Tensor compute_average_loss(const Tensor& per_example_loss, const Tensor& sample_weight = {},
                            const Tensor& global_batch_size = {});
/// replica_share_of() the sum of the elements.
Tensor scale_regularization_loss(const Tensor& regularization_loss);

/// Host::report(), but of several replicas only the first speaks.
void report_for_replicas(std::string_view message);

/// How the changes that replicas make to a variable are combined when their step ends.
enum class Aggregation : uint8_t {
  Mean,  // by their shares; for other dtypes than floats, as FirstReplica
  Sum,
  FirstReplica,
};
/// The default is Mean. A metric's state has Sum.
void set_aggregation(const Variable& variable, Aggregation aggregation);
Aggregation aggregation_of(const Variable& variable);

/// The value that a new variable starts with: under a strategy, the one that the chief has.
Tensor mirrored(const Tensor& initial_value);
using Mirror = Tensor (*)(const Tensor& initial_value);
/// Sets how mirrored() does that on this thread, and returns the previous way. Null changes
/// nothing.
Mirror exchange_mirror(Mirror mirror);

/// How many processes an MPI launcher started, this one among them; 0 if none did.
int launched_processes();

}  // namespace ef
