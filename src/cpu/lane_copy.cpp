#include "cpu/lane_copy.h"

#include <algorithm>

#include "cpu/target.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/lane_copy.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ef::cpu::HWY_NAMESPACE {
namespace {

using Words = hn::ScalableTag<int32_t>;
constexpr int64_t kWords = hn::MaxLanes(Words());
constexpr int64_t kWordBytes = sizeof(int32_t);

/// Where adjacent words of the target come from, in words from the start of the source.
struct Pattern {
  /// Adds `rounds` of a loop around it, unless a vector could not hold that.
  bool wrap(const CopyAxis& axis, int64_t rounds) {
    const int64_t step = axis.source_stride / kWordBytes, reach = (rounds - 1) * step;
    if (axis.target_stride != count * kWordBytes || rounds * count > kWords ||
        span + std::abs(reach) > kWords) {
      return false;
    }
    for (int64_t i = count; i < rounds * count; ++i) {
      sources[i] = sources[i - count] + static_cast<int32_t>(step);
    }
    count *= rounds;
    span += std::abs(reach);
    lowest += HWY_MIN(reach, 0);
    return true;
  }

  int32_t sources[kWords] = {};
  int64_t count = 1, lowest = 0, span = 1;
};

/// The last of `axes` advances by `rounds` at a time.
void run_pattern(std::byte* target, const std::byte* source, std::span<const CopyAxis> axes,
                 int64_t rounds, const Pattern& pattern) {
  const CopyAxis axis = axes[0];
  if (axes.size() > 1) {
    for (int64_t i = 0; i < axis.size; ++i) {
      run_pattern(target + i * axis.target_stride, source + i * axis.source_stride, axes.subspan(1),
                  rounds, pattern);
    }
    return;
  }
  const Words d;
  const auto lowest = hn::Set(d, static_cast<int32_t>(pattern.lowest));
  const auto lanes = hn::IndicesFromVec(d, hn::Sub(hn::LoadU(d, pattern.sources), lowest));
  const int64_t span = pattern.span, count = pattern.count;
  source += pattern.lowest * kWordBytes;
  for (int64_t done = 0; done < axis.size; done += rounds) {
    // The last vector overlaps the one before it.
    const int64_t i = HWY_MIN(done, axis.size - rounds);
    const auto words =
        load_partial(d, reinterpret_cast<const int32_t*>(source + i * axis.source_stride), span);
    store_partial(hn::TableLookupLanes(words, lanes), d,
                  reinterpret_cast<int32_t*>(target + i * axis.target_stride), count);
  }
}

}  // namespace

bool copy_by_lanes(std::byte* target, const std::byte* source, size_t item_bytes,
                   std::span<const CopyAxis> axes) {
  Pattern pattern;
  const auto item_words = static_cast<int64_t>(item_bytes) / kWordBytes;
  if (!kMasksMemory<Words> || item_words == 0 ||
      !pattern.wrap({item_words, kWordBytes, kWordBytes}, item_words)) {
    return false;
  }
  while (axes.size() > 1 && pattern.wrap(axes.back(), axes.back().size)) {
    axes = axes.first(axes.size() - 1);
  }
  int64_t rounds = HWY_MIN(kWords / pattern.count, axes.back().size);
  while (rounds > 1 && !pattern.wrap(axes.back(), rounds)) --rounds;
  const bool is_plain_run = rounds == 1 && pattern.span == pattern.count && pattern.lowest == 0;
  const bool is_brief = axes.size() > 1 && axes.back().size < 4 * rounds;
  // Four by four, a transposition moves more words at a time.
  const auto is_dense_in_source = [](const CopyAxis& axis) {
    return axis.source_stride == kWordBytes && axis.size >= 4;
  };
  const bool has_squares = item_words == 1 && pattern.count <= 4 &&
                           std::any_of(axes.begin(), axes.end() - 1, is_dense_in_source);
  if (pattern.count < 3 * item_words || is_plain_run || is_brief || has_squares) return false;
  run_pattern(target, source, axes, rounds, pattern);
  return true;
}

}  // namespace ef::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ef::cpu {

HWY_EXPORT(copy_by_lanes);

bool copy_by_lanes(std::byte* target, const std::byte* source, size_t item_bytes,
                   std::span<const CopyAxis> axes) {
  return HWY_DYNAMIC_DISPATCH(copy_by_lanes)(target, source, item_bytes, axes);
}

}  // namespace ef::cpu
#endif
