// Hides the fetching of memory behind a product. Prefetches that are issued in a burst stall as
// loads would, so tile kernels issue them one by one along their sums.
#pragma once

#include <cstdint>

#include "core/allocator.h"

namespace ef::cpu {

/// A queue of the cache lines that this thread is about to use.
class Lookahead {
 public:
  using Line = const char*;

  Lookahead() { *end_ = nullptr; }

  /// What does not fit is left to be fetched when it is used.
  template <class T>
  void add(const T* data, int64_t count) {
    const int64_t offset = count > 0 ? reinterpret_cast<uintptr_t>(data) % kLineBytes : 0;
    const Line first = reinterpret_cast<Line>(data) - offset;
    const int64_t wanted = (offset + count * sizeof(T) + kLineBytes - 1) / kLineBytes;
    const int64_t room = lines_.data() + kMostLines - end_;
    const int64_t lines = wanted < room ? wanted : room;
    Line* const added = end_;
    for (int64_t i = 0; i < lines; ++i) added[i] = first + i * kLineBytes;
    end_ += lines;
    *end_ = first;
  }

  /// Fetches what no product has, and starts again.
  void finish() {
    for (const Line* line = next_; line != end_; ++line) fetch(*line);
    next_ = end_ = lines_.data();
  }

  static void fetch(Line line) { __builtin_prefetch(line, 0, 2); }

  /// A kernel fetches from next() on, and says how far it came. end() may be read and fetched too,
  /// so that its loop needs no branch.
  const Line* next() const { return next_; }
  const Line* end() const { return end_; }
  void skip_to(const Line* line) { next_ = line; }

 private:
  static constexpr int64_t kLineBytes = 64;
  /// A quarter of a large L2: more would push out what the product itself needs.
  static constexpr int64_t kMostLines = 4096;

  const Scratch<Line> lines_{kMostLines + 1};
  Line* end_ = lines_.data();
  const Line* next_ = end_;
};

}  // namespace ef::cpu
