#include "eagerflow/nn/metric.h"

#include <algorithm>
#include <numeric>

#include "eagerflow/nn/backend.h"
#include "eagerflow/nn/registry.h"
#include "eagerflow/nn/replica.h"
#include "eagerflow/ops/create.h"
#include "eagerflow/ops/math.h"
#include "eagerflow/ops/reduce.h"
#include "eagerflow/ops/shape.h"
#include "eagerflow/runtime/context.h"
#include "nn/weighting.h"
#include "ops/support.h"

namespace ef {
namespace {

constinit Method kUpdateState{"update_state"};
constinit Method kMetricResult{"result"};
constinit Method kResetState{"reset_state"};
constinit Method kResetStates{"reset_states"};
// The host's glue.
constinit Method kCallUpdateState{"_call_update_state"};
constinit Method kCloneMetric{"_clone"};

template <class T>
void tally(const KernelCall& call) {
  const T* values = call.inputs[2].as<const T>();
  const int64_t count = call.inputs[2].count();
  double total = 0;
  auto weight = static_cast<double>(count);
  if (call.inputs.size() == 3) {
    total = std::accumulate(values, values + count, 0.0);
  } else {
    const T* weights = call.inputs[3].as<const T>();
    weight = std::accumulate(weights, weights + count, 0.0);
    for (int64_t i = 0; i < count; ++i) total += static_cast<double>(values[i]) * weights[i];
  }
  *call.outputs[0].as<T>() = static_cast<T>(*call.inputs[0].as<const T>() + total);
  *call.outputs[1].as<T>() = static_cast<T>(*call.inputs[1].as<const T>() + weight);
}

// Adds to a total and a count. Inputs: those two, the values, and perhaps weights of their shape.
constexpr Primitive kTally{
    .name = "tally",
    .infer =
        [](Inputs inputs, const Attrs& /*attrs*/, OutputTypes& outputs) {
          check_floating("tally", inputs[0]);
          for (const Tensor& input : inputs) check_same_dtype("tally", inputs[0], input);
          for (const Tensor& state : inputs.first(2)) {
            check_rank("tally", "the state", state, 0);
            outputs.push_back(state.type());
          }
          if (!compatible(inputs[2].shape(), inputs.back().shape())) {
            fail("tally: the values are {} and the weights {}.", inputs[2].shape(),
                 inputs.back().shape());
          }
        },
    .kernel =
        [](const KernelCall& call) {
          call.outputs[0].dtype == float64 ? tally<double>(call) : tally<float>(call);
        },
    .in_place = 0b11,
};

}  // namespace

Metric::Metric(MetricOptions options) : Module(options.name.value_or("")), dtype_(options.dtype) {}

DType Metric::dtype() const { return dtype_ ? *dtype_ : floatx(); }

void Metric::list_options(FieldList& fields) {
  Module::list_options(fields);
  fields.add("dtype", dtype_);
}

void Metric::configure() {
  Module::configure();
  configured_ = true;
}

void Metric::ensure_configured() {
  if (!configured_) configure();
}

void Metric::take_class_name() {
  const ClassInfo* info = class_of(*this);
  if (!name_ && info) set_name(to_snake_case(info->name));
}

Variable Metric::add_state(std::string name, const Shape& shape, std::optional<DType> type) {
  const GraphScope no_graph(nullptr);
  const Variable state(zeros(shape, type.value_or(dtype())), false, std::move(name));
  set_aggregation(state, Aggregation::Sum);
  return track(state);
}

void Metric::update_state(const Tensor& /*y_true*/, const Tensor& /*y_pred*/,
                          const Tensor& /*sample_weight*/) {
  fail(ErrorKind::NotImplemented,
       "The metric {} must define update_state(y_true, y_pred, sample_weight) to be given labels "
       "and predictions.",
       class_name());
}

Nest Metric::result() {
  fail(ErrorKind::NotImplemented, "The metric {} must define result().", class_name());
}

void Metric::reset_state() {
  for (const Variable& variable : variables()) {
    variable.assign(zeros(variable.snapshot().shape(), variable.dtype()));
  }
  for (Module* child : children()) {
    if (auto* metric = dynamic_cast<Metric*>(child)) metric->reset();
  }
}

void Metric::update_nested(const Nest& y_true, const Nest& y_pred, const Tensor& sample_weight) {
  if (!y_true.is_tensor() || !y_pred.is_tensor()) {
    fail(ErrorKind::Value, "The metric '{}' takes two tensors, but y_true is {} and y_pred is {}.",
         name(), to_string(y_true), to_string(y_pred));
  }
  update_state(y_true, y_pred, sample_weight);
}

void Metric::update(const Nest& y_true, const Nest& y_pred, const Tensor& sample_weight) {
  const ReplicaScope whole_losses(nullptr);
  if (!overridden(kUpdateState)) return update_nested(y_true, y_pred, sample_weight);
  call_peer(kCallUpdateState, {y_true, y_pred, sample_weight});
}

Nest Metric::value() {
  return overridden(kMetricResult) ? call_peer_for_tensors(kMetricResult, {}) : result();
}

void Metric::reset() {
  for (Method* spelling : {&kResetState, &kResetStates}) {
    if (!overridden(*spelling)) continue;
    call_peer(*spelling, {});
    return;
  }
  reset_state();
}

Handle<Metric> Metric::clone(std::string name) {
  Handle<Metric> copy;
  if (peer()) {
    from_value(call_peer(kCloneMetric, {}), copy);
  } else if (const ClassInfo* info = class_of(*this)) {
    copy = Handle<Metric>::unchecked(AnyHandle::adopt(info->construct()));
    copy->set_options(options_by_name());
  } else {
    fail(ErrorKind::Value,
         "The metric '{}' cannot be copied for several outputs. Give each output its own.",
         this->name());
  }
  copy->set_name(std::move(name));
  return copy;
}

std::vector<Handle<Metric>> member_metrics(const Module& module) {
  std::vector<Handle<Metric>> found;
  std::vector<Module*> inner;  // the members of a metric are its own affair
  module.for_each_object([&](Object& object) {
    auto* metric = dynamic_cast<Metric*>(&object);
    if (!metric || &object == &module) return;
    if (std::find(inner.begin(), inner.end(), metric) == inner.end()) found.emplace_back(*metric);
    for (Module* child : metric->children()) inner.push_back(child);
  });
  return found;
}

namespace metrics {

void Sum::configure() {
  take_class_name();
  Metric::configure();
  if (total_.defined() && total_.dtype() == dtype()) return;
  if (total_.defined()) {
    fail(ErrorKind::Value, "The dtype of the metric '{}' cannot be changed.", name());
  }
  total_ = add_state("total");
  count_ = add_state("count");
}

void Sum::add_values(const Tensor& values, const Tensor& sample_weight) {
  ensure_configured();
  // Integer state is updated in float64, which holds any count exactly.
  const DType state_type = total_.dtype();
  const DType type = is_floating(state_type) ? state_type : float64;
  const auto from_axis = [&](const Tensor& x, int axis) {
    if (!x.shape().has_rank() || x.rank() <= axis) return x;
    const Axes axes = Axes::range(axis, x.rank());
    return averages() ? reduce_mean(x, axes) : reduce_sum(x, axes);
  };
  const Tensor total = cast(total_.value(), type);
  const Tensor count = cast(count_.value(), type);
  Tensor numbers = cast(values, type);
  Outputs updated;
  if (!sample_weight.defined()) {
    updated = dispatch_all_widened(kTally, {total, count, from_axis(numbers, 1)});
  } else {
    Tensor weights = align_weights("update_state", numbers, sample_weight);
    numbers = from_axis(numbers, weights.rank());
    if (!numbers.shape().fully_known() || !weights.shape().fully_known()) {
      numbers = numbers + zeros_like(weights);
      weights = weights + zeros_like(numbers);
    } else if (!(numbers.shape() == weights.shape())) {
      const Shape shape = broadcast_shapes("update_state", numbers.shape(), weights.shape());
      numbers = broadcast_to(numbers, shape);
      weights = broadcast_to(weights, shape);
    }
    if (averages() && weights.rank() > 1) {
      // An example counts as much whatever its number of elements.
      const Dim elements = weights.shape().subshape(1, weights.rank()).size();
      weights = divide_no_nan(weights, cast(dim_tensor(elements, int64), type));
    }
    updated = dispatch_all_widened(kTally, {total, count, numbers, weights});
  }
  total_.assign(cast(updated[0], state_type));
  count_.assign(cast(updated[1], state_type));
}

Nest Sum::result() {
  ensure_configured();
  return total_.value();
}

Nest Mean::result() {
  ensure_configured();
  if (is_floating(total_.dtype())) return divide_no_nan(total_, count_);
  return divide_no_nan(cast(total_, floatx()), cast(count_, floatx()));
}

void MeanMetric::add_unmasked(const Tensor& values, const Nest& y_pred,
                              const Tensor& sample_weight) {
  const bool scalar = values.shape().has_rank() && values.rank() == 0;
  const Tensor mask = scalar ? Tensor() : combine_masks(mask_of(y_pred), mask_of(values));
  add_values(values, masked_weights(sample_weight, mask, dtype()));
}

void MeanMetric::update_state(const Tensor& y_true, const Tensor& y_pred,
                              const Tensor& sample_weight) {
  add_unmasked(per_example(y_true, y_pred), y_pred, sample_weight);
}

MeanMetricWrapper::MeanMetricWrapper(PerExample function, std::string name)
    : Configured({.fn = make<LossFunction>(std::move(function))},
                 MetricOptions{.name = std::move(name)}) {}

void MeanMetricWrapper::configure() {
  if (!name_ && options_.fn) set_name(options_.fn->name());
  Mean::configure();
}

Handle<Metric> MeanMetricWrapper::clone(std::string name) {
  if (peer()) return Metric::clone(std::move(name));
  return make<MeanMetricWrapper>(options_, MetricOptions{std::move(name), dtype()});
}

bool MeanMetricWrapper::expects_probabilities() const {
  return options_.fn && options_.fn->probability_axis();
}

Tensor MeanMetricWrapper::evaluate(const Nest& y_true, const Nest& y_pred) {
  if (!options_.fn) fail(ErrorKind::Value, "The metric '{}' has no function.", name());
  Loss& function = *options_.fn;
  const ReplicaScope whole_losses(nullptr);
  // A Loss object keeps its own reduction.
  if (!dynamic_cast<LossFunction*>(&function) && function.peer()) return function(y_true, y_pred);
  return function.call_nested(cast_annotated(y_true, dtype()), cast_annotated(y_pred, dtype()));
}

Tensor MeanMetricWrapper::per_example(const Tensor& y_true, const Tensor& y_pred) {
  return evaluate(y_true, y_pred);
}

void MeanMetricWrapper::update_nested(const Nest& y_true, const Nest& y_pred,
                                      const Tensor& sample_weight) {
  add_unmasked(evaluate(y_true, y_pred), y_pred, sample_weight);
}

}  // namespace metrics
}  // namespace ef
