#pragma once

#include <cmath>
#include <limits>

#include "eagerflow/core/dtype.h"

namespace ef {

/// C++ leaves a float outside the integer's range undefined. This gives what x86 does, everywhere.
template <class To>
To float_to_integer(double x) {
  if constexpr (std::is_same_v<To, uint64_t>) {
    if (x >= 0x1p63 && x < 0x1p64) return static_cast<To>(x);
  }
  using Wide = std::conditional_t<sizeof(To) < 4 || std::is_same_v<To, int32_t>, int32_t, int64_t>;
  constexpr Wide kLowest = std::numeric_limits<Wide>::min();
  return static_cast<To>(std::fabs(x) < -double(kLowest) ? static_cast<Wide>(x) : kLowest);
}

/// What cast() does to one element.
template <class From, class To>
struct Conversion {
  To operator()(From x) const {
    if constexpr (is_integer(dtype_of<To>()) && is_floating(dtype_of<From>())) {
      return float_to_integer<To>(x);
    } else if constexpr (is_half(dtype_of<To>()) || is_half(dtype_of<From>())) {
      return static_cast<To>(static_cast<float>(x));
    } else {
      return static_cast<To>(x);
    }
  }
};

}  // namespace ef
