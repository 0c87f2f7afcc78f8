// Recurrent networks. Weights are laid out as in Keras: side by side, the gates of an LSTM are
// input, forget, candidate and output, and those of a GRU are update, reset and candidate.
#pragma once

#include "eagerflow/runtime/primitive.h"

namespace ef {

enum class CellKind : uint8_t {
  Simple,
  Lstm,            // its states are h and c; the others have only h
  Gru,             // resets after the recurrent product
  GruResetBefore,  // resets before it
};

constexpr int gate_count(CellKind kind) {
  return kind == CellKind::Simple ? 1 : kind == CellKind::Lstm ? 4 : 3;
}
constexpr int state_count(CellKind kind) { return kind == CellKind::Lstm ? 2 : 1; }

struct CellWeights {
  Tensor kernel;            // (features, gates * units)
  Tensor recurrent_kernel;  // (units, gates * units)
  /// (gates * units), or undefined. CellKind::Gru has a row for each kernel: (2, 3 * units).
  Tensor bias;
};

/// The activations that recurrent() has. Its gates are sigmoids.
enum class CellActivation : uint8_t { Tanh, Relu };

struct RecurrentOptions {
  CellKind kind = CellKind::Lstm;
  CellActivation activation = CellActivation::Tanh;
  /// Bool, (batch, time). A step where it is false leaves the states as they are.
  Tensor mask;
  /// For dropout: factors for what each gate sees at every step. Those of the input are (gates or
  /// 1, batch, features). Those of h are (gates, batch, units), and get no gradient.
  Tensor input_masks;
  Tensor state_masks;
  bool return_sequences = false;
};

struct RecurrentResult {
  /// h after each step, (batch, time, units), if it was asked for.
  Tensor sequence;
  Outputs states;
};

/// Runs a cell, other than GruResetBefore, over all the steps of `x`, which is (batch, time,
/// features), as one op. Each state is (batch, units); with none given, they start at zero.
RecurrentResult recurrent(const Tensor& x, const CellWeights& weights, Inputs initial_states = {},
                          const RecurrentOptions& options = {});

struct CellFunctions {
  FunctionRef<Tensor(const Tensor&)> activation;
  FunctionRef<Tensor(const Tensor&)> gate;
};

/// One step in ordinary ops, which gives the next states. `projected` is the step's input times
/// the kernel. `recurrent_masks` is empty, or has for each gate a factor for the h that it sees.
Outputs recurrent_step(CellKind kind, const Tensor& projected, Inputs states,
                       const CellWeights& weights, const CellFunctions& functions,
                       Inputs recurrent_masks = {});

/// `x` times `kernel`, where gate i sees `x * masks[i]` if there are masks.
Tensor project_gates(const Tensor& x, const Tensor& kernel, Inputs masks);

}  // namespace ef
