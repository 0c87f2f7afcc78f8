#pragma once

namespace ef {

/// Drops the values that this thread's SymbolicBindings has learnt, before its scope ends.
void forget_bound_values();

}  // namespace ef
