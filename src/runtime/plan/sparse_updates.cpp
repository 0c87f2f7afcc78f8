// Keeps an embedding's gradient sparse. The gradient of a gather is a table of zeros with a few
// rows added in; if only an optimizer reads it, the optimizer takes those rows instead.
#include "cpu/optimizer_update.h"
#include "runtime/plan/dataflow.h"

namespace ef {
namespace {

/// optimizer_update with two inputs, slices and their row numbers, in place of the gradient.
constexpr Primitive kSparseOptimizerUpdate{
    .name = "sparse_optimizer_update",
    .kernel =
        [](const KernelCall& call) {
          const size_t states = call.outputs.size();
          cpu::update_rows(call.attrs.as<cpu::UpdateRule>(0), call.inputs.first(states),
                           call.outputs, call.inputs[states], call.inputs[states + 1],
                           call.inputs[states + 2].as<const double>());
        },
    .in_place = (2U << cpu::kMaxUpdateSlots) - 1,
};

/// Whether the node adds slices to whole rows: its axis and its number of batch axes are zero.
bool sums_rows(const Dataflow::Node& node) {
  const Computation& computation = node.computation;
  return computation.primitive->name == "segment_sum" && computation.attrs[0] == 0 &&
         computation.attrs[1] == 0;
}

}  // namespace

void make_updates_sparse(Dataflow& flow) {
  const std::vector<int> writers = flow.writers();
  const std::vector<int> reader_counts = flow.reader_counts();
  for (Dataflow::Node& update : flow.nodes) {
    if (update.computation.primitive->name != "optimizer_update") continue;
    const auto gradient = update.inputs.end() - 2;
    if (writers[*gradient] < 0 || reader_counts[*gradient] > 1 || flow.values[*gradient].escapes) {
      continue;
    }
    const Dataflow::Node& sum = flow.nodes[writers[*gradient]];
    if (!sums_rows(sum)) continue;
    update.inputs.insert(update.inputs.erase(gradient), sum.inputs.begin(), sum.inputs.end());
    update.computation.primitive = &kSparseOptimizerUpdate;
    update.computation.ops.insert(update.computation.ops.begin(), sum.computation.ops[0]);
  }
}

}  // namespace ef
