// Drops the nodes that no wanted value depends on, and those that compute no elements.
#include <algorithm>

#include "runtime/plan/program.h"

namespace ef {

void remove_dead_code(Program& program) {
  std::vector<bool> needed(program.values.size());
  for (const Program::Value& value : program.values) {
    if (!value.wanted) continue;
    program.values[value.root].escapes = true;
    needed[value.root] = value.bytes > 0;
  }
  for (auto node = program.nodes.rbegin(); node != program.nodes.rend(); ++node) {
    if (std::any_of(node->outputs.begin(), node->outputs.end(), [&](int v) { return needed[v]; })) {
      for (int input : node->inputs) needed[program.root(input)] = program.values[input].bytes > 0;
    } else {
      node->outputs.clear();
    }
  }
  std::erase_if(program.nodes, [](const Program::Node& node) { return node.outputs.empty(); });
}

}  // namespace ef
