// Vector mathematics for kernels, on float and double lanes. Include it after hwy/highway.h.
// Each function is within 4 ulp wherever the result is a normal number, and treats NaN and
// infinities as <cmath> does.

#if defined(EF_CPU_VECTOR_MATH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EF_CPU_VECTOR_MATH_INL_H
#undef EF_CPU_VECTOR_MATH_INL_H
#else
#define EF_CPU_VECTOR_MATH_INL_H
#endif

#include <hwy/highway.h>

#include <cmath>
#include <cstring>
#include <limits>
#include <type_traits>

HWY_BEFORE_NAMESPACE();
namespace ef::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// Whether the lanes that a mask leaves out are safe from loads and stores.
template <class D>
inline constexpr bool kMasksMemory =
    !HWY_IS_ASAN && (HWY_TARGET == HWY_AVX3 ? sizeof(hn::TFromD<D>) != 2
                                            : HWY_TARGET == HWY_AVX2 && sizeof(hn::TFromD<D>) >= 4);

/// The first `count` lanes (0 to all) from memory and zero in the others. Reads nothing beyond.
template <class D>
HWY_INLINE hn::Vec<D> load_partial(D d, const hn::TFromD<D>* from, size_t count) {
  if constexpr (kMasksMemory<D>) {
    return hn::MaskedLoad(hn::FirstN(d, count), d, from);
  } else {
    HWY_ALIGN hn::TFromD<D> lanes[hn::MaxLanes(D())] = {};
    std::memcpy(lanes, from, count * sizeof(*from));
    return hn::Load(d, lanes);
  }
}

/// The same, with `fill` in the other lanes.
template <class D>
HWY_INLINE hn::Vec<D> load_partial_or(D d, const hn::TFromD<D>* from, size_t count,
                                      hn::Vec<D> fill) {
  return hn::IfThenElse(hn::FirstN(d, count), load_partial(d, from, count), fill);
}

/// Writes the first `count` lanes (0 to all), and touches nothing beyond.
template <class D>
HWY_INLINE void store_partial(hn::Vec<D> v, D d, hn::TFromD<D>* to, size_t count) {
  if constexpr (kMasksMemory<D>) {
    hn::BlendedStore(v, hn::FirstN(d, count), d, to);
  } else {
    HWY_ALIGN hn::TFromD<D> lanes[hn::MaxLanes(D())];
    hn::Store(v, d, lanes);
    std::memcpy(to, lanes, count * sizeof(*to));
  }
}

template <class D>
HWY_INLINE hn::TFromD<D> sum_of_lanes(D d, hn::Vec<D> v) {
  return hn::GetLane(hn::SumOfLanes(d, v));
}

/// The greater and the lesser operand, or NaN if either is NaN.
template <class V>
HWY_INLINE V max_or_nan(V a, V b) {
  return hn::IfThenElse(hn::Or(hn::Gt(a, b), hn::Not(hn::Eq(a, a))), a, b);
}
template <class V>
HWY_INLINE V min_or_nan(V a, V b) {
  return hn::IfThenElse(hn::Or(hn::Lt(a, b), hn::Not(hn::Eq(a, a))), a, b);
}

/// Clamps to [low, high], and keeps NaN.
template <class D>
HWY_INLINE hn::Vec<D> clamp_or_nan(D d, hn::Vec<D> x, hn::TFromD<D> low, hn::TFromD<D> high) {
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
  // These instructions return their second operand if either is NaN.
  return hn::Min(hn::Set(d, high), hn::Max(hn::Set(d, low), x));
#else
  return min_or_nan(max_or_nan(x, hn::Set(d, low)), hn::Set(d, high));
#endif
}

/// first + x * (second + x * (...)).
template <class D, class... Rest>
HWY_INLINE hn::Vec<D> polynomial(D d, hn::Vec<D> x, hn::TFromD<D> first, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return hn::Set(d, first);
  } else {
    return hn::MulAdd(polynomial(d, x, rest...), x, hn::Set(d, first));
  }
}

template <class D>
HWY_INLINE hn::Vec<D> each_lane(D d, hn::Vec<D> x, double (*function)(double)) {
  HWY_ALIGN hn::TFromD<D> lanes[hn::MaxLanes(D())];
  hn::Store(x, d, lanes);
  for (auto& lane : lanes) lane = function(lane);
  return hn::Load(d, lanes);
}

template <class D>
inline constexpr bool kDoubleLanes = std::is_same_v<hn::TFromD<D>, double>;

/// `for_float` or `for_double`, as the lanes are.
template <class D>
constexpr hn::TFromD<D> by_lane(double for_float, double for_double) {
  return static_cast<hn::TFromD<D>>(kDoubleLanes<D> ? for_double : for_float);
}

/// exp(x) = 2^n * (1 + fraction), for x of moderate size.
template <class D>
struct ExpParts {
  HWY_INLINE ExpParts(D d, hn::Vec<D> x) {
    // Adding this rounds to an integer, and leaves it in the low bits.
    const auto shifter = hn::Set(d, by_lane<D>(0x1.8p23, 0x1.8p52));
    const auto shifted = hn::MulAdd(x, hn::Set(d, 1.4426950408889634), shifter);
    const auto whole = hn::Sub(shifted, shifter);
    // log(2) in two parts, the first so short that its product with `whole` is exact.
    auto r = hn::MulAdd(whole, hn::Set(d, by_lane<D>(-0.693359375, -0.6931471803691238)), x);
    r = hn::MulAdd(whole, hn::Set(d, by_lane<D>(2.12194440e-4, -1.9082149292705877e-10)), r);
    hn::Vec<D> tail;
    if constexpr (kDoubleLanes<D>) {
      tail = polynomial(d, r, 1. / 2, 1. / 6, 1. / 24, 1. / 120, 1. / 720, 1. / 5040, 1. / 40320,
                        1. / 362880, 1. / 3628800, 1. / 39916800, 1. / 479001600, 1. / 6227020800);
    } else {
      tail = polynomial(d, r, 0.5F, 0.16666542F, 0.041666273F, 0.00836666953F, 0.001394719F);
    }
    fraction = hn::MulAdd(hn::Mul(r, r), tail, r);
    n = hn::Sub(hn::BitCast(hn::RebindToSigned<D>(), shifted),
                hn::BitCast(hn::RebindToSigned<D>(), shifter));
  }
  hn::Vec<hn::RebindToSigned<D>> n;
  hn::Vec<D> fraction;
};

/// For the exponent of a normal number. One less gives zero, and one more infinity.
template <class D>
HWY_INLINE hn::Vec<D> power_of_two(D d, hn::Vec<hn::RebindToSigned<D>> n) {
  using Limits = std::numeric_limits<hn::TFromD<D>>;
  const auto biased = hn::Add(n, hn::Set(hn::RebindToSigned<D>(), Limits::max_exponent - 1));
  return hn::BitCast(d, hn::ShiftLeft<Limits::digits - 1>(biased));
}

template <class D>
HWY_INLINE hn::Vec<D> vector_exp(D d, hn::Vec<D> x) {
  const ExpParts<D> parts(d, clamp_or_nan(d, x, by_lane<D>(-104, -746), by_lane<D>(89, 710)));
  // Two factors reach both overflow and underflow, which one could not.
  const auto half = hn::ShiftRight<1>(parts.n);
  const auto scale = power_of_two(d, half);
  return hn::Mul(hn::MulAdd(parts.fraction, scale, scale), power_of_two(d, hn::Sub(parts.n, half)));
}

/// A quicker exp(x), for x <= 0.
template <class D>
HWY_INLINE hn::Vec<D> vector_exp_of_negative(D d, hn::Vec<D> x) {
  const auto lowest = hn::Set(d, by_lane<D>(-88, -709));
  const ExpParts<D> parts(d, hn::IfThenElse(hn::Lt(x, lowest), lowest, x));
  const auto scale = power_of_two(d, parts.n);
  return hn::MulAdd(parts.fraction, scale, scale);
}

template <class D>
HWY_INLINE hn::Vec<D> vector_expm1(D d, hn::Vec<D> x) {
  const ExpParts<D> parts(d, clamp_or_nan(d, x, -40, by_lane<D>(89, 710)));
  // Working at half scale keeps the largest results in range, but would flush the smallest.
  const auto scale = power_of_two(d, hn::Sub(parts.n, hn::Set(hn::RebindToSigned<D>(), 1)));
  const auto half = hn::MulAdd(parts.fraction, scale, hn::Sub(scale, hn::Set(d, 0.5F)));
  return hn::IfThenElse(hn::Lt(hn::Abs(x), hn::Set(d, 1e-30F)), x, hn::Add(half, half));
}

/// x = 2^exponent * (1 + fraction) with 1 + fraction in [sqrt(1/2), sqrt(2)), for normal x > 0.
template <class D>
struct LogParts {
  HWY_INLINE LogParts(D d, hn::Vec<D> x) {
    const hn::RebindToSigned<D> di;
    const auto bits = hn::BitCast(di, x);
    constexpr int kFractionBits = std::numeric_limits<hn::TFromD<D>>::digits - 1;
    const auto lowest = hn::BitCast(di, hn::Set(d, 0.7071067811865476));
    const auto n = hn::ShiftRight<kFractionBits>(hn::Sub(bits, lowest));
    exponent = hn::ConvertTo(d, n);
    const auto scaled = hn::BitCast(d, hn::Sub(bits, hn::ShiftLeft<kFractionBits>(n)));
    fraction = hn::Sub(scaled, hn::Set(d, 1));
  }
  hn::Vec<D> exponent;
  hn::Vec<D> fraction;
};

/// (log(1 + f) - f) / f^2 for the fraction of LogParts, lowest power first.
inline constexpr float kLogSeries[] = {-0.499999881F, 0.333333075F,  -0.250015259F,
                                       0.200030282F,  -0.166110814F, 0.141631678F,
                                       -0.132091239F, 0.130069897F,  -0.0782518834F};

template <class D>
HWY_INLINE hn::Vec<D> vector_log(D d, hn::Vec<D> x) {
  using Limits = std::numeric_limits<hn::TFromD<D>>;
  const LogParts<D> parts(d, x);
  const auto f = parts.fraction;
  hn::Vec<D> of_fraction;
  if constexpr (kDoubleLanes<D>) {
    // log(1 + f) = 2 atanh(s), whose first term 2 s is f - s f.
    const auto s = hn::Div(f, hn::Add(f, hn::Set(d, 2)));
    const auto s2 = hn::Mul(s, s);
    const auto tail = polynomial(d, s2, 2. / 3, 2. / 5, 2. / 7, 2. / 9, 2. / 11, 2. / 13, 2. / 15,
                                 2. / 17, 2. / 19, 2. / 21);
    const auto rest = hn::MulAdd(parts.exponent, hn::Set(d, 2.3190468138462996e-17),
                                 hn::Mul(s, hn::MulSub(s2, tail, f)));
    of_fraction = hn::Add(f, rest);
  } else {
    const auto& c = kLogSeries;
    const auto tail = polynomial(d, f, c[0], c[1], c[2], c[3], c[4], c[5], c[6], c[7], c[8]);
    of_fraction = hn::MulAdd(hn::Mul(f, f), tail, f);
  }
  const auto result = hn::MulAdd(parts.exponent, hn::Set(d, 0.6931471805599453), of_fraction);
  const auto special = hn::IfThenElse(hn::Lt(x, hn::Zero(d)), hn::Set(d, Limits::quiet_NaN()),
                                      hn::Set(d, -Limits::infinity()));
  const auto finite = hn::IfThenElse(hn::Lt(x, hn::Set(d, Limits::min())), special, result);
  return hn::IfThenElse(hn::Lt(x, hn::Set(d, Limits::infinity())), finite, x);
}

template <class D>
HWY_INLINE hn::Vec<D> vector_log1p(D d, hn::Vec<D> x) {
  // The second term puts back what rounding took from 1 + x. It matters only near x = 0, where
  // 2 - sum stands in for 1 / sum.
  const auto one = hn::Set(d, 1);
  const auto sum = hn::Add(x, one);
  const auto lost = hn::Mul(hn::Sub(x, hn::Sub(sum, one)), hn::Sub(one, x));
  return hn::Add(vector_log(d, sum), hn::IfThenElseZero(hn::Lt(hn::Abs(x), one), lost));
}

template <class D>
HWY_INLINE hn::Vec<D> vector_tanh(D d, hn::Vec<D> x) {
  const auto size = clamp_or_nan(d, hn::Abs(x), 0, 20);
  const ExpParts<D> parts(d, hn::Add(size, size));
  const auto scale = power_of_two(d, parts.n);
  const auto less_one = hn::MulAdd(parts.fraction, scale, hn::Sub(scale, hn::Set(d, 1)));
  return hn::CopySignToAbs(hn::Div(less_one, hn::Add(less_one, hn::Set(d, 2))), x);
}

template <class D>
HWY_INLINE hn::Vec<D> vector_sigmoid(D d, hn::Vec<D> x) {
  const auto one = hn::Set(d, 1);
  // The upper bound makes the scale infinite, and so the result zero.
  const ExpParts<D> parts(d, clamp_or_nan(d, hn::Neg(x), -40, by_lane<D>(88.8, 709.9)));
  return hn::Div(one, hn::MulAdd(hn::Add(parts.fraction, one), power_of_two(d, parts.n), one));
}

/// log(1 + exp(x)).
template <class D>
HWY_INLINE hn::Vec<D> vector_softplus(D d, hn::Vec<D> x) {
  const auto small = vector_exp_of_negative(d, hn::Neg(hn::Abs(x)));
  const auto positive = hn::IfThenZeroElse(hn::Lt(x, hn::Zero(d)), x);
  if constexpr (kDoubleLanes<D>) {
    return hn::Add(positive, vector_log1p(d, small));
  } else {
    // log(1 + t) / t on [0, 1].
    return hn::MulAdd(
        small,
        polynomial(d, small, 0.99999994F, -0.499994934F, 0.333190948F, -0.248429716F, 0.191059664F,
                   -0.136631593F, 0.0782249272F, -0.0295046102F, 0.00523253763F),
        positive);
  }
}

/// For double lanes, within 8 ulp.
template <class D>
HWY_INLINE hn::Vec<D> vector_erfc(D d, hn::Vec<D> x) {
  if constexpr (!HWY_NATIVE_FMA) return each_lane(d, x, std::erfc);
  const auto four = hn::Set(d, 4);
  const auto size = clamp_or_nan(d, hn::Abs(x), 0, 27);
  const auto u = hn::Div(four, hn::Add(size, four));
  // exp(size^2) erfc(size) / u.
  const auto scaled = polynomial(
      d, hn::MulAdd(u, hn::Set(d, 2), hn::Set(d, -1)), 0.27399891525012277, 0.24413718227022052,
      0.19330217556631163, 0.13521345782830507, 0.08271289696937976, 0.04350273431014398,
      0.019095378729843984, 0.006592513331903982, 0.0015280138878833057, 7.023975040875711e-05,
      -0.00011376301742176108, -4.4203419633318765e-05, -9.093348480082289e-07,
      4.716057754398525e-06, 1.17474491093388e-06, -3.5806792615668375e-07, -2.1287602148327444e-07,
      2.1829285910376898e-08, 3.163666549115587e-08, -2.5916291807088857e-09,
      -3.6319118392480147e-09, 7.762512432519364e-10);
  // The exponential would magnify what rounding takes from the square. That is a multiply-add,
  // since a compiler may fuse a plain product into what follows.
  const auto square = hn::MulAdd(size, size, hn::Zero(d));
  const auto bell = vector_exp_of_negative(d, hn::Neg(square));
  const auto exact_bell = hn::NegMulAdd(bell, hn::MulSub(size, size, square), bell);
  const auto tail = hn::Mul(exact_bell, hn::Mul(u, scaled));
  return hn::IfThenElse(hn::Lt(x, hn::Zero(d)), hn::Sub(hn::Set(d, 2), tail), tail);
}

template <class D>
HWY_INLINE hn::Vec<D> vector_erf(D d, hn::Vec<D> x) {
  if constexpr (kDoubleLanes<D>) {
    const auto one = hn::Set(d, 1);
    const auto near = hn::Mul(
        x,
        polynomial(d, hn::Mul(x, x), 1.1283791670955126, -0.37612638903183543, 0.11283791670945006,
                   -0.02686617064323777, 0.0052239776071164225, -0.0008548325975389692,
                   0.00012055294904839707, -1.492473690741966e-05, 1.6447424703317362e-06,
                   -1.6208483801871705e-07, 1.3720064546777686e-08, -7.795898827002142e-10));
    const auto is_near = hn::Lt(hn::Abs(x), one);
    if (hn::AllTrue(d, is_near)) return near;
    const auto far = hn::CopySignToAbs(hn::Sub(one, vector_erfc(d, hn::Abs(x))), x);
    return hn::IfThenElse(is_near, near, far);
  } else {
    const auto one = hn::Set(d, 1.0F);
    const auto size = clamp_or_nan(d, hn::Abs(x), 0.0F, 4.0F);
    const auto near =
        hn::Mul(size, polynomial(d, hn::Mul(size, size), 1.12837911F, -0.37612626F, 0.112835854F,
                                 -0.026853811F, 0.00518832728F, -0.000801019138F, 7.85385346e-05F));
    // log(erfc(size)) on [1, 4].
    const ExpParts<D> parts(
        d, polynomial(d, hn::Sub(size, one), -1.84960556F, -2.63896608F, -0.843127549F,
                      -0.0414586477F, 0.00981068891F, -0.00176052027F, 0.000166682163F));
    const auto scale = power_of_two(d, parts.n);
    const auto far = hn::Sub(one, hn::MulAdd(parts.fraction, scale, scale));
    return hn::CopySignToAbs(hn::IfThenElse(hn::Lt(size, one), near, far), x);
  }
}

}  // namespace ef::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
