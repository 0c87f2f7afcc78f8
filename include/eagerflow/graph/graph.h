#pragma once

#include <vector>

#include "eagerflow/graph/node.h"

namespace ef {

/// Turns ops into nodes while a GraphScope makes it current. Nodes own each other, so a Graph keeps
/// only what has no other owner: the list of effects.
///
///     ef::Graph graph;
///     ef::GraphScope scope(&graph);
///     ef::Tensor x = ef::placeholder({ef::float32, {ef::none, 3}});
///     ef::Tensor y = ef::reduce_sum(x * x);
class Graph : public GraphBuilder {
 public:
  enum class Role : uint8_t {
    Session,   // only what is fetched runs
    Function,  // every effect runs, in program order
  };

  explicit Graph(Role role = Role::Session);
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  virtual ~Graph();

  /// The graph that this thread is building, or null.
  static Graph* current();

  Role role() const { return role_; }
  uint64_t id() const { return id_; }
  /// For a function, an output of each node that has an effect.
  Inputs effects() const { return effects_; }

  /// Every node added from now on runs after these tensors'. Returns the previous list.
  std::vector<Tensor> exchange_control_inputs(std::vector<Tensor> tensors);

  /// Numbers a node and returns its outputs. A node that has none gets a bool to be known by.
  /// If its operands stand for values (see SymbolicBindings), it is run on those instead.
  Outputs add_node(Ref<Node> node, const OutputTypes& outputs);

  Outputs add_op(const Primitive& primitive, Inputs inputs, const Attrs& attrs) override;
  Outputs add_call(Ref<HostCall> call, Inputs inputs, const OutputTypes& outputs) override;
  Outputs add_custom_op(Inputs inputs, Inputs outputs, Ref<GradientRule> rule) override;
  Tensor add_read(const Variable& variable) override;
  Tensor add_assign(const Variable& variable, const Tensor& value) override;
  std::vector<Tensor> add_gradients(Inputs targets, Inputs output_gradients, Inputs tensors,
                                    std::span<const Variable> variables,
                                    const TrackedIds* tracked) override;

 protected:
  Graph(Role role, uint64_t id) : role_(role), id_(id) {}

 private:
  Role role_;
  uint64_t id_;
  std::vector<Tensor> effects_;
  std::vector<Tensor> control_inputs_;
};

}  // namespace ef
