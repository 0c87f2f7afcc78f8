// The element-wise ops that also take strings. The operands broadcast.
#pragma once

#include "eagerflow/core/tensor.h"

namespace ef {

Tensor add_strings(const Tensor& x, const Tensor& y);
Tensor equal_strings(const Tensor& x, const Tensor& y);
Tensor select_strings(const Tensor& condition, const Tensor& x, const Tensor& y);

}  // namespace ef
