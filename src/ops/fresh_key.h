#pragma once

#include "eagerflow/runtime/context.h"

namespace ef {

/// With no graph current, a random op draws its key before it finds that an operand is symbolic.
/// If `operand` is the key that this thread drew last, this gives a node of `graph` that draws a
/// new one on each run. Otherwise it gives `operand`.
Tensor redrawn_if_fresh_key(const Tensor& operand, GraphBuilder& graph);

}  // namespace ef
