// Computes once what the trace asks for twice. Kernels are pure: a random op's key is an input.
#include <string>
#include <unordered_map>

#include "runtime/plan/dataflow.h"

namespace ef {
namespace {

/// Equal for two nodes exactly if they compute the same.
std::string signature_of_node(const Dataflow& flow, const Dataflow::Node& node) {
  std::string signature;
  const auto add = [&](int64_t word) {
    signature.append(reinterpret_cast<const char*>(&word), sizeof(word));
  };
  const auto add_list = [&](std::span<const int64_t> words) {
    add(static_cast<int64_t>(words.size()));
    for (int64_t word : words) add(word);
  };
  add(reinterpret_cast<intptr_t>(node.computation.primitive));
  add_list(node.computation.attrs.values());
  for (int input : node.inputs) {
    add(flow.root(input));
    add_list(flow.values[input].type.shape.values());
  }
  return signature;
}

}  // namespace

void merge_common_subexpressions(Dataflow& flow) {
  // A root always comes before its values, and is final by the time that they are read.
  const auto settle_root = [&](int value) {
    flow.values[value].root = flow.root(flow.root(value));
  };
  std::unordered_map<std::string, const Dataflow::Node*> seen;
  for (const Dataflow::Node& node : flow.nodes) {
    for (int input : node.inputs) settle_root(input);
    const Dataflow::Node* first = seen.emplace(signature_of_node(flow, node), &node).first->second;
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      flow.values[node.outputs[i]].root = first->outputs[i];
    }
  }
  // The repeats are left for the next pass: nothing reads their outputs any more.
  for (int value = 0; value < flow.values.size(); ++value) settle_root(value);
}

}  // namespace ef
