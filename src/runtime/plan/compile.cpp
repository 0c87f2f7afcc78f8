#include "eagerflow/core/threads.h"
#include "runtime/plan/dataflow.h"

namespace ef {

std::vector<int> Dataflow::last_readers() const {
  std::vector<int> readers(values.size(), -1);
  for (int index = 0; index < nodes.size(); ++index) {
    for (int input : nodes[index].inputs) readers[root(input)] = index;
  }
  return readers;
}

std::vector<int> Dataflow::reader_counts() const {
  std::vector<int> counts(values.size());
  for (const Node& node : nodes) {
    for (int input : node.inputs) ++counts[root(input)];
  }
  return counts;
}

std::vector<int> Dataflow::writers() const {
  std::vector<int> found(values.size(), -1);
  for (int index = 0; index < nodes.size(); ++index) {
    for (int output : nodes[index].outputs) found[output] = index;
  }
  return found;
}

Dataflow read_trace(const Trace& trace) {
  Dataflow flow;
  for (const Trace::Slot& slot : trace.slots()) {
    flow.values.push_back({.type = {slot.storage->dtype, slot.storage->shape},
                           .bytes = view_of(*slot.storage).bytes(),
                           .root = static_cast<int>(flow.values.size()),
                           .is_input = slot.is_input,
                           .donated = slot.donated,
                           .wanted = slot.wanted});
  }
  flow.nodes.reserve(trace.ops().size());
  for (int index = 0; index < trace.ops().size(); ++index) {
    const Trace::Op& op = trace.ops()[index];
    const std::span<const int64_t> inputs = trace.input_slots(op);
    if (op.primitive->aliasing == Primitive::Aliasing::Reshape) {
      flow.values[op.first_output].root = flow.root(static_cast<int>(inputs[0]));
      continue;
    }
    Dataflow::Node& node = flow.nodes.emplace_back();
    node.computation.primitive = op.primitive;
    node.computation.attrs = trace.attrs(op);
    node.computation.ops = {index};
    node.inputs.assign(inputs.begin(), inputs.end());
    for (uint32_t i = 0; i < op.output_count; ++i) {
      node.outputs.push_back(static_cast<int>(op.first_output + i));
    }
  }
  return flow;
}

Ref<const Plan> compile(const Trace& trace) {
  auto plan = make_ref<Plan>();
  plan->key.assign(trace.key().begin(), trace.key().end());
  plan->threads = available_threads();
  Dataflow flow = read_trace(trace);
  merge_common_subexpressions(flow);
  remove_dead_code(flow);
  move_gates_past_pooling(flow);
  fuse_elementwise_chains(flow);
  absorb_broadcasts(flow);
  tile_rows(flow, plan->threads);
  plan_memory(flow, *plan);
  plan_claims(*plan);
  plan_fetches(*plan);
  return plan;
}

}  // namespace ef
