// The nodes of symbolic graphs. A node owns its inputs, so a tensor keeps all that it depends on.
#pragma once

#include <string>
#include <vector>

#include "eagerflow/core/nest.h"
#include "eagerflow/runtime/context.h"

namespace ef {

/// Immutable once it has been added to a graph.
struct Node final : RefCounted {
  enum class Kind : uint8_t {
    Placeholder,  // has to be fed, unless it has an input, which is its default
    Primitive,    // `primitive` with `attrs`
    Read,         // of variables[0]
    Assign,       // of inputs[0] to variables[0]
    Call,         // `call`: host code, control flow or a function, which reads `variables`
    Layer,        // `call`, which is expanded when the node is replayed into another graph
    Gradient,     // `gradient`
  };

  /// A Gradient node's inputs are its targets, their weights (perhaps undefined), then the tensors
  /// among its sources. Its `variables` are the other sources.
  struct Gradient {
    size_t target_count = 0;
    /// The serial numbers, sorted, of the nodes that the gradient flows through.
    std::vector<uint64_t> path;
  };

  explicit Node(Kind node_kind) : kind(node_kind) {}

  Kind kind;
  /// A function runs it even if no result depends on it.
  bool has_effect = false;
  /// It depends on no placeholder, variable or effect.
  bool is_constant = false;
  /// Grows with every node made. Nodes run in this order.
  uint64_t serial = 0;
  /// The id of the Graph that it was added to, or 0.
  uint64_t graph_id = 0;

  /// Symbolic tensors, and concrete ones, which are the graph's constants.
  std::vector<Tensor> inputs;
  /// Tensors whose nodes run first.
  std::vector<Tensor> control_inputs;
  std::vector<TensorType> output_types;
  std::vector<uint64_t> output_ids;
  /// For each output, the value that its tensors share; null while there is no such tensor.
  mutable std::vector<SymbolicValue*> live_outputs;
  /// Links the nodes that are waiting to be freed.
  mutable Ref<const Node> next_to_free;

  const Primitive* primitive = nullptr;
  Attrs attrs;
  std::vector<Variable> variables;
  Ref<HostCall> call;
  Gradient gradient;

  /// A placeholder's name, and the user's line that made it.
  std::string name;
  std::string location;
  /// For the host's use: its record of the call, on a model's tensors, that returned the outputs.
  mutable Ref<HostValue> origins;
};

/// The node that computes a tensor; null for one that is not symbolic.
const Node* node_of(const Tensor& tensor);
/// One of a node's outputs.
Tensor output_of(const Node& node, int index);
/// Which of its node's outputs a symbolic tensor is.
int output_index_of(const Tensor& tensor);
/// The placeholder's, primitive's or call's name.
std::string_view name_of(const Node& node);

/// The same sizes, with each unknown a plain `none` that refers to no graph.
Shape without_expressions(const Shape& shape);

/// A symbolic tensor that is given its value when a graph runs. No graph has to be current: ops on
/// it become nodes anyway.
Tensor placeholder(const TensorType& type, std::string name = "Placeholder");
/// A placeholder that is `value` unless it is fed.
Tensor placeholder_with_default(const Tensor& value, const Shape& shape,
                                std::string name = "PlaceholderWithDefault");

/// Adds a Layer node. Each run of the graph runs `call`, and uses the tensors that it returns as
/// they are, annotations included.
Outputs add_layer_call(Ref<HostCall> call, Inputs inputs, const OutputTypes& outputs);

}  // namespace ef
