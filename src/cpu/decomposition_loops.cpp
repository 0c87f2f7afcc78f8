#include "cpu/decomposition_loops.h"

#include "cpu/target.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/decomposition_loops.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ef::cpu::HWY_NAMESPACE {
namespace {

using D = hn::ScalableTag<double>;
using V = hn::Vec<D>;
using Part = FirstLanes<double>;
constexpr int64_t kLanes = Part::kLanes;
/// Rows that share each load of the other operands.
constexpr int kRows = 4;

HWY_INLINE V load(const double* from) { return hn::LoadU(D(), from); }
HWY_INLINE void store(V v, double* to) { hn::StoreU(v, D(), to); }
HWY_INLINE V all(double x) { return hn::Set(D(), x); }

void symmetric_rows(RowBlock<double> a, int64_t top, int64_t size, const SymmetricStep& given,
                    double* product) {
  const SymmetricStep step = given;
  for (int64_t first = top; first < top + kLine; first += kRows) {
    V dots[kRows], vs[kRows], ws[kRows], us[kRows];
    EF_UNROLL for (int r = 0; r < kRows; ++r) {
      dots[r] = all(0);
      vs[r] = all(step.v[first + r]);
      ws[r] = all(step.w[first + r]);
      us[r] = all(step.u[first + r]);
    }
    for (int64_t j = top; j < size; j += kLanes) {
      const V v = load(step.v + j), w = load(step.w + j), u = load(step.u + j);
      V mirrored = load(product + j);
      EF_UNROLL for (int r = 0; r < kRows; ++r) {
        const V x = hn::NegMulAdd(ws[r], v, hn::NegMulAdd(vs[r], w, load(a[first + r] + j)));
        store(x, a[first + r] + j);
        dots[r] = hn::MulAdd(x, u, dots[r]);
        mirrored = hn::MulAdd(x, us[r], mirrored);
      }
      if (j >= top + kLine) store(mirrored, product + j);
    }
    EF_UNROLL for (int r = 0; r < kRows; ++r) product[first + r] += sum_of_lanes(D(), dots[r]);
  }
}

template <int Rows>
HWY_INLINE void reflect_some_rows(RowBlock<double> a, int64_t top, int64_t width,
                                  const ReflectionStep& step, double* firsts, double* sum) {
  const int64_t left = step.first / kLine * kLine;
  V multiples[Rows], weights[Rows], shares[Rows];
  EF_UNROLL for (V& dot : multiples) dot = all(0);
  for (int64_t j = left; j < width; j += kLanes) {
    const V u = load(step.u + j);
    EF_UNROLL for (int r = 0; r < Rows; ++r) {
      multiples[r] = hn::MulAdd(load(a[top + r] + j), u, multiples[r]);
    }
  }
  EF_UNROLL for (int r = 0; r < Rows; ++r) {
    const double weight = step.weights[top + r];
    const double multiple = step.tau * (sum_of_lanes(D(), multiples[r]) - weight * step.overlap);
    firsts[top + r] = a[top + r][step.first] - weight * step.pending[step.first] - multiple;
    multiples[r] = all(multiple);
    weights[r] = all(weight);
    shares[r] = all(firsts[top + r]);
  }
  for (int64_t j = left; j < width; j += kLanes) {
    const V pending = load(step.pending + j), u = load(step.u + j);
    V total = load(sum + j);
    EF_UNROLL for (int r = 0; r < Rows; ++r) {
      const V updated = hn::NegMulAdd(weights[r], pending, load(a[top + r] + j));
      const V x = hn::NegMulAdd(multiples[r], u, updated);
      store(x, a[top + r] + j);
      total = hn::MulAdd(shares[r], x, total);
    }
    store(total, sum + j);
  }
}

void reflect_rows(RowBlock<double> a, int64_t top, int64_t end, int64_t width,
                  const ReflectionStep& given, double* firsts, double* sum) {
  const ReflectionStep step = given;
  for (; top + kRows <= end; top += kRows)
    reflect_some_rows<kRows>(a, top, width, step, firsts, sum);
  for (; top < end; ++top) reflect_some_rows<1>(a, top, width, step, firsts, sum);
}

PoleSums pole_sums(const double* weights, const double* poles, double x, int64_t n) {
  V value = all(0), slope = all(0);
  for (int64_t i = 0; i < n; i += kLanes) {
    const Part part(n - i);
    const V inverse = hn::IfThenElseZero(hn::FirstN(D(), HWY_MIN(n - i, kLanes)),
                                         hn::Div(all(1), hn::Sub(part.load(poles + i), all(x))));
    const V term = hn::Mul(part.load(weights + i), inverse);
    value = hn::Add(value, term);
    slope = hn::MulAdd(term, inverse, slope);
  }
  return {sum_of_lanes(D(), value), sum_of_lanes(D(), slope)};
}

void squares_less(const double* x, double origin, double offset, double* out, int64_t n) {
  for (int64_t i = 0; i < n; i += kLanes) {
    const Part part(n - i);
    const V v = part.load(x + i);
    part.store(hn::MulSub(hn::Sub(v, all(origin)), hn::Add(v, all(origin)), all(offset)), out + i);
  }
}

void times_ratio(const double* x, const double* y, const double* z, double* out, int64_t n) {
  for (int64_t i = 0; i < n; i += kLanes) {
    const Part part(n - i);
    part.store(hn::Mul(part.load(x + i), hn::Div(part.load(y + i), part.load(z + i))), out + i);
  }
}

}  // namespace

const DecompositionLoops& target_decomposition_loops() {
  static constexpr DecompositionLoops kLoops{symmetric_rows, reflect_rows, pole_sums, squares_less,
                                             times_ratio};
  return kLoops;
}

}  // namespace ef::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ef::cpu {

HWY_EXPORT(target_decomposition_loops);

const DecompositionLoops& decomposition_loops() {
  return HWY_DYNAMIC_DISPATCH(target_decomposition_loops)();
}

}  // namespace ef::cpu
#endif
