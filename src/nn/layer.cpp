#include "eagerflow/nn/layer.h"

#include "core/fail.h"
#include "eagerflow/graph/program.h"
#include "eagerflow/nn/backend.h"
#include "eagerflow/nn/replica.h"
#include "eagerflow/ops/math.h"
#include "eagerflow/ops/random.h"
#include "eagerflow/ops/sparse.h"
#include "eagerflow/runtime/step.h"
#include "nn/layer_call.h"
#include "nn/layer_state.h"
#include "nn/module_tree.h"

namespace ef {
namespace {

std::atomic<uint64_t> next_layer_id{1};

bool is_one_shape(const Value& shapes) {
  if (shapes.kind() == Value::Kind::Dict) return false;
  for (const Value& item : shapes.items()) {
    if (item.is_sequence() || item.kind() == Value::Kind::Dict) return false;
  }
  return true;
}

}  // namespace

const Tensor& only_tensor(const Nest& inputs) {
  if (inputs.is_sequence() && inputs.size() == 1) return only_tensor(inputs[0]);
  if (!inputs.is_tensor()) {
    if (is_composite(inputs)) {
      fail(ErrorKind::Value,
           "Ragged and sparse inputs are not implemented for this layer. Make them plain with "
           "`to_tensor()` or tf.sparse.to_dense.");
    }
    fail(ErrorKind::Value, "Expected one input tensor, but got {}.", to_string(inputs));
  }
  return inputs.tensor();
}

const Value& CallOptions::operator[](std::string_view name) const {
  static const Value absent{};
  for (const Argument& argument : arguments) {
    if (argument.name == name) return argument.value;
  }
  return absent;
}

Tensor CallOptions::tensor(std::string_view name) const {
  const Value& value = (*this)[name];
  return value.is_none() ? Tensor() : value.as_nest().tensor();
}

bool CallOptions::flag(std::string_view name, bool fallback) const {
  const Value& value = (*this)[name];
  return value.is_none() ? fallback : value.as_bool();
}

Value shapes_of(const Nest& tensors) {
  if (tensors.is_tensor()) return tensors.tensor().shape();
  if (tensors.is_dict()) {
    std::vector<std::pair<std::string, Value>> items;
    for (const std::string& key : tensors.keys()) items.emplace_back(key, shapes_of(tensors[key]));
    return Value::dict(std::move(items));
  }
  if (!tensors.is_sequence()) return {};
  std::vector<Value> items;
  for (const Nest& item : tensors.items()) items.push_back(shapes_of(item));
  return tensors.kind() == Nest::Kind::List ? Value::list(std::move(items))
                                            : Value::tuple(std::move(items));
}

Nest tensors_for_shapes(const Value& shapes, FunctionRef<Tensor(const Shape&)> make) {
  if (is_one_shape(shapes)) return make(shapes.as_shape());
  std::vector<Nest> items;
  for (const Value& item : shapes.items()) items.push_back(tensors_for_shapes(item, make));
  if (shapes.kind() != Value::Kind::Dict) return Nest::list(std::move(items));
  std::vector<std::pair<std::string, Nest>> named;
  for (size_t i = 0; i < items.size(); ++i) named.emplace_back(shapes.keys()[i], items[i]);
  return Nest::dict(std::move(named));
}

Layer::Layer(LayerOptions options)
    : Module(options.name.value_or("")),
      common_(std::move(options)),
      state_(std::make_unique<State>()) {
  if (!common_.dtype) common_.dtype = floatx();
  state_->id = next_layer_id++;
  if (inside_step()) state_->made_in_step = step_counters().steps;
}

Layer::~Layer() { LayerRunner::drop_own_terms(*this); }

std::string Layer::default_name() const { return unique_name(Module::default_name()); }

void Layer::list_options(FieldList& fields) {
  fields.add("trainable, name, dtype, autocast, activity_regularizer", common_.trainable, name_,
             common_.dtype, common_.autocast, common_.activity_regularizer);
}

void Layer::configure() {
  Module::configure();
  if (!common_.dtype) common_.dtype = floatx();
}

void Layer::visit_handles(HandleVisitor visit) {
  Module::visit_handles(visit);
  for (State::Penalty& penalty : state_->penalties) visit(penalty.regularizer);
  for (AnyHandle& function : state_->loss_functions) visit(function);
}

void Layer::build_for(const Value& shapes, const CallOptions& /*options*/) {
  if (is_one_shape(shapes)) return build(shapes.as_shape());
  if (shapes.is_sequence() && shapes.items().size() == 1) build_for(shapes.items()[0], {});
}

Tensor Layer::forward(const Tensor& /*input*/) {
  fail(ErrorKind::NotImplemented, "{} does not define {}.", class_name(),
       peer() ? "call()" : "forward() or call()");
}

Nest Layer::call(const Nest& inputs, const CallOptions& /*options*/) {
  return forward(only_tensor(inputs));
}

Nest Layer::compute_mask(const Nest& /*inputs*/, const CallOptions& options) {
  return options.mask;
}

const Value& Layer::build_shapes() const { return state_->build_shapes; }
const Value& Layer::first_output_shapes() const { return state_->first_output_shapes; }

Value Layer::compute_output_shape(const Value& shapes) {
  const Nest inputs = tensors_for_shapes(shapes, [&](const Shape& shape) {
    return placeholder({dtype(), shape});
  });
  return shapes_of(probe_layer(*this, inputs, {}));
}

void Layer::set_input_spec(std::vector<InputSpec> specs) { state_->input_specs = std::move(specs); }

void Layer::set_trainable(bool trainable) {
  const Ref<const ModuleTree> tree = ModuleTree::of(*this);
  for (Layer* layer : tree->layers) layer->common_.trainable = trainable;
  for (const ModuleTree::Weight& weight : tree->weights) {
    if (weight.follows_owner) weight.variable.set_trainable(trainable);
  }
  ModuleTree::invalidate(*this);
}

Variable Layer::add_weight(WeightOptions options) {
  const DType type = options.dtype.value_or(dtype());
  if (options.name.empty()) options.name = unique_name("variable");
  bool valid = options.shape.fully_known();
  for (int64_t size : options.shape.values()) valid = valid && size >= 0;
  if (!valid) {
    fail(ErrorKind::Value, "add_weight: '{}' needs known, non-negative sizes, but its shape is {}.",
         options.name, options.shape);
  }
  if (weight_budget && (*weight_budget -= options.shape.size().value()) < 0) {
    weight_budget = 0;
    fail(ErrorKind::Value,
         "The model's config asks for more weights than its file holds: '{}' has shape {}.",
         options.name, options.shape);
  }
  if (!options.initializer) options.initializer = is_floating(type) ? "glorot_uniform" : "zeros";

  const GraphScope no_graph(nullptr);
  const UnobservedScope no_tapes;
  // A pending first value would be lost with a step that runs out of memory.
  std::optional<Step> at_once;
  if (inside_step()) at_once.emplace(nullptr, Step::Mode::Immediate);
  const KeptDraws kept;
  const Tensor initial = cast(options.initializer(options.shape, type), type);
  if (!(initial.shape() == options.shape)) {
    fail(ErrorKind::Value, "add_weight: '{}' has shape {}, but its initializer gave {}.",
         options.name, options.shape, initial.shape());
  }
  const std::string path =
      (is_running() || NameScope::innermost() == &label() ? NameScope::path() : name()) + "/" +
      options.name;
  const Variable weight = track(Variable(mirrored(initial), options.trainable, path));
  if (!trainable()) weight.set_trainable(false);
  if (options.constraint) set_constraint(weight, std::move(options.constraint));
  if (options.regularizer) state_->penalties.push_back({weight, std::move(options.regularizer)});
  note_variable_created();
  return weight;
}

Tensor Layer::read(const Variable& weight) const {
  if (!weight.defined()) fail(ErrorKind::Value, "A weight of '{}' has not been built.", name());
  return weight.value();
}

std::vector<Tensor> Layer::get_weights() const {
  std::vector<Tensor> values;
  for (const Variable& weight : weights()) values.push_back(weight.snapshot());
  return values;
}

void Layer::set_weights(std::span<const Tensor> values) {
  const std::vector<Variable> targets = weights();
  if (values.size() != targets.size()) {
    fail(ErrorKind::Value, "set_weights: '{}' has {} weights, but got {} values.{}", name(),
         targets.size(), values.size(), built_ ? "" : " Call or build it first.");
  }
  std::vector<Tensor> converted;
  const GraphScope no_graph(nullptr);
  for (size_t i = 0; i < targets.size(); ++i) {
    if (!compatible(targets[i].shape(), values[i].shape())) {
      fail(ErrorKind::Value, "set_weights: weight {}, '{}', has shape {}, but got {}.", i,
           targets[i].name(), targets[i].shape(), values[i].shape());
    }
    converted.push_back(cast(values[i], targets[i].dtype()));
  }
  for (size_t i = 0; i < targets.size(); ++i) targets[i].assign(converted[i]);
}

int64_t Layer::count_params() const {
  const std::vector<Variable> counted = weights();
  if (!built_ && counted.empty()) {
    fail(ErrorKind::Value, "count_params: '{}' is not built. Call or build it first.", name());
  }
  return count_elements(counted);
}

int64_t count_elements(std::span<const Variable> variables) {
  int64_t count = 0;
  for (const Variable& variable : variables) count += variable.shape().size().value_or(0);
  return count;
}

std::vector<Layer*> Layer::layers() const {
  std::vector<Layer*> result;
  for (Module* child : children()) {
    if (auto* layer = dynamic_cast<Layer*>(child)) result.push_back(layer);
  }
  return result;
}

std::span<LayerCall* const> Layer::symbolic_calls() const { return state_->symbolic_calls; }
Nest Layer::input(int index) const { return LayerCall::of(*this, index).inputs(); }
Nest Layer::output(int index) const { return LayerCall::of(*this, index).outputs(); }

}  // namespace ef
