#pragma once

#include "eagerflow/core/tensor.h"

namespace ef {

/// The same bytes as another numeric dtype. A narrower one adds a last axis, and a wider one
/// consumes it. No gradient flows.
Tensor bitcast(const Tensor& x, DType dtype);

}  // namespace ef
