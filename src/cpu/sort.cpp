#include "cpu/sort.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <utility>

#include "core/allocator.h"
#include "eagerflow/core/threads.h"

namespace ef::cpu {
namespace {

/// Every dtype maps to unsigned keys of 32 or 64 bits that sort as its values do.
template <class Key, class T>
Key sort_key(T value) {
  constexpr Key kSign = Key{1} << (8 * sizeof(Key) - 1);
  if constexpr (std::is_unsigned_v<T>) {
    return value;
  } else if constexpr (std::is_integral_v<T>) {
    return static_cast<Key>(value) ^ kSign;
  } else {
    using Real = std::conditional_t<sizeof(Key) == 8, double, float>;
    constexpr auto kInfinity = std::bit_cast<Key>(std::numeric_limits<Real>::infinity());
    // Integer arithmetic alone, which vectorises. -0.0 ties with 0.0, and NaN comes last.
    const auto bits = std::bit_cast<Key>(static_cast<Real>(value));
    const Key magnitude = bits & ~kSign, negative = -Key{bits >= kSign};
    return (kSign + (magnitude ^ negative) - negative) | -Key{magnitude > kInfinity};
  }
}

/// The baseline's vectors cannot compare 64-bit integers.
template <class Key, class T>
void fill_keys(const T* values, int64_t count, Key flip, Key* keys) {
#pragma omp simd if (sizeof(Key) == 4)
  for (int64_t i = 0; i < count; ++i) keys[i] = sort_key<Key>(values[i]) ^ flip;
}

/// A key above a position, in one integer. Positions break ties, so every sort is stable.
template <class Key>
using Ranked = std::conditional_t<sizeof(Key) == 8, unsigned __int128, uint64_t>;
constexpr int kPositionBits = 32;

/// Least significant digit first, skipping those that all keys share. Returns which of the two
/// arrays holds the result.
template <class Key, int Bits>
Ranked<Key>* radix_sort(Ranked<Key>* items, Ranked<Key>* spare, int64_t count) {
  constexpr int kDigits = (8 * sizeof(Key) + Bits - 1) / Bits;
  constexpr uint32_t kMask = (1U << Bits) - 1;
  uint32_t counts[kDigits][kMask + 1] = {};
  for (int64_t i = 0; i < count; ++i) {
    const auto key = static_cast<Key>(items[i] >> kPositionBits);
#pragma GCC unroll 8
    for (int digit = 0; digit < kDigits; ++digit) ++counts[digit][key >> digit * Bits & kMask];
  }
  for (int digit = 0; digit < kDigits; ++digit) {
    const auto bucket = [&](Ranked<Key> item) {
      return static_cast<Key>(item >> kPositionBits) >> digit * Bits & kMask;
    };
    uint32_t* next = counts[digit];
    if (next[bucket(items[0])] == count) continue;
    for (uint32_t i = 0, total = 0; i <= kMask; ++i) total += std::exchange(next[i], total);
    for (int64_t i = 0; i < count; ++i) spare[next[bucket(items[i])]++] = items[i];
    std::swap(items, spare);
  }
  return items;
}

/// Sorts the first half of `items`, and returns the half that holds the result.
template <class Key>
const Ranked<Key>* sorted_items(Ranked<Key>* items, int64_t count) {
  if (auto* turn = std::is_sorted_until(items, items + count);
      std::is_sorted(turn, items + count)) {
    std::merge(items, turn, turn, items + count, items + count);
    return items + count;
  }
  if (count > 4096) return radix_sort<Key, 11>(items, items + count, count);
  if (count > int64_t{8 * sizeof(Key)}) return radix_sort<Key, 8>(items, items + count, count);
  // Counting the smaller items has no branch to mispredict.
  for (int64_t i = 0; i < count; ++i) {
    int64_t place = 0;
    for (int64_t j = 0; j < count; ++j) place += items[j] < items[i];
    items[count + place] = items[i];
  }
  return items + count;
}

/// A key that at least `wanted` of the keys do not exceed, and seldom many more: it is found among
/// the least keys of a few groups, with no branch to mispredict.
template <class Key>
Key limit_of_least(const Key* keys, int64_t count, int64_t wanted) {
  const int64_t groups = (2 * wanted + 15) / 8 * 8;
  if (count < 4 * groups) return ~Key{0};
  const Scratch<Key> least(groups);
  std::copy_n(keys, groups, least.data());
  for (int64_t first = groups; first + groups <= count; first += groups) {
#pragma omp simd if (sizeof(Key) == 4)
    for (int64_t i = 0; i < groups; ++i) least[i] = std::min(least[i], keys[first + i]);
  }
  std::nth_element(least.data(), least.data() + wanted - 1, least.data() + groups);
  return least[wanted - 1];
}

/// Lists items among which the least `wanted` are, and returns their number.
template <class Key>
int64_t rank_candidates(const Key* keys, int64_t count, int64_t wanted, Ranked<Key>* items) {
  Key limit = limit_of_least(keys, count, wanted);
  int64_t kept = 0, ties = 0;
  for (int64_t i = 0; i < count; ++i) {
    if (keys[i] > limit) [[likely]]
      continue;
    items[kept++] = Ranked<Key>{keys[i]} << kPositionBits | i;
    // Later ties with the limit would come after these.
    if (keys[i] == limit && ++ties == wanted && limit-- == 0) break;
  }
  return kept;
}

template <class Key>
void sort_rows(const View& values, const View& positions, bool descending) {
  const int64_t length = values.dim(-1);
  const int64_t wanted = positions.dim(-1);
  if (wanted == 0) return;
  const Key flip = descending ? ~Key{0} : 0;
  const double cost = static_cast<double>(length) * (wanted < length / 32 ? 1.5 : 6);
  parallel_for(values.count() / length, cost, [&](int64_t begin, int64_t end) {
    const Scratch<Ranked<Key>> items(2 * length);
    const Scratch<Key> keys(length);
    for (int64_t row = begin; row < end; ++row) {
      visit_dtype(values.dtype, [&]<class T>(T) {
        if constexpr ((sizeof(T) == 8) == (sizeof(Key) == 8)) {
          fill_keys(values.as<const T>() + row * length, length, flip, keys.data());
        }
      });
      const Ranked<Key>* order = sorted_items<Key>(
          items.data(), rank_candidates(keys.data(), length, wanted, items.data()));
      int32_t* out = positions.as<int32_t>() + row * wanted;
      for (int64_t i = 0; i < wanted; ++i) out[i] = static_cast<int32_t>(order[i]);
    }
  });
}

}  // namespace

void sorted_positions(const View& values, const View& positions, bool descending) {
  (item_size(values.dtype) == 8 ? sort_rows<uint64_t> : sort_rows<uint32_t>)(values, positions,
                                                                             descending);
}

}  // namespace ef::cpu
