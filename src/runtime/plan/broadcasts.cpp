// Lets chains read what a broadcast_to reads, since they broadcast their inputs anyway. The
// gradient of every sum and mean is such a copy, which then is often not made at all.
#include "runtime/plan/dataflow.h"

namespace ef {

void absorb_broadcasts(Dataflow& flow) {
  const std::vector<int> writers = flow.writers();
  for (Dataflow::Node& node : flow.nodes) {
    if (node.computation.primitive) continue;
    for (int& input : node.inputs) {
      const int writer = writers[flow.root(input)];
      if (writer < 0) continue;
      const Dataflow::Node& source = flow.nodes[writer];
      const Primitive* primitive = source.computation.primitive;
      if (!primitive || primitive->name != "broadcast_to") continue;
      const bool reshaped =
          !(flow.values[input].type.shape == flow.values[source.outputs[0]].type.shape);
      if (!reshaped) input = source.inputs[0];
    }
  }
  remove_dead_code(flow);
}

}  // namespace ef
