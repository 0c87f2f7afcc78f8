#pragma once

#include "eagerflow/core/tensor.h"

namespace ef {

/// unsorted_segment_sum() for ids that need no check, so that pending ones stay pending.
Tensor segment_sum_unchecked(const Tensor& data, const Tensor& ids, const Dim& count);

}  // namespace ef
