#include "eagerflow/graph/node.h"

#include <algorithm>

#include "core/fail.h"
#include "eagerflow/core/host.h"
#include "graph/internal.h"

namespace ef {
namespace {

/// While a node is being freed, where the nodes that it was the last to own wait for their turn.
thread_local Ref<const Node>* nodes_to_free = nullptr;

void collect_size_sources(const Dim& dim, std::vector<Tensor>& sources) {
  if (!dim.expression()) return;
  const SizeExpression& expression = *dim.expression();
  if (!expression.source) {
    collect_size_sources(expression.left, sources);
    collect_size_sources(expression.right, sources);
    return;
  }
  for (const Tensor& source : sources) {
    if (source.symbolic_value() == expression.source.get()) return;
  }
  sources.push_back(static_cast<NodeOutput&>(*expression.source).tensor());
}

/// Follows an element of a list of sizes back to the input that it was copied from.
bool follow_element(const Node& node, Tensor& tensor, int64_t& index) {
  if (node.kind != Node::Kind::Primitive) return false;
  const Primitive& primitive = *node.primitive;
  const bool widens =
      primitive.name == "cast" && tensor.dtype() == int64 && node.inputs[0].dtype() == int32;
  if (widens || primitive.aliasing != Primitive::Aliasing::None) {
    tensor = node.inputs[0];
    return true;
  }
  const bool joins = primitive.name == "concat" || primitive.name == "stack";
  if (!joins || !tensor.shape().has_rank() || tensor.rank() != 1) return false;
  int64_t offset = index;
  for (const Tensor& part : node.inputs) {
    if (!part.shape().fully_known()) return false;
    if (offset < part.size()) {
      tensor = part;
      index = offset;
      return true;
    }
    offset -= part.size();
  }
  return false;
}

Tensor add_placeholder(const TensorType& type, std::string name, std::vector<Tensor> inputs) {
  for (int64_t size : type.shape.values()) {
    if (size < 0 && size != Dim::kUnknown) {
      fail(ErrorKind::Value,
           "placeholder: the shape {} has a negative size. Use None for a size "
           "that is not known.",
           type.shape);
    }
  }
  auto node = make_ref<Node>(Node::Kind::Placeholder);
  node->name = std::move(name);
  node->location = host().caller_location();
  node->inputs = std::move(inputs);
  return target_graph().add_node(std::move(node), {type})[0];
}

}  // namespace

NodeOutput::~NodeOutput() {
  node_->live_outputs[index_] = nullptr;
  // Freeing by recursion would overflow the stack on a long chain. The list takes no memory, since
  // a graph may be freed because that has run out.
  if (nodes_to_free) {
    if (node_->use_count() > 1) return;
    node_->next_to_free = std::move(*nodes_to_free);
    *nodes_to_free = std::move(node_);
    return;
  }
  Ref<const Node> waiting;
  nodes_to_free = &waiting;
  node_ = {};
  while (waiting) {
    const Ref<const Node> next = std::move(waiting);
    waiting = std::move(next->next_to_free);
  }
  nodes_to_free = nullptr;
}

Tensor NodeOutput::tensor() {
  const auto& types = node_->output_types;
  const TensorType type = types.empty() ? TensorType{bool_, Shape()} : types[index_];
  return Tensor::symbolic(Ref<SymbolicValue>::share(this), type).with_id(node_->output_ids[index_]);
}

GraphBuilder& NodeOutput::builder() { return floating_graph(); }

Dim NodeOutput::element(int64_t index) {
  Tensor origin = tensor();
  while (origin.is_symbolic()) {
    const Node& node = *node_of(origin);
    if (node.is_constant) break;
    if (node.kind == Node::Kind::Primitive && node.primitive->name == "dims") {
      constexpr int kFirstSize = 2;
      if (kFirstSize + index < node.attrs.length()) return node.attrs.at(kFirstSize + index);
    }
    if (!follow_element(node, origin, index)) {
      return origin.symbolic_value()->SymbolicValue::element(index);
    }
  }
  return origin.computed().element_as_dim(index);
}

const Node* node_of(const Tensor& tensor) {
  if (!tensor.defined() || !tensor.is_symbolic()) return nullptr;
  return &static_cast<const NodeOutput*>(tensor.symbolic_value())->node();
}

Tensor output_of(const Node& node, int index) {
  if (SymbolicValue* live = node.live_outputs.at(index))
    return static_cast<NodeOutput*>(live)->tensor();
  const auto output = make_ref<NodeOutput>(Ref<const Node>::share(&node), index);
  node.live_outputs[index] = output.get();
  return output->tensor();
}

int output_index_of(const Tensor& tensor) {
  if (!node_of(tensor)) fail(ErrorKind::Value, "output_index_of: the tensor is not symbolic.");
  return static_cast<const NodeOutput*>(tensor.symbolic_value())->index();
}

std::string_view name_of(const Node& node) {
  switch (node.kind) {
    case Node::Kind::Placeholder:
      return node.name;
    case Node::Kind::Primitive:
      return node.primitive->name;
    case Node::Kind::Read:
      return "read_variable";
    case Node::Kind::Assign:
      return "assign_variable";
    case Node::Kind::Gradient:
      return "gradients";
    case Node::Kind::Call:
    case Node::Kind::Layer:
      break;
  }
  return node.call->name();
}

Tensor placeholder(const TensorType& type, std::string name) {
  return add_placeholder(type, std::move(name), {});
}

Tensor placeholder_with_default(const Tensor& value, const Shape& shape, std::string name) {
  if (!compatible(value.shape(), shape)) {
    fail(ErrorKind::Value, "placeholder_with_default: the default has shape {}, which is not {}.",
         value.shape(), shape);
  }
  return add_placeholder({value.dtype(), shape}, std::move(name), {value});
}

Outputs add_layer_call(Ref<HostCall> call, Inputs inputs, const OutputTypes& outputs) {
  auto node = make_ref<Node>(Node::Kind::Layer);
  node->call = std::move(call);
  node->inputs.assign(inputs.begin(), inputs.end());
  Outputs results = target_graph().add_node(node, outputs);
  if (node->serial != 0) show_to_tapes(*node, results);
  return results;
}

std::vector<Tensor> size_sources(const Attrs& attrs) {
  std::vector<Tensor> sources;
  if (!attrs.is_symbolic()) return sources;
  for (int i = 0; i < attrs.length(); ++i) collect_size_sources(attrs.at(i), sources);
  return sources;
}

Shape without_expressions(const Shape& shape) {
  return shape.is_symbolic() ? Shape(shape.values()) : shape;
}

std::string describe_placeholder(const Tensor& tensor) {
  const Node& node = *node_of(tensor);
  return fmt::format("the placeholder '{}' ({}, shape {}{}{})", node.name, tensor.dtype(),
                     tensor.shape(), node.location.empty() ? "" : ", made at ", node.location);
}

OutputTypes types_of(Inputs tensors) {
  OutputTypes types;
  for (const Tensor& tensor : tensors) {
    types.push_back({tensor.dtype(), without_expressions(tensor.shape())});
  }
  return types;
}

}  // namespace ef
