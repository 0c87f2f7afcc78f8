// Layers that run a cell over (batch, time, features) sequences:
//
//   auto lstm = make<LSTM>({.units = 64}, {.return_sequences = true});
#pragma once

#include "eagerflow/nn/layers/recurrent_cells.h"

namespace ef {

struct SequenceOptions {
  /// The output of every step, instead of the last one's.
  bool return_sequences = false;
  /// A list of the output and the last states.
  bool return_state = false;
  /// Takes the steps from last to first, and gives their outputs in that order.
  bool go_backwards = false;
  /// Each call starts from the states that the last one ended with.
  bool stateful = false;
  /// Changes no result.
  bool unroll = false;
  /// A masked step outputs zeros, instead of the output before it.
  bool zero_output_for_mask = false;
  EF_OPTIONS(return_sequences, return_state, go_backwards, stateful, unroll, zero_output_for_mask)
};

/// A layer that carries states from call to call if it is stateful.
class SequenceLayer : public Layer {
 public:
  explicit SequenceLayer(LayerOptions common = {}) : Layer(std::move(common)) {
    set_supports_masking(true);
  }
  std::string_view call_parameters() const override {
    return "sequences initial_state mask training";
  }
  /// Makes the carried states zero, or `values`.
  virtual void reset_states(Inputs values = {}) = 0;
  /// Empty unless it is stateful and built.
  virtual std::vector<Variable> states() const = 0;
};

class RNN : public SequenceLayer {
 public:
  struct Options {
    static constexpr int kRequired = 1;
  };
  using CommonOptions = SequenceOptions;

  explicit RNN(Handle<Layer> cell = {}, SequenceOptions options = {}, LayerOptions common = {});

  Layer& cell() const { return *cell_; }
  const SequenceOptions& sequence_options() const { return sequence_; }
  /// What a call starts from when it is given no states and carries none.
  Nest initial_states(const Dim& batch);
  void reset_states(Inputs values = {}) override;
  std::vector<Variable> states() const override { return states_; }

  void list_options(FieldList& fields) override;
  void configure() override;
  void build_for(const Value& shapes, const CallOptions& options) override;
  Nest call(const Nest& inputs, const CallOptions& options) override;
  Nest compute_mask(const Nest& inputs, const CallOptions& options) override;

 protected:
  Handle<Layer> cell_;
  SequenceOptions sequence_;

 private:
  friend class Bidirectional;
  Nest starting_states(const Dim& batch, const std::vector<Tensor>& given);

  std::vector<Variable> states_;
};

/// An RNN that makes its own StandardCell.
class StandardRNN : public RNN {
 public:
  using Options = CellOptions;

  StandardRNN(CellKind kind, CellOptions options, SequenceOptions sequence, LayerOptions common);

  const CellOptions& options() const { return options_; }
  void list_options(FieldList& fields) override;
  void configure() override;
  EF_ATTRIBUTES(RNN, cell_)

 private:
  CellKind kind_;
  CellOptions options_;
};

template <CellKind Kind>
struct RNNOfKind : StandardRNN {
  explicit RNNOfKind(CellOptions options = {}, SequenceOptions sequence = {},
                     LayerOptions common = {})
      : StandardRNN(Kind, std::move(options), sequence, std::move(common)) {}
};
using SimpleRNN = RNNOfKind<CellKind::Simple>;
using LSTM = RNNOfKind<CellKind::Lstm>;
using GRU = RNNOfKind<CellKind::Gru>;

struct BidirectionalOptions {
  /// An RNN, which is copied with new weights. The option then holds the forward copy.
  Handle<Layer> layer;
  /// "concat", "sum", "mul" or "ave"; with none, the two outputs are a list.
  std::optional<std::string> merge_mode = "concat";
  /// The default is a copy of `layer` that runs the other way.
  Handle<Layer> backward_layer;
  static constexpr int kRequired = 1;
  EF_OPTIONS(layer, merge_mode, backward_layer)
};

/// Runs a recurrent layer in both directions. The states are the forward layer's, then the other's.
class Bidirectional : public Configured<BidirectionalOptions, SequenceLayer> {
 public:
  using Configured::Configured;

  RNN& forward_layer() const;
  RNN& backward_layer() const;
  void reset_states(Inputs values = {}) override;
  std::vector<Variable> states() const override;

  void configure() override;
  void build_for(const Value& shapes, const CallOptions& options) override;
  Nest call(const Nest& inputs, const CallOptions& options) override;
  Nest compute_mask(const Nest& inputs, const CallOptions& options) override;

 private:
  const Layer* forward_copy_ = nullptr;
};

}  // namespace ef
