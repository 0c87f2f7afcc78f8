// The generator is Threefry-4x32 with 12 rounds (Salmon et al., "Parallel random numbers: as easy
// as 1, 2, 3"), which needs only additions, rotations and xor. Sixteen counters make a block: word
// w of counter c is element 16 * w + c, so vectors of any width store their lanes in order.
#include "cpu/random.h"

#include "cpu/target.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/random.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <numbers>

#include "cpu/vector_math-inl.h"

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
HWY_INLINE Floats fused(Floats a, Floats b, Floats c) {
#if HWY_NATIVE_FMA
  return hn::MulAdd(a, b, c);
#else
  HWY_ALIGN float lanes[3][kLanes];
  hn::Store(a, DF(), lanes[0]);
  hn::Store(b, DF(), lanes[1]);
  hn::Store(c, DF(), lanes[2]);
  for (int i = 0; i < kLanes; ++i) lanes[0][i] = std::fma(lanes[0][i], lanes[1][i], lanes[2][i]);
  return hn::Load(DF(), lanes[0]);
#endif
}

template <size_t N>
HWY_INLINE Floats fused_polynomial(Floats x, const float (&coefficients)[N]) {
  Floats total = hn::Set(DF(), coefficients[N - 1]);
  HWY_UNROLL(16)
  for (size_t i = N - 1; i > 0; --i) total = fused(total, x, hn::Set(DF(), coefficients[i - 1]));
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

}  // namespace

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
    for (int64_t i = 0; i < length; i += 2) {
      const double radius = std::sqrt(-2 * std::log(1 - to[i]));
      const double angle = 2 * std::numbers::pi * to[i + 1];
      to[i] = radius * std::cos(angle);
      to[i + 1] = radius * std::sin(angle);
    }
  });
}

}  // namespace ef::cpu
#endif
