#include "cpu/row_loops.h"

#include "cpu/copy.h"
#include "cpu/target.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/row_loops.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ef::cpu::HWY_NAMESPACE {
namespace {

template <class T>
struct RowKernels {
  using D = hn::ScalableTag<T>;
  using V = hn::Vec<D>;
  using Part = FirstLanes<T>;
  static constexpr int64_t kLanes = Part::kLanes;
  /// Enough sums that their additions do not wait for each other.
  static constexpr int kSums = 4;

  static HWY_INLINE V load(const T* from) { return hn::LoadU(D(), from); }
  static HWY_INLINE void store(V v, T* to) { hn::StoreU(v, D(), to); }

  static T dot(const T* x, const T* y, int64_t n) {
    V sums[kSums];
    EF_UNROLL for (V& sum : sums) sum = hn::Zero(D());
    int64_t i = 0;
    while (i + kSums * kLanes <= n) {
      EF_UNROLL for (V& sum : sums) {
        sum = hn::MulAdd(load(x + i), load(y + i), sum);
        i += kLanes;
      }
    }
    V total = hn::Add(hn::Add(sums[0], sums[1]), hn::Add(sums[2], sums[3]));
    for (; i < n; i += kLanes) {
      const Part part(n - i);
      total = hn::MulAdd(part.load(x + i), part.load(y + i), total);
    }
    return sum_of_lanes(D(), total);
  }

  static void scale(const T* x, T factor, T* y, int64_t n) {
    for (int64_t i = 0; i < n; i += kLanes) {
      const Part part(n - i);
      part.store(hn::Mul(part.load(x + i), hn::Set(D(), factor)), y + i);
    }
  }

  static void eliminate(T* y, const T* weights, int64_t weight_step, RowBlock<T> rows,
                        int64_t count, T divisor, int64_t n) {
    int64_t i = 0;
    for (; i + kSums * kLanes <= n; i += kSums * kLanes) {
      V sums[kSums];
      EF_UNROLL for (int s = 0; s < kSums; ++s) sums[s] = load(y + i + s * kLanes);
      for (int64_t row = 0; row < count; ++row) {
        const V weight = hn::Set(D(), weights[row * weight_step]);
        EF_UNROLL for (int s = 0; s < kSums; ++s) {
          sums[s] = hn::NegMulAdd(weight, load(rows[row] + i + s * kLanes), sums[s]);
        }
      }
      EF_UNROLL for (int s = 0; s < kSums; ++s) {
        store(hn::Div(sums[s], hn::Set(D(), divisor)), y + i + s * kLanes);
      }
    }
    for (; i < n; i += kLanes) {
      const Part part(n - i);
      V sum = part.load(y + i);
      for (int64_t row = 0; row < count; ++row) {
        const V weight = hn::Set(D(), weights[row * weight_step]);
        sum = hn::NegMulAdd(weight, part.load(rows[row] + i), sum);
      }
      part.store(hn::Div(sum, hn::Set(D(), divisor)), y + i);
    }
  }

  static void add_picked(T* y, const T* weights, const int64_t* picks, int64_t pick_step,
                         RowBlock<const T> rows, int64_t count, int64_t n) {
    int64_t i = 0;
    for (; i + kSums * kLanes <= n; i += kSums * kLanes) {
      V sums[kSums];
      EF_UNROLL for (int s = 0; s < kSums; ++s) sums[s] = load(y + i + s * kLanes);
      for (int64_t pick = 0; pick < count; ++pick) {
        const T* row = rows[picks[pick * pick_step]] + i;
        EF_UNROLL for (int s = 0; s < kSums; ++s) {
          sums[s] = hn::MulAdd(hn::Set(D(), weights[pick]), load(row + s * kLanes), sums[s]);
        }
      }
      EF_UNROLL for (int s = 0; s < kSums; ++s) store(sums[s], y + i + s * kLanes);
    }
    for (; i < n; i += kLanes) {
      const Part part(n - i);
      V sum = part.load(y + i);
      for (int64_t pick = 0; pick < count; ++pick) {
        const V row = part.load(rows[picks[pick * pick_step]] + i);
        sum = hn::MulAdd(hn::Set(D(), weights[pick]), row, sum);
      }
      part.store(sum, y + i);
    }
  }

  static void subtract(T* y, T a, const T* x, int64_t n) {
    const V va = hn::Set(D(), a);
    int64_t i = 0;
    for (; i + kLanes <= n; i += kLanes) store(hn::NegMulAdd(va, load(x + i), load(y + i)), y + i);
    if (i == n) return;
    const Part part(n - i);
    part.store(hn::NegMulAdd(va, part.load(x + i), part.load(y + i)), y + i);
  }

  static void subtract_two(T* y, T a, const T* x, T b, const T* z, int64_t n) {
    const V va = hn::Set(D(), a), vb = hn::Set(D(), b);
    int64_t i = 0;
    for (; i + kLanes <= n; i += kLanes) {
      store(hn::NegMulAdd(vb, load(z + i), hn::NegMulAdd(va, load(x + i), load(y + i))), y + i);
    }
    if (i == n) return;
    const Part part(n - i);
    const V first = hn::NegMulAdd(va, part.load(x + i), part.load(y + i));
    part.store(hn::NegMulAdd(vb, part.load(z + i), first), y + i);
  }

  static void rotate(T* x, T* y, T c, T s, int64_t n) {
    const V vc = hn::Set(D(), c), vs = hn::Set(D(), s);
    int64_t i = 0;
    for (; i + kLanes <= n; i += kLanes) {
      const V a = load(x + i), b = load(y + i);
      store(hn::MulAdd(vc, a, hn::Mul(vs, b)), x + i);
      store(hn::NegMulAdd(vs, a, hn::Mul(vc, b)), y + i);
    }
    if (i == n) return;
    const Part part(n - i);
    const V a = part.load(x + i), b = part.load(y + i);
    part.store(hn::MulAdd(vc, a, hn::Mul(vs, b)), x + i);
    part.store(hn::NegMulAdd(vs, a, hn::Mul(vc, b)), y + i);
  }

  static constexpr RowLoops<T> kLoops{dot,      scale,        eliminate, add_picked,
                                      subtract, subtract_two, rotate};
};

}  // namespace

const RowLoops<float>& float_row_loops() { return RowKernels<float>::kLoops; }
const RowLoops<double>& double_row_loops() { return RowKernels<double>::kLoops; }

}  // namespace ef::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ef::cpu {

HWY_EXPORT(float_row_loops);
HWY_EXPORT(double_row_loops);

template <>
const RowLoops<float>& row_loops() {
  return HWY_DYNAMIC_DISPATCH(float_row_loops)();
}
template <>
const RowLoops<double>& row_loops() {
  return HWY_DYNAMIC_DISPATCH(double_row_loops)();
}

template <class T>
void subtract_product(GemmSize size, Matrix<T> a, Matrix<T> b, RowBlock<T> c) {
  if (size.m == 0 || size.n == 0 || size.k == 0) return;
  const bool by_rows = a.column_stride == 1;
  const Matrix<T> stored = by_rows ? a : a.transposed();
  const int64_t rows = by_rows ? size.m : size.k, columns = by_rows ? size.k : size.m;
  const ScratchRows<T> negated(rows, columns);
  const auto scale = row_loops<T>().scale;
  for (int64_t i = 0; i < rows; ++i) scale(stored.from(i, 0).data, -1, negated[i], columns);
  gemm<T>(size, by_rows ? negated.matrix() : negated.matrix().transposed(), b,
          {c.data, c.stride, true});
}

template <class T>
void copy_matrix(Matrix<T> from, int64_t rows, int64_t columns, RowBlock<T> to) {
  if (from.column_stride == 1) {
    for (int64_t i = 0; i < rows && columns > 0; ++i) {
      std::memcpy(to[i], from.from(i, 0).data, columns * sizeof(T));
    }
    return;
  }
  if (rows * columns >= 1 << 15) {
    const CopyAxis axes[] = {{rows, to.stride, from.row_stride}, {columns, 1, from.column_stride}};
    return copy_strided(to.data, from.data, sizeof(T), axes);
  }
  // The cache lines that one band of columns reads serve the next rows too.
  constexpr int64_t kBand = 16;
  for (int64_t first = 0; first < columns; first += kBand) {
    const int64_t end = HWY_MIN(first + kBand, columns);
    for (int64_t i = 0; i < rows; ++i) {
      for (int64_t j = first; j < end; ++j) to[i][j] = *from.from(i, j).data;
    }
  }
}

template void subtract_product(GemmSize, Matrix<float>, Matrix<float>, RowBlock<float>);
template void subtract_product(GemmSize, Matrix<double>, Matrix<double>, RowBlock<double>);
template void copy_matrix(Matrix<float>, int64_t, int64_t, RowBlock<float>);
template void copy_matrix(Matrix<double>, int64_t, int64_t, RowBlock<double>);

}  // namespace ef::cpu
#endif
