#pragma once

#include "runtime/trace.h"

namespace ef {

/// Runs a sealed trace op by op, giving each wanted slot its memory. For a trace that may never
/// repeat. `nanoseconds` is null, or gets each op's time. `overwrote_inputs` is set before the
/// first update in place.
void interpret(const Trace& trace, int64_t* nanoseconds, bool& overwrote_inputs);

}  // namespace ef
