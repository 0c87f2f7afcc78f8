// A whole recurrent sequence, for float32 and float64. Sequences are (batch, time, values).
#pragma once

#include "cpu/recurrent_cells.h"
#include "eagerflow/core/view.h"

namespace ef::cpu {

/// What the forward pass writes and the backward pass reads: see CellStep. Each is a
/// sequence, perhaps with a step to spare, so that a thread's rows lie together: where threads'
/// rows alternate, their prefetchers take each other's lines.
struct RecurrentRecord {
  View previous, gates, extra;
};

/// `c` is unused except by an LSTM, and `sequence` may have no steps.
struct RecurrentStates {
  View h, c, sequence;
};

/// The operands, or their gradients. A gradient of `x` that has no steps is not computed.
struct RecurrentOperands {
  View x, kernel, recurrent_kernel, bias;
  RecurrentStates initial;
};

struct RecurrentCall {
  RecurrentKind kind;
  bool relu;       // else tanh
  bool projected;  // x is already the input times the kernel, which is empty
  RecurrentOperands operands;
  const bool* mask;  // (batch, time), or null
  /// (gates, batch, units): a factor for the h that each gate sees; or null.
  const void* state_masks;
  RecurrentRecord record;
};

void recurrent_forward(const RecurrentCall& call, const RecurrentStates& final);
void recurrent_backward(const RecurrentCall& call, const RecurrentStates& final_gradients,
                        const RecurrentOperands& gradients);

}  // namespace ef::cpu
