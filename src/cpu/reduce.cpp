// Every reduction is a series of passes over the middle axis of (outer, length, inner). A long axis
// is cut into blocks of a fixed size, whose results are reduced in turn. That bounds the rounding
// error, as pairwise summation does, and gives threads work without changing the result.
#include "cpu/reduce.h"

#include <algorithm>
#include <cstring>

#include "core/allocator.h"
#include "cpu/reduce_loops.h"
#include "eagerflow/core/shape.h"
#include "eagerflow/core/threads.h"

namespace ef::cpu {
namespace {

constexpr double kNanosecondsPerElement = 0.03;
constexpr int64_t kStrip = 64;

int64_t blocks_in(int64_t count, int64_t block) { return (count + block - 1) / block; }
int64_t block_size(int64_t count, int64_t block, int64_t index) {
  return std::min(count - index * block, block);
}

class Reduction {
 public:
  Reduction(Reducer reducer, DType dtype)
      : loops_(reduce_loops(reducer, dtype)), item_(static_cast<int64_t>(item_size(dtype))) {}

  /// `sizes` alternate between kept and reduced, and the first and last are kept.
  void run(const std::byte* x, std::byte* out, int64_t* sizes, int count) const {
    int64_t outer = 1;
    for (int i = 0; i < count - 2; ++i) outer *= sizes[i];
    const int64_t inner = sizes[count - 1];
    if (count == 3) return pass(x, out, outer, sizes[1], inner);
    const Scratch<std::byte> partial(outer * inner * item_);
    pass(x, partial.data(), outer, sizes[count - 2], inner);
    sizes[count - 3] *= inner;
    run(partial.data(), out, sizes, count - 2);
  }

 private:
  static constexpr int64_t kRowBlock = 4096;
  static constexpr int64_t kColumnBlock = 2048;
  /// Rows of up to kNarrow elements are read kFold at a time, as one row of whole vectors.
  static constexpr int64_t kNarrow = 48;
  static constexpr int64_t kFold = 16;

  void pass(const std::byte* x, std::byte* out, int64_t outer, int64_t length,
            int64_t inner) const {
    const int64_t block = inner <= kNarrow ? kRowBlock : kRowBlock / kFold;
    if (length <= block) return reduce_blocks(x, out, outer, length, inner, length, 1);
    const int64_t blocks = blocks_in(length, block);
    const Scratch<std::byte> partial(outer * blocks * inner * item_);
    reduce_blocks(x, partial.data(), outer, length, inner, block, blocks);
    pass(partial.data(), out, outer, blocks, inner);
  }

  /// From (outer, length, inner) to (outer, blocks, inner).
  void reduce_blocks(const std::byte* x, std::byte* out, int64_t outer, int64_t length,
                     int64_t inner, int64_t block, int64_t blocks) const {
    if (inner == 1 && blocks == 1) {
      parallel_for(outer, 1 + length * kNanosecondsPerElement, [&](int64_t begin, int64_t end) {
        loops_.rows(x + begin * length * item_, out + begin * item_, end - begin, length);
      });
      return;
    }
    const int64_t strips = blocks_in(inner, kColumnBlock);
    const double cost = 5 + kNanosecondsPerElement * block * block_size(inner, kColumnBlock, 0);
    parallel_for(outer * blocks * strips, cost, [&](int64_t begin, int64_t end) {
      // Tasks may be tiny, so these count along instead of dividing.
      int64_t strip = begin % strips;
      int64_t part = begin / strips % blocks;
      int64_t matrix = begin / strips / blocks;
      for (int64_t task = begin; task < end; ++task) {
        const int64_t column = strip * kColumnBlock;
        reduce_block(x + ((matrix * length + part * block) * inner + column) * item_,
                     out + ((matrix * blocks + part) * inner + column) * item_,
                     block_size(length, block, part), block_size(inner, kColumnBlock, strip),
                     inner);
        if (++strip < strips) continue;
        strip = 0;
        if (++part < blocks) continue;
        part = 0;
        ++matrix;
      }
    });
  }

  void reduce_block(const std::byte* x, std::byte* out, int64_t rows, int64_t width,
                    int64_t stride) const {
    if (stride == 1) return loops_.rows(x, out, 1, rows);
    if (stride > kNarrow || rows < 8 * kFold) return loops_.columns(x, out, rows, width, stride);
    alignas(kAlignment) std::byte folded[2 * kFold * kNarrow * sizeof(double)];
    const int64_t row_bytes = width * item_;
    const int64_t rest = rows % kFold;
    loops_.columns(x, folded, rows / kFold, kFold * width, kFold * width);
    std::memcpy(folded + kFold * row_bytes, x + (rows - rest) * row_bytes, rest * row_bytes);
    loops_.columns(folded, out, kFold + rest, width, width);
  }

  ReduceLoops loops_;
  int64_t item_;
};

template <Reducer R, class T>
int64_t extreme_index(const T* x, int64_t length, int64_t stride) {
  if (stride == 1 && length >= 32) {
    T extreme;
    reduce_loops(R, dtype_of<T>()).rows(x, &extreme, 1, length);
    // This finds nothing only if the row holds a NaN.
    if (const T* found = std::find(x, x + length, extreme); found != x + length) return found - x;
  }
  T best = reducer_identity<T>(R);
  int64_t index = 0;
  for (int64_t i = 0; i < length; ++i) {
    // Written without a branch, which data like this would defeat.
    const T value = x[i * stride];
    const bool better = R == Reducer::Max ? value > best : value < best;
    index += (i - index) & -int64_t{better};
    best = better ? value : best;
  }
  return index;
}

/// The same for kStrip neighbouring columns, in a loop that compilers vectorise.
template <Reducer R, class T>
void extreme_indices(const T* x, int64_t length, int64_t stride, int64_t* out) {
  using Index = std::conditional_t<sizeof(T) == 4, int32_t, int64_t>;
  T best[kStrip];
  Index indices[kStrip] = {};
  std::fill_n(best, kStrip, reducer_identity<T>(R));
  for (Index i = 0; i < length; ++i, x += stride) {
    for (int64_t c = 0; c < kStrip; ++c) {
      const T value = x[c], former = best[c];
      const bool better = R == Reducer::Max ? value > former : value < former;
      indices[c] = better ? i : indices[c];
      best[c] = better ? value : former;
    }
  }
  std::copy_n(indices, kStrip, out);
}

/// Scans neighbouring columns: `Width` of them, which compilers vectorise, or `width` if that is
/// zero. `step` is negative for a scan in reverse.
template <Reducer R, int64_t Width, class T>
void scan_columns(const T* x, T* out, int64_t length, int64_t width, int64_t step, bool exclusive) {
  if constexpr (Width > 0) width = Width;
  Accumulator<T> totals[Width > 0 ? Width : kStrip];
  for (auto& total : totals) total = reducer_identity<T>(R);
  for (int64_t i = 0; i < length; ++i, x += step, out += step) {
    const auto write = [&] {
      for (int64_t c = 0; c < width; ++c) out[c] = static_cast<T>(totals[c]);
    };
    if (exclusive) write();
    for (int64_t c = 0; c < width; ++c) {
      totals[c] = R == Reducer::Sum ? totals[c] + x[c] : totals[c] * x[c];
    }
    if (!exclusive) write();
  }
}

template <Reducer R, class T>
auto scan_loop(int64_t width) {
  if (width == 1) return scan_columns<R, 1, T>;
  return width == kStrip ? scan_columns<R, kStrip, T> : scan_columns<R, 0, T>;
}

}  // namespace

void reduce(Reducer reducer, const View& x, uint32_t mask, void* out) {
  // Even positions are kept and odd ones reduced.
  int64_t sizes[kMaxRank + 3] = {1};
  int count = 1;
  int64_t results = 1;
  int64_t length = 1;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const bool reduced = (mask >> axis) & 1;
    if (x.sizes[axis] == 1) continue;
    if (reduced != (count % 2 == 0)) sizes[count++] = 1;
    sizes[count - 1] *= x.sizes[axis];
    (reduced ? length : results) *= x.sizes[axis];
  }
  if (count % 2 == 0) sizes[count++] = 1;
  if (length == 0) {
    visit_reducible(x.dtype, [&]<class T>(T) {
      for (int64_t i = 0; i < results; ++i) static_cast<T*>(out)[i] = reducer_identity<T>(reducer);
    });
  } else if (length == 1) {
    std::memcpy(out, x.data, x.bytes());
  } else {
    Reduction(reducer, x.dtype).run(x.as<std::byte>(), static_cast<std::byte*>(out), sizes, count);
  }
}

void find_extreme(Reducer reducer, const View& x, int axis, int64_t* out) {
  const int64_t length = x.dim(axis);
  const int64_t inner = x.count(axis + 1, x.rank());
  visit_reducible(x.dtype, [&]<class T>(T) {
    parallel_for(x.count(0, axis) * inner, 0.5 * length, [&](int64_t begin, int64_t end) {
      const bool greatest = reducer == Reducer::Max;
      for (int64_t i = begin; i < end; ++i) {
        const T* line =
            x.as<T>() + (inner == 1 ? i * length : i / inner * length * inner + i % inner);
        if (inner >= kStrip && std::min(inner - i % inner, end - i) >= kStrip &&
            length <= INT32_MAX) {
          (greatest ? extreme_indices<Reducer::Max, T>
                    : extreme_indices<Reducer::Min, T>)(line, length, inner, out + i);
          i += kStrip - 1;
        } else {
          out[i] = (greatest ? extreme_index<Reducer::Max, T>
                             : extreme_index<Reducer::Min, T>)(line, length, inner);
        }
      }
    });
  });
}

void scan(Reducer reducer, const View& x, int axis, bool exclusive, bool reverse, void* out) {
  const int64_t length = x.dim(axis);
  const int64_t inner = x.count(axis + 1, x.rank());
  const int64_t strips = blocks_in(inner, kStrip);
  const double cost = 1.0 * length * block_size(inner, kStrip, 0);
  visit_reducible(x.dtype, [&]<class T>(T) {
    parallel_for(x.count(0, axis) * strips, cost, [&](int64_t begin, int64_t end) {
      for (int64_t task = begin; task < end; ++task) {
        const int64_t row = task / strips * length + (reverse ? length - 1 : 0);
        const int64_t start = row * inner + task % strips * kStrip;
        const int64_t width = block_size(inner, kStrip, task % strips);
        const auto run = reducer == Reducer::Sum ? scan_loop<Reducer::Sum, T>(width)
                                                 : scan_loop<Reducer::Product, T>(width);
        run(x.as<const T>() + start, static_cast<T*>(out) + start, length, width,
            reverse ? -inner : inner, exclusive);
      }
    });
  });
}

}  // namespace ef::cpu
