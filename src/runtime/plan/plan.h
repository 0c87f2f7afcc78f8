// A compiled trace: kernels in order, with a place in memory for every operand. It is immutable, so
// threads share it.
#pragma once

#include <vector>

#include "cpu/elementwise.h"
#include "runtime/progress.h"
#include "runtime/trace.h"

namespace ef {

/// A primitive's kernel, or a fused chain of element-wise ops.
struct Computation {
  const Primitive* primitive = nullptr;  // null for a chain
  Attrs attrs;
  std::vector<cpu::ElementInstruction> chain;
  std::vector<uint8_t> chain_outputs;
  /// The ops of the trace that it stands for.
  std::vector<int> ops;
};

struct Plan final : RefCounted {
  /// An address: an offset from a slot's elements, from the arena, or from a part's scratch space.
  struct Place {
    static constexpr int kArena = -1;
    static constexpr int kScratch = -2;
    int base = kArena;
    size_t offset = 0;
  };

  struct Operand {
    enum class Role : uint8_t {
      Whole,
      Rows,      // a tile sees its own rows of the tensor
      TileOnly,  // only a tile's rows ever exist, in scratch space
      Summed,    // each tile adds its share
    };
    TensorType type;
    Place place;
    Role role = Role::Whole;
    /// A tile clears its rows of this output first, to take them out of other cores' caches.
    bool claimed = false;
    size_t bytes = 0;
    /// Of a summed output: the parts' totals, in the arena, and the tile's share, in scratch space.
    size_t totals_offset = 0;
    size_t totals_stride = 0;
    size_t share_offset = 0;
  };

  struct Kernel {
    Computation computation;
    size_t input_count = 0;
    std::vector<Operand> operands;  // inputs, then outputs
    /// In a tiled stage, how many of the kernel's rows make one of the stage's.
    int64_t rows_per_row = 1;
    /// It adds to its totals itself, and has no shares.
    bool adds_to_sums = false;
    /// The parts' memos, in the arena. The stride is 0 if it has none.
    size_t memos_offset = 0;
    size_t memos_stride = 0;
    /// What it may fetch meanwhile: of its stage's fetches for this tile, and then for the next.
    size_t fetches_begin = 0;
    size_t fetches_end = 0;
    /// The kernels whose results it reads.
    std::vector<int> sources;
  };

  /// An operand whose rows a tile would find outside the cache.
  struct Fetch {
    size_t kernel = 0;
    size_t operand = 0;
  };

  /// Kernels [begin, end). An untiled stage is one kernel, which uses the threads as it sees fit. A
  /// tiled stage divides its rows into parts, one for each thread, and a part runs all the kernels
  /// on one tile of rows after another.
  struct Stage {
    size_t begin = 0;
    size_t end = 0;
    int64_t rows = 0;
    int64_t tile_rows = 0;  // 0 if untiled
    int parts = 1;
    size_t scratch_bytes = 0;  // for each part
    std::vector<Fetch> fetches;
  };

  /// A slot that the program wants: new memory of `bytes`, or else the memory of slot `shares`.
  struct Result {
    int slot = 0;
    int shares = -1;
    size_t bytes = 0;
    bool takes = false;  // `shares` is donated, and no other result shares it
  };

  TraceKey key;
  int threads = 1;
  std::vector<Kernel> kernels;
  std::vector<Stage> stages;
  std::vector<Result> results;  // a result comes after the one whose memory it shares
  size_t arena_bytes = 0;
  size_t bytes_moved = 0;
};

/// The trace must be sealed.
Ref<const Plan> compile(const Trace& trace);

/// Runs the plan of the trace that has these slots, giving each wanted slot its memory. That and
/// the arena are reserved first. Returns false if it has paused.
bool execute(const Plan& plan, std::span<const Trace::Slot> slots, Progress& progress);

}  // namespace ef
