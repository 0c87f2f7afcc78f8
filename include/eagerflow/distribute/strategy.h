// Data-parallel training. Each process of `mpiexec -n N program` is one replica:
//
//   const ef::Strategy strategy = ef::Strategy::multi_worker();
//   const auto scope = strategy.scope();
//   ef::Sequential model(...);
//   model.compile(...);
//   model.fit(x, y, {.batch_size = 256});  // each rank takes its part of the 256 examples
//
// Every rank must make the same calls in the same order; if they do not, they get a Runtime error.
#pragma once

#include <optional>

#include "eagerflow/core/nest.h"
#include "eagerflow/nn/replica.h"

namespace ef {

class World;

enum class ReduceOp : uint8_t { Sum, Mean };

/// How many examples of a batch are this replica's, and how many all replicas have.
struct Portion {
  int64_t own = 0;
  int64_t total = 0;
};

/// A handle, which is cheap to copy.
class Strategy {
 public:
  class Scope;

  /// One replica: this process.
  Strategy() = default;
  /// One replica in each process that an MPI launcher started; without one, this process alone. The
  /// first call waits for all of them, divides each machine's cores among its ranks, and gives
  /// them the chief's global random stream.
  static Strategy multi_worker();
  /// That of this thread's innermost scope() or run().
  static Strategy current();

  int num_replicas_in_sync() const;
  int replica_id() const;
  bool is_chief() const { return replica_id() == 0; }
  /// Whether there are several replicas.
  bool distributes() const { return world_ != nullptr; }

  /// While it lives, new weights start with the chief's values, and models that are made, compiled
  /// or fitted take this strategy.
  [[nodiscard]] Scope scope() const;

  /// Runs one step as this replica. Inside, optimizers add up the replicas' gradients, a loss that
  /// is a mean gives this replica's share, and random ops draw the replica's own numbers. When it
  /// ends, the changes to other variables are combined by their Aggregation.
  ///
  /// Without `portion` all replicas have equal shares. One whose portion is empty must still run
  /// the step, on any data, and nothing that it computes counts.
  Nest run(FunctionRef<Nest()> step, const Portion* portion = nullptr) const;

  /// Combines the replicas' values, and also their elements along `axis` if that is given.
  Tensor reduce(ReduceOp op, const Tensor& value, std::optional<int> axis = std::nullopt) const;
  /// The replicas' values, joined along `axis`.
  Tensor gather(const Tensor& value, int axis) const;
  /// The chief's values.
  std::vector<Tensor> broadcast(Inputs values) const;
  /// Gives variables the chief's values.
  void mirror(std::span<const Variable> variables) const;
  /// Whether any replica says true. It is also a barrier.
  bool any(bool flag) const;

 private:
  friend class ShardedBatches;
  explicit Strategy(World* world) : world_(world) {}
  void share_random_stream() const;

  World* world_ = nullptr;
};

class Strategy::Scope {
 public:
  explicit Scope(Strategy strategy);
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope();

 private:
  Strategy previous_;
  Mirror previous_mirror_;
};

/// From now on, if an MPI launcher started this process and it exits with a failure, the other
/// ranks end too. multi_worker() calls this; call it earlier if the program can fail earlier.
void end_job_on_failure();

}  // namespace ef
