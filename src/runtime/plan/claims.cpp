// Finds the rows that a tile writes while another core may still hold them from the last step.
// Stores would win those cache lines back a few at a time. A memset of the rows, which replaces
// whole lines, takes them more than twice as fast, and the kernel's stores then find them at hand.
#include <unordered_set>

#include "runtime/plan/dataflow.h"

namespace ef {
namespace {

/// Below this a memset is made of ordinary stores.
constexpr size_t kFewestBytesToClaim = 4 << 10;

bool is_in_arena(const Plan::Operand& operand) { return operand.place.base == Plan::Place::kArena; }

/// The places in the arena that some kernel uses otherwise than by its own thread's rows.
std::unordered_set<size_t> shared_places(const Plan& plan) {
  std::unordered_set<size_t> offsets;
  for (const Plan::Kernel& kernel : plan.kernels) {
    for (const Plan::Operand& operand : kernel.operands) {
      if (is_in_arena(operand) && operand.role == Plan::Operand::Role::Whole) {
        offsets.insert(operand.place.offset);
      }
    }
  }
  return offsets;
}

}  // namespace

void plan_claims(Plan& plan) {
  const std::unordered_set<size_t> shared = shared_places(plan);
  for (const Plan::Stage& stage : plan.stages) {
    if (stage.parts == 1) continue;
    for (size_t index = stage.begin; index < stage.end; ++index) {
      Plan::Kernel& kernel = plan.kernels[index];
      for (Plan::Operand& output : std::span(kernel.operands).subspan(kernel.input_count)) {
        output.claimed = output.role == Plan::Operand::Role::Rows && is_in_arena(output) &&
                         shared.contains(output.place.offset) &&
                         output.bytes / stage.rows * stage.tile_rows >= kFewestBytesToClaim;
      }
    }
  }
}

}  // namespace ef
