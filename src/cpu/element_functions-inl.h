// What each vectorised ElementOp does to one vector of each operand.

#if defined(EF_CPU_ELEMENT_FUNCTIONS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EF_CPU_ELEMENT_FUNCTIONS_INL_H
#undef EF_CPU_ELEMENT_FUNCTIONS_INL_H
#else
#define EF_CPU_ELEMENT_FUNCTIONS_INL_H
#endif

#include "cpu/element_op.h"
#include "cpu/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ef::cpu::HWY_NAMESPACE {

/// To lanes of the same size, or of half or twice that.
template <class D, class V>
HWY_INLINE hn::Vec<D> converted(D to, V x) {
  using From = hn::TFromV<V>;
  using To = hn::TFromD<D>;
  if constexpr (std::is_same_v<From, To>) {
    return x;
  } else if constexpr (sizeof(From) < sizeof(To)) {
    return hn::PromoteTo(to, x);
  } else if constexpr (sizeof(From) > sizeof(To)) {
    return hn::DemoteTo(to, x);
  } else {
    return hn::ConvertTo(to, x);
  }
}

/// The standard normal distribution at x. The lower tail keeps its relative precision.
template <class D>
struct Gaussian {
  HWY_INLINE Gaussian(D d, hn::Vec<D> x) {
    const auto one = hn::Set(d, 1);
    const auto bell = vector_exp_of_negative(d, hn::Mul(hn::Mul(x, x), hn::Set(d, -0.5)));
    density = hn::Mul(bell, hn::Set(d, 0.3989422804014327));
    if constexpr (kDoubleLanes<D>) {
      const auto scaled = hn::Mul(x, hn::Set(d, -0.7071067811865476));
      cumulative = hn::Mul(vector_erfc(d, scaled), hn::Set(d, 0.5));
    } else {
      const auto u = hn::Div(one, hn::MulAdd(hn::Abs(x), hn::Set(d, 0.25F), one));
      const auto tail =
          hn::Mul(hn::Mul(bell, u), polynomial(d, u, 0.099802658F, 0.0984327495F, 0.104322173F,
                                               0.0307575203F, 0.206700176F, -0.212753281F,
                                               0.30208075F, -0.15563871F, 0.0262959357F));
      cumulative = hn::IfThenElse(hn::Lt(x, hn::Zero(d)), tail, hn::Sub(one, tail));
    }
  }
  hn::Vec<D> density;
  hn::Vec<D> cumulative;
};

template <class D>
HWY_INLINE hn::Vec<D> gelu_tanh_gate(D d, hn::Vec<D> x) {
  return vector_sigmoid(d, hn::Mul(x, polynomial(d, hn::Mul(x, x), kGeluLinear, kGeluCubic)));
}

/// x = r + quarter_turns * pi / 2. This needs fused multiply-adds, and holds where `reducible`.
template <class D>
struct SineParts {
  HWY_INLINE SineParts(D d, hn::Vec<D> x) : reducible(hn::Lt(hn::Abs(x), hn::Set(d, 1e5F))) {
    const auto shifter = hn::Set(d, by_lane<D>(0x1.8p23, 0x1.8p52));
    const auto shifted = hn::MulAdd(x, hn::Set(d, 0.6366197723675814), shifter);
    const auto whole = hn::Sub(shifted, shifter);
    auto r = hn::NegMulAdd(whole, hn::Set(d, by_lane<D>(0x1.921fb6p0, 0x1.921fb54442d18p0)), x);
    r = hn::NegMulAdd(whole, hn::Set(d, by_lane<D>(-0x1.777a5cp-25, 0x1.1a62633145c07p-54)), r);
    r = hn::NegMulAdd(whole, hn::Set(d, by_lane<D>(-0x1.ee59dap-50, -0x1.f1976b8p-110)), r);
    const auto r2 = hn::Mul(r, r);
    if constexpr (kDoubleLanes<D>) {
      const auto tail =
          polynomial(d, r2, -1. / 6, 1. / 120, -1. / 5040, 1. / 362880, -1. / 39916800,
                     1. / 6227020800, -1. / 1307674368000, 1. / 355687428096000);
      sine = hn::MulAdd(hn::Mul(r, r2), tail, r);
      cosine = polynomial(d, r2, 1, -1. / 2, 1. / 24, -1. / 720, 1. / 40320, -1. / 3628800,
                          1. / 479001600, -1. / 87178291200, 1. / 20922789888000);
    } else {
      sine = hn::Mul(r, polynomial(d, r2, 1.0F, -0.166666548F, 0.00833216636F, -0.000195156554F));
      cosine = polynomial(d, r2, 1.0F, -0.5F, 0.0416666227F, -0.00138867421F, 2.43883653e-5F);
    }
    quarter_turns = hn::BitCast(hn::RebindToSigned<D>(), shifted);
  }
  /// sin(x + more * pi / 2).
  HWY_INLINE hn::Vec<D> shifted_sine(int more) const {
    const D d;
    const hn::RebindToSigned<D> di;
    const auto quadrant = hn::Add(quarter_turns, hn::Set(di, more));
    const auto odd = hn::RebindMask(d, hn::TestBit(quadrant, hn::Set(di, 1)));
    const auto sign =
        hn::ShiftLeft<8 * sizeof(hn::TFromD<D>) - 2>(hn::And(quadrant, hn::Set(di, 2)));
    return hn::Xor(hn::IfThenElse(odd, cosine, sine), hn::BitCast(d, sign));
  }

  hn::Mask<D> reducible;
  /// Of r.
  hn::Vec<D> sine, cosine;
  /// Only the low bits count.
  hn::Vec<hn::RebindToSigned<D>> quarter_turns;
};

/// sin(x + QuarterTurns * pi / 2), where `exact` is the same function in <cmath>.
template <int QuarterTurns, class D>
HWY_INLINE hn::Vec<D> shifted_sine(D d, hn::Vec<D> x, double (*exact)(double)) {
  if constexpr (!HWY_NATIVE_FMA) {
    return each_lane(d, x, exact);
  } else {
    const SineParts<D> parts(d, x);
    const auto result = parts.shifted_sine(QuarterTurns);
    if (hn::AllTrue(d, parts.reducible)) return result;
    return hn::IfThenElse(parts.reducible, result, each_lane(d, x, exact));
  }
}

#if HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128
/// (2^exponent * (1 + fraction))^y for float lanes. It works in double, since the exponential
/// magnifies the error of the logarithm.
template <class D, class V>
HWY_INLINE V widened_power(D d, V exponent, V fraction, V y) {
  const hn::Rebind<double, D> wide;
  const auto f = hn::PromoteTo(wide, fraction);
  const auto s = hn::Div(f, hn::Add(f, hn::Set(wide, 2)));
  const auto series =
      polynomial(wide, hn::Mul(s, s), 2., 2. / 3, 2. / 5, 2. / 7, 2. / 9, 2. / 11, 2. / 13);
  const auto logarithm = hn::MulAdd(hn::PromoteTo(wide, exponent),
                                    hn::Set(wide, 0.6931471805599453), hn::Mul(s, series));
  return hn::DemoteTo(d, vector_exp(wide, hn::Mul(logarithm, hn::PromoteTo(wide, y))));
}

/// For float lanes. Those without a normal, positive base and a finite exponent go through <cmath>.
template <class D, class V>
HWY_INLINE V vector_pow(D d, V x, V y) {
  using Limits = std::numeric_limits<float>;
  const hn::Half<D> half;
  const LogParts<D> parts(d, x);
  const auto low = widened_power(half, hn::LowerHalf(half, parts.exponent),
                                 hn::LowerHalf(half, parts.fraction), hn::LowerHalf(half, y));
  const auto high = widened_power(half, hn::UpperHalf(half, parts.exponent),
                                  hn::UpperHalf(half, parts.fraction), hn::UpperHalf(half, y));
  const V result = hn::Combine(d, high, low);
  const V infinity = hn::Set(d, Limits::infinity());
  const auto usual = hn::And(hn::And(hn::Ge(x, hn::Set(d, Limits::min())), hn::Lt(x, infinity)),
                             hn::Lt(hn::Abs(y), infinity));
  if (hn::AllTrue(d, usual)) return result;
  HWY_ALIGN float bases[hn::MaxLanes(D())], exponents[hn::MaxLanes(D())];
  hn::Store(x, d, bases);
  hn::Store(y, d, exponents);
  for (size_t i = 0; i < hn::Lanes(d); ++i) bases[i] = std::pow(bases[i], exponents[i]);
  return hn::IfThenElse(usual, result, hn::Load(d, bases));
}
#endif

template <ElementOp Op, class D, class V>
HWY_INLINE V element_function(D d, V x) {
  using enum ElementOp;
  [[maybe_unused]] const V zero = hn::Zero(d);
  [[maybe_unused]] const V one = hn::Set(d, 1);
  if constexpr (Op == Negative) return hn::Neg(x);
  if constexpr (Op == Abs) return hn::Abs(x);
  if constexpr (Op == Sign) {
    return hn::IfThenElse(hn::Gt(hn::Abs(x), zero), hn::CopySign(one, x), hn::Abs(x));
  }
  if constexpr (Op == Square) return hn::Mul(x, x);
  if constexpr (Op == Reciprocal) return hn::Div(one, x);
  if constexpr (Op == Sqrt) return hn::Sqrt(x);
  if constexpr (Op == Rsqrt) return hn::Div(one, hn::Sqrt(x));
  if constexpr (Op == Exp) return vector_exp(d, x);
  if constexpr (Op == Expm1) return vector_expm1(d, x);
  if constexpr (Op == Log) return vector_log(d, x);
  if constexpr (Op == Log1p) return vector_log1p(d, x);
  if constexpr (Op == Sin) return shifted_sine<0>(d, x, std::sin);
  if constexpr (Op == Cos) return shifted_sine<1>(d, x, std::cos);
  if constexpr (Op == Tanh) return vector_tanh(d, x);
  if constexpr (Op == Erf) return vector_erf(d, x);
  if constexpr (Op == Floor) return hn::Floor(x);
  if constexpr (Op == Ceil) return hn::Ceil(x);
  if constexpr (Op == Round) return hn::Round(x);
  if constexpr (Op == Relu) return hn::IfThenZeroElse(hn::Lt(x, zero), x);
  if constexpr (Op == Relu6) return clamp_or_nan(d, x, 0, 6);
  if constexpr (Op == Sigmoid) return vector_sigmoid(d, x);
  if constexpr (Op == Softplus) return vector_softplus(d, x);
  if constexpr (Op == Silu) return hn::Mul(x, vector_sigmoid(d, x));
  if constexpr (Op == Gelu) return hn::Mul(x, Gaussian<D>(d, x).cumulative);
  if constexpr (Op == GeluTanh) return hn::Mul(x, gelu_tanh_gate(d, x));
}

/// A comparison gives a mask.
template <ElementOp Op, class D, class V>
HWY_INLINE auto element_function(D d, V a, V b) {
  using enum ElementOp;
  [[maybe_unused]] const V zero = hn::Zero(d);
  [[maybe_unused]] const V one = hn::Set(d, 1);
  if constexpr (Op == Add) return hn::Add(a, b);
  if constexpr (Op == Subtract) return hn::Sub(a, b);
  if constexpr (Op == Multiply) return hn::Mul(a, b);
  if constexpr (Op == Divide) return hn::Div(a, b);
  if constexpr (Op == DivideNoNan) return hn::IfThenZeroElse(hn::Eq(b, zero), hn::Div(a, b));
  if constexpr (Op == MultiplyNoNan) return hn::IfThenZeroElse(hn::Eq(b, zero), hn::Mul(a, b));
  if constexpr (Op == FloorDivide) return hn::Floor(hn::Div(a, b));
  if constexpr (Op == Pow) return vector_pow(d, a, b);
  if constexpr (Op == Maximum) return max_or_nan(a, b);
  if constexpr (Op == Minimum) return min_or_nan(a, b);
  if constexpr (Op == SquaredDifference) return hn::Mul(hn::Sub(a, b), hn::Sub(a, b));
  if constexpr (Op == Equal) return hn::Eq(a, b);
  if constexpr (Op == NotEqual) return hn::Not(hn::Eq(a, b));
  if constexpr (Op == Less) return hn::Lt(a, b);
  if constexpr (Op == LessEqual) return hn::Le(a, b);
  if constexpr (Op == And) return hn::And(a, b);
  if constexpr (Op == Or) return hn::Or(a, b);
  if constexpr (Op == Xor) return hn::Xor(a, b);
  if constexpr (Op == LeakyRelu) return hn::IfThenElse(hn::Gt(a, zero), a, hn::Mul(a, b));
  if constexpr (Op == Elu) {
    return hn::IfThenElse(hn::Lt(a, zero), hn::Mul(b, vector_expm1(d, a)), a);
  }
  if constexpr (Op == ReluGrad) return hn::IfThenElseZero(hn::Gt(b, zero), a);
  if constexpr (Op == Relu6Grad) {
    return hn::IfThenElseZero(hn::And(hn::Gt(b, zero), hn::Lt(b, hn::Set(d, 6))), a);
  }
  if constexpr (Op == SigmoidGrad) return hn::Mul(hn::Mul(a, b), hn::Sub(one, b));
  if constexpr (Op == TanhGrad) return hn::Mul(a, hn::NegMulAdd(b, b, one));
  if constexpr (Op == SoftplusGrad) return hn::Mul(a, vector_sigmoid(d, b));
  if constexpr (Op == SiluGrad) {
    const V gate = vector_sigmoid(d, b);
    return hn::Mul(hn::Mul(a, gate), hn::MulAdd(b, hn::Sub(one, gate), one));
  }
  if constexpr (Op == GeluGrad) {
    const Gaussian<D> gaussian(d, b);
    return hn::Mul(a, hn::MulAdd(b, gaussian.density, gaussian.cumulative));
  }
  if constexpr (Op == GeluTanhGrad) {
    // The gate is flat long before 100, and the cubic's slope would overflow.
    const V x = clamp_or_nan(d, b, -100, 100);
    const V gate = gelu_tanh_gate(d, x);
    const V slope = hn::Mul(x, polynomial(d, hn::Mul(x, x), kGeluLinear, 3 * kGeluCubic));
    return hn::Mul(hn::Mul(a, gate), hn::MulAdd(slope, hn::Sub(one, gate), one));
  }
}

template <ElementOp Op, class D, class V>
HWY_INLINE V element_function(D d, V grad, V y, V alpha) {
  if constexpr (Op == ElementOp::LeakyReluGrad) {
    return hn::IfThenElse(hn::Gt(y, hn::Zero(d)), grad, hn::Mul(grad, alpha));
  } else {
    static_assert(Op == ElementOp::EluGrad);
    return hn::IfThenElse(hn::Lt(y, hn::Zero(d)), hn::Mul(grad, hn::Add(y, alpha)), grad);
  }
}

}  // namespace ef::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
