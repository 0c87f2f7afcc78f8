// The generator is Threefry-4x32 with 12 rounds (Salmon et al., "Parallel random numbers: as easy
// as 1, 2, 3"), which needs only additions, rotations and xor. Sixteen counters make a block: word
// w of counter c is element 16 * w + c, so vectors of any width store their lanes in order.
#include "cpu/random.h"

#include "cpu/target.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/random.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <array>
#include <numbers>

#include "cpu/vector_loop-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ef::cpu::HWY_NAMESPACE {
namespace {

using DU = hn::ScalableTag<uint32_t>;
using DF = hn::ScalableTag<float>;
using Words = hn::Vec<DU>;
using Floats = hn::Vec<DF>;

constexpr int kCounters = kRandomBlock / 4;
constexpr int kLanes = hn::MaxLanes(DU());

/// Several vectors of counters at once: each round waits for the one before, so one vector alone
/// would leave most of the core idle.
template <int Count>
class Threefry {
 public:
  HWY_INLINE explicit Threefry(RandomKey key)
      : key_{uint32_t(key.seed), uint32_t(key.seed >> 32), uint32_t(key.counter),
             uint32_t(key.counter >> 32)} {
    key_[4] = 0x1BD11BDA ^ key_[0] ^ key_[1] ^ key_[2] ^ key_[3];
  }

  /// Encrypts the counters from `base + index` on, one in each lane. The block of `base` is at
  /// `out`.
  HWY_INLINE void run(uint64_t base, uint64_t index, uint32_t* out) {
    const DU d;
    HWY_UNROLL(4)
    for (int v = 0; v < Count; ++v) {
      const uint64_t first = base + index + v * kLanes;
      x_[v][0] = hn::Add(hn::Iota(d, 0), hn::Set(d, uint32_t(first)));
      x_[v][1] = hn::Set(d, uint32_t(first >> 32));
      x_[v][2] = x_[v][3] = hn::Zero(d);
    }
    add_key<0>();
    four_rounds<1>();
    four_rounds<2>();
    four_rounds<3>();
    HWY_UNROLL(16)
    for (int i = 0; i < 4 * Count; ++i) {
      const uint64_t counter = index + i / 4 * kLanes;
      hn::StoreU(
          x_[i / 4][i % 4], d,
          out + counter / kCounters * kRandomBlock + i % 4 * kCounters + counter % kCounters);
    }
  }

 private:
  template <int Rotation, int A, int B>
  HWY_INLINE void mix() {
    HWY_UNROLL(4)
    for (auto& x : x_) {
      x[A] = hn::Add(x[A], x[B]);
      x[B] = hn::Xor(hn::RotateRight<32 - Rotation>(x[B]), x[A]);
    }
  }
  template <int R0, int R1, int R2, int R3>
  HWY_INLINE void two_rounds() {
    mix<R0, 0, 1>();
    mix<R1, 2, 3>();
    mix<R2, 0, 3>();
    mix<R3, 2, 1>();
  }
  template <int Number>
  HWY_INLINE void four_rounds() {
    if constexpr (Number % 2 == 1) {
      two_rounds<10, 26, 11, 21>();
      two_rounds<13, 27, 23, 5>();
    } else {
      two_rounds<6, 20, 17, 11>();
      two_rounds<25, 10, 18, 20>();
    }
    add_key<Number>();
  }
  template <int Number>
  HWY_INLINE void add_key() {
    HWY_UNROLL(16)
    for (int i = 0; i < 4 * Count; ++i) {
      const uint32_t word = key_[(Number + i % 4) % 5] + (i % 4 == 3 ? Number : 0);
      x_[i / 4][i % 4] = hn::Add(x_[i / 4][i % 4], hn::Set(DU(), word));
    }
  }

  uint32_t key_[5];
  Words x_[Count][4];
};

/// a * b + c with one rounding, on every instruction set. The compiler may fuse a product with a
/// sum on some and not on others, so the code below leaves it no such pair.
template <class V>
HWY_INLINE V fused(V a, V b, V c) {
#if HWY_NATIVE_FMA
  return hn::MulAdd(a, b, c);
#else
  const hn::DFromV<V> d;
  HWY_ALIGN hn::TFromV<V> lanes[3][hn::MaxLanes(d)];
  hn::Store(a, d, lanes[0]);
  hn::Store(b, d, lanes[1]);
  hn::Store(c, d, lanes[2]);
  for (size_t i = 0; i < hn::MaxLanes(d); ++i)
    lanes[0][i] = std::fma(lanes[0][i], lanes[1][i], lanes[2][i]);
  return hn::Load(d, lanes[0]);
#endif
}

template <class V, class Coefficients>
HWY_INLINE V fused_polynomial(V x, const Coefficients& coefficients) {
  const hn::DFromV<V> d;
  V total = hn::Set(d, coefficients[std::size(coefficients) - 1]);
  HWY_UNROLL(16)
  for (size_t i = std::size(coefficients) - 1; i > 0; --i)
    total = fused(total, x, hn::Set(d, coefficients[i - 1]));
  return total;
}

/// The top `Bits` bits of each word, as a number.
template <int Bits>
HWY_INLINE Floats top_bits(Words words) {
  return hn::ConvertTo(DF(),
                       hn::BitCast(hn::RebindToSigned<DU>(), hn::ShiftRight<32 - Bits>(words)));
}

/// Box and Muller's transform. The angle lies within an eighth of a turn of one of the four half
/// axes, which two spare bits choose, so its sine and cosine need no range reduction.
HWY_INLINE void store_normal_pair(Words radial, Words angular, float* first, float* second) {
  // sin(t * pi / 2) / t and cos(t * pi / 2), in powers of t^2.
  static constexpr float kSine[] = {1.57079632F, -0.64596346F, 0.0796800328F, -0.00460165787F};
  static constexpr float kCosine[] = {1, -1.23370054F, 0.253669183F, -0.020859936F, 9.0336298e-4F};
  const DF d;
  const LogParts<DF> parts(d,
                           fused(top_bits<31>(radial), hn::Set(d, 0x1p-31F), hn::Set(d, 0x1p-32F)));
  const Floats f = parts.fraction;
  const Floats logarithm = fused(parts.exponent, hn::Set(d, std::numbers::ln2_v<float>),
                                 fused(hn::Mul(f, f), fused_polynomial(f, kLogSeries), f));
  const Floats radius = hn::Sqrt(hn::Mul(logarithm, hn::Set(d, -2)));
  const Floats t = fused(top_bits<24>(angular), hn::Set(d, 0x1p-24F), hn::Set(d, 0x1p-25F - 0.5F));
  const Floats t2 = hn::Mul(t, t);
  const Floats across = hn::Mul(hn::Mul(radius, t), fused_polynomial(t2, kSine));
  const Floats along = hn::Xor(hn::Mul(radius, fused_polynomial(t2, kCosine)),
                               hn::BitCast(d, hn::ShiftLeft<31>(angular)));
  const auto swap = hn::RebindMask(d, hn::TestBit(angular, hn::Set(DU(), 2)));
  hn::StoreU(hn::IfThenElse(swap, across, along), d, first);
  hn::StoreU(hn::IfThenElse(swap, along, across), d, second);
}

/// The Taylor series of cos(t * pi / 2), or of sin(t * pi / 2) / t, in powers of t^2.
constexpr std::array<double, 9> quarter_turn_series(bool sine) {
  constexpr double kQuarterTurn = std::numbers::pi / 2;
  std::array<double, 9> terms{sine ? kQuarterTurn : 1};
  for (int i = 1, power = sine ? 3 : 2; i < std::ssize(terms); ++i, power += 2) {
    terms[i] = -terms[i - 1] * kQuarterTurn * kQuarterTurn / (power * (power - 1));
  }
  return terms;
}

}  // namespace

/// Box and Muller's transform in float64, of whole blocks: each pair of uniform numbers, for the
/// radius and the angle, becomes two normal ones.
void uniform_to_normal(double* values, int64_t count) {
  static constexpr auto kSine = quarter_turn_series(true), kCosine = quarter_turn_series(false);
  // log(1 + f) / s in powers of s^2, where s = f / (f + 2).
  static constexpr double kAtanh[] = {2,       2. / 3,  2. / 5,  2. / 7,  2. / 9, 2. / 11,
                                      2. / 13, 2. / 15, 2. / 17, 2. / 19, 2. / 21};
  using D = hn::ScalableTag<double>;
  const D d;
  for (int64_t i = 0; i < count; i += 2 * hn::MaxLanes(d)) {
    hn::Vec<D> radial, angular;
    hn::LoadInterleaved2(d, values + i, radial, angular);
    const LogParts<D> parts(d, hn::Sub(hn::Set(d, 1), radial));
    const auto s = hn::Div(parts.fraction, hn::Add(parts.fraction, hn::Set(d, 2)));
    const auto logarithm = fused(parts.exponent, hn::Set(d, std::numbers::ln2),
                                 hn::Mul(s, fused_polynomial(hn::Mul(s, s), kAtanh)));
    const auto radius = hn::Sqrt(hn::Mul(logarithm, hn::Set(d, -2)));

    // The angle is t quarter turns past the nearest half axis. Both are exact.
    const auto quarters = hn::Mul(angular, hn::Set(d, 4)), axis = hn::Round(quarters);
    const auto t = hn::Sub(quarters, axis), t2 = hn::Mul(t, t);
    const auto across = hn::Mul(hn::Mul(radius, t), fused_polynomial(t2, kSine));
    const auto along = hn::Mul(radius, fused_polynomial(t2, kCosine));
    const auto is_axis = [&](double number)
                             EF_LOOP_BODY { return hn::Eq(axis, hn::Set(d, number)); };
    const auto vertical = hn::Or(is_axis(1), is_axis(3)), opposite = hn::Or(is_axis(2), is_axis(3));
    const auto x = hn::IfThenElse(vertical, hn::Neg(across), along);
    const auto y = hn::IfThenElse(vertical, along, across);
    hn::StoreInterleaved2(hn::IfThenElse(opposite, hn::Neg(x), x),
                          hn::IfThenElse(opposite, hn::Neg(y), y), d, values + i);
  }
}

void bit_blocks(RandomKey key, int64_t first_block, int64_t blocks, uint32_t* out) {
  constexpr int kTogether = HWY_TARGET == HWY_AVX3 ? 4 : 2;
  const int64_t base = first_block * kCounters;
  const int64_t count = blocks * kCounters;
  int64_t index = 0;
  for (Threefry<kTogether> many(key); index + kTogether * kLanes <= count;
       index += kTogether * kLanes) {
    many.run(base, index, out);
  }
  for (Threefry<1> one(key); index < count; index += kLanes) one.run(base, index, out);
}

// These turn whole blocks of words into as many floats.

void words_to_uniform(const uint32_t* words, int64_t count, float* out) {
  const DF d;
  for (int64_t i = 0; i < count; i += kLanes) {
    hn::StoreU(hn::Mul(top_bits<24>(hn::LoadU(DU(), words + i)), hn::Set(d, 0x1p-24F)), d, out + i);
  }
}

void words_to_normal(const uint32_t* words, int64_t count, float* out) {
  for (int64_t pair = 0; pair < count; pair += 2 * kCounters) {
    for (int64_t i = pair; i < pair + kCounters; i += kLanes) {
      store_normal_pair(hn::LoadU(DU(), words + i), hn::LoadU(DU(), words + i + kCounters), out + i,
                        out + i + kCounters);
    }
  }
}

/// Each word makes 32 signs.
void words_to_signs(const uint32_t* words, int64_t count, float* out) {
  const DU du;
  const DF d;
  const Words lane_bits = hn::Shl(hn::Set(du, 1), hn::Iota(du, 0));
  for (int64_t i = 0; i < count; i += kLanes) {
    const auto negative = hn::TestBit(hn::Set(du, words[i >> 5] >> (i & 31)), lane_bits);
    hn::StoreU(hn::IfThenElse(hn::RebindMask(d, negative), hn::Set(d, -1), hn::Set(d, 1)), d,
               out + i);
  }
}

}  // namespace ef::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ef::cpu {

HWY_EXPORT(bit_blocks);
HWY_EXPORT(words_to_uniform);
HWY_EXPORT(words_to_normal);
HWY_EXPORT(words_to_signs);
HWY_EXPORT(uniform_to_normal);

namespace {

constexpr int64_t kTile = 16 * kRandomBlock;

/// Fills any range from `make(first, count, out)`, which takes up to kTile elements in whole
/// blocks.
template <class T, class Make>
void fill_by_blocks(int64_t first, int64_t count, T* out, const Make& make) {
  while (count > 0) {
    const int64_t skipped = first % kRandomBlock;
    int64_t length = HWY_MIN(count, kTile) / kRandomBlock * kRandomBlock;
    if (skipped == 0 && length > 0) {
      make(first, length, out);
    } else {
      T block[kRandomBlock];
      make(first - skipped, kRandomBlock, block);
      length = HWY_MIN(count, kRandomBlock - skipped);
      std::memcpy(out, block + skipped, length * sizeof(T));
    }
    first += length;
    count -= length;
    out += length;
  }
}

void fill_from_words(RandomKey key, int64_t first, int64_t count, float* out,
                     void (*convert)(const uint32_t*, int64_t, float*)) {
  fill_by_blocks(first, count, out, [&](int64_t begin, int64_t length, float* to) {
    alignas(64) uint32_t words[kTile];
    fill_random_bits(key, begin, length, words);
    convert(words, length, to);
  });
}

}  // namespace

RandomKey RandomKey::child(uint64_t index) const {
  // No tensor is long enough to reach the counters of the upper half of the blocks.
  constexpr uint64_t kHalf = uint64_t{1} << 58;
  uint32_t words[kRandomBlock];
  HWY_DYNAMIC_DISPATCH(bit_blocks)(*this, kHalf + index % kHalf, 1, words);
  return {words[0] | uint64_t{words[1]} << 32, (words[2] | uint64_t{words[3]} << 32) ^ index};
}

void fill_random_bits(RandomKey key, int64_t first, int64_t count, uint32_t* out) {
  fill_by_blocks(first, count, out, [&](int64_t begin, int64_t length, uint32_t* to) {
    HWY_DYNAMIC_DISPATCH(bit_blocks)(key, begin / kRandomBlock, length / kRandomBlock, to);
  });
}

void fill_random_bits(RandomKey key, int64_t first, int64_t count, uint64_t* out) {
  fill_by_blocks(first, count, out, [&](int64_t begin, int64_t length, uint64_t* to) {
    uint32_t words[2 * kTile];
    fill_random_bits(key, 2 * begin, 2 * length, words);
    for (int64_t i = 0; i < length; ++i) to[i] = words[2 * i] | uint64_t{words[2 * i + 1]} << 32;
  });
}

void fill_uniform(RandomKey key, int64_t first, int64_t count, float* out) {
  fill_from_words(key, first, count, out, &HWY_DYNAMIC_DISPATCH(words_to_uniform));
}

void fill_normal(RandomKey key, int64_t first, int64_t count, float* out) {
  fill_from_words(key, first, count, out, &HWY_DYNAMIC_DISPATCH(words_to_normal));
}

void fill_signs(RandomKey key, int64_t first, int64_t count, float* out) {
  fill_by_blocks(first, count, out, [&](int64_t begin, int64_t length, float* to) {
    uint32_t words[kTile / 32];
    fill_random_bits(key, begin / 32, length / 32, words);
    HWY_DYNAMIC_DISPATCH(words_to_signs)(words, length, to);
  });
}

void fill_uniform(RandomKey key, int64_t first, int64_t count, double* out) {
  fill_by_blocks(first, count, out, [&](int64_t begin, int64_t length, double* to) {
    uint64_t words[kTile];
    fill_random_bits(key, begin, length, words);
    for (int64_t i = 0; i < length; ++i) to[i] = static_cast<int64_t>(words[i] >> 11) * 0x1p-53;
  });
}

void fill_normal(RandomKey key, int64_t first, int64_t count, double* out) {
  fill_by_blocks(first, count, out, [&](int64_t begin, int64_t length, double* to) {
    fill_uniform(key, begin, length, to);
    HWY_DYNAMIC_DISPATCH(uniform_to_normal)(to, length);
  });
}

}  // namespace ef::cpu
#endif
