// The one call skeleton. A layer supplies state and mathematics; operator() does the rest.
#pragma once

#include <optional>
#include <vector>

#include "eagerflow/nn/initializer.h"
#include "eagerflow/nn/module.h"

namespace ef {

class LayerCall;

/// An argument of a call beyond the inputs, `training` and `mask`.
struct Argument {
  /// One of the layer's call_parameters(), or of the parameters of its peer's call().
  std::string name;
  Value value;
  /// The host gave it by position, and it may have no name.
  bool positional = false;
};

struct CallOptions {
  /// If it is not given, that of the enclosing layer call.
  std::optional<bool> training;
  /// If it is not given, the masks that the inputs carry, in their structure; None if none has one.
  Nest mask;
  std::vector<Argument> arguments;
  /// For the host's use: its own form of this call.
  const void* host_call = nullptr;

  /// The argument, or None.
  const Value& operator[](std::string_view name) const;
  /// The argument as one tensor; undefined if it was not given.
  Tensor tensor(std::string_view name) const;
  bool flag(std::string_view name, bool fallback = false) const;
};

struct LayerOptions {
  bool trainable = true;
  std::optional<std::string> name;
  /// Of its weights and computations. The default is floatx().
  std::optional<DType> dtype;
  /// Whether floating-point inputs are cast to that dtype.
  bool autocast = true;
  Handle<Regularizer> activity_regularizer;
};

struct WeightOptions {
  std::string name;
  Shape shape;
  /// The default is "glorot_uniform" for floating-point weights and "zeros" for others.
  Handle<Initializer> initializer;
  Handle<Regularizer> regularizer;
  Handle<Constraint> constraint;
  bool trainable = true;
  std::optional<DType> dtype;
};

/// What a layer requires of one input.
struct InputSpec {
  std::optional<DType> dtype;
  int min_rank = 0;
  int max_rank = kMaxRank;
  /// Pairs of an axis, which may be negative, and its size.
  std::vector<std::pair<int, int64_t>> axes;
};

/// A term of the training loss.
struct LossTerm {
  enum class Kind : uint8_t {
    Plain,
    /// A KL term from a default divergence function: fit() divides it by the number of examples.
    DefaultDivergence,
    /// A KL term from the user's own divergence function, which is never rescaled.
    UserDivergence,
  };
  Tensor value;
  Kind kind = Kind::Plain;
};

/// A value that add_metric() reported during the last call.
struct MetricTerm {
  std::string name;
  Tensor value;
};

/// Sets what layers take as `training` when they are not given it, until the scope ends.
class TrainingScope {
 public:
  /// No value leaves it as it is.
  explicit TrainingScope(std::optional<bool> training);
  TrainingScope(const TrainingScope&) = delete;
  TrainingScope& operator=(const TrainingScope&) = delete;
  ~TrainingScope();

  static std::optional<bool> current();

 private:
  std::optional<bool> previous_;
};

/// Subclasses override build() and forward(); those with several inputs or outputs, further
/// arguments or a use for the mask override build_for() and call() instead.
class Layer : public Module {
 public:
  static constexpr std::string_view kFamily = "layers";
  using CommonOptions = LayerOptions;

  explicit Layer(LayerOptions options = {});
  ~Layer() override;

  /// Casts and checks the inputs, builds on the first call, runs call() and passes masks on.
  /// On the symbolic tensors of a functional model it adds a node instead.
  Nest operator()(const Nest& inputs, const CallOptions& options = {});
  Tensor operator()(const Tensor& input, const CallOptions& options = {});

  /// Creates the weights for one input.
  virtual void build(const Shape& /*input_shape*/) {}
  /// Creates the weights. `shapes` is a Shape, or a list or dict of them as the inputs are.
  /// `options` holds the further arguments of the first call, if there is one.
  virtual void build_for(const Value& shapes, const CallOptions& options);
  virtual Tensor forward(const Tensor& input);
  virtual Nest call(const Nest& inputs, const CallOptions& options);
  /// The masks of the outputs. It is asked only if supports_masking(), and then also when the
  /// inputs have no mask. The default passes the inputs' mask on.
  virtual Nest compute_mask(const Nest& inputs, const CallOptions& options);
  /// The names of call()'s arguments in the host's positional order, separated by spaces. The first
  /// is the inputs; those other than `training` and `mask` arrive in CallOptions::arguments.
  virtual std::string_view call_parameters() const { return "inputs training mask"; }

  bool built() const { return built_; }
  void set_built(bool built) { built_ = built; }
  /// Builds the layer unless it is built.
  void ensure_built(const Value& shapes, const CallOptions& options = {});
  /// Makes the weights of the C++ class, once, whatever build() the peer has.
  void build_natively(const Value& shapes, const CallOptions& options = {});
  /// The shapes that it was built for, or None.
  const Value& build_shapes() const;
  /// The shapes that its first call returned, or None.
  const Value& first_output_shapes() const;
  /// The outputs' shapes for inputs of these shapes. It builds the layer.
  virtual Value compute_output_shape(const Value& shapes);

  /// Inside call(): whether this is a training pass.
  static bool training() { return TrainingScope::current().value_or(false); }
  DType dtype() const { return common_.dtype.value_or(float32); }
  bool trainable() const override { return common_.trainable; }
  /// Also sets every layer inside this one.
  void set_trainable(bool trainable);
  bool supports_masking() const;
  void set_supports_masking(bool supported) { supports_masking_ = supported; }
  /// One for each input, or none.
  void set_input_spec(std::vector<InputSpec> specs);

  Variable add_weight(WeightOptions options);
  std::vector<Variable> weights() const { return variables(); }
  std::vector<Tensor> get_weights() const;
  /// Checks every shape before it changes any weight.
  void set_weights(std::span<const Tensor> values);
  int64_t count_params() const;
  /// The layers directly inside this one.
  virtual std::vector<Layer*> layers() const;

  /// Adds a term that lasts until the next outermost call of this layer or one that holds it.
  /// A symbolic tensor of a functional model, or a callable of the host, adds one to every call.
  void add_loss(const Tensor& value, LossTerm::Kind kind = LossTerm::Kind::Plain);
  void add_loss_function(AnyHandle host_function);
  /// The added terms and the weights' penalties, of this layer and all inside it.
  std::vector<LossTerm> loss_terms() const;
  std::vector<Tensor> losses() const;
  /// Reports a value whose mean fit() and evaluate() log. It lasts as long as a loss does.
  void add_metric(const Tensor& value, std::string name);
  std::vector<MetricTerm> metric_terms() const;

  /// The symbolic inputs and outputs of the layer's `index`th call in a functional model.
  virtual Nest input(int index = 0) const;
  virtual Nest output(int index = 0) const;
  std::span<LayerCall* const> symbolic_calls() const;
  /// For a functional model, the name of the layer that makes each output; otherwise empty.
  virtual std::vector<std::string> output_names() const { return {}; }

  void list_options(FieldList& fields) override;
  void configure() override;
  void visit_handles(HandleVisitor visit) override;

 protected:
  bool sorts_attributes() const override { return false; }
  /// "dense", then "dense_1".
  std::string default_name() const override;
  /// The weight's value. Throws if a subclass's build() left it out.
  Tensor read(const Variable& weight) const;
  /// Whether this thread is inside a call of this layer.
  bool is_running() const;
  /// Takes a symbolic tensor given to add_metric() or, with no name, to add_loss().
  virtual void add_symbolic_term(const Tensor& value, std::string metric_name);
  /// For a layer whose inputs are not numbers to compute with, such as indices.
  void disable_autocast() { common_.autocast = false; }

 private:
  friend class LayerCall;
  friend class LayerRunner;
  friend class TrainableState;
  struct State;

  /// A layer that was given as an option, such as an activation, becomes a member.
  void track_layer_options();

  LayerOptions common_;
  bool built_ = false;
  bool supports_masking_ = false;
  std::unique_ptr<State> state_;
};

/// A layer that passes its input's mask on.
class MaskPassingLayer : public Layer {
 public:
  explicit MaskPassingLayer(LayerOptions options = {}) : Layer(std::move(options)) {
    set_supports_masking(true);
  }
};

/// The 1D, 2D or 3D form of a layer that asks spatial_rank().
template <class Base, int Rank>
class WithRank : public Base {
 public:
  using Base::Base;

 protected:
  int spatial_rank() const override { return Rank; }
};

/// The tensor that a layer with one input was given, perhaps as a list of one.
const Tensor& only_tensor(const Nest& inputs);
/// The shape of each tensor, in the same structure.
Value shapes_of(const Nest& tensors);
/// Whether the tensor comes from an Input(), rather than from a graph that is being traced.
bool is_model_tensor(const Tensor& tensor);
/// The mask that each tensor carries, in the same structure; None if none has one.
Nest masks_of(const Nest& tensors);
/// The same tensors, carrying `masks`.
Nest with_masks(const Nest& tensors, const Nest& masks);
int64_t count_elements(std::span<const Variable> variables);
/// Reports, once, a line that makes variables on call after call. add_weight() calls it.
void note_variable_created();

/// Which layers and weights of a model were trainable at one moment. compile() takes one, and
/// training runs inside a TrainableScope of it.
class TrainableState {
 public:
  TrainableState() = default;
  explicit TrainableState(const Layer& root);

  /// The name of a layer or weight under `root` that has changed since; empty if none has.
  std::string first_change(const Layer& root) const;
  /// Puts the flags back. A layer that was made later is left alone.
  void restore(Layer& root) const;

 private:
  std::vector<std::pair<uint64_t, bool>> layers_;
  std::vector<std::pair<uint64_t, bool>> weights_;
};

/// Applies a TrainableState until the scope ends.
class TrainableScope {
 public:
  TrainableScope(Layer& root, const TrainableState& state) : root_(root), previous_(root) {
    state.restore(root);
  }
  TrainableScope(const TrainableScope&) = delete;
  TrainableScope& operator=(const TrainableScope&) = delete;
  ~TrainableScope() { previous_.restore(root_); }

 private:
  Layer& root_;
  TrainableState previous_;
};

}  // namespace ef
