// Operands for tests. The same `number` gives the same values.
#pragma once

#include "eagerflow/ops/math.h"
#include "eagerflow/ops/random.h"

namespace ef {

inline Tensor key_number(int64_t number) { return constant<int64_t>({number, 7}); }

inline Tensor noise(const Shape& shape, int64_t number, DType dtype = float32) {
  return cast(random_normal(shape, 0, 0.5, float32, key_number(number)), dtype);
}

/// Mostly true.
inline Tensor flags(const Shape& shape, int64_t number) { return noise(shape, number) > -0.25; }

}  // namespace ef
