#include "eagerflow/distribute/strategy.h"

#include "core/fail.h"
#include "distribute/job.h"
#include "distribute/replica_step.h"
#include "eagerflow/ops/math.h"
#include "eagerflow/ops/random.h"
#include "eagerflow/ops/reduce.h"
#include "eagerflow/ops/shape.h"

namespace ef {
namespace {

constinit thread_local Strategy innermost_strategy;

void refuse_graphs(std::string_view method, const Tensor& value = {}) {
  if (!current_graph() && !(value.defined() && value.is_symbolic())) return;
  fail(ErrorKind::NotImplemented,
       "{}: several replicas cannot be part of a graph. Call it eagerly, or in a tf.function.",
       method);
}

Tensor initial_value_of_chief(const Tensor& own) {
  const std::string what = fmt::format("making a variable of {} {}", own.dtype(), own.shape());
  return World::join().broadcast(what, {&own, 1})[0];
}

}  // namespace

Strategy Strategy::multi_worker() {
  if (launched_processes() < 2) return {};
  static const Strategy joined = [] {
    const Strategy strategy(&join_job());
    strategy.share_random_stream();
    return strategy;
  }();
  return joined;
}

Strategy Strategy::current() { return innermost_strategy; }

int Strategy::num_replicas_in_sync() const { return world_ ? world_->size() : 1; }
int Strategy::replica_id() const { return world_ ? world_->rank() : 0; }

Strategy::Scope::Scope(Strategy strategy)
    : previous_(std::exchange(innermost_strategy, strategy)),
      previous_mirror_(exchange_mirror(strategy.distributes() ? initial_value_of_chief : nullptr)) {
}

Strategy::Scope::~Scope() {
  innermost_strategy = previous_;
  exchange_mirror(previous_mirror_);
}

Strategy::Scope Strategy::scope() const { return Scope(*this); }

Nest Strategy::run(FunctionRef<Nest()> step, const Portion* portion) const {
  if (!world_) return step();
  refuse_graphs("run");
  if (current_replica()) fail(ErrorKind::Runtime, "run: one replica's step is already running.");
  const Scope scope(*this);
  ReplicaStep replica(*world_,
                      portion && portion->total > 0
                          ? static_cast<double>(portion->own) / static_cast<double>(portion->total)
                          : 1.0 / world_->size());
  Nest result = step();
  replica.combine_writes();
  return result;
}

Tensor Strategy::reduce(ReduceOp op, const Tensor& value, std::optional<int> axis) const {
  if (!world_) {
    if (!axis) return value;
    return op == ReduceOp::Sum ? reduce_sum(value, *axis) : reduce_mean(value, *axis);
  }
  refuse_graphs("reduce", value);
  const Tensor own = axis ? reduce_sum(value, *axis) : value;
  const Tensor parts[] = {own, Tensor::integer(axis ? value.dim(*axis).value() : 1, int64)};
  const std::vector<Tensor> sums = world_->sum("reduce", parts);
  if (op == ReduceOp::Sum) return sums[0];
  return is_floating(own.dtype()) ? sums[0] / cast(sums[1], own.dtype())
                                  : cast(sums[0], float64) / cast(sums[1], float64);
}

Tensor Strategy::gather(const Tensor& value, int axis) const {
  if (!world_) return concat({value}, axis);
  refuse_graphs("gather", value);
  return concat(world_->gather("gather", value), axis);
}

std::vector<Tensor> Strategy::broadcast(Inputs values) const {
  if (!world_) return {values.begin(), values.end()};
  return world_->broadcast("broadcast", values);
}

void Strategy::mirror(std::span<const Variable> variables) const {
  if (!world_) return;
  std::vector<Tensor> values;
  std::vector<Tensor> shapes;
  for (const Variable& variable : variables) {
    values.push_back(variable.snapshot());
    shapes.push_back(shape_tensor(values.back().shape()));
  }
  if (!world_->all_equal("mirroring variables", shapes)) {
    fail(ErrorKind::Value,
         "The ranks' variables differ in number or shape. All must make the "
         "same model, and load the same files into it.");
  }
  values = world_->broadcast("mirroring variables", values);
  for (size_t i = 0; i < variables.size(); ++i) variables[i].restore(values[i]);
}

bool Strategy::any(bool flag) const { return world_ ? world_->largest("a vote", flag) != 0 : flag; }

void Strategy::share_random_stream() const {
  const RandomStream& stream = RandomStream::global();
  const Tensor own = constant({stream.seed(), stream.counter()});
  const Tensor state = world_->broadcast("sharing the random stream", {&own, 1})[0];
  stream.reset(state.values<int64_t>()[0], state.values<int64_t>()[1]);
}

}  // namespace ef
