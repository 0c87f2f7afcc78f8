#pragma once

#include "cpu/random.h"

namespace ef::cpu {

/// Whether element i is dropped depends only on the key, the rate and i.
struct DropoutMask {
  RandomKey key;
  double rate;  // in [0, 1)
};

/// Applies elements [first, first + count) of the mask to float32 or float64 values, on this
/// thread. `y` may be `x`.
void apply_dropout(const DropoutMask& mask, int64_t first, int64_t count, DType dtype,
                   const void* x, void* y);

}  // namespace ef::cpu
