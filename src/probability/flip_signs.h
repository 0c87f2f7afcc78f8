#pragma once

#include "eagerflow/core/tensor.h"

namespace ef {

/// `x * random_rademacher(x.shape(), x.dtype(), key)`. In float32 the signs are never stored: the
/// gradient draws them again.
Tensor flip_signs(const Tensor& x, const Tensor& key);

}  // namespace ef
