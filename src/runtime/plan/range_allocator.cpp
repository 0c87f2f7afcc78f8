#include "runtime/plan/range_allocator.h"

#include <algorithm>
#include <utility>

#include "core/allocator.h"

namespace ef {

size_t RangeAllocator::padded(size_t bytes) { return (bytes / kAlignment + 1) * kAlignment; }

size_t RangeAllocator::take(size_t bytes) {
  constexpr size_t kHarmlessWaste = size_t{16} << 20;
  bytes = padded(bytes);
  in_use_ += bytes;
  peak_in_use_ = std::max(peak_in_use_, in_use_);
  const auto same_size = std::find_if(free_.rbegin(), free_.rend(),
                                      [&](const Range& range) { return range.bytes == bytes; });
  if (same_size != free_.rend()) {
    const size_t offset = same_size->offset;
    free_.erase(std::next(same_size).base());
    return offset;
  }
  if (policy_ == Policy::SameSize && size_ + bytes <= peak_in_use_ * 9 / 8 + kHarmlessWaste) {
    return std::exchange(size_, size_ + bytes);
  }
  merge_free_ranges();
  return take_best_fit(bytes);
}

void RangeAllocator::give(size_t offset, size_t bytes) {
  free_.push_back({offset, padded(bytes)});
  in_use_ -= padded(bytes);
}

void RangeAllocator::merge_free_ranges() {
  std::sort(free_.begin(), free_.end(),
            [](const Range& a, const Range& b) { return a.offset < b.offset; });
  std::vector<Range> merged;
  for (const Range& range : free_) {
    if (!merged.empty() && merged.back().offset + merged.back().bytes == range.offset) {
      merged.back().bytes += range.bytes;
    } else {
      merged.push_back(range);
    }
  }
  free_ = std::move(merged);
}

size_t RangeAllocator::take_best_fit(size_t bytes) {
  auto best = free_.end();
  for (auto range = free_.begin(); range != free_.end(); ++range) {
    if (range->bytes >= bytes && (best == free_.end() || range->bytes < best->bytes)) best = range;
  }
  if (best == free_.end()) {
    if (!free_.empty() && free_.back().offset + free_.back().bytes == size_) {
      size_ = free_.back().offset;
      free_.pop_back();
    }
    return std::exchange(size_, size_ + bytes);
  }
  const size_t offset = std::exchange(best->offset, best->offset + bytes);
  best->bytes -= bytes;
  if (best->bytes == 0) free_.erase(best);
  return offset;
}

}  // namespace ef
