#include "eagerflow/graph/graph.h"

#include <algorithm>
#include <atomic>

#include "core/fail.h"
#include "graph/internal.h"
#include "ops/fresh_key.h"
#include "runtime/thread_context.h"
#include "runtime/variable_results.h"

namespace ef {
namespace {

std::atomic<uint64_t> next_graph_id{1};
std::atomic<uint64_t> next_node_serial{1};

class FloatingGraph final : public Graph {
 public:
  FloatingGraph() : Graph(Role::Session, 0) {}
};

bool is_constant_operand(const Tensor& tensor) {
  const Node* node = node_of(tensor);
  return !node || node->is_constant;
}

/// Replaces the symbolic operands by what they stand for, if that makes the node unnecessary. While
/// a graph is current, only a model's own tensors stand for something: that graph's tensors.
bool resolve_operands(std::vector<Tensor>& operands, bool graph_is_current) {
  bool changed = false;
  for (Tensor& operand : operands) {
    const Node* node = node_of(operand);
    if (!node || (graph_is_current && node->graph_id != 0)) continue;
    operand = SymbolicBindings::resolve(operand);
    if (node_of(operand) == node) return false;
    changed = true;
  }
  return changed;
}

/// With no graph current, variables are read and random keys drawn before their op turns out to be
/// a node. This puts nodes in their place, so that the values are not frozen into the graph.
Tensor as_live_operand(const Tensor& operand, Graph& graph) {
  for (const ThreadContext::Read& read : thread_context().fresh_reads) {
    if (operand.id() == read.tensor_id) return graph.add_read(read.variable);
  }
  if (is_variable_result(operand)) {
    fail(ErrorKind::Value,
         "A value of shape {} that was computed from a variable meets a symbolic tensor. It would "
         "never change, and the variable would not be trained through it. Compute it in a "
         "layer's call(), or pass it through tf.stop_gradient() if it is meant to be a constant.",
         operand.shape());
  }
  return redrawn_if_fresh_key(operand, graph);
}

}  // namespace

Graph::Graph(Role role) : Graph(role, next_graph_id++) {}

Graph::~Graph() = default;

Graph* Graph::current() { return static_cast<Graph*>(current_graph()); }

std::vector<Tensor> Graph::exchange_control_inputs(std::vector<Tensor> tensors) {
  return std::exchange(control_inputs_, std::move(tensors));
}

Outputs Graph::add_node(Ref<Node> node, const OutputTypes& outputs) {
  node->output_types.clear();
  for (const TensorType& type : outputs) {
    // Each tensor's unknown sizes are its own, so a graph can be cut at any tensor.
    node->output_types.push_back({type.dtype, without_expressions(type.shape)});
  }

  const std::vector<Tensor> sources = size_sources(node->attrs);
  const bool runs_alone =
      node->kind != Node::Kind::Placeholder && node->kind != Node::Kind::Gradient;
  if (runs_alone && (id_ == 0 ? bindings_open() : has_bindings())) {
    std::vector<Tensor> operands = node->inputs;
    operands.insert(operands.end(), sources.begin(), sources.end());
    if (resolve_operands(operands, id_ != 0)) return run_node(*node, operands, sources);
  }

  if (id_ == 0) {
    for (Tensor& input : node->inputs) input = as_live_operand(input, *this);
  }

  node->serial = next_node_serial++;
  node->graph_id = id_;
  node->control_inputs = control_inputs_;
  node->is_constant = node->kind == Node::Kind::Primitive && !node->has_effect &&
                      std::ranges::all_of(node->inputs, is_constant_operand) &&
                      std::ranges::all_of(sources, is_constant_operand) &&
                      std::ranges::all_of(control_inputs_, is_constant_operand);

  Outputs results;
  for (size_t i = 0; i < std::max<size_t>(outputs.size(), 1); ++i) {
    node->output_ids.push_back(Tensor::new_id());
    node->live_outputs.push_back(nullptr);
    results.push_back(output_of(*node, static_cast<int>(i)));
  }
  if (node->has_effect && role_ == Role::Function) effects_.push_back(results[0]);
  return results;
}

Outputs Graph::add_op(const Primitive& primitive, Inputs inputs, const Attrs& attrs) {
  OutputTypes outputs;
  primitive.infer(inputs, attrs, outputs);
  auto node = make_ref<Node>(Node::Kind::Primitive);
  node->primitive = &primitive;
  node->attrs = attrs;
  node->inputs.assign(inputs.begin(), inputs.end());
  node->has_effect = primitive.stateful;
  return add_node(std::move(node), outputs);
}

Outputs Graph::add_call(Ref<HostCall> call, Inputs inputs, const OutputTypes& outputs) {
  return add_call_node(std::move(call), inputs, outputs, true);
}

Tensor Graph::add_read(const Variable& variable) {
  auto node = make_ref<Node>(Node::Kind::Read);
  node->variables = {variable};
  return add_node(std::move(node), {variable.state()->type})[0];
}

Tensor Graph::add_assign(const Variable& variable, const Tensor& value) {
  auto node = make_ref<Node>(Node::Kind::Assign);
  node->variables = {variable};
  node->inputs = {value};
  node->has_effect = true;
  return add_node(std::move(node), {variable.state()->type})[0];
}

Graph& floating_graph() {
  static FloatingGraph graph;
  return graph;
}

Graph& target_graph() { return current_graph() ? *Graph::current() : floating_graph(); }

bool builds_nodes(Inputs tensors) {
  return current_graph() || std::ranges::any_of(tensors, [](const Tensor& tensor) {
           return tensor.defined() && tensor.is_symbolic();
         });
}

Outputs add_call_node(Ref<HostCall> call, Inputs inputs, const OutputTypes& outputs,
                      bool has_effect, std::vector<Variable> variables) {
  auto node = make_ref<Node>(Node::Kind::Call);
  node->call = std::move(call);
  node->inputs.assign(inputs.begin(), inputs.end());
  node->has_effect = has_effect;
  node->variables = std::move(variables);
  Outputs results = target_graph().add_node(node, outputs);
  if (node->serial != 0) show_to_tapes(*node, results);
  return results;
}

void show_to_tapes(const Node& node, Inputs outputs) {
  if (current_observers().empty()) return;
  std::vector<Tensor> inputs;
  for (const Tensor& input : node.inputs) {
    if (input.defined()) inputs.push_back(input);
  }
  if (node.kind == Node::Kind::Call) {
    for (const Variable& variable : node.variables) {
      for (Observer* observer : current_observers()) observer->on_variable_read(variable);
      const GraphScope hidden(nullptr);
      inputs.push_back(placeholder(variable.state()->type).with_id(variable.id()));
    }
  }
  for (Observer* observer : current_observers()) observer->on_custom_op(inputs, outputs, {});
}

}  // namespace ef
