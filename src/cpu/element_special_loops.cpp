// Vector loops for the functions whose formulas hold only for usual operands. Any other lane goes
// through the scalar loop, which has the special cases.
#include "cpu/target.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/element_special_loops.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <hwy/contrib/math/math-inl.h>

#include <utility>

#include "cpu/element_functions-inl.h"
#include "cpu/vector_loop-inl.h"

#if HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128
HWY_BEFORE_NAMESPACE();
namespace ef::cpu::HWY_NAMESPACE {
namespace {

using enum ElementOp;

/// Operands are unusual from here on, so that their squares are finite.
constexpr float kHuge = 1e18F;

template <class D>
struct Partial {
  hn::Vec<D> value;
  hn::Mask<D> holds;
};

template <class D>
HWY_INLINE hn::Mask<D> is_below(D d, hn::Vec<D> x, hn::TFromD<D> limit) {
  return hn::Lt(hn::Abs(x), hn::Set(d, limit));
}

/// The caller gives 1 + x too, since it may know more of its digits.
template <class D, class V>
HWY_INLINE Partial<D> inverse_erf(D d, V x, V one_plus_x) {
  const V one = hn::Set(d, 1);
  const V logarithm = vector_log(d, hn::Mul(hn::Sub(one, x), one_plus_x));
  const V t = hn::MulSub(logarithm, hn::Set(d, -1. / 3), one);
  V ratio;
  if constexpr (kDoubleLanes<D>) {
    ratio = polynomial(d, t, 1.6235420064648298, 0.7248912124984749, -0.05164321698905371,
                       -0.022576907976551548, 0.015799967277511966, -0.0030900907012091023,
                       -0.0012742935284965119, 0.0009841181254748599, -0.00015542173302415948,
                       -0.00010761048394638062, 6.559147704275708e-05, -5.566942132589193e-06,
                       -9.209095952234993e-06, 4.303022343838663e-06, 2.9610315901774704e-08,
                       -7.594836362330169e-07, 2.728732674903525e-07, 3.5392072457962174e-08,
                       -6.29741653302746e-08, 1.4963424189401708e-08, 7.1169767139452206e-09,
                       -4.0964285191008486e-09, -3.2035603189848607e-10, 4.082529185839612e-10);
  } else {
    ratio = polynomial(d, t, 1.62354201F, 0.724891244F, -0.0516433049F, -0.022577515F,
                       0.0158017321F, -0.00308707813F, -0.00128425611F, 0.000979098662F,
                       -0.000132303205F, -0.000107009753F, 4.18032645e-05F);
  }
  return {hn::Mul(x, ratio), hn::Le(t, one)};
}

/// Gamma(x) = Gamma(shifted) / product, where `shifted` is large enough for Stirling's series.
template <class D>
struct ShiftedGamma {
  HWY_INLINE ShiftedGamma(D d, hn::Vec<D> x)
      : holds(hn::And(hn::Gt(x, hn::Zero(d)), is_below(d, x, kHuge))),
        shifted(x),
        product(hn::Set(d, 1)),
        slope(hn::Zero(d)) {
    for (int i = 1; i <= 10; ++i) {
      slope = hn::MulAdd(slope, shifted, product);
      product = hn::Mul(product, shifted);
      shifted = hn::Add(x, hn::Set(d, i));
    }
    inverse = hn::Div(hn::Set(d, 1), shifted);
  }

  hn::Mask<D> holds;
  /// `slope` is the product's, and `inverse` is that of `shifted`.
  hn::Vec<D> shifted, product, slope, inverse;
};

/// Near its roots at 1 and 2, this is precise enough only for a float.
template <class D, class V>
HWY_INLINE Partial<D> log_gamma(D d, V x) {
  const ShiftedGamma<D> g(d, x);
  const V series = polynomial(d, hn::Mul(g.inverse, g.inverse), 1. / 12, -1. / 360, 1. / 1260,
                              -1. / 1680, 1. / 1188, -691. / 360360, 1. / 156);
  const V main =
      hn::MulSub(hn::Sub(g.shifted, hn::Set(d, 0.5)), vector_log(d, g.shifted), g.shifted);
  const V rest = hn::MulAdd(series, g.inverse, hn::Set(d, 0.9189385332046728));
  const auto is_root = hn::Or(hn::Eq(x, hn::Set(d, 1)), hn::Eq(x, hn::Set(d, 2)));
  return {hn::IfThenZeroElse(is_root, hn::Add(hn::Sub(main, vector_log(d, g.product)), rest)),
          g.holds};
}

template <class D, class V>
HWY_INLINE Partial<D> digamma(D d, V x) {
  const ShiftedGamma<D> g(d, x);
  const V series = polynomial(d, hn::Mul(g.inverse, g.inverse), 1. / 12, -1. / 120, 1. / 252,
                              -1. / 240, 1. / 132, -691. / 32760, 1. / 12, -3617. / 8160);
  const V at_shifted = hn::NegMulAdd(hn::MulAdd(series, g.inverse, hn::Set(d, 0.5)), g.inverse,
                                     vector_log(d, g.shifted));
  return {hn::Sub(at_shifted, hn::Div(g.slope, g.product)), g.holds};
}

/// Exact, as fmod is.
template <class D, class V>
HWY_INLINE Partial<D> truncated_remainder(D d, V a, V b) {
  const V divisor = hn::Abs(b);
  const V quotient = hn::Trunc(hn::Div(hn::Abs(a), divisor));
  // Rounding may have made the quotient too large by one.
  const V rest = hn::NegMulAdd(quotient, divisor, hn::Abs(a));
  const V size = hn::Add(rest, hn::IfThenElseZero(hn::Lt(rest, hn::Zero(d)), divisor));
  return {hn::CopySign(size, a),
          hn::And(is_below(d, quotient, by_lane<D>(0x1p23, 0x1p52)), is_below(d, b, kHuge))};
}

/// A number as the sum of two doubles, of which the second holds what rounding took from the first.
/// Products that must be rounded are multiply-adds, since a compiler may fuse a plain one into what
/// follows.
template <class D, class V = hn::Vec<D>>
struct Extended {
  /// For `a` zero, or no smaller than `b`.
  static HWY_INLINE Extended sum(V a, V b) {
    const V high = hn::Add(a, b);
    return {high, hn::Add(hn::Sub(a, high), b)};
  }
  /// The same condition holds.
  HWY_INLINE Extended plus(Extended other) const {
    const Extended total = sum(high, other.high);
    return {total.high, hn::Add(total.low, hn::Add(low, other.low))};
  }
  HWY_INLINE Extended times(Extended other) const {
    const V product = hn::MulAdd(high, other.high, hn::Zero(D()));
    const V lost = hn::MulSub(high, other.high, product);
    return {product, hn::MulAdd(high, other.low, hn::MulAdd(low, other.high, lost))};
  }

  V high, low;
};

/// For a normal x > 0, to about 63 bits.
template <class D, class V>
HWY_INLINE Extended<D> extended_log(D d, V x) {
  using Number = Extended<D>;
  const LogParts<D> parts(d, x);
  // log(1 + f) = 2 atanh(s), for s = f / (2 + f).
  const V f = parts.fraction;
  const Number divisor = Number::sum(hn::Set(d, 2), f);
  const V inverse = hn::Div(hn::Set(d, 1), divisor.high);
  const V ratio = hn::MulAdd(f, inverse, hn::Zero(d));
  const V remainder = hn::NegMulAdd(ratio, divisor.low, hn::NegMulAdd(ratio, divisor.high, f));
  const Number s{ratio, hn::Mul(remainder, inverse)};
  const Number square = s.times(s);
  const V tail = polynomial(d, square.high, 2. / 5, 2. / 7, 2. / 9, 2. / 11, 2. / 13, 2. / 15,
                            2. / 17, 2. / 19, 2. / 21, 2. / 23, 2. / 25);
  const Number series = Number{hn::Set(d, 2. / 3), hn::Set(d, 3.700743415417188e-17)}.plus(
      square.times({tail, hn::Zero(d)}));
  const Number of_fraction =
      Number{hn::Add(s.high, s.high), hn::Add(s.low, s.low)}.plus(square.times(s).times(series));
  const Number log_two{hn::Set(d, 0.6931471805599453), hn::Set(d, 2.3190468138462996e-17)};
  return log_two.times({parts.exponent, hn::Zero(d)}).plus(of_fraction);
}

/// For double lanes, within 1 ulp. Powers that a double can hold, such as 10^2, are exact.
template <class D, class V>
HWY_INLINE Partial<D> precise_power(D d, V base, V exponent) {
  using Number = Extended<D>;
  const V one = hn::Set(d, 1), zero = hn::Zero(d), size = hn::Abs(base);
  const Number logarithm = extended_log(d, size).times({exponent, zero});
  const V shifter = hn::Set(d, 0x1.8p52);
  const V shifted = hn::MulAdd(logarithm.high, hn::Set(d, 1.4426950408889634), shifter);
  const V whole = hn::Sub(shifted, shifter);
  const V r = hn::MulAdd(whole, hn::Set(d, -0.6931471805599453), logarithm.high);
  const V rest = hn::MulAdd(whole, hn::Set(d, -2.3190468138462996e-17), logarithm.low);
  const V tail =
      polynomial(d, r, 1. / 6, 1. / 24, 1. / 120, 1. / 720, 1. / 5040, 1. / 40320, 1. / 362880,
                 1. / 3628800, 1. / 39916800, 1. / 479001600, 1. / 6227020800, 1. / 87178291200);
  const Number curve = Number{r, zero}.times({r, zero}).times(
      Number::sum(hn::Set(d, 0.5), hn::MulAdd(r, tail, zero)));
  const Number rising = Number::sum(one, r).plus(curve);
  const hn::RebindToSigned<D> di;
  const V scale = power_of_two(d, hn::Sub(hn::BitCast(di, shifted), hn::BitCast(di, shifter)));
  const V value = hn::Mul(hn::Add(rising.high, hn::MulAdd(rising.high, rest, rising.low)), scale);

  const V half = hn::Mul(exponent, hn::Set(d, 0.5));
  const auto is_normal = hn::And(hn::Ge(size, hn::Set(d, 0x1p-1022)), is_below(d, size, 0x1p1023));
  const auto is_real = hn::Or(hn::Gt(base, zero), hn::Eq(hn::Floor(exponent), exponent));
  return {hn::IfThenElse(hn::Eq(hn::Floor(half), half), value, hn::CopySignToAbs(value, base)),
          hn::And(hn::And(is_normal, is_real), is_below(d, logarithm.high, 128))};
}

template <ElementOp Op, class D, class V>
HWY_INLINE Partial<D> special_function(D d, V x) {
  [[maybe_unused]] const V one = hn::Set(d, 1), half = hn::Set(d, 0.5F), size = hn::Abs(x);
  if constexpr (Op == Tan) {
    const SineParts<D> parts(d, x);
    return {hn::Div(parts.shifted_sine(0), parts.shifted_sine(1)), parts.reducible};
  }
  if constexpr (Op == Asin) return {hn::Asin(d, x), is_below(d, x, 1)};
  if constexpr (Op == Acos) return {hn::Acos(d, x), is_below(d, x, 1)};
  if constexpr (Op == Atan) return {hn::Atan(d, x), is_below(d, x, kHuge)};
  if constexpr (Op == Sinh) {
    const V less_one = vector_expm1(d, size);
    const V twice = hn::Add(less_one, hn::Div(less_one, hn::Add(less_one, one)));
    return {hn::CopySign(hn::Mul(twice, half), x), is_below(d, x, 88)};
  }
  if constexpr (Op == Cosh) {
    const V rising = vector_exp(d, size);
    return {hn::MulAdd(rising, half, hn::Div(half, rising)), is_below(d, x, 88)};
  }
  if constexpr (Op == Asinh) {
    const V excess = hn::Div(hn::Mul(x, x), hn::Add(one, hn::Sqrt(hn::MulAdd(x, x, one))));
    return {hn::CopySign(vector_log1p(d, hn::Add(size, excess)), x), is_below(d, x, kHuge)};
  }
  if constexpr (Op == Acosh) {
    const V above = hn::Sub(x, one);
    return {vector_log1p(d, hn::Add(above, hn::Sqrt(hn::Mul(above, hn::Add(x, one))))),
            hn::And(hn::Ge(x, one), is_below(d, x, kHuge))};
  }
  if constexpr (Op == Atanh) {
    const V twice = vector_log1p(d, hn::Div(hn::Add(size, size), hn::Sub(one, size)));
    return {hn::CopySign(hn::Mul(twice, half), x), is_below(d, x, 1)};
  }
  if constexpr (Op == Erfc) return {vector_erfc(d, x), hn::Eq(x, x)};
  if constexpr (Op == Erfinv) return inverse_erf(d, x, hn::Add(hn::Set(d, 1), x));
  if constexpr (Op == Ndtri) {
    const V doubled = hn::Add(x, x);
    const Partial<D> result = inverse_erf(d, hn::Sub(doubled, hn::Set(d, 1)), doubled);
    return {hn::Mul(result.value, hn::Set(d, 1.4142135623730951)), result.holds};
  }
  if constexpr (Op == Lgamma) return log_gamma(d, x);
}

template <ElementOp Op, class D, class V>
HWY_INLINE Partial<D> special_function(D d, V a, V b) {
  const V zero = hn::Zero(d);
  if constexpr (Op == Atan2) {
    const V ratio = hn::Div(a, b), angle = hn::Atan(d, ratio);
    const V half_turn = hn::CopySign(hn::Set(d, 3.141592653589793), a);
    return {hn::IfThenElse(hn::Lt(b, zero), hn::Add(angle, half_turn), angle),
            is_below(d, ratio, kHuge)};
  }
  if constexpr (Op == Polygamma) {
    const Partial<D> result = digamma(d, b);
    return {result.value, hn::And(result.holds, hn::Eq(a, zero))};
  }
  if constexpr (Op == Pow) return precise_power(d, a, b);
  if constexpr (Op == TruncateMod) return truncated_remainder(d, a, b);
  if constexpr (Op == FloorMod) {
    const auto [rest, holds] = truncated_remainder(d, a, b);
    const auto signs_differ = hn::Lt(hn::Mul(rest, hn::CopySign(hn::Set(d, 1), b)), zero);
    return {hn::IfThenElse(signs_differ, hn::Add(rest, b), rest), holds};
  }
  // These two are for integers, of which only -2^31 / -1 does not fit.
  if constexpr (Op == FloorDivide || Op == TruncateDivide) {
    const V ratio = hn::Div(a, b);
    return {Op == FloorDivide ? hn::Floor(ratio) : hn::Trunc(ratio), is_below(d, ratio, 0x1p31F)};
  }
}

/// Computes elements of type T in lanes of type Lane.
template <ElementOp Op, class T, class Lane, int OperandCount>
struct SpecialLoop {
  static inline ElementLoop scalar_loop;

  static void run(LoopOperands operands, void* out, size_t count) {
    const hn::ScalableTag<Lane> d;
    const hn::Rebind<T, decltype(d)> stored;
    const LoopOperand a = operands[0], b = operands[OperandCount - 1];
    for (size_t i = 0; i < count; i += hn::Lanes(d)) {
      const size_t lanes = HWY_MIN(hn::Lanes(d), count - i);
      const bool whole = lanes == hn::Lanes(d);
      const auto load = [&](const T* from) EF_LOOP_BODY {
        return converted(d, whole ? hn::LoadU(stored, from) : load_partial(stored, from, lanes));
      };
      // An implicit constructor would not be compiled for this instruction set, which NEON's needs.
      Partial<hn::ScalableTag<Lane>> result{hn::Zero(d), hn::FirstN(d, 0)};
      if constexpr (OperandCount == 1) {
        result = special_function<Op>(d, load(a.at<T>(i)));
      } else {
        result = special_function<Op>(d, load(a.at<T>(i)), load(b.at<T>(i)));
      }
      const auto values = converted(stored, hn::IfThenElseZero(result.holds, result.value));
      T* to = static_cast<T*>(out) + i;
      if (whole && hn::AllTrue(d, result.holds)) {
        hn::StoreU(values, stored, to);
        continue;
      }
      HWY_ALIGN T found[hn::MaxLanes(decltype(d)())];
      HWY_ALIGN Lane holds[hn::MaxLanes(decltype(d)())];
      hn::Store(values, stored, found);
      hn::Store(hn::IfThenElseZero(result.holds, hn::Set(d, 1)), d, holds);
      for (size_t lane = 0; lane < lanes; ++lane) {
        const LoopOperand elements[] = {{a.at<T>(i + lane), 0}, {b.at<T>(i + lane), 0}};
        if (holds[lane] == 0) scalar_loop(elements, found + lane, 1);
        to[lane] = found[lane];
      }
    }
  }
};

template <class T, class Lane, int OperandCount, ElementOp... Ops>
void replace_loops(ElementLoops& loops) {
  ((SpecialLoop<Ops, T, Lane, OperandCount>::scalar_loop =
        std::exchange(loops.of(Ops, dtype_of<T>()), SpecialLoop<Ops, T, Lane, OperandCount>::run)),
   ...);
}

template <class T>
void replace_float_loops(ElementLoops& loops) {
  replace_loops<T, T, 1, Asin, Acos, Atan, Sinh, Cosh, Asinh, Acosh, Atanh, Erfinv, Ndtri>(loops);
  replace_loops<T, T, 2, Atan2>(loops);
  replace_loops<T, double, 2, Polygamma>(loops);
  if constexpr (HWY_NATIVE_FMA) {
    replace_loops<T, T, 1, Tan>(loops);
    replace_loops<T, double, 1, Erfc>(loops);
    replace_loops<T, T, 2, FloorMod, TruncateMod>(loops);
  }
}

}  // namespace

void add_special_loops(ElementLoops& loops) {
  replace_float_loops<float>(loops);
  replace_float_loops<double>(loops);
  replace_loops<float, double, 1, Lgamma>(loops);
  if constexpr (HWY_NATIVE_FMA) replace_loops<double, double, 2, Pow>(loops);
  replace_loops<int32_t, double, 2, FloorDivide, TruncateDivide, FloorMod, TruncateMod>(loops);
}

}  // namespace ef::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif
