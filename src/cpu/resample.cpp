#include "cpu/resample.h"

#include <cstring>

#include "core/allocator.h"
#include "eagerflow/core/threads.h"

namespace ef::cpu {
namespace {

/// Resamples `Count` adjacent channels of a row, whose sums stay in registers.
template <int Count, class T>
void resample_channels(const T* __restrict row, const Taps& columns, int64_t channels,
                       float* __restrict out) {
  using Lanes = float __attribute__((vector_size(16)));
  constexpr int kVectors = (Count + 3) / 4;
  const Taps::Tap* tap = columns.taps.data();
  for (const int64_t end : std::span(columns.ends).subspan(1)) {
    Lanes sums[kVectors] = {};
    for (const Taps::Tap* last = columns.taps.data() + end; tap != last; ++tap) {
      const T* pixel = row + tap->input * channels;
      const auto at = [&](int c) { return c < Count ? static_cast<float>(pixel[c]) : 0; };
#pragma GCC unroll 4
      for (int i = 0; i < kVectors; ++i) {
        sums[i] += tap->weight * Lanes{at(4 * i), at(4 * i + 1), at(4 * i + 2), at(4 * i + 3)};
      }
    }
    std::memcpy(out, sums, Count * sizeof(float));
    out += channels;
  }
}

template <class T>
void resample_row(const T* row, const Taps& columns, int64_t channels, float* out) {
  int64_t done = 0;
  const auto take_groups = [&]<int Count>() {
    for (; done + Count <= channels; done += Count) {
      resample_channels<Count>(row + done, columns, channels, out + done);
    }
  };
  take_groups.template operator()<16>();
  take_groups.template operator()<4>();
  take_groups.template operator()<3>();
  take_groups.template operator()<1>();
}

template <class T>
[[gnu::noinline]] void add_scaled_row(const T* __restrict row, float weight, int64_t count,
                                      float* __restrict out) {
  // Compilers vectorise a loop that leaves no remainder.
  const int64_t whole = count & -16;
  for (int64_t i = 0; i < whole; ++i) out[i] += weight * static_cast<float>(row[i]);
  for (int64_t i = whole; i < count; ++i) out[i] += weight * static_cast<float>(row[i]);
}

template <class T>
[[gnu::noinline]] void mix_two_rows(const T* __restrict a, float a_weight, const T* __restrict b,
                                    float b_weight, int64_t count, float* __restrict out) {
  const int64_t whole = count & -16;
  const auto mix = [&](int64_t i) {
    return a_weight * static_cast<float>(a[i]) + b_weight * static_cast<float>(b[i]);
  };
  for (int64_t i = 0; i < whole; ++i) out[i] = mix(i);
  for (int64_t i = whole; i < count; ++i) out[i] = mix(i);
}

template <class RowAt>
void blend_rows(std::span<const Taps::Tap> taps, const RowAt& row_at, int64_t count,
                float* __restrict out) {
  // Neighbouring rows never share a place in the cache of rows.
  if (taps.size() >= 2 && taps[1].input == taps[0].input + 1) {
    mix_two_rows(row_at(taps[0].input), taps[0].weight, row_at(taps[1].input), taps[1].weight,
                 count, out);
    taps = taps.subspan(2);
  } else {
    std::memset(out, 0, count * sizeof(float));
  }
  for (const Taps::Tap& tap : taps) add_scaled_row(row_at(tap.input), tap.weight, count, out);
}

template <class T>
void resample_images(const View& images, const Taps& rows, const Taps& columns, const View& out) {
  const int64_t channels = out.dim(3), height = out.dim(1);
  const int64_t in_row = images.count(2, 4), out_row = out.count(2, 4);
  // Blending whole rows is the vectorised pass, so it goes first if it shrinks the image, unless
  // most columns are never read.
  const auto reads = static_cast<int64_t>(columns.taps.size());
  const bool rows_first = height <= images.dim(1) && 2 * reads >= images.dim(2);
  const double cost = 0.25 * static_cast<double>(reads * channels + out_row);
  parallel_for(out.count(0, 2), cost, [&](int64_t begin, int64_t end) {
    constexpr int64_t kCachedRows = 16;
    const Scratch<float> scratch(rows_first ? in_row : kCachedRows * out_row);
    const T* cached[kCachedRows] = {};
    for (int64_t line = begin; line < end; ++line) {
      const T* image = images.as<const T>() + line / height * images.dim(1) * in_row;
      float* target = out.as<float>() + line * out_row;
      const auto plain_row = [&](int64_t y) { return image + y * in_row; };
      const auto resampled_row = [&](int64_t y) {
        float* slot = scratch.data() + y % kCachedRows * out_row;
        if (cached[y % kCachedRows] != plain_row(y)) {
          resample_row(cached[y % kCachedRows] = plain_row(y), columns, channels, slot);
        }
        return slot;
      };
      if (rows_first) {
        blend_rows(rows.of(line % height), plain_row, in_row, scratch.data());
        resample_row(scratch.data(), columns, channels, target);
      } else {
        blend_rows(rows.of(line % height), resampled_row, out_row, target);
      }
    }
  });
}

}  // namespace

Taps Taps::transposed(int64_t inputs) const {
  Taps result{std::vector<int64_t>(inputs + 1), std::vector<Tap>(taps.size())};
  for (const Tap& tap : taps) ++result.ends[tap.input + 1];
  for (int64_t i = 0; i < inputs; ++i) result.ends[i + 1] += result.ends[i];
  std::vector<int64_t> next = result.ends;
  for (int32_t output = 0; output + size_t{1} < ends.size(); ++output) {
    for (const Tap& tap : of(output)) result.taps[next[tap.input]++] = {output, tap.weight};
  }
  return result;
}

void resample(const View& images, const Taps& rows, const Taps& columns, const View& out) {
  if (images.dtype == uint8) return resample_images<uint8_t>(images, rows, columns, out);
  if (images.dtype == float64) return resample_images<double>(images, rows, columns, out);
  resample_images<float>(images, rows, columns, out);
}

}  // namespace ef::cpu
