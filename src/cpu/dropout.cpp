// One random word serves two elements: one compares the word with the threshold, the other the
// word with its halves exchanged. Each sees 32 uniform bits, so even a tiny rate is met, and the
// two depend on each other only when a leading half equals the threshold's: once in 65,536.
#include "cpu/dropout.h"

#include "cpu/target.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/dropout.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/vector_loop-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ef::cpu::HWY_NAMESPACE {
namespace {

constexpr int64_t kPairedBlock = 2 * kRandomBlock;
constexpr int64_t kTile = 8 * kPairedBlock;

/// The draws of `blocks` paired blocks, from block `first` on.
void fill_draws(RandomKey key, int64_t first, int64_t blocks, int32_t* draws) {
  const hn::ScalableTag<uint32_t> d;
  const hn::RebindToSigned<decltype(d)> di;
  HWY_ALIGN uint32_t words[kTile / 2];
  fill_random_bits(key, first * kRandomBlock, blocks * kRandomBlock, words);
  for (int64_t block = 0; block < blocks; ++block, draws += kPairedBlock) {
    for (int64_t i = 0; i < kRandomBlock; i += kLanesOf<uint32_t>) {
      const auto word = hn::Load(d, words + block * kRandomBlock + i);
      hn::Store(hn::BitCast(di, word), di, draws + i);
      hn::Store(hn::BitCast(di, hn::RotateRight<16>(word)), di, draws + kRandomBlock + i);
    }
  }
}

void drop(const int32_t* draws, int32_t threshold, double scale, int64_t count, const float* x,
          float* y) {
  const hn::ScalableTag<float> d;
  const hn::RebindToSigned<decltype(d)> di;
  const auto limit = hn::Set(di, threshold);
  const auto factor = hn::Set(d, static_cast<float>(scale));
  for_each_vector(d, count, [&](int64_t i, auto part) EF_LOOP_BODY {
    const auto dropped = hn::RebindMask(d, hn::Lt(hn::LoadU(di, draws + i), limit));
    part.store(hn::IfThenZeroElse(dropped, hn::Mul(part.load(x + i), factor)), y + i);
  });
}

void drop(const int32_t* draws, int32_t threshold, double scale, int64_t count, const double* x,
          double* y) {
  const hn::ScalableTag<double> d;
  const hn::Rebind<int32_t, decltype(d)> di;
  const auto limit = hn::Set(d, threshold);
  for_each_vector(d, count, [&](int64_t i, auto part) EF_LOOP_BODY {
    const auto dropped = hn::Lt(hn::PromoteTo(d, hn::LoadU(di, draws + i)), limit);
    part.store(hn::IfThenZeroElse(dropped, hn::Mul(part.load(x + i), hn::Set(d, scale))), y + i);
  });
}

}  // namespace

void dropout_range(const DropoutMask& mask, int64_t first, int64_t count, DType dtype,
                   const void* x, void* y) {
  const auto threshold =
      static_cast<int32_t>(static_cast<int64_t>(mask.rate * 0x1p32) - (int64_t{1} << 31));
  const double scale = 1 / (1 - mask.rate);
  HWY_ALIGN int32_t draws[kTile + kLanesOf<int32_t>];  // the last load may be a whole vector
  for (int64_t done = 0; done < count;) {
    const int64_t skipped = (first + done) % kPairedBlock;
    const int64_t length = HWY_MIN(count - done, kTile - skipped);
    fill_draws(mask.key, (first + done) / kPairedBlock,
               (skipped + length + kPairedBlock - 1) / kPairedBlock, draws);
    if (dtype == float64) {
      drop(draws + skipped, threshold, scale, length, static_cast<const double*>(x) + done,
           static_cast<double*>(y) + done);
    } else {
      drop(draws + skipped, threshold, scale, length, static_cast<const float*>(x) + done,
           static_cast<float*>(y) + done);
    }
    done += length;
  }
}

}  // namespace ef::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ef::cpu {

HWY_EXPORT(dropout_range);

void apply_dropout(const DropoutMask& mask, int64_t first, int64_t count, DType dtype,
                   const void* x, void* y) {
  HWY_DYNAMIC_DISPATCH(dropout_range)(mask, first, count, dtype, x, y);
}

}  // namespace ef::cpu
#endif
