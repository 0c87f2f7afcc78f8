// Gives every value a place, and writes the plan's kernels.
//
// A wanted value gets memory of its own, or the donated input that it replaces. A value that only
// one tiled stage sees takes one tile's worth of scratch space. The rest share an arena, in which a
// range is reused once its last reader has run.
#include <algorithm>

#include "runtime/kernel_call.h"
#include "runtime/plan/dataflow.h"
#include "runtime/plan/range_allocator.h"

namespace ef {
namespace {

constexpr int64_t kTilesWorthAMemo = 3;

class MemoryPlanner {
 public:
  MemoryPlanner(Dataflow& flow, Plan& plan)
      : flow_(flow),
        plan_(plan),
        last_readers_(flow.last_readers()),
        writers_(flow.writers()),
        places_(flow.values.size()),
        held_bytes_(flow.values.size()) {}

  void run() {
    place_inputs_and_results();
    plan_.kernels.reserve(flow_.nodes.size());
    for (const Plan::Stage& stage : flow_.stages) plan_stage(stage);
    plan_.arena_bytes = arena_.size();
  }

 private:
  /// The donated input whose memory this root can take, or -1.
  int donor_of(int root) const {
    if (writers_[root] < 0) return -1;
    const Dataflow::Node& node = flow_.nodes[writers_[root]];
    const size_t index =
        std::find(node.outputs.begin(), node.outputs.end(), root) - node.outputs.begin();
    const Primitive* primitive = node.computation.primitive;
    if (!primitive || !has_operand(primitive->in_place, index)) return -1;
    const int donor = flow_.root(node.inputs[index]);
    const auto is_donor = [&](int input) { return flow_.root(input) == donor; };
    const bool available = flow_.values[donor].donated && !flow_.values[donor].escapes &&
                           last_readers_[donor] == writers_[root] &&
                           std::count_if(node.inputs.begin(), node.inputs.end(), is_donor) == 1;
    return available ? donor : -1;
  }

  void place_inputs_and_results() {
    for (int index = 0; index < flow_.values.size(); ++index) {
      const Dataflow::Value& value = flow_.values[index];
      if (value.is_input) places_[index].base = index;
      if (!value.wanted) continue;
      Plan::Place& place = places_[value.root];
      const int shares = place.base >= 0 ? place.base : donor_of(value.root);
      plan_.results.push_back({index, shares, value.bytes, place.base < 0 && shares >= 0});
      if (place.base < 0) place.base = index;
    }
  }

  void place_output(int root, const Plan::Stage& stage, bool by_rows) {
    if (flow_.values[root].escapes) return;
    const size_t bytes = flow_.values[root].bytes;
    if (by_rows && last_readers_[root] < static_cast<int>(stage.end)) {
      held_bytes_[root] = bytes / stage.rows * stage.tile_rows;
      places_[root] = {Plan::Place::kScratch, scratch_.take(held_bytes_[root])};
    } else if (bytes > 0) {
      held_bytes_[root] = bytes;
      places_[root] = {Plan::Place::kArena, arena_.take(bytes)};
    }
  }

  /// Frees the node's operands in `base` that no node from `end` on reads.
  void release_operands(const Dataflow::Node& node, int base, size_t end) {
    for (const std::vector<int>* list : {&node.inputs, &node.outputs}) {
      for (int value : *list) {
        const int root = flow_.root(value);
        if (places_[root].base != base || last_readers_[root] >= static_cast<int>(end)) continue;
        if (const size_t bytes = std::exchange(held_bytes_[root], 0)) {
          (base == Plan::Place::kArena ? arena_ : scratch_).give(places_[root].offset, bytes);
        }
      }
    }
  }

  Plan::Operand operand_for(int index, bool by_rows) {
    const Dataflow::Value& value = flow_.values[index];
    Plan::Operand operand{.type = value.type, .place = places_[value.root], .bytes = value.bytes};
    if (by_rows) {
      const bool in_scratch = operand.place.base == Plan::Place::kScratch;
      operand.role = in_scratch ? Plan::Operand::Role::TileOnly : Plan::Operand::Role::Rows;
    }
    plan_.bytes_moved += value.bytes;
    return operand;
  }

  void add_kernel(Dataflow::Node& node, const Plan::Stage& stage) {
    const bool tiled = stage.tile_rows > 0;
    Plan::Kernel& kernel = plan_.kernels.emplace_back();
    kernel.computation = std::move(node.computation);
    kernel.input_count = node.inputs.size();
    kernel.rows_per_row = tiled ? node.rows / stage.rows : 1;
    kernel.adds_to_sums = node.split.adds_to_sums;
    if (tiled && node.split.memo_bytes > 0 &&
        stage.rows / stage.parts > (kTilesWorthAMemo - 1) * stage.tile_rows) {
      kernel.memos_stride = RangeAllocator::padded(node.split.memo_bytes);
      kernel.memos_offset = arena_.take(kernel.memos_stride * stage.parts);
    }
    kernel.operands.reserve(node.inputs.size() + node.outputs.size());
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const bool by_rows = tiled && !has_operand(node.split.shared_inputs, i);
      kernel.operands.push_back(operand_for(node.inputs[i], by_rows));
      const int source = writers_[flow_.root(node.inputs[i])];
      if (source >= 0) kernel.sources.push_back(source);
    }
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      const bool summed = tiled && has_operand(node.split.summed_outputs, i);
      place_output(node.outputs[i], stage, tiled && !summed);
      Plan::Operand& output =
          kernel.operands.emplace_back(operand_for(node.outputs[i], tiled && !summed));
      if (!summed) continue;
      output.role = Plan::Operand::Role::Summed;
      output.totals_stride = RangeAllocator::padded(output.bytes);
      output.totals_offset = arena_.take(output.totals_stride * stage.parts);
      if (!kernel.adds_to_sums) output.share_offset = scratch_.take(output.bytes);
    }
    for (const Plan::Operand& operand : kernel.operands) {
      if (operand.role == Plan::Operand::Role::Summed && !kernel.adds_to_sums) {
        scratch_.give(operand.share_offset, operand.bytes);
      }
    }
  }

  void plan_stage(Plan::Stage stage) {
    const std::span nodes = std::span(flow_.nodes).subspan(stage.begin, stage.end - stage.begin);
    scratch_ = RangeAllocator(RangeAllocator::Policy::Compact);
    for (size_t i = 0; i < nodes.size(); ++i) {
      add_kernel(nodes[i], stage);
      release_operands(nodes[i], Plan::Place::kScratch, stage.begin + i + 1);
    }
    stage.scratch_bytes = scratch_.size();
    for (const Plan::Kernel& kernel : std::span(plan_.kernels).subspan(stage.begin)) {
      if (kernel.memos_stride > 0)
        arena_.give(kernel.memos_offset, kernel.memos_stride * stage.parts);
      for (const Plan::Operand& operand : kernel.operands) {
        if (operand.role != Plan::Operand::Role::Summed) continue;
        arena_.give(operand.totals_offset, operand.totals_stride * stage.parts);
      }
    }
    for (const Dataflow::Node& node : nodes) release_operands(node, Plan::Place::kArena, stage.end);
    plan_.stages.push_back(stage);
  }

  Dataflow& flow_;
  Plan& plan_;
  const std::vector<int> last_readers_;
  const std::vector<int> writers_;
  std::vector<Plan::Place> places_;  // by root
  std::vector<size_t> held_bytes_;   // of the arena or the scratch space
  RangeAllocator arena_{RangeAllocator::Policy::SameSize};
  RangeAllocator scratch_{RangeAllocator::Policy::Compact};
};

}  // namespace

void plan_memory(Dataflow& flow, Plan& plan) { MemoryPlanner(flow, plan).run(); }

}  // namespace ef
