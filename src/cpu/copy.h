// Moving elements between strided layouts. Transposes, slices, broadcasts, tiles, reversals, pads
// and joins are all this one copy.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include "eagerflow/core/shape.h"

namespace ef::cpu {

/// One loop of a copy. Strides count elements; the source's may be zero or negative.
struct CopyAxis {
  int64_t size;
  int64_t target_stride;
  int64_t source_stride;
};

/// A tile has two loops for each axis.
inline constexpr int kMaxCopyAxes = 2 * kMaxRank;

/// Runs the loops, outermost first, on several threads if that pays. The two sides do not overlap,
/// and `item_bytes` is 1, 2, 4, 8 or 16.
void copy_strided(void* target, const void* source, size_t item_bytes,
                  std::span<const CopyAxis> axes);

/// Copies `count` adjacent elements.
void copy_elements(void* target, const void* source, size_t item_bytes, int64_t count);
/// Sets `count` adjacent elements to the one at `item`.
void fill_elements(void* target, const void* item, size_t item_bytes, int64_t count);

/// What copying this many bytes costs on one core, for parallel_for.
inline double copy_nanoseconds(double bytes) { return 0.03 * bytes; }

/// memcpy, but without a call for the short runs that make up most gathers and transposes.
inline void copy_run(std::byte* target, const std::byte* source, size_t bytes) {
  // The last move of a run may overlap the one before it.
  const auto both_ends = [&](size_t width) {
    std::memcpy(target, source, width);
    std::memcpy(target + bytes - width, source + bytes - width, width);
  };
  if (bytes > 128) {
    std::memcpy(target, source, bytes);
  } else if (bytes > 64) {
    both_ends(64);
  } else if (bytes > 32) {
    both_ends(32);
  } else if (bytes >= 16) {
    both_ends(16);
  } else if (bytes >= 8) {
    both_ends(8);
  } else if (bytes >= 4) {
    both_ends(4);
  } else {
    for (size_t i = 0; i < bytes; ++i) target[i] = source[i];
  }
}

}  // namespace ef::cpu
