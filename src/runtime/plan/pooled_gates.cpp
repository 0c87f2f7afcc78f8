// Moves an activation's gradient to the small side of the max pooling that follows the activation.
//
//   (pooled, positions) = max_pool(y)
//   gate(max_pool_gradient(g, positions), y)  =  max_pool_gradient(gate(g, pooled), positions)
//
// The pooling's gradient is zero except where y equals `pooled`, and a gate keeps zeros. So the
// backward pass no longer needs y, which then never leaves the cache.
#include "cpu/element_op.h"
#include "runtime/plan/dataflow.h"

namespace ef {
namespace {

/// An op of (gradient, activation's result, scalars...) that passes, scales or zeroes the gradient.
bool is_gate(const Dataflow& flow, const Dataflow::Node& node) {
  using enum cpu::ElementOp;
  const auto op = static_cast<cpu::ElementOp>(node.computation.primitive->element_op);
  return op == ReluGrad || op == Relu6Grad ||
         (op == LeakyReluGrad && flow.values[node.inputs[2]].type.shape.rank() == 0);
}

}  // namespace

void move_gates_past_pooling(Dataflow& flow) {
  const std::vector<int> writers = flow.writers();
  const std::vector<int> reader_counts = flow.reader_counts();
  const auto writer_named = [&](int value, std::string_view name) -> Dataflow::Node* {
    const int index = writers[value];  // none if the value is a reshape
    const bool found = index >= 0 && flow.nodes[index].computation.primitive->name == name;
    return found ? &flow.nodes[index] : nullptr;
  };
  for (Dataflow::Node& gate : flow.nodes) {
    if (!is_gate(flow, gate)) continue;
    const int between = gate.inputs[0];
    Dataflow::Node* spread = writer_named(between, "max_pool_gradient");
    if (!spread || reader_counts[between] > 1 || flow.values[between].escapes) continue;
    const Dataflow::Node* pool = writer_named(spread->inputs[1], "max_pool");
    if (!pool || pool->inputs[0] != gate.inputs[1]) continue;
    // The gate takes the spread's place in the order, where its scalars must be ready.
    if (gate.inputs.size() > 2 && writers[flow.root(gate.inputs[2])] > writers[between]) continue;

    flow.values[between].type = flow.values[pool->outputs[0]].type;
    flow.values[between].bytes = flow.values[pool->outputs[0]].bytes;
    gate.inputs[0] = std::exchange(spread->inputs[0], between);
    gate.inputs[1] = pool->outputs[0];
    std::swap(gate.computation, spread->computation);
    std::swap(gate.inputs, spread->inputs);
  }
}

}  // namespace ef
