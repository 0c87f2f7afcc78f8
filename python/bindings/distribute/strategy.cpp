#include "eagerflow/distribute/strategy.h"

#include "bindings.h"
#include "eagerflow/distribute/sharded_batches.h"

namespace ef::python {
namespace {

/// Keeps the source that it borrows alive.
class HeldShards final : public ShardedBatches {
 public:
  HeldShards(Strategy strategy, nb::handle source, Sharding sharding)
      : ShardedBatches(strategy, nb::cast<BatchSource&>(source), sharding),
        owner_(nb::borrow(source)) {}

 private:
  nb::object owner_;
};

}  // namespace

EF_BINDINGS(strategy) {
  const nb::class_<Strategy> type(m, "Strategy", "The replicas that train together.");
  const nb::class_<Strategy::Scope> scope_class(m, "StrategyScope",
                                                "A strategy's scope, which lasts while it lives.");
  def(m, "make_strategy(multi_worker)", "The replicas of the job, or this process alone.",
      [](bool multi_worker) { return multi_worker ? Strategy::multi_worker() : Strategy(); });
  def_property(type, "count", "The number of replicas.",
               [](const Strategy& self) { return self.num_replicas_in_sync(); });
  def_property(type, "id", "The number of this process's replica.",
               [](const Strategy& self) { return self.replica_id(); });
  def(type, "scope(self)", "Opens a scope.", [](const Strategy& self) {
    return nb::cast(new Strategy::Scope(self), nb::rv_policy::take_ownership);
  });
  def(type, "run(self, step)", "Calls `step` as this replica.",
      [](const Strategy& self, nb::handle step) {
        nb::object result;
        self.run([&] {
          result = step();
          return Nest();
        });
        return result;
      });
  def(type, "reduce(self, mean, value, axis)", "The sum or the mean over the replicas.",
      [](const Strategy& self, bool mean, const Tensor& value, std::optional<int> axis) {
        return self.reduce(mean ? ReduceOp::Mean : ReduceOp::Sum, value, axis);
      });
  def(type, "gather(self, value, axis)", "The replicas' values, joined along `axis`.",
      [](const Strategy& self, const Tensor& value, int axis) { return self.gather(value, axis); });
  def(type, "any(self, flag)", "Whether any replica says True.",
      [](const Strategy& self, bool flag) { return self.any(flag); });
  def(type, "shard(self, source, sharding)", "This replica's part of each batch.",
      [](const Strategy& self, nb::handle source, int sharding) {
        BatchSource* shards = new HeldShards(self, source, static_cast<Sharding>(sharding));
        return nb::cast(shards, nb::rv_policy::take_ownership);
      });
  def(m, "start_pass(source)", "Begins a pass.", [](BatchSource& source) { source.start(); });
  def(m, "next_batch(source)", "The next batch. Raises StopIteration at the end.",
      [](BatchSource& source) {
        const std::optional<Nest> batch = source.next();
        if (!batch) throw nb::stop_iteration();
        return *batch;
      });

  def(m, "inside_replica()", "Whether this thread runs one of several replicas.",
      [] { return current_replica() != nullptr; });
  def(m, "sum_over_replicas(values)", "The differentiable sums of the replicas' values.",
      [](const std::vector<Tensor>& values) {
        return current_replica() ? current_replica()->sum(values) : values;
      });
  def(m, "set_aggregation(variable, aggregation)", "Sets how replicas' changes are combined.",
      [](const Variable& variable, int aggregation) {
        set_aggregation(variable, static_cast<Aggregation>(aggregation));
      });
  def(m, "launched_processes()", "How many processes an MPI launcher started; 0 if none did.",
      &launched_processes);
  def(m, "end_job_on_failure()", "Makes a failure of this rank end the others.",
      &end_job_on_failure);
  def(m, "compute_average_loss(per_example_loss, sample_weight=None, global_batch_size=None)",
      "The sum of the weighted losses over the size of the whole batch, that of all replicas.",
      [](const Tensor& losses, const std::optional<Tensor>& weights,
         const std::optional<Tensor>& size) {
        return compute_average_loss(losses, weights.value_or(Tensor()), size.value_or(Tensor()));
      });
  def(m, "scale_regularization_loss(regularization_loss)",
      "This replica's share of the summed terms, so that all replicas together count them once.",
      &scale_regularization_loss);
}

}  // namespace ef::python
