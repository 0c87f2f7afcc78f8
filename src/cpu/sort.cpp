#include "cpu/sort.h"

#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

#include "eagerflow/core/threads.h"

namespace ef::cpu {
namespace {

/// A key and a position. Every dtype maps to the same keys, so there is one sort, and positions
/// break ties, so it is stable.
using Ranked = std::pair<uint64_t, int32_t>;

template <class T>
uint64_t sort_key(T value) {
  constexpr uint64_t kSign = uint64_t{1} << 63;
  if constexpr (std::is_unsigned_v<T>) {
    return value;
  } else if constexpr (std::is_integral_v<T>) {
    return static_cast<uint64_t>(static_cast<int64_t>(value)) ^ kSign;
  } else {
    const double real = static_cast<double>(value) + 0.0;  // -0.0 ties with 0.0
    if (real != real) return ~uint64_t{0};
    const auto bits = std::bit_cast<uint64_t>(real);
    return bits & kSign ? ~bits : bits | kSign;
  }
}

}  // namespace

void sorted_positions(const View& values, const View& positions, bool descending) {
  const int64_t length = values.dim(-1);
  const int64_t wanted = positions.dim(-1);
  const uint64_t flip = descending ? ~uint64_t{0} : 0;
  const double cost = 3.0 * static_cast<double>(length * std::bit_width<uint64_t>(wanted));
  parallel_for(values.count() / length, cost, [&](int64_t begin, int64_t end) {
    std::vector<Ranked> order(length);
    for (int64_t row = begin; row < end; ++row) {
      visit_dtype(values.dtype, [&]<class T>(T) {
        const T* items = values.as<const T>() + row * length;
        for (int32_t i = 0; i < length; ++i) order[i] = {sort_key(items[i]) ^ flip, i};
      });
      if (wanted < length / 8) {
        std::partial_sort(order.begin(), order.begin() + wanted, order.end());
      } else {
        std::sort(order.begin(), order.end());
      }
      int32_t* out = positions.as<int32_t>() + row * wanted;
      for (int64_t i = 0; i < wanted; ++i) out[i] = order[i].second;
    }
  });
}

}  // namespace ef::cpu
