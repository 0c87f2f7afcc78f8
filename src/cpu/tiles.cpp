#include "cpu/tiles.h"

#include <array>
#include <type_traits>
#include <utility>

#include "cpu/target.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/tiles.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ef::cpu::HWY_NAMESPACE {
namespace {

constexpr bool kManyRegisters = HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_NEON;

template <class T>
constexpr bool kTuned = std::is_same_v<T, float>&& FirstLanes<T>::kLanes > 1;

template <class T>
constexpr int kMaxVectors = !kTuned<T> ? 2 : (kManyRegisters ? 4 : 3);

/// A tile's sums, one row of b and one element of a have to fit in the registers.
template <class T>
constexpr int max_rows(int vectors) {
  if (!kTuned<T>) return 4;
  if (vectors == 1) return kManyRegisters ? kMaxTileRows : 8;
  return (kManyRegisters ? 24 : 12) / vectors;
}

HWY_INLINE Offset row_at(const TileWork& work, const Offset* rows, int64_t row) {
  return rows != nullptr ? rows[row] : Offset{row * work.row_step.a, row * work.row_step.other};
}

/// One row of a tile. If its width is not a multiple of the lanes, the last of several vectors
/// overlaps the one before, so that only a lone vector needs a mask.
template <class T, int Vectors>
class TileRow {
 public:
  using D = hn::ScalableTag<T>;
  using V = hn::Vec<D>;
  static constexpr int64_t kLanes = hn::MaxLanes(D());

  HWY_INLINE explicit TileRow(int64_t columns) : lone_(columns), last_(columns - kLanes) {}

  HWY_INLINE V load(const T* row, int vector) const {
    return Vectors == 1 ? lone_.load(row) : hn::LoadU(D(), row + start(vector));
  }
  HWY_INLINE void store(V v, T* row, int vector) const {
    if constexpr (Vectors == 1) {
      lone_.store(v, row);
    } else {
      hn::StoreU(v, D(), row + start(vector));
    }
  }

 private:
  HWY_INLINE int64_t start(int vector) const {
    return vector + 1 < Vectors ? vector * kLanes : last_;
  }

  FirstLanes<T> lone_;
  int64_t last_;
};

/// One tile's share of the fetching. With nothing left it fetches from `idle`, which costs less
/// than a second copy of every kernel would.
class TilePrefetch {
 public:
  HWY_INLINE explicit TilePrefetch(const void* idle) : next_(idle) {}

  HWY_INLINE void take_share(const TileWork& work) {
    if (Prefetch* own = work.prefetch; own != nullptr && own->tiles > 0) {
      --own->tiles;
      next_ = std::exchange(own->start, bytes_after(own->start, own->tile_step));
      step_ = own->term_step;
      if (own->follows_b) origin_ = next_;
    } else if (work.upcoming != nullptr) {
      const int64_t terms = work.depth.run_count * work.depth.run_length;
      if (const void* start = work.upcoming->take(terms * kCacheLine)) {
        next_ = start;
        step_ = kCacheLine;
      }
    }
  }
  HWY_INLINE void start_run(int64_t b_offset) {
    if (origin_ != nullptr) next_ = bytes_after(origin_, b_offset);
  }
  HWY_INLINE void step() {
    __builtin_prefetch(next_, 0, 2);
    next_ = bytes_after(next_, step_);
  }

 private:
  const void* next_;
  const void* origin_ = nullptr;
  int64_t step_ = 0;
};

template <class T>
HWY_INLINE void fetch_sums(const T* c, const Offset* rows, int count, int64_t columns) {
  for (const Offset* row = rows; row != rows + count; ++row) {
    for (int64_t j = 0; j < columns; j += kRowMultiple) __builtin_prefetch(c + row->other + j, 1);
    __builtin_prefetch(c + row->other + columns - 1, 1);
  }
}

/// The offsets of further rows are loaded for each term, which is cheaper than the compiler's
/// spills.
constexpr int kRowsInRegisters = HWY_ARCH_X86 ? 7 : kMaxTileRows;

template <class T, int Rows, int Vectors, bool FetchesRows = false>
HWY_NOINLINE void outer_tiles(const TileWork& work, const T* a, const T* b, T* c,
                              const Offset* rows, int64_t count, int64_t columns) {
  // Large products are made almost wholly of the largest tile.
  if constexpr (!FetchesRows && kTuned<T> && Vectors == kMaxVectors<T> &&
                Rows == max_rows<T>(Vectors)) {
    if (work.fetches_rows)
      return outer_tiles<T, Rows, Vectors, true>(work, a, b, c, rows, count, columns);
  }
  using Row = TileRow<T, Vectors>;
  const typename Row::D d;
  const Row row(columns);
  const Depth depth = work.depth;
  const int64_t b_step = work.packed ? Vectors * Row::kLanes : depth.b_step;

  // Evenly spaced rows are a table that every tile uses, from its own first row.
  Offset even_rows[Rows];
  const int64_t table_step = rows != nullptr ? Rows : 0;
  if (rows == nullptr) {
    EF_UNROLL for (int r = 0; r < Rows; ++r) even_rows[r] = row_at(work, nullptr, r);
    rows = even_rows;
  }

  // Each term fetches from one of the next tile's rows, in turn.
  constexpr int kTurns = 8;
  int64_t next_rows[kTurns];
  for (int r = 0; FetchesRows && r < kTurns; ++r)
    next_rows[r] = (Rows + r % Rows) * work.row_step.a;

  for (; count > 0; --count) {
    typename Row::V sums[Rows][Vectors];
    int64_t a_rows[Rows];
    EF_UNROLL for (int r = 0; r < Rows; ++r) {
      a_rows[r] = rows[r].a;
      EF_UNROLL for (int v = 0; v < Vectors; ++v) sums[r][v] = hn::Zero(d);
    }
    if (work.fetches_sums) fetch_sums(c, rows, Rows, columns);
    // Tiles of one vector have no loads to spare.
    TilePrefetch prefetch(b);
    if constexpr (Vectors > 1) prefetch.take_share(work);
    const T* b_term = b;
    const Offset* run = depth.runs;
    do {
      const T* a_term = a + run->a;
      if (!work.packed) b_term = b + run->other;
      prefetch.start_run(run->other * sizeof(T));
      int64_t terms = depth.run_length;
      do {
        keep_single(a_term);
        if (Rows > kRowsInRegisters) keep_single(rows);
        if constexpr (Vectors > 1) prefetch.step();
        if constexpr (FetchesRows)
          __builtin_prefetch(a_term + next_rows[terms & (kTurns - 1)], 0, 2);
        typename Row::V b_row[Vectors];
        EF_UNROLL for (int v = 0; v < Vectors; ++v) b_row[v] = row.load(b_term, v);
        EF_UNROLL for (int r = 0; r < Rows; ++r) {
          const auto factor = hn::Set(d, a_term[r < kRowsInRegisters ? a_rows[r] : rows[r].a]);
          EF_UNROLL for (int v = 0; v < Vectors; ++v) {
            sums[r][v] = hn::MulAdd(factor, b_row[v], sums[r][v]);
          }
        }
        a_term += depth.a_step;
        b_term += b_step;
      } while (--terms != 0);
    } while (++run != depth.runs + depth.run_count);

    if (work.accumulate) {
      EF_UNROLL for (int r = 0; r < Rows; ++r) {
        EF_UNROLL for (int v = 0; v < Vectors; ++v) {
          sums[r][v] = hn::Add(sums[r][v], row.load(c + rows[r].other, v));
        }
      }
    }
    EF_UNROLL for (int r = 0; r < Rows; ++r) {
      T* c_row = c + rows[r].other;
      EF_UNROLL for (int v = 0; v < Vectors; ++v) row.store(sums[r][v], c_row, v);
    }
    rows += table_step;
    a += Rows * work.row_step.a;
    c += Rows * work.row_step.other;
  }
}

/// `Rows` rows from `first`, of `count` in all. Those past the end repeat the last.
template <int Rows>
struct ClampedRows {
  HWY_INLINE ClampedRows(const TileWork& work, const Offset* rows, int64_t first, int64_t count)
      : valid(count - first) {
    EF_UNROLL for (int r = 0; r < Rows; ++r) {
      at[r] = row_at(work, rows, r < valid ? first + r : count - 1);
    }
  }
  Offset at[Rows];
  int64_t valid;
};

template <class T>
void lanewise_tiles(const TileWork& work, const T* a, const T* b, T* c, const Offset* rows,
                    int64_t count, int64_t columns) {
  constexpr int kRows = 4;
  const hn::ScalableTag<T> d;
  const Depth depth = work.depth;
  for (int64_t first = 0; first < count; first += kRows) {
    const ClampedRows<kRows> tile(work, rows, first, count);
    for (int64_t column = 0; column < columns; column += hn::Lanes(d)) {
      const FirstLanes<T> lanes(columns - column);
      decltype(hn::Zero(d)) sums[kRows];
      EF_UNROLL for (auto& sum : sums) sum = hn::Zero(d);
      for (const Offset* run = depth.runs; run != depth.runs + depth.run_count; ++run) {
        const T* a_term = a + run->a + column;
        const T* b_term = b + run->other + column;
        for (int64_t term = 0; term < depth.run_length; ++term) {
          const auto factors = lanes.load(b_term);
          EF_UNROLL for (int r = 0; r < kRows; ++r) {
            sums[r] = hn::MulAdd(lanes.load(a_term + tile.at[r].a), factors, sums[r]);
          }
          a_term += depth.a_step;
          b_term += depth.b_step;
        }
      }
      EF_UNROLL for (int r = 0; r < kRows; ++r) {
        if (r >= tile.valid) break;
        T* to = c + tile.at[r].other + column;
        lanes.store(work.accumulate ? hn::Add(sums[r], lanes.load(to)) : sums[r], to);
      }
    }
  }
}

template <class T, int Rows, int Columns>
HWY_NOINLINE void dot_columns(const TileWork& work, const T* a, const T* b, T* c,
                              const Offset* rows, int64_t count) {
  const hn::ScalableTag<T> d;
  using V = decltype(hn::Zero(d));
  constexpr int64_t kLanes = hn::MaxLanes(d);
  const Depth depth = work.depth;
  const int64_t b_column_step = work.b_column_step;
  const int64_t whole = (depth.run_length - 1) / kLanes * kLanes;
  const FirstLanes<T> last(depth.run_length - whole);
  for (int64_t first = 0; first < count; first += Rows) {
    const ClampedRows<Rows> tile(work, rows, first, count);
    V sums[Rows][Columns];
    EF_UNROLL for (auto& row : sums) { EF_UNROLL for (V& sum : row) sum = hn::Zero(d); }
    const auto add_terms = [&](const T* a_terms, const T* b_terms, FirstLanes<T> lanes) HWY_ATTR
        __attribute__((always_inline)) {
      V factors[Columns];
      EF_UNROLL for (int j = 0; j < Columns; ++j) {
        factors[j] = lanes.load(b_terms + j * b_column_step);
      }
      EF_UNROLL for (int r = 0; r < Rows; ++r) {
        const V terms = lanes.load(a_terms + tile.at[r].a);
        EF_UNROLL for (int j = 0; j < Columns; ++j) {
          sums[r][j] = hn::MulAdd(terms, factors[j], sums[r][j]);
        }
      }
    };
    for (const Offset* run = depth.runs; run != depth.runs + depth.run_count; ++run) {
      for (int64_t k = 0; k < whole; k += kLanes) {
        add_terms(a + run->a + k, b + run->other + k, FirstLanes<T>(kLanes));
      }
      add_terms(a + run->a + whole, b + run->other + whole, last);
    }
    EF_UNROLL for (int r = 0; r < Rows; ++r) {
      if (r >= tile.valid) break;
      T* to = c + tile.at[r].other;
      EF_UNROLL for (int j = 0; j < Columns; ++j) {
        to[j] = sum_of_lanes(d, sums[r][j]) + (work.accumulate ? to[j] : T{0});
      }
    }
  }
}

template <class T>
void dot_tiles(const TileWork& work, const T* a, const T* b, T* c, const Offset* rows,
               int64_t count, int64_t columns) {
  constexpr int kColumns = 3;
  int64_t column = 0;
  if constexpr (kTuned<T>) {
    for (; column + kColumns <= columns; column += kColumns) {
      dot_columns<T, 4, kColumns>(work, a, b + column * work.b_column_step, c + column, rows,
                                  count);
    }
  }
  for (; column < columns; ++column) {
    dot_columns<T, 4, 1>(work, a, b + column * work.b_column_step, c + column, rows, count);
  }
}

#if HWY_TARGET != HWY_SCALAR
/// Block i of 128 bits comes from `from + starts[4 * i]`.
template <class D>
HWY_INLINE hn::Vec<D> load_blocks(D d, const float* from, const int64_t* starts) {
  if constexpr (hn::MaxLanes(D()) == 4) {
    return hn::LoadU(d, from + *starts);
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, load_blocks(half, from, starts + hn::MaxLanes(hn::Half<D>())),
                       load_blocks(half, from, starts));
  }
}

/// Transposes the 4x4 matrix that each block of 128 bits makes, and stores its rows `step` apart.
template <class D>
HWY_INLINE void store_transposed(D d, const hn::Vec<D>* in, float* out, int64_t step) {
  const auto low_even = hn::InterleaveLower(d, in[0], in[2]);
  const auto low_odd = hn::InterleaveLower(d, in[1], in[3]);
  const auto high_even = hn::InterleaveUpper(d, in[0], in[2]);
  const auto high_odd = hn::InterleaveUpper(d, in[1], in[3]);
  hn::StoreU(hn::InterleaveLower(d, low_even, low_odd), d, out);
  hn::StoreU(hn::InterleaveUpper(d, low_even, low_odd), d, out + step);
  hn::StoreU(hn::InterleaveLower(d, high_even, high_odd), d, out + 2 * step);
  hn::StoreU(hn::InterleaveUpper(d, high_even, high_odd), d, out + 3 * step);
}

/// Packs at least four rows of a column-major matrix.
void pack_transposing(const float* from, int64_t column_step, int64_t rows, int64_t columns,
                      float* to, int64_t to_step) {
  const hn::ScalableTag<float> d;
  constexpr int kLanes = hn::MaxLanes(d);
  for (int64_t column = 0; column < columns; column += kLanes) {
    int64_t starts[kLanes];
    for (int i = 0; i < kLanes; ++i) starts[i] = HWY_MIN(column + i, columns - 1) * column_step;
    for (int64_t next = 0; next < rows; next += 4) {
      const int64_t row = HWY_MIN(next, rows - 4);
      decltype(hn::Zero(d)) in[4];
      EF_UNROLL for (int i = 0; i < 4; ++i) in[i] = load_blocks(d, from + row, starts + i);
      store_transposed(d, in, to + row * to_step + column, to_step);
    }
  }
}
#endif

#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
// In quads, b is (quads of the depth, columns, 4 terms), with its columns padded to whole vectors.
// A run's last quad overlaps the one before if need be.

constexpr int kQuadsInVector = FirstLanes<float>::kLanes / kQuad;

float* pack_quads(const float* from, int64_t row_step, int64_t column_step, int64_t rows,
                  int64_t columns, float* to) {
  const hn::CappedTag<float, kQuad> d;
  const int64_t width = round_up(columns, kQuadsInVector);
  for (int64_t next = 0; next < rows; next += kQuad, to += width * kQuad) {
    const float* terms = from + HWY_MIN(next, rows - kQuad) * row_step;
    int64_t j = 0;
    for (; column_step == 1 && j + kQuad <= width; j += kQuad) {
      decltype(hn::Zero(d)) in[kQuad];
      EF_UNROLL for (int i = 0; i < kQuad; ++i) {
        in[i] = load_partial(d, terms + i * row_step + j, HWY_MIN(columns - j, kQuad));
      }
      store_transposed(d, in, to + j * kQuad, kQuad);
    }
    for (; j < width; ++j) {
      const float* column = terms + HWY_MIN(j, columns - 1) * column_step;
      if (row_step == 1) {
        hn::StoreU(hn::LoadU(d, column), d, to + j * kQuad);
      } else {
        EF_UNROLL for (int i = 0; i < kQuad; ++i) to[j * kQuad + i] = column[i * row_step];
      }
    }
  }
  return to;
}

/// Lane j is the sum of quad j of the vectors.
template <int Vectors, class D>
HWY_INLINE hn::Vec<D> sums_of_quads(D d, const hn::Vec<D>* vectors) {
  const auto add_pairs = [&](int first) HWY_ATTR __attribute__((always_inline)) {
    const auto x = vectors[HWY_MIN(first, Vectors - 1)];
    const auto y = vectors[HWY_MIN(first + 2, Vectors - 1)];
    return hn::Add(hn::InterleaveLower(d, x, y), hn::InterleaveUpper(d, x, y));
  };
  const auto even = add_pairs(0);
  const auto odd = add_pairs(1);
  // Lane i of each quad is now from vector i.
  const auto sums = hn::Add(hn::InterleaveLower(d, even, odd), hn::InterleaveUpper(d, even, odd));
  static constexpr auto kOrder = [] {
    std::array<int32_t, hn::MaxLanes(D())> order{};
    for (int j = 0; j < order.size(); ++j)
      order[j] = j % kQuadsInVector * kQuad + j / kQuadsInVector;
    return order;
  }();
  return hn::TableLookupLanes(sums, hn::SetTableIndices(d, kOrder.data()));
}

template <int Vectors>
HWY_NOINLINE void quad_vectors(const TileWork& work, const float* a, const float* b, float* c,
                               const Offset* rows, int64_t count, int64_t columns) {
  constexpr int kRows = kManyRegisters || Vectors == 1 ? 8 : 4;
  const hn::ScalableTag<float> d;
  const hn::RebindToSigned<decltype(d)> di;
  using V = decltype(hn::Zero(d));
  const FirstLanes<float> lanes(columns);
  const Depth depth = work.depth;
  const auto over = static_cast<int32_t>(depth.run_length % kQuad);
  const auto unseen = hn::RebindMask(
      d, hn::Gt(hn::And(hn::Iota(di, 0), hn::Set(di, kQuad - 1)), hn::Set(di, kQuad - 1 - over)));
  for (int64_t first = 0; first < count; first += kRows) {
    const ClampedRows<kRows> tile(work, rows, first, count);
    V sums[kRows][Vectors];
    EF_UNROLL for (auto& row : sums) { EF_UNROLL for (V& sum : row) sum = hn::Zero(d); }
    const float* b_terms = b;
    const auto add_quad = [&](const float* a_terms, bool overlaps) HWY_ATTR
        __attribute__((always_inline)) {
      V factors[Vectors];
      EF_UNROLL for (V& factor : factors) {
        factor = hn::LoadU(d, b_terms);
        if (overlaps) factor = hn::IfThenElseZero(unseen, factor);
        b_terms += hn::Lanes(d);
      }
      EF_UNROLL for (int r = 0; r < kRows; ++r) {
        V terms = hn::LoadDup128(d, a_terms + tile.at[r].a);
        if (overlaps) terms = hn::IfThenElseZero(unseen, terms);
        EF_UNROLL for (int v = 0; v < Vectors; ++v) {
          sums[r][v] = hn::MulAdd(terms, factors[v], sums[r][v]);
        }
      }
    };
    for (const Offset* run = depth.runs; run != depth.runs + depth.run_count; ++run) {
      const float* a_terms = a + run->a;
      for (const float* end = a_terms + depth.run_length - over; a_terms != end; a_terms += kQuad) {
        keep_single(a_terms);
        add_quad(a_terms, false);
      }
      if (over != 0) add_quad(a_terms + over - kQuad, true);
    }
    EF_UNROLL for (int r = 0; r < kRows; ++r) {
      if (r >= tile.valid) break;
      float* to = c + tile.at[r].other;
      const V total = sums_of_quads<Vectors>(d, sums[r]);
      lanes.store(work.accumulate ? hn::Add(total, lanes.load(to)) : total, to);
    }
  }
}

void quad_tiles(const TileWork& work, const float* a, const float* b, float* c, const Offset* rows,
                int64_t count, int64_t columns) {
  constexpr TileKernels<float>::Kernel kByVectors[] = {quad_vectors<1>, quad_vectors<2>,
                                                       quad_vectors<3>};
  kByVectors[(columns - 1) / kQuadsInVector](work, a, b, c, rows, count, columns);
}
#endif

template <class T>
void pack_rows(const T* from, int64_t row_step, int64_t column_step, int64_t rows, int64_t columns,
               T* to, int64_t to_step) {
#if HWY_TARGET != HWY_SCALAR
  if constexpr (kTuned<T>) {
    if (column_step != 1 && row_step == 1 && rows >= 4) {
      return pack_transposing(from, column_step, rows, columns, to, to_step);
    }
  }
#endif
  const hn::ScalableTag<T> d;
  constexpr int64_t kLanes = hn::MaxLanes(d);
  const int64_t whole = (columns - 1) / kLanes * kLanes;
  const FirstLanes<T> last(columns - whole);
  for (; rows > 0; --rows, from += row_step, to += to_step) {
    if (column_step == 1) {
      for (int64_t j = 0; j < whole; j += kLanes) hn::StoreU(hn::LoadU(d, from + j), d, to + j);
      hn::StoreU(last.load(from + whole), d, to + whole);
    } else {
      for (int64_t j = 0; j < columns; ++j) to[j] = from[j * column_step];
    }
  }
}

template <class T, int Vectors, int... Row>
constexpr void list_heights(TileKernels<T>& kernels, std::integer_sequence<int, Row...> /*rows*/) {
  kernels.max_rows[Vectors - 1] = sizeof...(Row);
  ((kernels.outer[Vectors - 1][Row] = &outer_tiles<T, Row + 1, Vectors>), ...);
}

template <class T, int... Vector>
constexpr TileKernels<T> list_kernels(std::integer_sequence<int, Vector...> /*vectors*/) {
  TileKernels<T> kernels{.lanes = FirstLanes<T>::kLanes,
                         .max_vectors = sizeof...(Vector),
                         .lanewise = &lanewise_tiles<T>,
                         .dot = &dot_tiles<T>,
                         .pack = &pack_rows<T>};
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
  if constexpr (kTuned<T>) {
    kernels.quads = &quad_tiles;
    kernels.pack_quads = &pack_quads;
  }
#endif
  (list_heights<T, Vector + 1>(kernels, std::make_integer_sequence<int, max_rows<T>(Vector + 1)>()),
   ...);
  return kernels;
}

template <class T>
constexpr TileKernels<T> kKernels =
    list_kernels<T>(std::make_integer_sequence<int, kMaxVectors<T>>());

}  // namespace

const TileKernels<float>* float_tile_kernels() { return &kKernels<float>; }
const TileKernels<double>* double_tile_kernels() { return &kKernels<double>; }

}  // namespace ef::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ef::cpu {

HWY_EXPORT(float_tile_kernels);
HWY_EXPORT(double_tile_kernels);

template <>
const TileKernels<float>& tile_kernels() {
  return *HWY_DYNAMIC_DISPATCH(float_tile_kernels)();
}
template <>
const TileKernels<double>& tile_kernels() {
  return *HWY_DYNAMIC_DISPATCH(double_tile_kernels)();
}

}  // namespace ef::cpu
#endif
