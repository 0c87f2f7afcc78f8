// Joins element-wise ops of one shape into chains, whose intermediate values stay in L1.
//
// A node takes over the chain that computes one of its inputs, if nothing between them reads that
// chain's results. Failing that it joins the chain, if its other inputs are ready by then.
#include <algorithm>

#include "runtime/plan/dataflow.h"

namespace ef {
namespace {

class ChainFusion {
 public:
  explicit ChainFusion(Dataflow& flow)
      : flow_(flow),
        writers_(flow.writers()),
        readers_(flow.values.size()),
        chains_(flow.nodes.size()) {}

  void run() {
    for (int index = 0; index < flow_.nodes.size(); ++index) {
      positions_.push_back(index);
      for (int input : node(index).inputs) readers_[flow_.root(input)].push_back(index);
    }
    for (int index = 0; index < flow_.nodes.size(); ++index) {
      if (node(index).computation.primitive->element_op >= 0) add_to_chains(index);
    }
    std::vector<Dataflow::Node> fused;
    for (int index = 0; index < flow_.nodes.size(); ++index) {
      if (!chains_[index].empty()) {
        fused.push_back(build_chain(index));
      } else if (positions_[index] == index) {
        fused.push_back(node(index));
      }
    }
    flow_.nodes = std::move(fused);
  }

 private:
  /// An op has at most three operands and a result.
  static constexpr size_t kLongestChain = cpu::kMaxElementValues / 4;

  const Dataflow::Node& node(int index) const { return flow_.nodes[index]; }
  const Shape& shape_of_value(int value) const { return flow_.values[value].type.shape; }

  /// Where a root is computed; -1 for an input.
  int position_of_root(int root) const {
    return writers_[root] < 0 ? -1 : positions_[writers_[root]];
  }

  /// Whether two chains can be one. A value that passes between them must not change its shape.
  bool can_merge(int earlier, int later) const {
    if (chains_[earlier].empty() || earlier >= later) return false;
    if (chains_[earlier].size() + chains_[later].size() > kLongestChain) return false;
    const Shape& shape = shape_of_value(node(chains_[earlier][0]).outputs[0]);
    for (int member : chains_[later]) {
      if (!(shape_of_value(node(member).outputs[0]) == shape)) return false;
      for (int input : node(member).inputs) {
        const bool passed = position_of_root(flow_.root(input)) == earlier;
        if (passed && !(shape_of_value(input) == shape)) return false;
      }
    }
    return true;
  }

  bool can_delay(int chain, int position) const {
    for (int member : chains_[chain]) {
      for (int reader : readers_[node(member).outputs[0]]) {
        if (positions_[reader] != chain && positions_[reader] < position) return false;
      }
    }
    return true;
  }

  bool can_advance(int chain, int position) const {
    for (int member : chains_[chain]) {
      for (int input : node(member).inputs) {
        const int source = position_of_root(flow_.root(input));
        if (source != chain && source > position) return false;
      }
    }
    return true;
  }

  void move_chain(int from, int to) {
    for (int member : std::exchange(chains_[from], {})) {
      positions_[member] = to;
      chains_[to].push_back(member);
    }
  }

  void add_to_chains(int index) {
    chains_[index] = {index};
    for (int input : node(index).inputs) {
      const int source = position_of_root(flow_.root(input));
      if (source >= 0 && can_merge(source, index) && can_delay(source, index)) {
        move_chain(source, index);
      }
    }
    for (int input : node(index).inputs) {
      const int source = position_of_root(flow_.root(input));
      if (source >= 0 && can_merge(source, index) && can_advance(index, source)) {
        return move_chain(index, source);
      }
    }
  }

  Dataflow::Node build_chain(int position) {
    std::vector<int>& members = chains_[position];
    std::sort(members.begin(), members.end());
    Dataflow::Node chain;
    const auto index_in = [](const std::vector<int>& list, int item) {
      return static_cast<size_t>(std::find(list.begin(), list.end(), item) - list.begin());
    };
    for (int member : members) {
      for (int input : node(member).inputs) {
        const bool inner = position_of_root(flow_.root(input)) == position;
        if (!inner && index_in(chain.inputs, input) == chain.inputs.size()) {
          chain.inputs.push_back(input);
        }
      }
    }
    const auto number_of = [&](int value) {
      const int root = flow_.root(value);
      return static_cast<uint8_t>(position_of_root(root) == position
                                      ? chain.inputs.size() + index_in(members, writers_[root])
                                      : index_in(chain.inputs, value));
    };
    for (int member : members) {
      const Dataflow::Node& op = node(member);
      const int result = op.outputs[0];
      cpu::ElementInstruction instruction{
          .op = static_cast<cpu::ElementOp>(op.computation.primitive->element_op),
          .result_type = flow_.values[result].type.dtype,
          .operand_count = static_cast<uint8_t>(op.inputs.size())};
      for (size_t i = 0; i < op.inputs.size(); ++i)
        instruction.operands[i] = number_of(op.inputs[i]);
      chain.computation.chain.push_back(instruction);
      chain.computation.ops.push_back(op.computation.ops[0]);
      const auto is_outside = [&](int reader) { return positions_[reader] != position; };
      if (flow_.values[result].escapes ||
          std::any_of(readers_[result].begin(), readers_[result].end(), is_outside)) {
        chain.outputs.push_back(result);
        chain.computation.chain_outputs.push_back(number_of(result));
      }
    }
    return chain;
  }

  Dataflow& flow_;
  const std::vector<int> writers_;
  std::vector<std::vector<int>> readers_;  // by root
  std::vector<std::vector<int>> chains_;   // the nodes that run at each position
  std::vector<int> positions_;             // where each node runs
};

}  // namespace

void fuse_elementwise_chains(Dataflow& flow) { ChainFusion(flow).run(); }

}  // namespace ef
