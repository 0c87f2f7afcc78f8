// The depth is cut into blocks, and b's columns into blocks that stay in L2. Against each such
// block of b pass a few rows of a at a time. b is copied first only if enough rows will use it. The
// first rows to meet a panel of b fetch the next panel, and later rows fetch the rows after them.
#include "cpu/contraction.h"

#include <algorithm>
#include <cstring>
#include <optional>
#include <utility>

#include "core/allocator.h"
#include "cpu/fringe.h"

namespace ef::cpu {

void Loops::add(int64_t count, Offset step) {
  if (count == 1) return;
  Loop& last = loops_[size_ - 1];
  if (total_ == 1) {
    last = {count, step};
  } else if (last.step.a == count * step.a && last.step.other == count * step.other) {
    last = {last.count * count, step};
  } else {
    loops_[size_++] = {count, step};
  }
  total_ *= count;
}

Loops Loops::exchanged() const {
  Loops result = *this;
  for (int i = 0; i < size_; ++i) result.loops_[i].step = {loops_[i].step.other, loops_[i].step.a};
  return result;
}

void Loops::lengthen_innermost(int64_t enough) {
  if (innermost().count >= enough) return;
  Loop* longest = std::max_element(loops_, loops_ + size_,
                                   [](const Loop& x, const Loop& y) { return x.count < y.count; });
  if (longest->count > innermost().count) std::rotate(longest, longest + 1, loops_ + size_);
}

Loops Loops::outer() const {
  Loops result;
  for (int i = 0; i + 1 < size_; ++i) result.add(loops_[i].count, loops_[i].step);
  return result;
}

void Loops::list(int64_t first, int64_t count, Offset* offsets) const {
  int64_t index[kMaxLoops] = {};
  Offset at{};
  const auto move = [&](int loop, int64_t steps) {
    index[loop] += steps;
    at.a += steps * loops_[loop].step.a;
    at.other += steps * loops_[loop].step.other;
  };
  for (int i = size_ - 1; first > 0; --i) {
    move(i, first % loops_[i].count);
    first /= loops_[i].count;
  }
  const int last = size_ - 1;
  const Loop inner = innermost();
  while (count > 0) {
    const int64_t length = std::min(count, inner.count - index[last]);
    using Pair [[gnu::vector_size(sizeof(Offset))]] = int64_t;
    const Pair step{inner.step.a, inner.step.other};
    Pair next{at.a, at.other};
#pragma GCC unroll 4
    for (int64_t i = 0; i < length; ++i, next += step) std::memcpy(offsets++, &next, sizeof(next));
    count -= length;
    move(last, -index[last]);
    for (int i = last - 1; i >= 0; --i) {
      move(i, 1);
      if (index[i] < loops_[i].count) break;
      move(i, -index[i]);
    }
  }
}

double dot_cost(int64_t rows, int64_t columns, int64_t runs, int64_t run_length, int64_t lanes) {
  constexpr double kSumOfLanes = 7;
  // Columns go three at a time, and those left over one at a time, which needs more loads.
  const double weighted_columns = 1.4 * (columns - columns % 3) + 2.4 * (columns % 3);
  const double vectors = static_cast<double>(runs * divide_up(run_length, lanes));
  return round_up(rows, 4) * (weighted_columns * vectors + kSumOfLanes * columns);
}

bool prefers_dot(int64_t rows, int64_t columns, int64_t runs, int64_t run_length, int64_t lanes) {
  constexpr double kTransposeVector = 8;
  const double vectors = static_cast<double>(divide_up(columns, lanes) * runs * run_length);
  return run_length >= lanes / 2 &&
         dot_cost(rows, columns, runs, run_length, lanes) < vectors * (rows + kTransposeVector);
}

namespace {

constexpr int64_t kDepthBlock = 1024;
constexpr int64_t kMaxRuns = 256;
constexpr int64_t kMaxRowBlock = 192;
/// Whole tiles of every height.
constexpr int64_t kRowBlock = 48;
constexpr int64_t kBlockBytes = 512 * 1024;

template <class T>
class Contractor {
 public:
  Contractor(const Contraction<T>& job, int64_t first_row, int64_t end_row)
      : job_(job), first_row_(first_row), rows_(end_row - first_row) {
    work_.accumulate = job.accumulate;
    work_.b_column_step = job.b_column_step;
    if (job.rows.is_single()) work_.row_step = job.rows.innermost().step;
  }

  void run() {
    if (job_.depth.total() == 0) return clear();
    const Loops::Loop& inner = job_.depth.innermost();
    const bool contiguous_depth = inner.step.a == 1 && inner.step.other == 1;
    if (job_.form == TileForm::Lanewise) {
      run_whole_rows(kernels_.lanewise, kDepthBlock);
    } else if (job_.form == TileForm::Dot ||
               (contiguous_depth && !job_.kept_b.data &&
                prefers_dot(rows_, job_.columns, job_.depth.total() / inner.count, inner.count,
                            kernels_.lanes))) {
      run_whole_rows(kernels_.dot, kDepthBlock * kernels_.lanes);
    } else {
      run_panels();
    }
  }

 private:
  /// Calls `body(start)` for each block of the depth, which it finds in `work_`.
  template <class Body>
  void for_each_depth_block(const Loops& depth, int64_t limit, const Body& body) {
    const Loops::Loop& inner = depth.innermost();
    const Loops outer = depth.outer();
    const EvenParts pieces(inner.count, limit);
    const EvenParts groups(outer.total(), std::clamp<int64_t>(limit / inner.count, 1, kMaxRuns));
    Offset runs[kMaxRuns];
    work_.accumulate = job_.accumulate;
    for (int64_t group = 0; group < groups.count; ++group) {
      outer.list(groups.begin(group), groups.size_of(group), runs);
      for (int64_t piece = 0; piece < pieces.count; ++piece) {
        work_.depth = {runs, groups.size_of(group), pieces.size_of(piece), inner.step.a,
                       inner.step.other};
        const int64_t skipped = pieces.begin(piece);
        body(Offset{skipped * inner.step.a, skipped * inner.step.other});
        work_.accumulate = true;
      }
    }
  }

  /// Calls `body(start, table, count)` for each block of rows. Evenly spaced rows have no table.
  template <class Body>
  void for_each_row_block(int64_t limit, const Body& body) const {
    Offset table[kMaxRowBlock];
    for (int64_t done = 0; done < rows_;) {
      // A last block of a row or two would make poor tiles.
      const int64_t left = rows_ - done;
      const int64_t count = left <= limit ? left : (left < limit + limit / 2 ? limit / 2 : limit);
      const int64_t first = first_row_ + done;
      if (job_.rows.is_single()) {
        body(Offset{first * work_.row_step.a, first * work_.row_step.other}, nullptr, count);
      } else {
        job_.rows.list(first, count, table);
        body(Offset{}, table, count);
      }
      done += count;
    }
  }

  void clear() const {
    if (job_.accumulate) return;
    for_each_row_block(kMaxRowBlock, [&](Offset start, const Offset* table, int64_t count) {
      for (int64_t row = 0; row < count; ++row) {
        const int64_t offset = table != nullptr ? table[row].other : row * work_.row_step.other;
        std::fill_n(job_.c + start.other + offset, job_.columns, T{0});
      }
    });
  }

  void run_whole_rows(typename TileKernels<T>::Kernel kernel, int64_t depth_limit) {
    for_each_depth_block(job_.depth, depth_limit, [&](Offset terms) {
      for_each_row_block(kRowBlock, [&](Offset start, const Offset* table, int64_t count) {
        kernel(work_, job_.a + terms.a + start.a, job_.b + terms.other, job_.c + start.other, table,
               count, job_.columns);
      });
    });
  }

  bool should_pack(int64_t depth) const {
    if (job_.kept_b.data || (job_.b_column_step != 1 && job_.columns > 1)) return true;
    if (job_.depth.innermost().step.other <= kMaxTileVectors * kRowMultiple) return false;
    // Narrower vectors make smaller tiles, which read b more often.
    const int64_t enough_rows = 2 * kernels_.lanes * kernels_.lanes;
    // A short panel stays in L1 once it is packed, which pays sooner.
    constexpr int64_t kShortDepth = 256;
    return rows_ >= (depth <= kShortDepth ? std::min(enough_rows, kMaxRowBlock) : enough_rows);
  }

  /// Computes the last columns transposed if that pays, or else chooses those for quads. Returns
  /// how many are left for the panels.
  int64_t take_fringe(int64_t depth) {
    const Loops::Loop& terms = job_.depth.innermost();
    const Loops::Loop& rows = job_.rows.innermost();
    if (terms.step.a == 1) {
      const int64_t length = EvenParts(terms.count, depth).size;
      const int64_t uses = job_.kept_b.data ? kDepthBlock : rows_;
      quad_columns_ = quad_columns(kernels_, job_.columns, uses, depth / length, length);
      return job_.columns - quad_columns_;
    }
    if (rows.step.a != 1 || job_.kept_b.data) return job_.columns;
    const int64_t fringe =
        transposed_columns(kernels_, job_.columns, depth, std::min(rows.count, rows_));
    const int64_t column = job_.columns - fringe;
    if (fringe == 0) return column;
    for_each_depth_block(job_.depth.exchanged(), depth, [&](Offset skipped) {
      TileWork work = work_;
      work.row_step = rows.step;
      for (int64_t row = first_row_, count = 0; row < first_row_ + rows_; row += count) {
        count = std::min(first_row_ + rows_ - row, rows.count - row % rows.count);
        Offset start{};
        job_.rows.list(row, 1, &start);
        multiply_transposed(kernels_, work, job_.a + skipped.other + start.a,
                            job_.b + skipped.a + column * job_.b_column_step,
                            job_.c + start.other + column, count, fringe);
      }
    });
    return column;
  }

  void run_panels() {
    // A transposed operand touches more cache lines for each term.
    const bool transposed = job_.depth.innermost().step.a != 1 || job_.b_column_step != 1;
    const int64_t depth = std::min(job_.depth.total(), transposed ? kDepthBlock / 2 : kDepthBlock);
    const int64_t columns = take_fringe(depth);
    if (columns + quad_columns_ == 0) return;
    panels_ = Panels<T>(kernels_, columns);
    // If a block of all the rows stays in cache, each panel can be used as soon as it is packed.
    const bool few_rows = rows_ * depth * sizeof(T) <= kBlockBytes && rows_ <= kMaxRowBlock;
    const int64_t panel_size = depth * kernels_.max_vectors * kernels_.lanes;
    const EvenParts blocks(panels_.count(), few_rows ? 1 : kBlockBytes / (panel_size * sizeof(T)));
    work_.packed = should_pack(depth);
    work_.fetches_rows = !few_rows && rows_ * job_.depth.total() * sizeof(T) > 4 * kBlockBytes;
    std::optional<Scratch<T>> copy;
    if (!job_.kept_b.data && (work_.packed || quad_columns_ > 0)) {
      copy.emplace((work_.packed ? blocks.size_of(0) * panel_size : 0) + depth * kRowMultiple);
    }
    const int64_t row_limit = few_rows || panels_.count() <= 1 ? kMaxRowBlock : kRowBlock;
    T* kept = job_.kept_b.data;
    for_each_depth_block(job_.depth, depth, [&](Offset skipped) {
      work_.fetches_sums = work_.fetches_rows || work_.accumulate;
      for (int64_t block = 0; block < blocks.count; ++block) {
        const int64_t first = blocks.begin(block);
        T* copies = copy ? copy->data() : kept;
        if (kept) copies += panels_.first_column(first) * terms();
        run_block(
            {job_.a + skipped.a, job_.b + skipped.other, copies, first, blocks.begin(block + 1)},
            row_limit);
      }
      if (kept) kept += terms() * round_up(job_.columns, kRowMultiple);
    });
  }

  /// Some panels, for one block of the depth. The last block has the quads too.
  struct Block {
    const T* a;
    const T* b;
    /// Of the panels if they are packed, and then of the quads.
    T* copies;
    int64_t first, end;
  };

  int64_t terms() const { return work_.depth.run_count * work_.depth.run_length; }

  void run_block(const Block& block, int64_t row_limit) {
    Prefetch prefetch;
    TileWork work = work_;
    work.prefetch = &prefetch;
    work.upcoming = Upcoming::on_this_thread();
    int64_t done = 0;
    for_each_row_block(row_limit, [&](Offset start, const Offset* table, int64_t count) {
      const T* a = block.a + start.a;
      T* c = job_.c + start.other;
      const bool packs = done == 0 && !job_.kept_b.filled;
      if (done > 0) prefetch = done + count < rows_ ? rows_after(a, count) : Prefetch();
      T* copy = block.copies;
      for (int64_t panel = block.first; panel < block.end; ++panel) {
        const int64_t column = panels_.first_column(panel);
        const TileColumn<T> tiles(kernels_, count, panels_.vectors(panel));
        const T* b = work.packed ? copy : block.b + column;
        if (work.packed && packs) pack(block.b, panel, copy);
        if (work.packed) copy += panels_.vectors(panel) * kernels_.lanes * terms();
        if (done == 0) prefetch = panel_after(panel, block.b, copy);
        tiles.run(work, a, b, c + column, table, panels_.columns(panel));
      }
      if (quad_columns_ > 0 && block.end == panels_.count()) {
        if (packs) pack_quads(block.b, copy);
        kernels_.quads(work_, a, copy, c + job_.columns - quad_columns_, table, count,
                       quad_columns_);
      }
      done += count;
    });
  }

  /// `copy` is where the next panel's copy goes.
  Prefetch panel_after(int64_t panel, const T* b, const T* copy) const {
    const int64_t width = panels_.vectors(panel) * kernels_.lanes;
    if (job_.kept_b.filled) {
      return Prefetch::contiguous(copy, width * terms() * sizeof(T), terms());
    }
    const int64_t column = panels_.first_column(panel) + width;
    if (column >= job_.columns) return {};
    const Depth& depth = work_.depth;
    b += column * job_.b_column_step;
    if (job_.b_column_step == 1) {
      return Prefetch::strided(b, width * sizeof(T), depth.b_step * sizeof(T));
    }
    return columns_of(b, width, job_.b_column_step);
  }

  Prefetch rows_after(const T* a, int64_t count) const {
    if (!job_.rows.is_single() || !job_.depth.is_single() || work_.fetches_rows) return {};
    const int64_t step = work_.row_step.a;
    if (step == 1) {
      return Prefetch::strided(a + count, count * sizeof(T), work_.depth.a_step * sizeof(T));
    }
    return columns_of(a + count * step, count, step);
  }

  /// `count` lines of a matrix that is contiguous along the depth. If the lines have wide gaps, the
  /// processor's own prefetching has to do.
  Prefetch columns_of(const T* first, int64_t count, int64_t step) const {
    if (!job_.depth.is_single() || step > 2 * terms() + kRowMultiple) return {};
    return Prefetch::contiguous(first, count * step * sizeof(T), terms());
  }

  void pack(const T* b, int64_t panel, T* to) const {
    const Depth& depth = work_.depth;
    const int64_t width = panels_.vectors(panel) * kernels_.lanes;
    b += panels_.first_column(panel) * job_.b_column_step;
    for (int64_t run = 0; run < depth.run_count; ++run) {
      kernels_.pack(b + depth.runs[run].other, depth.b_step, job_.b_column_step, depth.run_length,
                    panels_.columns(panel), to + run * depth.run_length * width, width);
    }
  }

  void pack_quads(const T* b, T* to) const {
    const Depth& depth = work_.depth;
    b += (job_.columns - quad_columns_) * job_.b_column_step;
    for (int64_t run = 0; run < depth.run_count; ++run) {
      to = kernels_.pack_quads(b + depth.runs[run].other, depth.b_step, job_.b_column_step,
                               depth.run_length, quad_columns_, to);
    }
  }

  const Contraction<T>& job_;
  const TileKernels<T>& kernels_ = tile_kernels<T>();
  Panels<T> panels_{kernels_, 0};
  int64_t first_row_, rows_;
  int64_t quad_columns_ = 0;
  TileWork work_;
};

}  // namespace

template <class T>
void contract(const Contraction<T>& contraction, int64_t first_row, int64_t end_row) {
  if (first_row < end_row && contraction.columns > 0) {
    Contractor<T>(contraction, first_row, end_row).run();
  }
}

template void contract(const Contraction<float>&, int64_t, int64_t);
template void contract(const Contraction<double>&, int64_t, int64_t);

}  // namespace ef::cpu
