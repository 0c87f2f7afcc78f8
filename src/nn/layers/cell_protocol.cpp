#include "nn/layers/cell_protocol.h"

#include "core/fail.h"
#include "eagerflow/graph/graph.h"
#include "eagerflow/ops/reduce.h"
#include "eagerflow/ops/shape.h"
#include "nn/layer_state.h"

namespace ef {
namespace {

constinit Method kCellInitialStateMethod{"get_initial_state"};
constinit Method kStatesOfHostCellMethod{"_initial_states_of"};

constinit thread_local SequenceKeys* current_sequence_keys = nullptr;

}  // namespace

Nest initial_states_of(const Layer& owner, Layer& cell, const Dim& batch) {
  auto* native = dynamic_cast<RecurrentCell*>(&cell);
  if (native && !cell.overridden(kCellInitialStateMethod)) return native->initial_states(batch);
  if (!cell.peer() || !owner.peer()) {
    fail(ErrorKind::Value, "{}: a {} is not a recurrent cell.", owner.class_name(),
         cell.class_name());
  }
  const Value size = batch.known() ? Value(batch.value()) : Value(dim_tensor(batch));
  return owner.call_peer_for_tensors(kStatesOfHostCellMethod, {Handle<Layer>(cell), size});
}

RecurrentCell::Step run_cell(Layer& cell, const Nest& inputs, const Nest& states) {
  // By position, since the host's cells name the parameter as they like.
  const Nest result = cell(inputs, {.arguments = {{"states", states, true}}});
  if (!result.is_sequence() || result.size() != 2) {
    fail(ErrorKind::Value, "A cell must return its output and its next states, but '{}' gave {}.",
         cell.name(), to_string(result));
  }
  return {result[0], pack_states(states, result[1].flatten(), "the states that it returned")};
}

Nest pack_states(const Nest& states, const std::vector<Tensor>& tensors, std::string_view what) {
  const std::vector<Tensor> expected = states.flatten();
  bool fits = tensors.size() == expected.size();
  for (size_t i = 0; fits && i < tensors.size(); ++i) {
    fits = compatible(tensors[i].shape(), expected[i].shape());
  }
  if (fits) return states.pack(tensors);
  fail(ErrorKind::Value, "The cell's states are {}, but {} are {}.", to_string(states), what,
       to_string(Nest(tensors)));
}

std::pair<Nest, std::vector<Tensor>> sequences_and_states(const Layer& cell, const Nest& inputs,
                                                          const CallOptions& options) {
  const Value& initial = options["initial_state"];
  std::vector<Tensor> states;
  if (!initial.is_none()) states = initial.as_nest().flatten();
  if (!inputs.is_sequence() || inputs.size() == 0 || !takes_states_as_inputs(cell)) {
    return {inputs, states};
  }
  for (const Nest& item : inputs.items().subspan(1)) {
    item.for_each([&](const Tensor& state) { states.push_back(state); });
  }
  return {inputs[0], states};
}

void track_only(Layer& owner, std::span<const Handle<Layer>> members) {
  for (const Layer* layer : owner.layers()) owner.untrack(*layer);
  for (const Handle<Layer>& member : members) owner.track(member);
}

SequenceKeys::SequenceKeys() : outer_(std::exchange(current_sequence_keys, this)) {}
SequenceKeys::~SequenceKeys() { current_sequence_keys = outer_; }

Tensor SequenceKeys::key_of(const Layer& cell, LayerStream& stream) {
  if (!current_sequence_keys) return stream.next_key();
  for (const auto& [owner, key] : current_sequence_keys->keys_) {
    if (owner == &cell) return key;
  }
  return current_sequence_keys->keys_.emplace_back(&cell, stream.next_key()).second;
}

Tensor step_mask(const Nest& masks) {
  const std::vector<Tensor> all = masks.flatten();
  if (all.empty()) return {};
  const Tensor mask = cast(all[0], bool_);
  return mask.rank() > 2 ? reduce_any(mask, Axes::range(2, mask.rank())) : mask;
}

Value shapes_of_one_step(const Value& shapes) {
  return shapes_of(tensors_for_shapes(shapes, [](const Shape& shape) {
    if (shape.rank() < 3) {
      fail(ErrorKind::Value, "The input must be (batch, time, features), but it is {}.", shape);
    }
    Shape step{shape[0]};
    step.append(shape.subshape(2, shape.rank()));
    return placeholder({float32, step});
  }));
}

}  // namespace ef
