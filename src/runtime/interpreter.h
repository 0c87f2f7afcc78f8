#pragma once

#include "runtime/progress.h"
#include "runtime/trace.h"

namespace ef {

/// Runs a sealed trace op by op, giving each wanted slot its memory. For a trace that may never
/// repeat. Returns false if it has paused.
bool interpret(const Trace& trace, Progress& progress);

}  // namespace ef
