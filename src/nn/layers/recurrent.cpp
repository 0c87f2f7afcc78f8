#include "eagerflow/nn/layers/recurrent.h"

#include "core/fail.h"
#include "eagerflow/graph/control_flow.h"
#include "eagerflow/graph/graph.h"
#include "eagerflow/nn/registry.h"
#include "eagerflow/ops/create.h"
#include "eagerflow/ops/index.h"
#include "eagerflow/ops/reduce.h"
#include "eagerflow/ops/shape.h"
#include "nn/builtin_classes.h"
#include "nn/layer_state.h"
#include "nn/layers/cell_protocol.h"
#include "nn/option_checks.h"
#include "ops/shape_arithmetic.h"

namespace ef {
namespace {

using CellStep = RecurrentCell::Step;

constinit Method kRnnInitialStateMethod{"get_initial_state"};

/// What a recurrent layer runs over, in the order that the steps are taken.
struct Sequences {
  Nest values;
  Tensor mask;  // (batch, time), or undefined
  Dim batch, steps;
};

Sequences sequences_of(const Nest& inputs, const Nest& masks, bool backwards) {
  const std::vector<Tensor> tensors = inputs.flatten();
  if (tensors.empty() || tensors[0].rank() < 3) {
    fail(ErrorKind::Value, "A recurrent layer takes (batch, time, features), but got {}.",
         to_string(inputs));
  }
  Sequences result{inputs, step_mask(masks), tensors[0].dim(0), tensors[0].dim(1)};
  if (result.mask.defined() && !compatible(result.mask.shape(), {result.batch, result.steps})) {
    fail(ErrorKind::Value, "The mask is {}, but the sequences are {}.", result.mask.shape(),
         tensors[0].shape());
  }
  if (!backwards) return result;
  result.values = inputs.map([](const Tensor& x) { return reverse(x, {1}); });
  if (result.mask.defined()) result.mask = reverse(result.mask, {1});
  return result;
}

/// `chosen` for the rows where `mask` is true, and `others` or zeros elsewhere.
Nest choose_rows(const Tensor& mask, const Nest& chosen, const Nest& others = {}) {
  const std::vector<Tensor> fallback = others.flatten();
  size_t index = 0;
  return chosen.map([&](const Tensor& x) {
    const Tensor condition = pad_rank(mask, x.rank());
    return fallback.empty() ? where(condition, x, 0) : where(condition, x, fallback[index++]);
  });
}

CellStep run_whole_sequence(StandardCell& cell, const Sequences& in, const Nest& states,
                            const SequenceOptions& options) {
  const RecurrentResult result =
      cell.run_sequence(in.values, states.flatten(), in.mask, options.return_sequences);
  Nest output = options.return_sequences ? result.sequence : result.states[0];
  if (in.mask.defined()) {
    // Until its first unmasked step, a row outputs zeros and not its starting state.
    Tensor shown = in.mask;
    if (!options.zero_output_for_mask) shown = cumsum(cast(in.mask, int32), 1) > 0;
    if (!options.return_sequences)
      shown = reduce_any(strided_slice(shown, {Slice{}, Slice{-1}}), 1);
    output = choose_rows(shown, output);
  }
  return {output, states.pack(result.states)};
}

/// Runs any cell, one call for each step.
class CellLoop {
 public:
  CellLoop(Layer& cell, const Sequences& in, const SequenceOptions& options)
      : cell_(cell), in_(in), options_(options) {}

  CellStep run(const Nest& states) const {
    const SequenceKeys keys;
    // Finding the outputs' shapes should not take longer for a longer sequence.
    constexpr int64_t kMostStepsProbed = 256;
    const int64_t steps = in_.steps.value_or(0);
    const bool unrolls = steps > 0 && (steps <= kMostStepsProbed || !ProbeScope::active());
    return unrolls ? unrolled(states) : scanned(states);
  }

 private:
  /// `before` holds the last output, or None, and the states.
  CellStep advance(const CellStep& before, const Nest& x, const Nest& mask) const {
    const CellStep next = run_cell(cell_, x, before.states);
    if (mask.is_none()) return next;
    return {choose_rows(mask, next.output, options_.zero_output_for_mask ? Nest() : before.output),
            choose_rows(mask, next.states, before.states)};
  }

  CellStep unrolled(const Nest& states) const {
    const Nest operands = Nest::list({in_.values, in_.mask});
    std::vector<std::vector<Tensor>> inputs;
    operands.for_each([&](const Tensor& x) { inputs.push_back(unstack(x, 1)); });
    std::vector<std::vector<Tensor>> outputs;
    CellStep current{{}, states};
    for (int64_t step = 0; step < in_.steps.value(); ++step) {
      size_t index = 0;
      const Nest row = operands.map([&](const Tensor&) { return inputs[index++][step]; });
      current = advance(current, row[0], row[1]);
      if (!options_.return_sequences) continue;
      const std::vector<Tensor> parts = current.output.flatten();
      outputs.resize(parts.size());
      for (size_t i = 0; i < parts.size(); ++i) outputs[i].push_back(parts[i]);
    }
    if (!options_.return_sequences) return current;
    size_t index = 0;
    return {current.output.map([&](const Tensor&) { return stack(outputs[index++], 1); }),
            current.states};
  }

  /// For a graph that does not know the number of steps, for a probe, and for no steps at all.
  CellStep scanned(const Nest& states) const {
    const auto time_first = [](const Tensor& x) { return swap_axes(x, 0, 1); };
    // A step on zeros shows what the cell's output is like.
    const Nest blank = in_.values.map([](const Tensor& x) {
      Shape shape{x.dim(0)};
      shape.append(x.shape().subshape(2, x.rank()));
      return zeros(shape, x.dtype());
    });
    const Nest no_output =
        run_cell(cell_, blank, states).output.map([](const Tensor& x) { return zeros_like(x); });
    const Nest start = Nest::list({no_output, states});
    const auto step = [&](const Nest& before, const Nest& row) {
      const CellStep next = advance({before[0], before[1]}, row[0], row[1]);
      return Nest::list({next.output, next.states});
    };
    const Nest rows = Nest::list({in_.values, in_.mask}).map(time_first);
    if (!options_.return_sequences) {
      const Nest last = foldl(step, rows, start);
      return {last[0], last[1]};
    }
    const Nest all = scan(step, rows, start);
    const std::vector<Tensor> first = states.flatten();
    size_t index = 0;
    return {all[0].map(time_first), all[1].map([&](const Tensor& x) {
              return strided_slice(concat({expand_dims(first[index++], 0), x}, 0), {-1});
            })};
  }

  Layer& cell_;
  const Sequences& in_;
  const SequenceOptions& options_;
};

}  // namespace

RNN::RNN(Handle<Layer> cell, SequenceOptions options, LayerOptions common)
    : SequenceLayer(std::move(common)), cell_(std::move(cell)), sequence_(options) {}

void RNN::list_options(FieldList& fields) {
  fields.add("cell", cell_);
  sequence_.list_fields(fields);
  SequenceLayer::list_options(fields);
}

void RNN::configure() {
  SequenceLayer::configure();
  check_option(*this, static_cast<bool>(cell_), "cell", "a recurrent cell", cell_);
  track_only(*this, {&cell_, 1});
}

void RNN::build_for(const Value& shapes, const CallOptions& /*options*/) {
  const bool is_list = !shapes.items().empty() && shapes.items()[0].is_sequence();
  const Value& first = is_list ? shapes.items()[0] : shapes;
  const Value step = shapes_of_one_step(takes_states_as_inputs(*cell_) ? first : shapes);
  {
    const NameScope scope(&cell_->label());
    cell_->ensure_built(step);
  }
  if (!sequence_.stateful) return;
  const Dim batch = first.as_shape()[0];
  if (!batch.known()) {
    fail(ErrorKind::Value,
         "A stateful layer needs a fixed batch size, but its input is {}. Give Input a batch_size.",
         first.as_shape());
  }
  initial_states(batch).for_each(
      [&](const Tensor& state) { states_.emplace_back(state, false, name() + "/state"); });
}

Nest RNN::initial_states(const Dim& batch) { return initial_states_of(*this, *cell_, batch); }

void RNN::reset_states(Inputs values) {
  if (values.empty()) {
    for (const Variable& state : states_) state.assign(zeros(state.shape(), state.dtype()));
    return;
  }
  std::vector<Tensor> current(states_.begin(), states_.end());
  pack_states(current, {values.begin(), values.end()}, "the new values");
  for (size_t i = 0; i < values.size(); ++i) states_[i].assign(cast(values[i], states_[i].dtype()));
}

Nest RNN::starting_states(const Dim& batch, const std::vector<Tensor>& given) {
  const Nest zero = initial_states(batch);
  if (!given.empty()) {
    const std::vector<Tensor> types = zero.flatten();
    size_t index = 0;
    return pack_states(zero, given, "the initial states").map([&](const Tensor& state) {
      return cast(state, types[index++].dtype());
    });
  }
  if (!states_.empty()) {
    return pack_states(zero, {states_.begin(), states_.end()},
                       "those that this stateful layer carries from its first batch");
  }
  if (!overridden(kRnnInitialStateMethod)) return zero;
  const Nest own = call_peer_for_tensors(kRnnInitialStateMethod, {dim_tensor(batch)});
  return pack_states(zero, own.flatten(), "those of get_initial_state()");
}

Nest RNN::call(const Nest& inputs, const CallOptions& options) {
  const auto [values, given] = sequences_and_states(*cell_, inputs, options);
  const Sequences in = sequences_of(values, options.mask, sequence_.go_backwards);
  const Nest states = starting_states(in.batch, given);

  auto* standard = dynamic_cast<StandardCell*>(cell_.get());
  const CellStep last = standard && standard->runs_whole_sequences()
                            ? run_whole_sequence(*standard, in, states, sequence_)
                            : CellLoop(*cell_, in, sequence_).run(states);
  if (!states_.empty()) reset_states(last.states.flatten());
  if (!sequence_.return_state) return last.output;
  std::vector<Nest> results{last.output};
  results.insert(results.end(), last.states.items().begin(), last.states.items().end());
  return Nest::list(std::move(results));
}

Nest RNN::compute_mask(const Nest& /*inputs*/, const CallOptions& options) {
  return sequence_.return_sequences ? step_mask(options.mask) : Tensor();
}

StandardRNN::StandardRNN(CellKind kind, CellOptions options, SequenceOptions sequence,
                         LayerOptions common)
    : RNN({}, sequence, std::move(common)), kind_(kind), options_(std::move(options)) {}

void StandardRNN::list_options(FieldList& fields) {
  options_.list_fields(fields, kind_);
  sequence_.list_fields(fields);
  SequenceLayer::list_options(fields);  // NOLINT(bugprone-parent-virtual-call): the cell is its own
}

void StandardRNN::configure() {
  check_positive_option(*this, "units", options_.units);
  if (!cell_) {
    if (kind_ == CellKind::Simple)
      cell_ = make<SimpleRNNCell>(options_, {.name = "simple_rnn_cell"});
    if (kind_ == CellKind::Lstm) cell_ = make<LSTMCell>(options_, {.name = "lstm_cell"});
    if (kind_ == CellKind::Gru) cell_ = make<GRUCell>(options_, {.name = "gru_cell"});
  }
  RNN::configure();
  auto* cell = dynamic_cast<StandardCell*>(cell_.get());
  if (!cell) return;
  cell->options_ = options_;
  cell->set_options(Value::dict({{"dtype", to_value(dtype())}, {"trainable", trainable()}}));
}

void register_recurrent_layers() {
  register_class<SimpleRNNCell>("SimpleRNNCell");
  register_class<LSTMCell>("LSTMCell");
  register_class<GRUCell>("GRUCell");
  register_class<StackedRNNCells>("StackedRNNCells");
  register_class<RNN>("RNN");
  register_class<SimpleRNN>("SimpleRNN");
  register_class<LSTM>("LSTM");
  register_class<GRU>("GRU");
  register_class<Bidirectional>("Bidirectional");
}

}  // namespace ef
