// The kernels of paired_product.h. Of a depth of k, triple t has the terms t, t + T and t + 2T,
// where T is k / 3, rounded up. The first two are paired.
#pragma once

#include "cpu/paired_product.h"
#include "cpu/tiles.h"

namespace ef::cpu {

inline constexpr int kPairedLanes = 16;
inline constexpr int kFewestPairedRows = 3;
inline constexpr int kFewestPairedVectors = 3;
/// A tile's sums, two rows of b, two elements of a and two factors have to fit in the registers.
constexpr int most_paired_rows(int64_t vectors) { return vectors == 3 ? 7 : 5; }

/// Some rows against one panel, which has a row of whole vectors for each term, triple by triple.
struct PairedWork {
  PairedOperand a, b;
  int64_t triples, columns;
  /// In a: from one row, one term of a triple, and one triple to the next.
  int64_t row_step, term_step, triple_step;
  Product<float> c;
  Lookahead* lookahead;  // or null
};

struct PairedKernels {
  /// Computes `count` tiles, one under another, from row `first` on.
  using Tiles = void (*)(const PairedWork& work, int64_t first, int64_t count);
  /// Scales the rows, or the columns, of a row-major matrix into rows of `to_step`, a multiple of
  /// the lanes. False if some are too large, or not finite.
  using Scale = bool (*)(const float* from, int64_t from_step, int64_t rows, int64_t columns,
                         PairedOperand to, int64_t to_step);

  /// By width in vectors and by height.
  Tiles tiles[kMaxTileVectors + 1][most_paired_rows(kFewestPairedVectors) + 1];
  /// Keeps the order of a row's terms.
  Scale scale_rows;
  /// Puts the rows in the order of their triples.
  Scale scale_columns;
};

/// Null without AVX-512: with fewer registers, tiles are too small to keep the adders busy.
const PairedKernels* paired_kernels();

}  // namespace ef::cpu
