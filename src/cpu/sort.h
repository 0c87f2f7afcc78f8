#pragma once

#include "eagerflow/core/view.h"

namespace ef::cpu {

/// Fills each row of `positions` (int32) with the start of the stable order of that row of
/// `values`. Rows run along the last axis. NaN counts as the largest value.
void sorted_positions(const View& values, const View& positions, bool descending);

}  // namespace ef::cpu
