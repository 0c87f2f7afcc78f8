#include "cpu/reduce_loops.h"

#include "cpu/target.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/reduce_loops.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <algorithm>

#include "cpu/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ef::cpu::HWY_NAMESPACE {
namespace {

template <Reducer R, class T>
struct VectorReduction {
  using D = hn::ScalableTag<T>;
  using V = hn::Vec<D>;
  static constexpr int64_t kLanes = hn::MaxLanes(D());

  static HWY_INLINE V identity() { return hn::Set(D(), reducer_identity<T>(R)); }

  static HWY_INLINE V merge(V a, V b) {
    if constexpr (R == Reducer::Sum) {
      return hn::Add(a, b);
    } else if constexpr (std::is_integral_v<T>) {
      return R == Reducer::Max ? hn::Max(a, b) : hn::Min(a, b);
    } else {
      return R == Reducer::Max ? max_or_nan(a, b) : min_or_nan(a, b);
    }
  }

  static HWY_INLINE T merge_lanes(V v) {
    const D d;
    if constexpr (R == Reducer::Sum && std::is_integral_v<T>) {
      // The sum must wrap, and Highway's may add as signed integers.
      T lanes[kLanes];
      hn::StoreU(v, d, lanes);
      std::make_unsigned_t<T> sum = 0;
      for (const T lane : lanes) sum += lane;
      return static_cast<T>(sum);
    } else if constexpr (R == Reducer::Sum) {
      return sum_of_lanes(d, v);
    } else {
      if (!hn::AllTrue(d, hn::Eq(v, v))) return std::numeric_limits<T>::quiet_NaN();
      return hn::GetLane(R == Reducer::Max ? hn::MaxOfLanes(d, v) : hn::MinOfLanes(d, v));
    }
  }

  /// Four running results, so that a merge need not wait for the one before it.
  struct Four {
    HWY_INLINE Four() : a(identity()), b(a), c(a), e(a) {}
    HWY_INLINE void take(const T* x) {
      a = merge(a, hn::LoadU(D(), x));
      b = merge(b, hn::LoadU(D(), x + kLanes));
      c = merge(c, hn::LoadU(D(), x + 2 * kLanes));
      e = merge(e, hn::LoadU(D(), x + 3 * kLanes));
    }
    V a, b, c, e;
  };

  static void rows(const void* data, void* out, int64_t count, int64_t width) {
    const D d;
    const int64_t whole = width / kLanes * kLanes;
    const T* x = static_cast<const T*>(data);
    for (int64_t row = 0; row < count; ++row, x += width) {
      V total = load_partial_or(d, x + whole, width - whole, identity());
      int64_t i = 0;
      if (whole >= 4 * kLanes) {
        Four four;
        for (; i + 4 * kLanes <= whole; i += 4 * kLanes) four.take(x + i);
        total = merge(total, merge(merge(four.a, four.b), merge(four.c, four.e)));
      }
      for (; i < whole; i += kLanes) total = merge(total, hn::LoadU(d, x + i));
      static_cast<T*>(out)[row] = merge_lanes(total);
    }
  }

  /// Merges a few rows into `out`, which holds earlier rows' results if `resume` is set.
  static HWY_INLINE void merge_rows(const T* x, T* out, int64_t count, int64_t width,
                                    int64_t stride, bool resume) {
    const D d;
    int64_t i = 0;
    for (; i + 4 * kLanes <= width; i += 4 * kLanes) {
      Four four;
      for (int64_t row = 0; row < count; ++row) four.take(x + row * stride + i);
      if (resume) four.take(out + i);
      hn::StoreU(four.a, d, out + i);
      hn::StoreU(four.b, d, out + i + kLanes);
      hn::StoreU(four.c, d, out + i + 2 * kLanes);
      hn::StoreU(four.e, d, out + i + 3 * kLanes);
    }
    for (; i < width; i += kLanes) {
      const size_t lanes = HWY_MIN(kLanes, width - i);
      V even = resume ? load_partial(d, out + i, lanes) : identity();
      V odd = count % 2 == 1 ? load_partial(d, x + (count - 1) * stride + i, lanes) : identity();
      for (int64_t row = 0; row + 1 < count; row += 2) {
        even = merge(even, load_partial(d, x + row * stride + i, lanes));
        odd = merge(odd, load_partial(d, x + (row + 1) * stride + i, lanes));
      }
      store_partial(merge(even, odd), d, out + i, lanes);
    }
  }

  static void columns(const void* data, void* out, int64_t count, int64_t width, int64_t stride) {
    // Wide rows are separate streams, of which the prefetcher follows only a few.
    const int64_t group = width <= 4 * kLanes ? 64 : width * sizeof(T) <= 1024 ? 16 : 8;
    for (int64_t row = 0; row < count; row += group) {
      merge_rows(static_cast<const T*>(data) + row * stride, static_cast<T*>(out),
                 HWY_MIN(group, count - row), width, stride, row > 0);
    }
  }
};

}  // namespace

ReduceLoops vector_reduce_loops(Reducer reducer, DType dtype) {
  return visit_reducible(dtype, [&]<class T>(T) -> ReduceLoops {
    using Sum = VectorReduction<Reducer::Sum, T>;
    using Max = VectorReduction<Reducer::Max, T>;
    using Min = VectorReduction<Reducer::Min, T>;
    if (reducer == Reducer::Sum) return {Sum::rows, Sum::columns};
    if (reducer == Reducer::Max) return {Max::rows, Max::columns};
    return {Min::rows, Min::columns};
  });
}

}  // namespace ef::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ef::cpu {
namespace {

/// Each product takes its terms in order, which decides what overflows. Several are made at once,
/// so that a multiplication need not wait for the one before it.
template <class T, int64_t Together = 8>
void multiply_runs(const T* x, T* out, int64_t runs, int64_t run_step, int64_t terms,
                   int64_t term_step) {
  for (; runs >= Together; runs -= Together, x += Together * run_step, out += Together) {
    Accumulator<T> products[Together];
    std::fill_n(products, Together, 1);
    for (int64_t term = 0; term < terms; ++term) {
#pragma GCC unroll 8
      for (int64_t i = 0; i < Together; ++i) products[i] *= x[i * run_step + term * term_step];
    }
    for (int64_t i = 0; i < Together; ++i) out[i] = static_cast<T>(products[i]);
  }
  if constexpr (Together > 1) multiply_runs<T, 1>(x, out, runs, run_step, terms, term_step);
}

template <class T>
void multiply_columns(const void* x, void* out, int64_t rows, int64_t width, int64_t stride) {
  multiply_runs(static_cast<const T*>(x), static_cast<T*>(out), width, 1, rows, stride);
}

template <class T>
void multiply_rows(const void* x, void* out, int64_t rows, int64_t width) {
  multiply_runs(static_cast<const T*>(x), static_cast<T*>(out), rows, width, width, 1);
}

}  // namespace

HWY_EXPORT(vector_reduce_loops);

ReduceLoops reduce_loops(Reducer reducer, DType dtype) {
  if (reducer != Reducer::Product) return HWY_DYNAMIC_DISPATCH(vector_reduce_loops)(reducer, dtype);
  return visit_reducible(dtype, []<class T>(T) {
    return ReduceLoops{multiply_rows<T>, multiply_columns<T>};
  });
}

}  // namespace ef::cpu
#endif
