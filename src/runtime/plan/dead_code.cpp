// Drops the nodes that no wanted value depends on, and those that compute no elements.
#include <algorithm>

#include "runtime/plan/dataflow.h"

namespace ef {

void remove_dead_code(Dataflow& flow) {
  std::vector<bool> needed(flow.values.size());
  for (const Dataflow::Value& value : flow.values) {
    if (!value.wanted) continue;
    flow.values[value.root].escapes = true;
    needed[value.root] = value.bytes > 0;
  }
  for (auto node = flow.nodes.rbegin(); node != flow.nodes.rend(); ++node) {
    if (std::any_of(node->outputs.begin(), node->outputs.end(), [&](int v) { return needed[v]; })) {
      for (int input : node->inputs) needed[flow.root(input)] = flow.values[input].bytes > 0;
    } else {
      node->outputs.clear();
    }
  }
  std::erase_if(flow.nodes, [](const Dataflow::Node& node) { return node.outputs.empty(); });
}

}  // namespace ef
