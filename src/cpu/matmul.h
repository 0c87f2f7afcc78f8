// Products of tensors of matrices, for floats and for integers of 32 and 64 bits.
#pragma once

#include "eagerflow/core/view.h"

namespace ef::cpu {

/// Multiplies the matrices in the last two axes. The other axes broadcast to those of `c`.
void batched_matmul(const View& a, const View& b, const View& c, bool transpose_a,
                    bool transpose_b);

}  // namespace ef::cpu
