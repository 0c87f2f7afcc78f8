// The micro-kernels under every matrix product and convolution. Each keeps a tile of the result in
// registers while it runs along the whole depth, and reads its operands where they lie.
#pragma once

#include <cstdint>

#include "cpu/prefetch.h"

namespace ef::cpu {

/// Copies pad their rows to this: a cache line of floats, and the widest vector of any target.
inline constexpr int64_t kRowMultiple = 16;
inline constexpr int kMaxTileRows = 12;
inline constexpr int kMaxTileVectors = 4;
/// A tile one vector wide is held back by its loads, and takes this much longer.
inline constexpr double kLoneVectorCost = 1.25;
/// The terms that share a vector in the quad kernel.
inline constexpr int kQuad = 4;

/// A position in `a`, and the matching one in `c` (for a row) or `b` (for a run of the depth).
struct Offset {
  int64_t a, other;
};

/// The terms of each element's sum: runs of evenly spaced terms.
struct Depth {
  const Offset* runs;
  int64_t run_count;
  int64_t run_length;
  int64_t a_step;
  int64_t b_step;
};

/// What all the tiles of one block of a product have in common.
struct TileWork {
  Depth depth;
  /// Each panel of `b` is contiguous, in rows of whole vectors: the depth's b offsets are unused.
  bool packed = false;
  bool accumulate = false;
  /// A tile starts by fetching its part of `c`.
  bool fetches_sums = false;
  /// For an `a` that overflows the cache: a tile fetches the next tile's rows.
  bool fetches_rows = false;
  /// The tiles use these up, in this order. Either may be null.
  Prefetch* prefetch = nullptr;
  Upcoming* upcoming = nullptr;
  /// From one row to the next; zero if a table of rows is given.
  Offset row_step{};
  /// Between columns of `b`, for the dot kernels. The others need contiguous columns.
  int64_t b_column_step = 1;
};

template <class T>
struct TileKernels {
  /// Computes `count` tiles, one under another, of `columns` columns.
  using Kernel = void (*)(const TileWork& work, const T* a, const T* b, T* c, const Offset* rows,
                          int64_t count, int64_t columns);

  int lanes;
  int max_vectors;
  /// By the tile's width in vectors, less one.
  int max_rows[kMaxTileVectors];
  /// c[i][j] = sum of a[i][k] * b[k][j]. By width in vectors and by height, each less one.
  Kernel outer[kMaxTileVectors][kMaxTileRows];
  /// c[i][j] = sum of a[i][k][j] * b[k][j]. `count` is in rows, and any width will do.
  Kernel lanewise;
  /// The product of `outer`, with vectors along the depth, whose steps must be 1. It suits results
  /// too narrow to fill a vector. `count` is in rows, and any width will do.
  Kernel dot;
  /// Copies a matrix into rows of `to_step`, a multiple of `lanes`. It may write their padding.
  void (*pack)(const T* from, int64_t row_step, int64_t column_step, int64_t rows, int64_t columns,
               T* to, int64_t to_step);
  /// The product of `outer` for up to three vectors in which each column has four lanes for four
  /// terms. The depth's a step must be 1, and a run at least a quad. `count` is in rows. It is null
  /// where it would gain nothing.
  Kernel quads;
  /// Copies one run of the depth as `quads` reads it, and returns the end of the copy.
  T* (*pack_quads)(const T* from, int64_t row_step, int64_t column_step, int64_t rows,
                   int64_t columns, T* to);
};

/// The kernels for this processor. Only float is tuned.
template <class T>
const TileKernels<T>& tile_kernels();
template <>
const TileKernels<float>& tile_kernels();
template <>
const TileKernels<double>& tile_kernels();

constexpr int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int64_t round_up(int64_t a, int64_t b) { return divide_up(a, b) * b; }

/// At least `size`, and an odd number of cache lines: arrays this far apart fall in different sets.
constexpr int64_t spread_over_sets(int64_t size) {
  return round_up(size, kRowMultiple) | kRowMultiple;
}

/// `total` things in the fewest parts of at most `limit`, as evenly as can be: first `larger` parts
/// of `size + 1`, then parts of `size`.
struct EvenParts {
  EvenParts() = default;
  EvenParts(int64_t total, int64_t limit)
      : count(total <= limit ? 1 : divide_up(total, limit)),
        size(count == 1 ? total : total / count),
        larger(total - size * count) {}

  int64_t begin(int64_t part) const { return part * size + (part < larger ? part : larger); }
  int64_t size_of(int64_t part) const { return size + (part < larger ? 1 : 0); }

  int64_t count, size, larger;
};

/// Divides columns into panels, each as wide as one tile.
template <class T>
class Panels {
 public:
  Panels(const TileKernels<T>& kernels, int64_t columns)
      : columns_(columns),
        lanes_(kernels.lanes),
        vectors_((columns + lanes_ - 1) >> __builtin_ctz(kernels.lanes), kernels.max_vectors) {}

  int64_t count() const { return columns_ > 0 ? vectors_.count : 0; }
  int64_t vectors(int64_t panel) const { return vectors_.size_of(panel); }
  int64_t first_column(int64_t panel) const { return vectors_.begin(panel) * lanes_; }
  int64_t columns(int64_t panel) const {
    return panel + 1 < count() ? vectors(panel) * lanes_ : columns_ - first_column(panel);
  }

 private:
  int64_t columns_, lanes_;
  EvenParts vectors_;
};

/// Covers some rows of one panel with tiles of at most two heights.
template <class T>
class TileColumn {
 public:
  TileColumn(const TileKernels<T>& kernels, int64_t rows, int64_t vectors)
      : kernels_(kernels.outer[vectors - 1]), heights_(rows, kernels.max_rows[vectors - 1]) {}

  /// `rows` is null if the work has a row step.
  void run(const TileWork& work, const T* a, const T* b, T* c, const Offset* rows,
           int64_t columns) const {
    if (heights_.larger > 0) {
      kernels_[heights_.size](work, a, b, c, rows, heights_.larger, columns);
      const int64_t done = heights_.begin(heights_.larger);
      a += done * work.row_step.a;
      c += done * work.row_step.other;
      if (rows != nullptr) rows += done;
    }
    kernels_[heights_.size - 1](work, a, b, c, rows, heights_.count - heights_.larger, columns);
  }

 private:
  const typename TileKernels<T>::Kernel* kernels_;
  EvenParts heights_;
};

}  // namespace ef::cpu
