// What the files of this folder share.
#pragma once

#include <string>
#include <vector>

#include "eagerflow/core/nest.h"
#include "eagerflow/graph/graph.h"
#include "eagerflow/graph/program.h"

namespace ef {

/// The one SymbolicValue of a node's output, so its address identifies that output.
class NodeOutput final : public SymbolicValue {
 public:
  NodeOutput(Ref<const Node> node, int index) : node_(std::move(node)), index_(index) {}
  ~NodeOutput() override;

  const Node& node() const { return *node_; }
  int index() const { return index_; }
  Tensor tensor();

  GraphBuilder& builder() override;
  Tensor evaluate() override;
  Dim element(int64_t index) override;

 private:
  Ref<const Node> node_;
  int index_;
};

/// Takes the ops on symbolic tensors when no graph is current.
Graph& floating_graph();
/// Whether a graph is current or one of the tensors, which may be undefined, is symbolic.
bool builds_nodes(Inputs tensors);
/// The current graph, else the floating one.
Graph& target_graph();

/// What identifies a tensor in a graph: its node's output or, for a constant, its id.
inline uint64_t key_of(const Tensor& tensor) {
  return tensor.is_symbolic() ? reinterpret_cast<uintptr_t>(tensor.symbolic_value())
                              : 2 * tensor.id() + 1;
}

/// The tensors from which the symbolic elements of `attrs` are computed, each once.
std::vector<Tensor> size_sources(const Attrs& attrs);
/// "the placeholder 'x' (float32, shape (None, 3), made at train.py:12)".
std::string describe_placeholder(const Tensor& tensor);

/// Does what a node stands for, as ops in this thread's context. `operands` are the values of its
/// inputs, then of `sources`, which are its size_sources(). Not for a Gradient node.
Outputs run_node(const Node& node, Inputs operands, Inputs sources);
/// Runs host code as a graph does, and checks its results.
Outputs run_host_call(HostCall& call, Inputs inputs, std::span<const TensorType> types);
/// Adds a Call node to target_graph(), and shows it to the tapes.
Outputs add_call_node(Ref<HostCall> call, Inputs inputs, const OutputTypes& outputs,
                      bool has_effect, std::vector<Variable> variables = {});
/// Tells the tapes that a node's outputs depend on its inputs and on the variables that it reads.
void show_to_tapes(const Node& node, Inputs outputs);

/// Whether a SymbolicBindings is open on this thread, and whether it knows any value.
bool bindings_open();
bool has_bindings();
/// Forgets what an earlier run of `program` bound, and all that was derived from bound values.
void unbind_values(const Program* program);
void bind_value(const Program* program, Tensor symbolic, Tensor value);

/// A body that was traced into a graph of its own, which captures all that it uses from outside.
struct Traced {
  Ref<Program> program;
  Nest outputs;
};
/// `names` is empty or names each placeholder.
Traced trace(std::span<const TensorType> inputs, FunctionRef<Nest(Inputs)> body,
             std::span<const std::string> names = {});

/// A node that runs programs. Its inputs are its own arguments, then each program's captures.
class ProgramCall : public HostCall {
 public:
  explicit ProgramCall(std::vector<Ref<Program>> programs) : programs_(std::move(programs)) {}

  /// Adds the node to target_graph().
  Outputs add(Inputs arguments, const OutputTypes& outputs);

  const std::vector<Ref<Program>>& programs() const { return programs_; }
  size_t argument_count() const { return argument_count_; }
  /// Whatever else a file needs to know of it.
  virtual std::vector<int64_t> settings() const { return {}; }

 protected:
  Inputs arguments(Inputs inputs) const { return inputs.first(argument_count_); }
  /// Runs one program on `values`. `inputs` are the node's.
  Outputs run_program(size_t index, Outputs values, Inputs inputs) const;

 private:
  std::vector<Ref<Program>> programs_;
  size_t argument_count_ = 0;
};

/// What map_fn, scan and the folds have in common. The first `carried` of `arguments` are the
/// state, and the rest have rows. `step` maps the state and one row of each to the next state and
/// rows of results. Returns the last state and, unless no step ran, the stacked results.
Outputs sweep(Inputs arguments, size_t carried, bool reverse, FunctionRef<Outputs(Inputs)> step);

OutputTypes types_of(Inputs tensors);
/// No rows of the given type; an unknown size counts as 0.
Tensor empty_stack(const TensorType& row);

}  // namespace ef
