#include "eagerflow/nn/layers/recurrent.h"

#include "bindings.h"
#include "object.h"

namespace ef::python {

EF_BINDINGS(recurrent) {
  def(m, "cell_initial_states(cell, batch_size)", "The zeros that a built-in cell starts from.",
      [](RecurrentCell& cell, const Dim& batch) { return cell.initial_states(batch); });
  def(m, "rnn_initial_states(layer, batch_size)", "The states that an RNN's cell starts from.",
      [](RNN& layer, const Dim& batch) { return layer.initial_states(batch); });
  def(m, "rnn_states(layer)", "The variables that a stateful layer carries its states in.",
      [](SequenceLayer& layer) { return layer.states(); });
  def(m, "rnn_reset_states(layer, values)", "Sets those variables; with no values, to zero.",
      [](SequenceLayer& layer, const std::vector<Tensor>& values) { layer.reset_states(values); });
}

}  // namespace ef::python
