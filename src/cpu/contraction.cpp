// The depth is cut into blocks, and b's columns into blocks that stay in L2. Against each such
// block of b pass a few rows of a at a time. b is copied first only if enough rows will use it.
#include "cpu/contraction.h"

#include <algorithm>
#include <cstring>
#include <optional>
#include <utility>

#include "core/allocator.h"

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
/// With fewer panels to use them, copying a block of transposed rows costs more than it saves.
constexpr int64_t kPanelsWorthCopyingRows = 6;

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
               (contiguous_depth &&
                prefers_dot(rows_, job_.columns, job_.depth.total() / inner.count, inner.count,
                            kernels_.lanes))) {
      run_whole_rows(kernels_.dot, kDepthBlock * kernels_.lanes);
    } else {
      run_panels();
    }
  }

 private:
  /// Calls `body(a, b)` for each block of the depth, which it finds in `work_`.
  template <class Body>
  void for_each_depth_block(int64_t limit, const Body& body) {
    const Loops::Loop& inner = job_.depth.innermost();
    const Loops outer = job_.depth.outer();
    const EvenParts pieces(inner.count, limit);
    const EvenParts groups(outer.total(), std::clamp<int64_t>(limit / inner.count, 1, kMaxRuns));
    Offset runs[kMaxRuns];
    for (int64_t group = 0; group < groups.count; ++group) {
      outer.list(groups.begin(group), groups.size_of(group), runs);
      for (int64_t piece = 0; piece < pieces.count; ++piece) {
        work_.depth = {runs, groups.size_of(group), pieces.size_of(piece), inner.step.a,
                       inner.step.other};
        const int64_t skipped = pieces.begin(piece);
        body(job_.a + skipped * inner.step.a, job_.b + skipped * inner.step.other);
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
    for_each_depth_block(depth_limit, [&](const T* a, const T* b) {
      for_each_row_block(kRowBlock, [&](Offset start, const Offset* table, int64_t count) {
        kernel(work_, a + start.a, b, job_.c + start.other, table, count, job_.columns);
      });
    });
  }

  bool should_pack() const {
    if (job_.b_column_step != 1 && job_.columns > 1) return true;
    // Narrower vectors make smaller tiles, which read b more often.
    const int64_t enough_rows = 2 * kernels_.lanes * kernels_.lanes;
    return job_.depth.innermost().step.other > kMaxTileVectors * kRowMultiple &&
           rows_ >= enough_rows;
  }

  void run_panels() {
    // A transposed operand touches more cache lines for each term.
    const bool transposed = job_.depth.innermost().step.a != 1 || job_.b_column_step != 1;
    const int64_t depth = std::min(job_.depth.total(), transposed ? kDepthBlock / 2 : kDepthBlock);
    // If a block of all the rows stays in cache, each panel can be used as soon as it is packed.
    const bool few_rows = rows_ * depth * sizeof(T) <= kBlockBytes && rows_ <= kMaxRowBlock;
    panel_size_ = depth * panel_width_;
    const EvenParts blocks(panels_.count(), few_rows ? 1 : kBlockBytes / (panel_size_ * sizeof(T)));
    work_.packed = should_pack();
    work_.prefetch = !few_rows && rows_ * job_.depth.total() * sizeof(T) > 4 * kBlockBytes;
    if (work_.packed) packed_.emplace(blocks.size_of(0) * panel_size_);
    if (work_.row_step.a == 1 && job_.depth.is_single() && blocks.size >= kPanelsWorthCopyingRows) {
      copied_rows_.emplace(depth * kRowBlock);
    }
    const int64_t row_limit = few_rows || panels_.count() == 1 ? kMaxRowBlock : kRowBlock;
    for_each_depth_block(depth, [&](const T* a, const T* b) {
      for (int64_t block = 0; block < blocks.count; ++block) {
        run_block(a, b, blocks.begin(block), blocks.begin(block + 1), row_limit);
      }
    });
  }

  /// All the rows against panels [first, end), for one block of the depth.
  void run_block(const T* a, const T* b, int64_t first, int64_t end, int64_t row_limit) {
    const auto packed_panel = [&](int64_t panel) {
      return &(*packed_)[(panel - first) * panel_size_];
    };
    for (int64_t panel = first; packed_ && panel < end; ++panel)
      pack(b, panel, packed_panel(panel));
    TileWork work = work_;
    if (copied_rows_) work.depth.a_step = kRowBlock;
    for_each_row_block(row_limit, [&](Offset start, const Offset* table, int64_t count) {
      if (copied_rows_) {
        kernels_.pack(a + start.a, work_.depth.a_step, 1, work.depth.run_length, count,
                      copied_rows_->data(), kRowBlock);
      }
      for (int64_t panel = first; panel < end; ++panel) {
        const int64_t column = panels_.first_column(panel);
        TileColumn<T>(kernels_, count, panels_.vectors(panel))
            .run(work, copied_rows_ ? copied_rows_->data() : a + start.a,
                 packed_ ? packed_panel(panel) : b + column, job_.c + start.other + column, table,
                 panels_.columns(panel));
      }
    });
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

  const Contraction<T>& job_;
  const TileKernels<T>& kernels_ = tile_kernels<T>();
  const Panels<T> panels_{kernels_, job_.columns};
  const int64_t panel_width_ = int64_t{kernels_.max_vectors} * kernels_.lanes;
  int64_t first_row_, rows_;
  TileWork work_;
  int64_t panel_size_ = 0;
  std::optional<Scratch<T>> packed_, copied_rows_;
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
