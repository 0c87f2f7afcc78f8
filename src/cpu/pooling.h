// Pooling of float32 and float64 values. A max-pool also gives each maximum's position in its
// window, as uint8 or int32, so that its gradient reads a few bytes instead of the large input.
#pragma once

#include "cpu/pool_windows.h"
#include "eagerflow/core/view.h"

namespace ef::cpu {

enum class PoolKind : uint8_t {
  Max,            // writes `pooled` and `positions`
  Average,        // writes `pooled`
  Pick,           // writes `pooled`: the inputs at `positions`
  SpreadPicked,   // writes `full`: the transpose of Pick
  SpreadAverage,  // writes `full`: the transpose of Average
};

/// Positions are held in float lanes, which count exactly this far.
inline constexpr int64_t kMaxPoolWindow = 1 << 24;

struct PoolCall {
  PoolKind kind;
  PoolGeometry geometry;
  View full;
  View pooled;
  View positions;
};

/// Max also takes int64 values.
void run_pool(const PoolCall& call);

}  // namespace ef::cpu
