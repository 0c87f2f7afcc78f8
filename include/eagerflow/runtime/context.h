// What stands between an op call and its kernel on this thread: tapes, a step and a graph.
#pragma once

#include <string_view>
#include <vector>

#include "eagerflow/runtime/primitive.h"
#include "eagerflow/runtime/variable.h"

namespace ef {

/// The gradient of a computation that tapes treat as one op.
class GradientRule : public RefCounted {
 public:
  /// One gradient for each input; undefined where there is none. Every floating-point output has a
  /// defined gradient.
  virtual std::vector<Tensor> backward(Inputs output_gradients) = 0;
};

/// A function that a graph calls each time it runs.
class HostCall : public RefCounted {
 public:
  virtual std::string_view name() const = 0;
  virtual Outputs run(Inputs inputs) = 0;
};

/// Sees each op after it was dispatched. Tapes are observers.
class Observer {
 public:
  virtual void on_op(const Primitive& primitive, Inputs inputs, const Attrs& attrs,
                     Inputs outputs) = 0;
  virtual void on_custom_op(Inputs inputs, Inputs outputs, const Ref<GradientRule>& rule) = 0;
  virtual void on_variable_read(const Variable& /*variable*/) {}
  /// A floating-point value has a second identity. It follows a read, from the variable's id.
  virtual void on_alias(uint64_t /*from_id*/, uint64_t /*to_id*/) {}
  /// Comes before the variable changes.
  virtual void on_variable_write(const Variable& /*variable*/) {}
  /// The tensor's value left for the host language, where no gradient can follow it.
  virtual void on_value_escape(const Tensor& /*tensor*/) {}

 protected:
  ~Observer() = default;
};

/// Whether a tape recorded the op that made the tensor with this id.
using TrackedIds = FunctionRef<bool(uint64_t id)>;

/// Takes every op while a graph is built, and otherwise every op that has a symbolic operand.
class GraphBuilder {
 public:
  virtual Outputs add_op(const Primitive& primitive, Inputs inputs, const Attrs& attrs) = 0;
  virtual Outputs add_call(Ref<HostCall> call, Inputs inputs, const OutputTypes& outputs) = 0;
  /// Returns `outputs` as new tensors, whose gradient with respect to `inputs` is given by `rule`.
  virtual Outputs add_custom_op(Inputs inputs, Inputs outputs, Ref<GradientRule> rule) = 0;
  virtual Tensor add_read(const Variable& variable) = 0;
  virtual Tensor add_assign(const Variable& variable, const Tensor& value) = 0;
  /// The gradients for `tensors`, then for `variables`; undefined where no path leads to a target.
  /// `output_gradients` is empty or has an entry, perhaps undefined, for each target.
  /// If `tracked` is given, the gradient flows only through the ops that it names.
  virtual std::vector<Tensor> add_gradients(Inputs targets, Inputs output_gradients, Inputs tensors,
                                            std::span<const Variable> variables,
                                            const TrackedIds* tracked = nullptr) = 0;

 protected:
  ~GraphBuilder() = default;
};

/// The graph that this thread is building, or null.
GraphBuilder* current_graph();
/// Makes `graph`, which may be null, the current graph, and returns the previous one.
GraphBuilder* exchange_graph(GraphBuilder* graph);
/// The builder that an op on these inputs would go to, or null if it would be computed.
GraphBuilder* builder_for(Inputs inputs);

/// Builds `graph` until the scope ends; null hides the current graph.
class GraphScope {
 public:
  explicit GraphScope(GraphBuilder* graph) : previous_(exchange_graph(graph)) {}
  GraphScope(const GraphScope&) = delete;
  GraphScope& operator=(const GraphScope&) = delete;
  ~GraphScope() { exchange_graph(previous_); }

 private:
  GraphBuilder* previous_;
};

/// Observers belong to the thread that adds them, and may be removed in any order.
void add_observer(Observer* observer);
void remove_observer(Observer* observer);
std::span<Observer* const> current_observers();

/// Hides this thread's observers until the scope ends.
class UnobservedScope {
 public:
  UnobservedScope();
  UnobservedScope(const UnobservedScope&) = delete;
  UnobservedScope& operator=(const UnobservedScope&) = delete;
  ~UnobservedScope();

 private:
  SmallVector<Observer*, 4> hidden_;
};

/// Returns `outputs` as new tensors, whose gradient with respect to `inputs` is given by `rule`.
Outputs attach_gradient(Inputs inputs, Inputs outputs, Ref<GradientRule> rule);
/// The host calls this when it hands a tensor's value to the user's code.
void note_value_escape(const Tensor& tensor);

}  // namespace ef
