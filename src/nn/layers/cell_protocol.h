// How recurrent layers drive a cell, which may be any layer of the host's.
#pragma once

#include "eagerflow/nn/layers/recurrent_cells.h"

namespace ef {

/// For a cell of the host's, the peer of `owner` works them out from the cell's `state_size`.
Nest initial_states_of(const Layer& owner, Layer& cell, const Dim& batch);

/// Calls the cell. The next states have the structure of `states`.
RecurrentCell::Step run_cell(Layer& cell, const Nest& inputs, const Nest& states);

/// `tensors` in the structure of `states`. `what` names them if their number is wrong.
Nest pack_states(const Nest& states, const std::vector<Tensor>& tensors, std::string_view what);

/// Keras also takes the initial states as inputs after the sequences, except for a cell of the
/// host's, whose inputs may be any structure.
inline bool takes_states_as_inputs(const Layer& cell) {
  return dynamic_cast<const RecurrentCell*>(&cell) != nullptr;
}

/// What a call of a layer that runs `cell` was given: the sequences, and any initial states.
std::pair<Nest, std::vector<Tensor>> sequences_and_states(const Layer& cell, const Nest& inputs,
                                                          const CallOptions& options);

/// Makes `members` the only layers that `owner` tracks directly, in this order.
void track_only(Layer& owner, std::span<const Handle<Layer>> members);

/// While it lives, each cell on this thread keeps one random key, and so one set of dropout masks.
class SequenceKeys {
 public:
  SequenceKeys();
  SequenceKeys(const SequenceKeys&) = delete;
  SequenceKeys& operator=(const SequenceKeys&) = delete;
  ~SequenceKeys();

  /// The cell's key for this sequence; outside one, a new key.
  static Tensor key_of(const Layer& cell, LayerStream& stream);

 private:
  std::vector<std::pair<const Layer*, Tensor>> keys_;
  SequenceKeys* outer_;
};

/// The first of `masks`, as (batch, time); undefined if there is none.
Tensor step_mask(const Nest& masks);
/// `shapes` without their time axes.
Value shapes_of_one_step(const Value& shapes);

}  // namespace ef
