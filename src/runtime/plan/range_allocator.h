#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace ef {

/// Hands out ranges of one block, whose size is known at the end.
class RangeAllocator {
 public:
  enum class Policy : uint8_t {
    /// Best fit, for memory that one thread uses.
    Compact,
    /// Reuses a range for the same size, while that wastes little. Threads divide tensors of one
    /// size alike, so each then writes to lines that its own core holds. Taking a line from another
    /// core costs several times as much, even if its contents are dead.
    SameSize,
  };

  explicit RangeAllocator(Policy policy) : policy_(policy) {}

  size_t take(size_t bytes);
  void give(size_t offset, size_t bytes);
  size_t size() const { return size_; }

  /// One line more than needed, so that tensors of equal size do not compete for cache sets.
  static size_t padded(size_t bytes);

 private:
  struct Range {
    size_t offset;
    size_t bytes;
  };
  void merge_free_ranges();
  size_t take_best_fit(size_t bytes);

  Policy policy_;
  std::vector<Range> free_;  // the one that was given last is last
  size_t size_ = 0;
  size_t in_use_ = 0;
  size_t peak_in_use_ = 0;
};

}  // namespace ef
