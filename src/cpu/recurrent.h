// A whole recurrent sequence, for float32 and float64. Sequences are (batch, time, values).
#pragma once

#include "eagerflow/core/view.h"

namespace ef::cpu {

/// A GRU resets after its recurrent product.
enum class RecurrentKind : uint8_t { Simple, Lstm, Gru };

/// What the forward pass writes and the backward pass reads. Only `previous` is a sequence: the
/// others are (time, batch, values), so that a step's part of them is contiguous.
struct RecurrentRecord {
  View previous;  // h before each step
  View gates;     // after their activations
  /// For an LSTM, c before each step; for a GRU, the term that the reset gate multiplies. Empty
  /// for a simple cell.
  View extra;
};

struct RecurrentCall {
  RecurrentKind kind;
  bool relu;  // else tanh
  View recurrent_kernel;
  const bool* mask;  // (batch, time), or null
  /// (gates, batch, units): a factor for the h that each gate sees; or null.
  const void* state_masks;
  RecurrentRecord record;
};

/// `c` is unused except by an LSTM, and `sequence` may have no steps.
struct RecurrentStates {
  View h, c, sequence;
};

/// `projected` is the input of every step times the kernel.
void recurrent_forward(const RecurrentCall& call, const View& projected, const View& bias,
                       const RecurrentStates& initial, const RecurrentStates& final);

struct RecurrentGradients {
  View projected, recurrent_kernel, bias;
  RecurrentStates initial;
};

void recurrent_backward(const RecurrentCall& call, const RecurrentStates& final_gradients,
                        const RecurrentGradients& gradients);

}  // namespace ef::cpu
