// Gradients in a graph. A Gradient node holds no derivative ops, only the path from its sources to
// its targets: a run records that path on a tape. So loops and host code are differentiated as
// they ran, and gradient rules see only concrete shapes.

#include <algorithm>
#include <exception>
#include <unordered_set>

#include "autodiff/jacobian_request.h"
#include "core/fail.h"
#include "graph/internal.h"

namespace ef {
namespace {

using KeySet = std::unordered_set<uint64_t>;

bool carries_gradient(const Tensor& tensor) {
  return tensor.defined() && is_floating(tensor.dtype());
}

bool passes_gradient(const Node& node, const TrackedIds* tracked) {
  if (node.kind == Node::Kind::Assign) return false;
  if (node.kind == Node::Kind::Primitive && !node.primitive->gradient) return false;
  return !tracked || std::ranges::any_of(node.output_ids, *tracked);
}

/// All that a gradient can reach from some targets.
struct GradientReach {
  GradientReach(Inputs targets, const TrackedIds* tracked) {
    std::unordered_set<const Node*> seen;
    std::vector<const Tensor*> waiting;
    for (const Tensor& target : targets) waiting.push_back(&target);
    while (!waiting.empty()) {
      const Tensor& tensor = *waiting.back();
      waiting.pop_back();
      if (!carries_gradient(tensor)) continue;
      tensors.insert(key_of(tensor));
      const Node* node = node_of(tensor);
      if (!node || !passes_gradient(*node, tracked)) continue;
      if (tracked && !(*tracked)(node->output_ids[output_index_of(tensor)])) {
        fail(ErrorKind::NotImplemented,
             "gradients: in a graph, `stop_gradients` must list all results of {} or none. Stop "
             "the gradient at tf.identity() of the one result instead.",
             name_of(*node));
      }
      if (!seen.insert(node).second) continue;
      nodes.push_back(node);
      has_layer |= node->kind == Node::Kind::Layer;
      for (const Tensor& input : node->inputs) waiting.push_back(&input);
      if (node->kind == Node::Kind::Gradient) continue;
      for (const Variable& variable : node->variables) variables.insert(variable.id());
    }
    std::ranges::sort(nodes, {}, &Node::serial);
  }

  /// Which variables a layer reads is not known before it runs.
  bool reaches(const Variable& variable) const {
    return is_floating(variable.dtype()) && (has_layer || variables.contains(variable.id()));
  }

  std::vector<const Node*> nodes;
  KeySet tensors, variables;
  bool has_layer = false;
};

/// The serial numbers of those of `nodes` that depend on one of the sources.
std::vector<uint64_t> path_from_sources(const std::vector<const Node*>& nodes,
                                        const KeySet& tensors, const KeySet& variables) {
  std::vector<uint64_t> path;
  const auto follows_source = [&](const Tensor& input) {
    if (!carries_gradient(input)) return false;
    const Node* node = node_of(input);
    return tensors.contains(key_of(input)) ||
           (node && std::ranges::binary_search(path, node->serial));
  };
  const auto is_source = [&](const Variable& variable) {
    return variables.contains(variable.id());
  };
  for (const Node* node : nodes) {
    if (std::ranges::any_of(node->inputs, follows_source) ||
        std::ranges::any_of(node->variables, is_source) ||
        (node->kind == Node::Kind::Layer && !variables.empty())) {
      path.push_back(node->serial);
    }
  }
  return path;
}

/// Its arguments are an op's inputs and outputs; its program, if any, is the op's gradient.
class CustomGradientCall final : public ProgramCall {
 public:
  CustomGradientCall(std::vector<Ref<Program>> backward, size_t input_count, Nest gradients,
                     std::string failure)
      : ProgramCall(std::move(backward)),
        input_count_(input_count),
        gradients_(std::move(gradients)),
        failure_(std::move(failure)) {}

  std::string_view name() const override { return "custom_gradient"; }

  Outputs run(Inputs inputs) override {
    const Inputs operands = arguments(inputs);
    return attach_gradient(operands.first(input_count_), operands.subspan(input_count_),
                           make_ref<Rule>(Ref<CustomGradientCall>::share(this), inputs));
  }

 private:
  struct Rule final : GradientRule {
    Rule(Ref<CustomGradientCall> owner, Inputs values) : call(std::move(owner)), inputs(values) {}

    std::vector<Tensor> backward(Inputs output_gradients) override {
      if (call->programs().empty()) {
        fail(ErrorKind::Runtime, "custom_gradient: the gradient could not be traced: {}",
             call->failure_);
      }
      const Nest packed = call->gradients_.pack(call->run_program(0, output_gradients, inputs));
      std::vector<Tensor> gradients;
      for (const Nest& item : packed.items()) {
        gradients.push_back(item.is_tensor() ? item.tensor() : Tensor());
      }
      return gradients;
    }

    Ref<CustomGradientCall> call;
    Outputs inputs;
  };

  size_t input_count_;
  /// A list with a tensor for each input that has a gradient, and None for the others.
  Nest gradients_;
  std::string failure_;
};

}  // namespace

std::vector<Tensor> Graph::add_gradients(Inputs targets, Inputs output_gradients, Inputs tensors,
                                         std::span<const Variable> variables,
                                         const TrackedIds* tracked) {
  const GradientReach reach(targets, tracked);
  auto node = make_ref<Node>(Node::Kind::Gradient);
  node->gradient.target_count = targets.size();
  node->inputs.assign(targets.begin(), targets.end());
  node->inputs.insert(node->inputs.end(), output_gradients.begin(), output_gradients.end());
  node->inputs.resize(2 * targets.size());

  OutputTypes types;
  std::vector<size_t> positions;
  KeySet tensor_keys, variable_ids;
  for (size_t i = 0; i < tensors.size(); ++i) {
    if (!reach.tensors.contains(key_of(tensors[i]))) continue;
    tensor_keys.insert(key_of(tensors[i]));
    node->inputs.push_back(tensors[i]);
    types.push_back(tensors[i].type());
    positions.push_back(i);
  }
  for (size_t i = 0; i < variables.size(); ++i) {
    if (!reach.reaches(variables[i])) continue;
    variable_ids.insert(variables[i].id());
    node->variables.push_back(variables[i]);
    types.push_back(variables[i].state()->type);
    positions.push_back(tensors.size() + i);
  }

  std::vector<Tensor> gradients(tensors.size() + variables.size());
  if (positions.empty()) return gradients;
  if (const std::optional<int> batch_axes = requested_jacobian(output_gradients)) {
    for (TensorType& type : types) {
      type.shape = jacobian_shape(targets[0].shape(), type.shape, *batch_axes);
    }
  }
  node->gradient.path = path_from_sources(reach.nodes, tensor_keys, variable_ids);
  const Outputs outputs = add_node(node, types);
  show_to_tapes(*node, outputs);
  for (size_t i = 0; i < positions.size(); ++i) gradients[positions[i]] = outputs[i];
  return gradients;
}

Outputs Graph::add_custom_op(Inputs inputs, Inputs outputs, Ref<GradientRule> rule) {
  const OutputTypes types = types_of(outputs);
  std::vector<Ref<Program>> backward;
  Nest structure;
  std::string failure;
  try {
    const Traced traced = trace(types, [&](Inputs placeholders) {
      std::vector<Tensor> upstream(placeholders.begin(), placeholders.end());
      for (Tensor& gradient : upstream) {
        if (!carries_gradient(gradient)) gradient = Tensor();
      }
      std::vector<Nest> gradients;
      for (const Tensor& gradient : rule->backward(upstream)) gradients.emplace_back(gradient);
      return Nest::list(std::move(gradients));
    });
    backward.push_back(traced.program);
    structure = traced.outputs;
  } catch (const std::exception& error) {
    // Most graphs are never differentiated, so this is an error only for one that is.
    failure = error.what();
  }
  Outputs arguments(inputs);
  for (const Tensor& output : outputs) arguments.push_back(output);
  return make_ref<CustomGradientCall>(std::move(backward), inputs.size(), structure,
                                      std::move(failure))
      ->add(arguments, types);
}

}  // namespace ef
