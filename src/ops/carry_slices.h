#pragma once

#include "eagerflow/core/tensor.h"

namespace ef {

/// `sum`, carrying the slices that it was made of (see indexed_slices.h). The indices may have any
/// shape, which that of the values starts with.
Tensor carry_slices(Tensor sum, const Tensor& values, const Tensor& indices);

}  // namespace ef
