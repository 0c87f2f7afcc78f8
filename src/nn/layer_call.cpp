#include "nn/layer_call.h"

#include <algorithm>
#include <mutex>
#include <unordered_set>

#include "core/fail.h"
#include "eagerflow/graph/graph.h"
#include "eagerflow/graph/program.h"
#include "eagerflow/nn/layers/core.h"
#include "eagerflow/ops/create.h"
#include "nn/layer_state.h"

namespace ef {
namespace {

std::mutex lazy_wirers_mutex;
auto& lazy_wirers = *new std::unordered_set<const Layer*>;

const Layer* lazy_wirer_of(const Layer& layer) {
  const std::lock_guard lock(lazy_wirers_mutex);
  for (const Layer* model : lazy_wirers) {
    if (std::ranges::count(model->layers(), &layer) > 0) return model;
  }
  return nullptr;
}

constinit Method kOutputShapeMethod{"compute_output_shape"};

/// Fills in, from a peer's compute_output_shape(), the sizes that running the layer did not show.
Nest with_declared_shapes(const Layer& layer, const Nest& inputs, const Nest& results) {
  bool vague = false;
  results.for_each([&](const Tensor& result) {
    const Shape& shape = result.shape();
    vague = vague || !shape.has_rank() ||
            (shape.rank() > 1 && !shape.subshape(1, shape.rank()).all_known());
  });
  if (!vague || !layer.overridden(kOutputShapeMethod)) return results;
  std::vector<Shape> declared;
  tensors_for_shapes(layer.call_peer(kOutputShapeMethod, {shapes_of(inputs)}),
                     [&](const Shape& shape) {
                       declared.push_back(shape);
                       return Tensor();
                     });
  if (declared.size() != results.flatten().size()) return results;
  size_t index = 0;
  return results.map([&](const Tensor& result) {
    Shape shape = declared[index++];
    if (!shape.has_rank() || !compatible(shape, result.shape())) return result;
    for (int axis = 0; axis < result.shape().length(); ++axis) {
      if (result.dim(axis).known()) shape.set(axis, result.dim(axis));
    }
    return with_masks(placeholder({result.dtype(), shape}), masks_of(result)).tensor();
  });
}

}  // namespace

void LayerCall::note_wirer(const Layer& model) {
  const std::lock_guard lock(lazy_wirers_mutex);
  lazy_wirers.insert(&model);
}

void LayerCall::forget_wirer(const Layer& model) {
  const std::lock_guard lock(lazy_wirers_mutex);
  lazy_wirers.erase(&model);
}

CallOptions map_tensors(const CallOptions& options, FunctionRef<Nest(const Tensor&)> transform) {
  CallOptions result{options.training, options.mask.map(transform)};
  for (const auto& [name, value, positional] : options.arguments) {
    result.arguments.push_back({name, value.map(transform), positional});
  }
  return result;
}

bool is_model_tensor(const Tensor& tensor) {
  if (!tensor.is_symbolic()) return false;
  // Tracing expands every layer, so a traced graph has no layer nodes to find.
  const Graph* traced = Graph::current();
  const bool tracing = traced && traced->role() == Graph::Role::Function;
  std::vector<const Node*> pending{node_of(tensor)};
  std::unordered_set<const Node*> seen;
  while (!pending.empty()) {
    const Node* node = pending.back();
    pending.pop_back();
    if (!node || !seen.insert(node).second) continue;
    if (node->kind == Node::Kind::Layer) return true;
    if (tracing && node->graph_id == traced->id()) continue;
    for (const Tensor& input : node->inputs) pending.push_back(node_of(input));
  }
  return false;
}

Nest LayerCall::apply(Layer& layer, const Nest& inputs, const CallOptions& options) {
  bool resolved = false;
  bool symbolic = false;
  bool of_model = false;
  const auto resolve = [&](const Tensor& tensor) {
    Tensor value = SymbolicBindings::resolve(tensor);
    resolved = resolved || value.id() != tensor.id();
    symbolic = symbolic || value.is_symbolic();
    of_model = of_model || is_model_tensor(value);
    return value;
  };
  const Nest values = inputs.map(resolve);
  const CallOptions own_options = map_tensors(options, resolve);
  // With no graph current, any symbolic tensor is wiring: a size may have led here from an Input().
  if (of_model || (symbolic && !current_graph())) {
    const Nest results = probe_layer(layer, values, own_options);
    return record(layer, values, own_options, with_declared_shapes(layer, values, results));
  }
  return resolved ? LayerRunner::run(layer, values, own_options)
                  : LayerRunner::run(layer, inputs, options);
}

Nest LayerCall::record(Layer& layer, const Nest& inputs, const CallOptions& options,
                       const Nest& results) {
  const auto call = make_ref<LayerCall>(layer, inputs, options);
  std::vector<Tensor> operands = inputs.flatten();
  map_tensors(options, [&](const Tensor& tensor) { return operands.emplace_back(tensor); });

  // The results' unknown sizes refer to a graph that is gone.
  const auto plain_type = [](const Tensor& x) {
    return TensorType{x.dtype(), without_expressions(x.shape())};
  };
  OutputTypes types;
  results.for_each([&](const Tensor& result) { types.push_back(plain_type(result)); });
  if (types.empty()) {
    fail(ErrorKind::Value, "'{}' returns no tensor, so it cannot be part of a functional model.",
         layer.name());
  }
  results.for_each([&](const Tensor& result) {
    const Tensor mask = result.annotation(Annotation::Mask);
    call->masked_.push_back(mask.defined());
    call->attachments_.push_back(attachment_of(result));
    if (mask.defined()) types.push_back(plain_type(mask));
  });
  call->structure_ = results.map([](const Tensor&) { return constant(false); });

  const GraphScope no_graph(nullptr);
  const Outputs outputs = add_layer_call(call, operands, types);
  call->node_ = node_of(outputs[0]);
  layer.state_->symbolic_calls.push_back(call.get());
  return call->outputs();
}

const LayerCall& LayerCall::of(const Layer& layer, int index) {
  if (const Layer* model = layer.symbolic_calls().empty() ? lazy_wirer_of(layer) : nullptr) {
    model->input();
  }
  const std::span<LayerCall* const> calls = layer.symbolic_calls();
  const int64_t position = index < 0 ? index + std::ssize(calls) : index;
  if (position < 0 || position >= std::ssize(calls)) {
    fail(ErrorKind::Attribute,
         "'{}' has no symbolic input or output number {}: it is called {} times in functional "
         "models. Start a model with keras.Input(shape) to give its layers some.",
         layer.name(), index, calls.size());
  }
  return *calls[position];
}

const LayerCall* LayerCall::at(const Node* node) {
  return node ? dynamic_cast<const LayerCall*>(node->call.get()) : nullptr;
}

LayerCall::LayerCall(Layer& layer, Nest inputs, CallOptions options)
    : layer_(layer), inputs_(std::move(inputs)), options_(std::move(options)) {}

LayerCall::~LayerCall() { std::erase(layer_->state_->symbolic_calls, this); }

Nest LayerCall::outputs() const {
  std::vector<Tensor> tensors;
  int next_mask = static_cast<int>(masked_.size());
  for (int i = 0; i < std::ssize(masked_); ++i) {
    Tensor& tensor = tensors.emplace_back(output_of(*node_, i));
    attach(tensor, attachments_[i]);
    if (masked_[i]) tensor.annotate(Annotation::Mask, output_of(*node_, next_mask++));
  }
  return structure_.pack(tensors);
}

Outputs LayerCall::run(Inputs values) {
  size_t used = 0;
  const auto next = [&](const Tensor& /*symbolic*/) { return values[used++]; };
  const Nest inputs = inputs_.is_tensor() ? Nest(values[used++]) : inputs_.map(next);
  const Nest results = LayerRunner::apply(*layer_, inputs, map_tensors(options_, next));

  Outputs outputs;
  results.for_each([&](const Tensor& result) { outputs.push_back(result); });
  if (outputs.size() != masked_.size()) {
    fail(ErrorKind::Value, "'{}' returned {} tensors when the model was built, and {} now.",
         layer_->name(), masked_.size(), outputs.size());
  }
  for (size_t i = 0; i < masked_.size(); ++i) {
    if (!masked_[i]) continue;
    const Tensor mask = outputs[i].annotation(Annotation::Mask);
    const int rank = node_->output_types[outputs.size()].shape.length();
    outputs.push_back(mask.defined() ? mask : ones(outputs[i].shape().subshape(0, rank), bool_));
  }
  return outputs;
}

void LayerCall::visit_handles(HandleVisitor visit) {
  visit(layer_);
  for (Argument& argument : options_.arguments) argument.value.visit_handles(visit);
}

bool LayerCall::starts_model() const { return dynamic_cast<InputLayer*>(layer_.get()) != nullptr; }

}  // namespace ef
