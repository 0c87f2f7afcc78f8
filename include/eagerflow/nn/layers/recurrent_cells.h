// What a recurrent layer does at each step: `cell(x, {.arguments = {{"states", states}}})` gives a
// list of the output and the next states.
#pragma once

#include "eagerflow/nn/activation_function.h"
#include "eagerflow/nn/layer.h"
#include "eagerflow/nn/layers/regularization.h"
#include "eagerflow/ops/recurrent.h"

namespace ef {

/// A subclass defines state_sizes() and step(). The host's cells may be any layers.
class RecurrentCell : public Layer {
 public:
  using Layer::Layer;

  struct Step {
    Nest output;
    Nest states;
  };

  virtual std::vector<int64_t> state_sizes() const;
  /// A list of zeros, one for each state size.
  virtual Nest initial_states(const Dim& batch);
  virtual Step step(const Nest& inputs, const Nest& states);

  Nest call(const Nest& inputs, const CallOptions& options) override;
  std::string_view call_parameters() const override { return "inputs states training"; }
};

struct CellOptions {
  int64_t units = 0;
  ActivationFunction activation = "tanh";
  /// Of the gates, which a simple cell lacks.
  ActivationFunction recurrent_activation = "sigmoid";
  bool use_bias = true;
  Handle<Initializer> kernel_initializer = "glorot_uniform";
  Handle<Initializer> recurrent_initializer = "orthogonal";
  Handle<Initializer> bias_initializer = "zeros";
  /// For an LSTM: the bias of the forget gate starts at one.
  bool unit_forget_bias = true;
  Handle<Regularizer> kernel_regularizer;
  Handle<Regularizer> recurrent_regularizer;
  Handle<Regularizer> bias_regularizer;
  Handle<Constraint> kernel_constraint;
  Handle<Constraint> recurrent_constraint;
  Handle<Constraint> bias_constraint;
  /// The rates at which inputs and states are dropped. All steps of a sequence share the masks.
  double dropout = 0;
  double recurrent_dropout = 0;
  /// For a GRU: the reset gate acts after the recurrent product, which has a bias of its own.
  bool reset_after = true;
  std::optional<int64_t> seed;

  static constexpr int kRequired = 1;
  /// The fields that a cell of this kind has.
  void list_fields(FieldList& fields, CellKind kind);
  void list_fields_after_units(FieldList& fields, CellKind kind);
  /// Throws a Value error that names `owner`.
  void check_rates(const Object& owner) const;
};

/// A simple cell, an LSTM or a GRU.
class StandardCell : public RecurrentCell {
 public:
  using Options = CellOptions;

  StandardCell(CellKind kind, CellOptions options, LayerOptions common);

  const CellOptions& options() const { return options_; }
  CellKind kind() const;

  void list_options(FieldList& fields) override;
  void configure() override;
  void build(const Shape& input_shape) override;
  std::vector<int64_t> state_sizes() const override;
  Step step(const Nest& inputs, const Nest& states) override;

  /// Whether run_sequence() gives what step() would.
  bool runs_whole_sequences() const;
  RecurrentResult run_sequence(const Tensor& x, Inputs states, const Tensor& mask,
                               bool return_sequences);

  Variable kernel, recurrent_kernel, bias;
  EF_ATTRIBUTES(RecurrentCell, kernel, recurrent_kernel, bias)

 private:
  friend class StandardRNN;
  /// The masks of the input and of h, as RecurrentOptions has them.
  struct DropoutMasks {
    Tensor input, state;
  };
  DropoutMasks dropout_masks(const Dim& batch);
  CellWeights weights_for(const Tensor& x) const;

  CellKind family_;
  CellOptions options_;
  LayerStream stream_{*this};
};

template <CellKind Kind>
struct CellOfKind : StandardCell {
  explicit CellOfKind(CellOptions options = {}, LayerOptions common = {})
      : StandardCell(Kind, std::move(options), std::move(common)) {}
};
using SimpleRNNCell = CellOfKind<CellKind::Simple>;
using LSTMCell = CellOfKind<CellKind::Lstm>;
using GRUCell = CellOfKind<CellKind::Gru>;

struct StackedCellsOptions {
  std::vector<Handle<Layer>> cells;
  static constexpr int kRequired = 1;
  EF_OPTIONS(cells)
};

/// Each cell's output is the next one's input. The states are a list of each cell's.
class StackedRNNCells : public Configured<StackedCellsOptions, RecurrentCell> {
 public:
  using Configured::Configured;

  void configure() override;
  void build_for(const Value& shapes, const CallOptions& options) override;
  Nest initial_states(const Dim& batch) override;
  Step step(const Nest& inputs, const Nest& states) override;
};

}  // namespace ef
