#include "cpu/resample.h"

#include <cstring>

#include "core/allocator.h"
#include "eagerflow/core/threads.h"

namespace ef::cpu {
namespace {

/// `Channels` is `channels`, or 0 for any number.
template <int Channels, class T>
void resample_pixels(const T* __restrict row, const Taps& columns, int64_t channels,
                     float* __restrict out) {
  for (size_t x = 0; x + 1 < columns.ends.size(); ++x, out += channels) {
    float sums[Channels + 1] = {};
    if constexpr (Channels == 0) std::memset(out, 0, channels * sizeof(float));
    for (const Taps::Tap& tap : columns.of(static_cast<int64_t>(x))) {
      const T* pixel = row + tap.input * (Channels > 0 ? Channels : channels);
      if constexpr (Channels == 0) {
        for (int64_t c = 0; c < channels; ++c) out[c] += tap.weight * pixel[c];
      }
      for (int c = 0; c < Channels; ++c) sums[c] += tap.weight * pixel[c];
    }
    for (int c = 0; c < Channels; ++c) out[c] = sums[c];
  }
}

/// A colour pixel fills three lanes of one vector.
template <class T>
void resample_colours(const T* __restrict row, const Taps& columns, float* __restrict out) {
  using Lanes = float __attribute__((vector_size(16)));
  const Taps::Tap* tap = columns.taps.data();
  for (const int64_t end : std::span(columns.ends).subspan(1)) {
    Lanes sum = {};
    for (const Taps::Tap* last = columns.taps.data() + end; tap != last; ++tap) {
      const T* pixel = row + int64_t{tap->input} * 3;
      sum += tap->weight * Lanes{static_cast<float>(pixel[0]), static_cast<float>(pixel[1]),
                                 static_cast<float>(pixel[2]), 0};
    }
    std::memcpy(out, &sum, 3 * sizeof(float));
    out += 3;
  }
}

template <class T>
void resample_row(const T* row, const Taps& columns, int64_t channels, float* out) {
  if (channels == 1) return resample_pixels<1>(row, columns, 1, out);
  if (channels == 3) return resample_colours(row, columns, out);
  resample_pixels<0>(row, columns, channels, out);
}

template <class T>
[[gnu::noinline]] void add_scaled_row(const T* __restrict row, float weight, int64_t count,
                                      float* __restrict out) {
  // Compilers vectorise a loop that leaves no remainder.
  const int64_t whole = count & -16;
  for (int64_t i = 0; i < whole; ++i) out[i] += weight * row[i];
  for (int64_t i = whole; i < count; ++i) out[i] += weight * row[i];
}

template <class T>
[[gnu::noinline]] void mix_two_rows(const T* __restrict a, float a_weight, const T* __restrict b,
                                    float b_weight, int64_t count, float* __restrict out) {
  const int64_t whole = count & -16;
  for (int64_t i = 0; i < whole; ++i) out[i] = a_weight * a[i] + b_weight * b[i];
  for (int64_t i = whole; i < count; ++i) out[i] = a_weight * a[i] + b_weight * b[i];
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
  const double cost = 0.7 * static_cast<double>(reads * channels + out_row);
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
  (images.dtype == uint8 ? resample_images<uint8_t> : resample_images<float>)(images, rows, columns,
                                                                              out);
}

}  // namespace ef::cpu
