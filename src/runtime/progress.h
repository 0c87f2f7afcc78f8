#pragma once

#include "core/machine.h"
#include "eagerflow/core/buffer.h"
#include "eagerflow/core/small_vector.h"

namespace ef {

/// How far the run of a trace has got. A long run pauses between kernels or tiles, so that the user
/// can interrupt, and goes on from there with the same results.
struct Progress {
  /// The plan's stage, or the trace's op.
  size_t next = 0;
  /// For each part of a tiled stage that has begun.
  SmallVector<int64_t, 8> tiles_done;
  Ref<Buffer> arena;
  /// Null, or gets the time of each kernel or op.
  int64_t* nanoseconds = nullptr;
  /// On the clock of now_nanoseconds(); 0 is never.
  int64_t pause_at = 0;
  /// Set before the first update in place.
  bool overwrote_inputs = false;

  bool should_pause() const { return pause_at != 0 && now_nanoseconds() >= pause_at; }
};

}  // namespace ef
