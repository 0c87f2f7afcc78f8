#include "cpu/sort.h"

#include <algorithm>
#include <bit>
#include <cmath>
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
    const Real real = static_cast<Real>(value) + Real{0};  // -0.0 ties with 0.0
    const auto bits = std::bit_cast<Key>(real);
    const Key flipped = bits ^ (-(bits >> (8 * sizeof(Key) - 1)) | kSign);
    return std::isnan(real) ? ~Key{0} : flipped;
  }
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

/// Puts the least `wanted` items in order at the start of the array that it returns.
template <class Key>
const Ranked<Key>* least_items(Ranked<Key>* items, int64_t count, int64_t wanted) {
  if (wanted < count / 32) {
    std::partial_sort(items, items + wanted, items + count);
    return items;
  }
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

template <class Key>
void sort_rows(const View& values, const View& positions, bool descending) {
  const int64_t length = values.dim(-1);
  const int64_t wanted = positions.dim(-1);
  const Key flip = descending ? ~Key{0} : 0;
  const double cost = static_cast<double>(length) * (wanted < length / 32 ? 1.5 : 6);
  parallel_for(values.count() / length, cost, [&](int64_t begin, int64_t end) {
    const Scratch<Ranked<Key>> items(2 * length);
    for (int64_t row = begin; row < end; ++row) {
      visit_dtype(values.dtype, [&]<class T>(T) {
        if constexpr ((sizeof(T) == 8) == (sizeof(Key) == 8)) {
          const T* from = values.as<const T>() + row * length;
          for (uint32_t i = 0; i < length; ++i) {
            items[i] = Ranked<Key>{sort_key<Key>(from[i]) ^ flip} << kPositionBits | i;
          }
        }
      });
      const Ranked<Key>* order = least_items<Key>(items.data(), length, wanted);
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
