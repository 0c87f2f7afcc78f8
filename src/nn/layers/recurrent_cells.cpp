#include "eagerflow/nn/layers/recurrent_cells.h"

#include "core/fail.h"
#include "eagerflow/graph/graph.h"
#include "eagerflow/ops/create.h"
#include "eagerflow/ops/dropout.h"
#include "eagerflow/ops/shape.h"
#include "nn/layers/cell_protocol.h"
#include "nn/option_checks.h"

namespace ef {
namespace {

/// Ones for the forget gate, and another initializer's values for the three others.
class UnitForgetBias final : public Initializer {
 public:
  explicit UnitForgetBias(Initializer& others) : others_(others) {}

  Tensor generate(const Shape& shape, DType dtype) override {
    const Dim units = floor_div(shape[0], 4);
    return concat({others_({units}, dtype), ones({units}, dtype), others_({2 * units}, dtype)}, 0);
  }

 private:
  Initializer& others_;
};

std::vector<Tensor> each_gate(const Tensor& masks) {
  return masks.defined() ? unstack(masks) : std::vector<Tensor>();
}

constinit Method kStepCallMethod{"call"};

/// Runs a cell of a stack, whose states may be one bare tensor.
RecurrentCell::Step run_stacked_cell(Layer& cell, const Nest& inputs, const Nest& states) {
  RecurrentCell::Step result =
      run_cell(cell, inputs, states.is_tensor() ? Nest::list({states}) : states);
  return {std::move(result.output), states.pack(result.states.flatten())};
}

}  // namespace

std::vector<int64_t> RecurrentCell::state_sizes() const {
  fail(ErrorKind::NotImplemented, "{} does not define state_sizes().", class_name());
}

Nest RecurrentCell::initial_states(const Dim& batch) {
  std::vector<Tensor> states;
  for (const int64_t size : state_sizes()) states.push_back(zeros({batch, size}, dtype()));
  return states;
}

RecurrentCell::Step RecurrentCell::step(const Nest& /*inputs*/, const Nest& /*states*/) {
  fail(ErrorKind::NotImplemented, "{} does not define call().", class_name());
}

Nest RecurrentCell::call(const Nest& inputs, const CallOptions& options) {
  if (options["states"].is_none()) {
    fail(ErrorKind::Type, "{} is called with its inputs and its states.", class_name());
  }
  const Nest states = options["states"].as_nest().map([&](const Tensor& state) {
    return is_floating(state.dtype()) ? cast(state, dtype()) : state;
  });
  Step result = step(inputs, states);
  return Nest::tuple({std::move(result.output), std::move(result.states)});
}

void CellOptions::list_fields(FieldList& fields, CellKind kind) {
  fields.add("units", units);
  list_fields_after_units(fields, kind);
}

void CellOptions::list_fields_after_units(FieldList& fields, CellKind kind) {
  fields.add("activation", activation);
  if (kind != CellKind::Simple) fields.add("recurrent_activation", recurrent_activation);
  fields.add("use_bias, kernel_initializer, recurrent_initializer, bias_initializer", use_bias,
             kernel_initializer, recurrent_initializer, bias_initializer);
  if (kind == CellKind::Lstm) fields.add("unit_forget_bias", unit_forget_bias);
  fields.add("kernel_regularizer, recurrent_regularizer, bias_regularizer", kernel_regularizer,
             recurrent_regularizer, bias_regularizer);
  fields.add("kernel_constraint, recurrent_constraint, bias_constraint", kernel_constraint,
             recurrent_constraint, bias_constraint);
  fields.add("dropout, recurrent_dropout", dropout, recurrent_dropout);
  if (kind == CellKind::Gru) fields.add("reset_after", reset_after);
  fields.add("seed", seed);
}

void CellOptions::check_rates(const Object& owner) const {
  for (const auto& [option, rate] :
       {std::pair("dropout", dropout), std::pair("recurrent_dropout", recurrent_dropout)}) {
    check_option(owner, rate >= 0 && rate < 1, option, "in [0, 1)", rate);
  }
}

StandardCell::StandardCell(CellKind kind, CellOptions options, LayerOptions common)
    : RecurrentCell(std::move(common)), family_(kind), options_(std::move(options)) {}

CellKind StandardCell::kind() const {
  return family_ == CellKind::Gru && !options_.reset_after ? CellKind::GruResetBefore : family_;
}

void StandardCell::list_options(FieldList& fields) {
  options_.list_fields(fields, family_);
  RecurrentCell::list_options(fields);
}

void StandardCell::configure() {
  RecurrentCell::configure();
  check_positive_option(*this, "units", options_.units);
  options_.check_rates(*this);
}

void StandardCell::build(const Shape& input_shape) {
  const Dim width = Dim(options_.units) * gate_count(family_);
  kernel = add_weight({"kernel",
                       {input_shape[-1], width},
                       options_.kernel_initializer,
                       options_.kernel_regularizer,
                       options_.kernel_constraint});
  recurrent_kernel = add_weight({"recurrent_kernel",
                                 {options_.units, width},
                                 options_.recurrent_initializer,
                                 options_.recurrent_regularizer,
                                 options_.recurrent_constraint});
  stream_.seed(options_.seed);
  if (!options_.use_bias) return;
  Handle<Initializer> initializer = options_.bias_initializer;
  if (!initializer) initializer = "zeros";
  const Handle<Initializer> others = initializer;
  if (family_ == CellKind::Lstm && options_.unit_forget_bias)
    initializer = make<UnitForgetBias>(*others);
  bias = add_weight({"bias", kind() == CellKind::Gru ? Shape{2, width} : Shape{width}, initializer,
                     options_.bias_regularizer, options_.bias_constraint});
}

std::vector<int64_t> StandardCell::state_sizes() const {
  return std::vector<int64_t>(state_count(family_), options_.units);
}

CellWeights StandardCell::weights_for(const Tensor& x) const {
  if (kernel.defined() && differ(x.dim(-1), kernel.shape()[0])) {
    fail(ErrorKind::Value, "The cell was built for {} features, but its input is {}.",
         kernel.shape()[0], x.shape());
  }
  return {read(kernel), read(recurrent_kernel), options_.use_bias ? read(bias) : Tensor()};
}

StandardCell::DropoutMasks StandardCell::dropout_masks(const Dim& batch) {
  if (!training() || (options_.dropout == 0 && options_.recurrent_dropout == 0)) return {};
  const Tensor key = SequenceKeys::key_of(*this, stream_);
  // As in Keras, the gates share the input's mask unless states are dropped too.
  const int count = options_.recurrent_dropout > 0 ? gate_count(family_) : 1;
  const auto draw = [&](double rate, const Dim& size, int purpose) -> Tensor {
    if (rate == 0) return {};
    return dropout(ones({count, batch, size}, dtype()), rate, fold_in(key, purpose));
  };
  return {draw(options_.dropout, kernel.shape()[0], 0),
          draw(options_.recurrent_dropout, options_.units, 1)};
}

RecurrentCell::Step StandardCell::step(const Nest& inputs, const Nest& states) {
  const Tensor& x = inputs.tensor();
  if (x.rank() != 2) {
    fail(ErrorKind::Value, "A cell takes one step, (batch, features), but got {}.", x.shape());
  }
  const CellWeights weights = weights_for(x);
  const DropoutMasks masks = dropout_masks(x.dim(0));
  const Outputs next = recurrent_step(
      kind(), project_gates(cast(x, dtype()), weights.kernel, each_gate(masks.input)),
      states.flatten(), weights, {options_.activation, options_.recurrent_activation},
      each_gate(masks.state));
  return {next[0], states.pack(next)};
}

bool StandardCell::runs_whole_sequences() const {
  const std::string_view activation = options_.activation.name();
  return (activation == "tanh" || activation == "relu") &&
         options_.recurrent_activation.name() == "sigmoid" && kind() != CellKind::GruResetBefore &&
         !overridden(kStepCallMethod);
}

RecurrentResult StandardCell::run_sequence(const Tensor& x, Inputs states, const Tensor& mask,
                                           bool return_sequences) {
  const DropoutMasks masks = dropout_masks(x.dim(0));
  const bool relu = options_.activation.name() == "relu";
  return recurrent(cast(x, dtype()), weights_for(x), states,
                   {.kind = kind(),
                    .activation = relu ? CellActivation::Relu : CellActivation::Tanh,
                    .mask = mask,
                    .input_masks = masks.input,
                    .state_masks = masks.state,
                    .return_sequences = return_sequences});
}

void StackedRNNCells::configure() {
  RecurrentCell::configure();
  bool valid = !options_.cells.empty();
  for (const Handle<Layer>& cell : options_.cells) valid = valid && cell;
  check_option(*this, valid, "cells", "a list of recurrent cells", to_value(options_.cells));
  track_only(*this, options_.cells);
}

void StackedRNNCells::build_for(const Value& shapes, const CallOptions& /*options*/) {
  // A cell's output tells the size of the next one's input, so each takes a symbolic step. Its
  // weights come first, since their sizes are checked when a file is loaded.
  Shape one_row = shapes.as_shape();
  one_row.set(0, 1);
  const TrainingScope inference(false);
  Nest output = placeholder({dtype(), one_row});
  for (const Handle<Layer>& cell : options_.cells) {
    {
      const NameScope scope(&cell->label());
      cell->ensure_built(shapes_of(output));
    }
    output = run_stacked_cell(*cell, output, initial_states_of(*this, *cell, 1)).output;
  }
}

Nest StackedRNNCells::initial_states(const Dim& batch) {
  std::vector<Nest> states;
  for (const Handle<Layer>& cell : options_.cells) {
    states.push_back(initial_states_of(*this, *cell, batch));
  }
  return Nest::list(std::move(states));
}

RecurrentCell::Step StackedRNNCells::step(const Nest& inputs, const Nest& states) {
  if (states.size() != options_.cells.size()) {
    fail(ErrorKind::Value, "Each of the {} cells needs its states, but they are {}.",
         options_.cells.size(), to_string(states));
  }
  Nest output = inputs;
  std::vector<Nest> next;
  for (const Handle<Layer>& cell : options_.cells) {
    Step result = run_stacked_cell(*cell, output, states[next.size()]);
    output = std::move(result.output);
    next.push_back(std::move(result.states));
  }
  return {output, Nest::list(std::move(next))};
}

}  // namespace ef
