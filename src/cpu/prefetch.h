// Memory for the tile kernels to fetch into L2 while they compute. A tile fetches one address for
// each term, which its arithmetic hides. Bursts of fetches between tiles would not be hidden.
#pragma once

#include <cstdint>
#include <span>

namespace ef::cpu {

inline constexpr int64_t kCacheLine = 64;

/// The address may lie outside any array.
inline const void* bytes_after(const void* address, int64_t bytes) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(address) + bytes);
}

/// What a product will read next, for the next `tiles` tiles to fetch. Steps are in bytes.
struct Prefetch {
  const void* start = nullptr;
  int64_t term_step = 0, tile_step = 0;
  int64_t tiles = 0;
  /// Each run of the depth starts at its offset in `b`, rather than where the run before ended.
  bool follows_b = false;

  /// Contiguous memory, for tiles of `terms` terms.
  static Prefetch contiguous(const void* start, int64_t bytes, int64_t terms) {
    const int64_t each = terms * kCacheLine;
    return {start, kCacheLine, each, (bytes + each - 1) / each};
  }
  /// `bytes` from each of the rows that the terms stand for, which may start within a cache line.
  static Prefetch strided(const void* start, int64_t bytes, int64_t row_step) {
    const int64_t lines = (bytes + kCacheLine - 1) / kCacheLine;
    return {start, row_step, kCacheLine, lines + (row_step % kCacheLine != 0 ? 1 : 0), true};
  }
};

/// What later kernels will read or write, for tiles that have nothing of their own to fetch. It
/// serves the products on this thread for as long as it lives.
class Upcoming {
 public:
  struct Range {
    const void* start;
    int64_t bytes;
  };

  Upcoming();
  Upcoming(const Upcoming&) = delete;
  Upcoming& operator=(const Upcoming&) = delete;
  ~Upcoming();

  /// Null if there is none.
  static Upcoming* on_this_thread();

  /// Starts again, on these ranges in their order. They must last.
  void aim_at(std::span<const Range> ranges) {
    ranges_ = ranges;
    taken_ = 0;
  }
  /// The start of the next `bytes`, which may overrun their range, or null if none are left.
  const void* take(int64_t bytes) {
    if (ranges_.empty()) return nullptr;
    const void* start = bytes_after(ranges_[0].start, taken_);
    taken_ += bytes;
    if (taken_ >= ranges_[0].bytes) aim_at(ranges_.subspan(1));
    return start;
  }

 private:
  std::span<const Range> ranges_;
  int64_t taken_ = 0;
  Upcoming* outer_;
};

}  // namespace ef::cpu
