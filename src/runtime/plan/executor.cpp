#include "core/allocator.h"
#include "core/machine.h"
#include "core/poison.h"
#include "cpu/prefetch.h"
#include "eagerflow/core/threads.h"
#include "runtime/kernel_call.h"
#include "runtime/plan/plan.h"

namespace ef {
namespace {

using Ranges = SmallVector<cpu::Upcoming::Range, 16>;
using Role = Plan::Operand::Role;

/// Most addends lie in another core's cache.
constexpr double kNanosecondsPerAddend = 0.2;

void run_computation(const Plan::Kernel& kernel, std::span<const View> views, int64_t first_row = 0,
                     bool continues = false, void* memo = nullptr) {
  const Computation& computation = kernel.computation;
  const std::span<const View> inputs = views.first(kernel.input_count);
  const std::span<const View> outputs = views.subspan(kernel.input_count);
  if (computation.primitive) {
    computation.primitive->kernel({inputs, outputs, computation.attrs, first_row, continues, memo});
  } else {
    cpu::run_elementwise(computation.chain, inputs, outputs, computation.chain_outputs);
  }
}

/// Adds the time of a scope to a counter, if there is one.
class KernelTimer {
 public:
  KernelTimer(int64_t* all, size_t kernel) : total_(all ? all + kernel : nullptr) {
    if (total_) *total_ -= now_nanoseconds();
  }
  ~KernelTimer() {
    if (total_) *total_ += now_nanoseconds();
  }

 private:
  int64_t* total_;
};

class PlanRun {
 public:
  PlanRun(const Plan& plan, std::span<const Trace::Slot> slots, Progress& progress)
      : plan_(plan), slots_(slots), progress_(progress), nanoseconds_(progress.nanoseconds) {
    if (!progress.arena) reserve_memory();
    arena_ = static_cast<char*>(progress.arena->data());
  }

  bool run() {
    while (progress_.next < plan_.stages.size()) {
      const Plan::Stage& stage = plan_.stages[progress_.next];
      if (kAddressSanitizer) set_operands_poisoned(stage, false);
      if (stage.tile_rows == 0) {
        const Primitive* primitive = plan_.kernels[stage.begin].computation.primitive;
        progress_.overwrote_inputs |= primitive && primitive->in_place != 0;
        run_whole(stage.begin);
      } else if (!run_tiled(stage)) {
        return false;
      }
      if (kAddressSanitizer) set_operands_poisoned(stage, true);
      ++progress_.next;
      if (progress_.should_pause()) return false;
    }
    hand_over_buffers();
    return true;
  }

 private:
  void reserve_memory() const {
    progress_.arena = allocate_buffer(plan_.arena_bytes, HugePages::Gradually);
    for (const Plan::Result& result : plan_.results) {
      Storage& storage = *slots_[result.slot].storage;
      if (result.shares < 0) {
        allocate_elements(storage, result.bytes);
      } else {
        storage.data = slots_[result.shares].storage->data;
      }
    }
    set_poisoned(progress_.arena->data(), plan_.arena_bytes, true);
  }

  /// Until the plan has run, a failure may give a donated input back to its variable.
  void hand_over_buffers() const {
    for (const Plan::Result& result : plan_.results) {
      if (result.shares < 0) continue;
      Ref<Buffer>& shared = slots_[result.shares].storage->buffer;
      slots_[result.slot].storage->buffer = result.takes ? std::move(shared) : Ref<Buffer>(shared);
    }
  }

  char* address(const Plan::Place& place) const {
    return place.base < 0 ? arena_ + place.offset
                          : static_cast<char*>(slots_[place.base].storage->data);
  }

  char* total_of(const Plan::Operand& operand, int part) const {
    return arena_ + operand.totals_offset + part * operand.totals_stride;
  }

  /// A stage may touch no part of the arena but its operands.
  void set_operands_poisoned(const Plan::Stage& stage, bool poisoned) const {
    for (size_t index = stage.begin; index < stage.end; ++index) {
      const Plan::Kernel& kernel = plan_.kernels[index];
      set_poisoned(arena_ + kernel.memos_offset, kernel.memos_stride * stage.parts, poisoned);
      for (const Plan::Operand& operand : kernel.operands) {
        if (operand.place.base == Plan::Place::kArena) {
          set_poisoned(address(operand.place), operand.bytes, poisoned);
        }
        for (int part = 0; operand.role == Role::Summed && part < stage.parts; ++part) {
          set_poisoned(total_of(operand, part), operand.bytes, poisoned);
        }
      }
    }
  }

  char* memo_of(const Plan::Kernel& kernel, int part) const {
    return kernel.memos_stride > 0 ? arena_ + kernel.memos_offset + part * kernel.memos_stride
                                   : nullptr;
  }

  void run_whole(size_t index) const {
    const Plan::Kernel& kernel = plan_.kernels[index];
    SmallVector<View, 12> views;
    for (const Plan::Operand& operand : kernel.operands) {
      views.emplace_back(address(operand.place), operand.type.dtype, operand.type.shape.values());
    }
    const KernelTimer timer(nanoseconds_, index);
    run_computation(kernel, views);
  }

  struct Tile {
    int part;
    char* scratch;
    bool first;
    int64_t begin;
    int64_t rows;
  };

  void run_on_tile(const Plan::Stage& stage, const Plan::Kernel& kernel, const Tile& tile) const {
    SmallVector<View, 12> views;
    SmallVector<Shape, 12> shapes;
    const bool has_shares = !tile.first && !kernel.adds_to_sums;
    shapes.reserve(kernel.operands.size());  // the views point into it
    set_poisoned(tile.scratch, stage.scratch_bytes, true);
    for (const Plan::Operand& operand : kernel.operands) {
      Shape& shape = shapes.emplace_back(operand.type.shape);
      char* data = nullptr;
      switch (operand.role) {
        case Role::Whole:
          data = address(operand.place);
          break;
        case Role::Rows:
          data = address(operand.place) + operand.bytes / stage.rows * tile.begin;
          if (operand.claimed) std::memset(data, 0, operand.bytes / stage.rows * tile.rows);
          shape.set(0, tile.rows * kernel.rows_per_row);
          break;
        case Role::TileOnly:
          data = tile.scratch + operand.place.offset;
          set_poisoned(data, operand.bytes / stage.rows * tile.rows, false);
          shape.set(0, tile.rows * kernel.rows_per_row);
          break;
        case Role::Summed:
          data = has_shares ? tile.scratch + operand.share_offset : total_of(operand, tile.part);
          if (has_shares) set_poisoned(data, operand.bytes, false);
          break;
      }
      views.emplace_back(data, operand.type.dtype, shape.values());
    }
    run_computation(kernel, views, tile.begin * kernel.rows_per_row, !tile.first,
                    memo_of(kernel, tile.part));
    for (size_t i = kernel.input_count; has_shares && i < views.size(); ++i) {
      const Plan::Operand& output = kernel.operands[i];
      if (output.role == Role::Summed) {
        cpu::accumulate(views[i].dtype, total_of(output, tile.part), views[i].data,
                        views[i].count());
      }
    }
  }

  /// Appends the memory that a tile of these rows will find outside the cache.
  void list_cold_memory(const Plan::Stage& stage, const Tile& tile, int64_t begin, int64_t rows,
                        Ranges& ranges) const {
    for (const Plan::Fetch& fetch : stage.fetches) {
      const Plan::Operand& operand = plan_.kernels[fetch.kernel].operands[fetch.operand];
      const auto row_bytes = static_cast<int64_t>(operand.bytes / stage.rows);
      ranges.push_back({operand.role == Role::Rows ? address(operand.place) + row_bytes * begin
                                                   : tile.scratch + operand.place.offset,
                        row_bytes * rows});
    }
  }

  /// While a kernel computes, it fetches for those that follow, in this tile and the next.
  void run_tile(const Plan::Stage& stage, const Tile& tile, int64_t rows_left) const {
    Ranges ranges;
    list_cold_memory(stage, tile, tile.begin, tile.rows, ranges);
    if (rows_left > 0) {
      list_cold_memory(stage, tile, tile.begin + tile.rows, std::min(tile.rows, rows_left), ranges);
    }
    cpu::Upcoming upcoming;
    for (size_t index = stage.begin; index < stage.end; ++index) {
      const Plan::Kernel& kernel = plan_.kernels[index];
      const size_t end = std::min(kernel.fetches_end, ranges.size());
      upcoming.aim_at({ranges.data() + kernel.fetches_begin, ranges.data() + end});
      const KernelTimer timer(tile.part == 0 ? nanoseconds_ : nullptr, index);
      run_on_tile(stage, kernel, tile);
    }
  }

  bool run_tiled(const Plan::Stage& stage) const {
    // The parts share a cache line for this, so only one that pauses writes to it.
    std::atomic<bool> paused = false;
    SmallVector<int64_t, 8> reached;
    while (std::ssize(reached) < stage.parts) reached.push_back(INT64_MAX);
    run_tasks(stage.parts, [&](int part) {
      if (const int64_t tiles = run_part(stage, part); tiles != INT64_MAX) {
        reached[part] = tiles;
        paused = true;
      }
    });
    if (paused) {
      progress_.tiles_done = std::move(reached);
      return false;
    }
    progress_.tiles_done.clear();
    add_up_parts(stage);
    return true;
  }

  /// Returns how many tiles are done if it pauses, and else INT64_MAX.
  int64_t run_part(const Plan::Stage& stage, int part) const {
    const int64_t begin = stage.rows * part / stage.parts;
    const int64_t rows = stage.rows * (part + 1) / stage.parts - begin;
    const int64_t tiles = (rows + stage.tile_rows - 1) / stage.tile_rows;
    const Scratch<char> scratch(static_cast<int64_t>(stage.scratch_bytes));
    Tile tile{.part = part, .scratch = scratch.data(), .first = true, .begin = begin};
    const int64_t done = progress_.tiles_done.empty() ? 0 : progress_.tiles_done[part];
    for (int64_t count = 0; count < tiles; ++count) {
      if (count > done && progress_.should_pause()) return count;
      tile.rows = rows / tiles + (count < rows % tiles ? 1 : 0);
      if (count >= done) run_tile(stage, tile, begin + rows - tile.begin - tile.rows);
      tile.begin += tile.rows;
      tile.first = false;
    }
    return INT64_MAX;
  }

  void add_up_parts(const Plan::Stage& stage) const {
    for (size_t index = stage.begin; index < stage.end; ++index) {
      for (const Plan::Operand& operand : plan_.kernels[index].operands) {
        if (operand.role != Role::Summed) continue;
        const KernelTimer timer(nanoseconds_, index);
        const DType dtype = operand.type.dtype;
        const size_t item = item_size(dtype);
        const auto add_range = [&](int64_t begin, int64_t end) {
          char* sum = address(operand.place) + begin * item;
          std::memcpy(sum, total_of(operand, 0) + begin * item, (end - begin) * item);
          for (int part = 1; part < stage.parts; ++part) {
            cpu::accumulate(dtype, sum, total_of(operand, part) + begin * item, end - begin);
          }
        };
        parallel_for(static_cast<int64_t>(operand.bytes / item),
                     kNanosecondsPerAddend * stage.parts, add_range);
      }
    }
  }

  const Plan& plan_;
  std::span<const Trace::Slot> slots_;
  Progress& progress_;
  int64_t* nanoseconds_;
  char* arena_ = nullptr;
};

}  // namespace

bool execute(const Plan& plan, std::span<const Trace::Slot> slots, Progress& progress) {
  return PlanRun(plan, slots, progress).run();
}

}  // namespace ef
