// Finds the operands that a tile would have to wait for, and lets the kernels before them fetch
// them. Products leave the memory idle, and the element-wise kernels between them wait for little
// else. Fetching changes no result.
#include <algorithm>
#include <map>

#include "core/machine.h"
#include "runtime/plan/dataflow.h"

namespace ef {
namespace {

/// Less than this is not worth the book-keeping.
constexpr size_t kFewestBytesToFetch = 8 << 10;

size_t bytes_in_tile(const Plan::Stage& stage, const Plan::Operand& operand) {
  using enum Plan::Operand::Role;
  const bool by_rows = operand.role == Rows || operand.role == TileOnly;
  return by_rows ? operand.bytes / stage.rows * stage.tile_rows : operand.bytes;
}

/// Lists the rows that a tile touches first, or touched too long ago.
void list_fetches(const Plan& plan, Plan::Stage& stage) {
  using enum Plan::Operand::Role;
  // By place, the value of `touched` when it was last used.
  std::map<std::pair<int, size_t>, size_t> last_uses;
  size_t touched = 0;
  // The first tile leaves the scratch space as later tiles find it.
  for (const bool first_tile : {true, false}) {
    std::erase_if(last_uses,
                  [](const auto& use) { return use.first.first != Plan::Place::kScratch; });
    for (size_t kernel = stage.begin; kernel < stage.end; ++kernel) {
      const std::vector<Plan::Operand>& operands = plan.kernels[kernel].operands;
      for (size_t index = 0; index < operands.size(); ++index) {
        const Plan::Operand& operand = operands[index];
        const size_t bytes = bytes_in_tile(stage, operand);
        const auto [use, is_new] =
            last_uses.try_emplace({operand.place.base, operand.place.offset});
        const bool cold = is_new || touched - use->second > core_cache_bytes();
        if (cold) touched += bytes;
        use->second = touched;
        const bool by_rows = operand.role == Rows || operand.role == TileOnly;
        if (cold && by_rows && !first_tile && bytes >= kFewestBytesToFetch) {
          stage.fetches.push_back({kernel, index});
        }
      }
    }
  }
}

/// Gives each kernel the fetches that follow it, as many as can wait in the cache.
void assign_fetches(Plan& plan, const Plan::Stage& stage) {
  const size_t count = stage.fetches.size();
  size_t begin = 0;
  for (size_t kernel = stage.begin; kernel < stage.end; ++kernel) {
    while (begin < count && stage.fetches[begin].kernel <= kernel) ++begin;
    size_t end = begin;
    for (size_t bytes = 0; end < begin + count && bytes < core_cache_bytes(); ++end) {
      const Plan::Fetch& fetch = stage.fetches[end % count];
      bytes += bytes_in_tile(stage, plan.kernels[fetch.kernel].operands[fetch.operand]);
    }
    plan.kernels[kernel].fetches_begin = begin;
    plan.kernels[kernel].fetches_end = end;
  }
}

}  // namespace

void plan_fetches(Plan& plan) {
  // What little a small plan evicts comes back quickly, and fetching it early costs more.
  size_t bytes_of_core = 0;
  for (const Plan::Stage& stage : plan.stages)
    bytes_of_core = std::max(bytes_of_core, stage.scratch_bytes);
  if (bytes_of_core + plan.arena_bytes / plan.threads < 3 * core_cache_bytes()) return;
  for (Plan::Stage& stage : plan.stages) {
    if (stage.tile_rows == 0) continue;
    list_fetches(plan, stage);
    assign_fetches(plan, stage);
  }
}

}  // namespace ef
