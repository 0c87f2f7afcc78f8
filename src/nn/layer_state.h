// The parts of a layer that only the call skeleton and its neighbours need.
#pragma once

#include <vector>

#include "eagerflow/nn/layer.h"

namespace ef {

struct Layer::State {
  struct Penalty {
    Variable weight;
    Handle<Regularizer> regularizer;
  };

  /// Unique in the process.
  uint64_t id = 0;
  /// The step that it was made in, as step_counters() numbers them, or -1.
  int64_t made_in_step = -1;
  /// A call has returned.
  bool was_called = false;
  /// The C++ class has made its weights.
  bool natively_built = false;

  Value build_shapes;
  Value first_output_shapes;
  std::vector<InputSpec> input_specs;
  std::vector<Penalty> penalties;
  std::vector<AnyHandle> loss_functions;
  /// Each removes itself when its node dies.
  std::vector<LayerCall*> symbolic_calls;

  std::atomic_flag terms_lock;  // guards the next two
  std::vector<LossTerm> loss_terms;
  std::vector<MetricTerm> metric_terms;
};

/// A layer call in progress on this thread.
struct CallFrame {
  explicit CallFrame(Layer& running);
  CallFrame(const CallFrame&) = delete;
  CallFrame& operator=(const CallFrame&) = delete;
  ~CallFrame();

  Layer& layer;
  const CallFrame* parent;
  int depth;
};

/// Whether a layer call is in progress on this thread.
bool inside_layer_call();

/// The steps of a call.
class LayerRunner {
 public:
  /// Layer::operator(), without any __call__ of the peer's.
  static Nest apply(Layer& layer, const Nest& inputs, const CallOptions& options);
  /// Runs the layer on values, or on the symbolic tensors of a graph that is being traced.
  static Nest run(Layer& layer, const Nest& inputs, const CallOptions& options);
  /// Drops the loss and metric terms of the layer and of those inside it.
  static void clear_terms(const Layer& root);
  static void drop_own_terms(const Layer& layer);
  static void note_variable_created();

  static const auto& penalties_of(const Layer& layer) { return layer.state_->penalties; }

 private:
  static Nest run_prepared(Layer& layer, const Nest& inputs, const CallOptions& options);
  static Nest run_checked(Layer& layer, const Nest& inputs, const CallOptions& options);
  /// Returns false if a size that has to be checked is not known yet.
  static bool check_inputs(const Layer& layer, const Nest& inputs);
};

/// While one lives, layers run only to show their outputs' types, so they add no terms.
class ProbeScope {
 public:
  ProbeScope() { ++depth_; }
  ProbeScope(const ProbeScope&) = delete;
  ProbeScope& operator=(const ProbeScope&) = delete;
  ~ProbeScope() { --depth_; }

  static bool active() { return depth_ > 0; }

 private:
  static inline thread_local int depth_ = 0;
};

/// The inverse of shapes_of(): what `make` gives for each shape.
Nest tensors_for_shapes(const Value& shapes, FunctionRef<Tensor(const Shape&)> make);

}  // namespace ef
