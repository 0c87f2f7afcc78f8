#include "cpu/paired_tiles.h"

#include <utility>

#include "cpu/target.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/paired_tiles.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ef::cpu::HWY_NAMESPACE {

#if HWY_TARGET == HWY_AVX3
namespace {

using D = hn::ScalableTag<float>;
using V = hn::Vec<D>;
constexpr D d;
static_assert(hn::MaxLanes(d) == kPairedLanes);

/// sum += a * b, in place and in program order. With every register in use, the compiler's own
/// choice of instructions and of their order leads to copies and spills.
HWY_INLINE void add_product(V& sum, V a, V b) {
  asm volatile("vfmadd231ps %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
}

/// The compiler's prefetch would share the line, and leave the store to take it from other cores.
HWY_INLINE void fetch_to_write(const void* address) {
  asm volatile("prefetchw (%0)" : : "r"(address));
}

template <int Rows, int Vectors>
HWY_NOINLINE void paired_tiles(const PairedWork& work, int64_t first, int64_t count) {
  constexpr int kWidth = Vectors * kPairedLanes;
  const FirstLanes<float> whole(kPairedLanes);
  const FirstLanes<float> last(work.columns - (kWidth - kPairedLanes));
  const auto nothing = reinterpret_cast<Lookahead::Line>(&work);
  const Lookahead::Line* line = work.lookahead ? work.lookahead->next() : &nothing;
  const Lookahead::Line* const last_line = work.lookahead ? work.lookahead->end() : line;
  const auto c_row = [&](int64_t row) { return work.c.data + row * work.c.row_stride; };
  const int64_t row_step = work.row_step;
  const int64_t term_step = work.term_step;
  const int64_t triple_step = work.triple_step;
  const float* const b_end = work.b.values + work.triples * 3 * kWidth;

  for (; count > 0; --count, first += Rows) {
    V sums[Rows][Vectors];
    EF_UNROLL for (int r = 0; r < Rows; ++r) {
      const V correction = hn::Set(d, work.a.corrections[first + r]);
      const float* c = c_row(first + r);
      EF_UNROLL for (int v = 0; v < Vectors; ++v) {
        sums[r][v] = hn::Add(correction, hn::LoadU(d, work.b.corrections + v * kPairedLanes));
        fetch_to_write(c + v * kPairedLanes);
      }
    }
    const float* triple = work.a.values + first * row_step;
    for (const float* b = work.b.values; b != b_end; b += 3 * kWidth, triple += triple_step) {
      fetch_to_write(*line);
      line += line != last_line;
      keep_single(triple);
      const float* other = triple + term_step;
      keep_single(other);
      V b0[Vectors], b1[Vectors];
      EF_UNROLL for (int v = 0; v < Vectors; ++v) {
        b0[v] = hn::Load(d, b + v * kPairedLanes);
        b1[v] = hn::Load(d, b + kWidth + v * kPairedLanes);
      }
      EF_UNROLL for (int r = 0; r < Rows; ++r) {
        const V a0 = hn::Set(d, triple[r * row_step]);
        const V a1 = hn::Set(d, other[r * row_step]);
        EF_UNROLL for (int v = 0; v < Vectors; ++v) {
          add_product(sums[r][v], hn::Add(a0, b1[v]), hn::Add(a1, b0[v]));
        }
      }
      other += term_step;
      keep_single(other);
      EF_UNROLL for (int v = 0; v < Vectors; ++v) {
        b0[v] = hn::Load(d, b + 2 * kWidth + v * kPairedLanes);
      }
      EF_UNROLL for (int r = 0; r < Rows; ++r) {
        const V a2 = hn::Set(d, other[r * row_step]);
        EF_UNROLL for (int v = 0; v < Vectors; ++v) add_product(sums[r][v], a2, b0[v]);
      }
    }

    const bool accumulate = work.c.accumulate;
    V column_norms[Vectors];
    EF_UNROLL for (int v = 0; v < Vectors; ++v) {
      column_norms[v] = hn::LoadU(d, work.b.norms + v * kPairedLanes);
    }
    EF_UNROLL for (int r = 0; r < Rows; ++r) {
      const V row_norm = hn::Set(d, work.a.norms[first + r]);
      float* c = c_row(first + r);
      EF_UNROLL for (int v = 0; v < Vectors; ++v, c += kPairedLanes) {
        const FirstLanes<float>& lanes = v + 1 < Vectors ? whole : last;
        const V before = accumulate ? lanes.load(c) : hn::Zero(d);
        lanes.store(hn::MulAdd(sums[r][v], hn::Mul(row_norm, column_norms[v]), before), c);
      }
    }
  }
  if (work.lookahead) work.lookahead->skip_to(line);
}

/// Powers of two: `scale` brings the norm of each lane's values near 1, and `norm` undoes that. For
/// values that are all zero, `norm` is zero.
struct Balance {
  /// `squares(f)` is the sum of the squares of f(value).
  template <class Squares>
  HWY_INLINE explicit Balance(const Squares& squares) {
    V sum = squares([](V x) HWY_ATTR { return x; });
    finite = hn::AllTrue(d, hn::Lt(sum, hn::Set(d, 0x1p100F)));
    // Vanishing gradients are small enough for their squares to underflow.
    const V smallest = hn::Set(d, 0x1p-100F);
    const auto tiny = hn::Lt(sum, smallest);
    const V boost = hn::IfThenElse(tiny, hn::Set(d, 0x1p80F), hn::Set(d, 1));
    if (!hn::AllFalse(d, tiny)) sum = squares([&](V x) HWY_ATTR { return hn::Mul(x, boost); });
    const hn::RebindToSigned<D> di;
    const auto exponent = hn::Sub(hn::ShiftRight<24>(hn::BitCast(di, sum)), hn::Set(di, 63));
    const auto zero = hn::Lt(sum, smallest);
    scale = hn::IfThenZeroElse(zero, hn::Mul(power_of_two(d, hn::Neg(exponent)), boost));
    const V undo = hn::IfThenElse(tiny, hn::Set(d, 0x1p-80F), hn::Set(d, 1));
    norm = hn::IfThenZeroElse(zero, hn::Mul(power_of_two(d, exponent), undo));
  }

  V scale, norm;
  bool finite;
};

bool scale_rows(const float* from, int64_t from_step, int64_t rows, int64_t columns,
                PairedOperand to, int64_t to_step) {
  const int64_t whole = (columns - 1) / kPairedLanes * kPairedLanes;
  const FirstLanes<float> last(columns - whole);
  bool finite = true;
  // A row's scale waits in `corrections`, so that no loop has to wait for a sum across lanes.
  for (int64_t row = 0; row < rows; ++row) {
    const float* x = from + row * from_step;
    const Balance balance([&](const auto& boosted) HWY_ATTR {
      const V tail = boosted(last.load(x + whole));
      V sums[2] = {hn::Mul(tail, tail), hn::Zero(d)};
      for (int64_t i = 0; i < whole; i += kPairedLanes) {
        const V value = boosted(hn::LoadU(d, x + i));
        sums[0] = std::exchange(sums[1], hn::MulAdd(value, value, sums[0]));
      }
      return hn::SumOfLanes(d, hn::Add(sums[0], sums[1]));
    });
    finite &= balance.finite;
    to.corrections[row] = hn::GetLane(balance.scale);
    to.norms[row] = hn::GetLane(balance.norm);
  }
  const int64_t triples = divide_up(columns, 3);
  for (int64_t row = 0; row < rows; ++row) {
    const float* x = from + row * from_step;
    float* scaled = to.values + row * to_step;
    const V scale = hn::Set(d, to.corrections[row]);
    for (int64_t i = 0; i < whole; i += kPairedLanes) {
      hn::Store(hn::Mul(hn::LoadU(d, x + i), scale), d, scaled + i);
    }
    hn::Store(hn::Mul(last.load(x + whole), scale), d, scaled + whole);
    if (3 * triples > whole + kPairedLanes)
      hn::Store(hn::Zero(d), d, scaled + whole + kPairedLanes);
    V correction = hn::Zero(d);
    for (int64_t i = 0; i < triples; i += kPairedLanes) {
      const FirstLanes<float> lanes(triples - i);
      correction = hn::NegMulAdd(hn::Mul(lanes.load(x + i), scale),
                                 hn::Mul(lanes.load(x + triples + i), scale), correction);
    }
    to.corrections[row] = sum_of_lanes(d, correction);
  }
  return finite;
}

bool scale_columns(const float* from, int64_t from_step, int64_t rows, int64_t columns,
                   PairedOperand to, int64_t to_step) {
  const int64_t triples = divide_up(rows, 3);
  bool finite = true;
  for (int64_t column = 0; column < columns; column += kPairedLanes) {
    const FirstLanes<float> lanes(columns - column);
    const auto term = [&](int64_t triple, int member) HWY_ATTR {
      const int64_t row = triple + member * triples;
      return member < 2 || row < rows ? lanes.load(from + row * from_step + column) : hn::Zero(d);
    };
    const Balance balance([&](const auto& boosted) HWY_ATTR {
      V sums[3] = {hn::Zero(d), hn::Zero(d), hn::Zero(d)};
      for (int64_t triple = 0; triple < triples; ++triple) {
        EF_UNROLL for (int i = 0; i < 3; ++i) {
          const V value = boosted(term(triple, i));
          sums[i] = hn::MulAdd(value, value, sums[i]);
        }
      }
      return hn::Add(hn::Add(sums[0], sums[1]), sums[2]);
    });
    finite &= balance.finite;
    V correction = hn::Zero(d);
    float* scaled = to.values + column;
    for (int64_t triple = 0; triple < triples; ++triple) {
      V terms[3];
      EF_UNROLL for (int i = 0; i < 3; ++i, scaled += to_step) {
        terms[i] = hn::Mul(term(triple, i), balance.scale);
        hn::Store(terms[i], d, scaled);
      }
      correction = hn::NegMulAdd(terms[0], terms[1], correction);
    }
    hn::StoreU(correction, d, to.corrections + column);
    hn::StoreU(balance.norm, d, to.norms + column);
  }
  return finite;
}

template <int Vectors, int Rows = kFewestPairedRows>
constexpr void list_tiles(PairedKernels& kernels) {
  kernels.tiles[Vectors][Rows] = &paired_tiles<Rows, Vectors>;
  if constexpr (Rows < most_paired_rows(Vectors)) {
    list_tiles<Vectors, Rows + 1>(kernels);
  } else if constexpr (Vectors < kMaxTileVectors) {
    list_tiles<Vectors + 1>(kernels);
  }
}

constexpr PairedKernels list_kernels() {
  PairedKernels kernels{.scale_rows = &scale_rows, .scale_columns = &scale_columns};
  list_tiles<kFewestPairedVectors>(kernels);
  return kernels;
}

constexpr PairedKernels kKernels = list_kernels();

}  // namespace

const PairedKernels* target_paired_kernels() { return &kKernels; }
#else
const PairedKernels* target_paired_kernels() { return nullptr; }
#endif

}  // namespace ef::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ef::cpu {

HWY_EXPORT(target_paired_kernels);

const PairedKernels* paired_kernels() { return HWY_DYNAMIC_DISPATCH(target_paired_kernels)(); }

}  // namespace ef::cpu
#endif
