// A primitive's shape rule runs again when a graph does, but a composite op's checks run only when
// it is traced. So it passes an operand through one of these for the sizes that were unknown then.
// The caller has compared the ranks and the known sizes. With nothing left to check they return x.
#pragma once

#include "eagerflow/core/tensor.h"

namespace ef {

/// x, which must have the `expected` sizes when the graph runs. `none` and -1 stand for any size.
/// A shorter shape is compared with the last axes.
Tensor with_late_size_checks(Tensor x, const Shape& expected);
/// The same for sizes that x must reach.
Tensor with_late_least_sizes(Tensor x, const Shape& least);

}  // namespace ef
