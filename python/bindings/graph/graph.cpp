// The default graph, placeholders and sessions.
#include "eagerflow/graph/graph.h"

#include "core/fail.h"
#include "eagerflow/core/host.h"
#include "eagerflow/graph/function.h"
#include "eagerflow/graph/session.h"
#include "graph/structures.h"

namespace ef::python {
namespace {

/// Nodes own each other, so one builder serves every tf.Graph, which only keeps collections.
Graph& session_graph() {
  thread_local Graph graph;
  return graph;
}

/// A `with` block that changes where this thread's ops go.
class BuildScope {
 public:
  BuildScope(bool builds, std::optional<bool> eager) : builds_(builds), eager_(eager) {}

  void enter() {
    graph_.emplace(builds_ ? &session_graph() : nullptr);
    if (builds_ || eager_) mode_.emplace(eager_.value_or(false));
    if (eager_) unobserved_.emplace();
  }
  void exit() {
    unobserved_.reset();
    mode_.reset();
    graph_.reset();
  }

 private:
  bool builds_;
  std::optional<bool> eager_;
  std::optional<GraphScope> graph_;
  std::optional<EagerScope> mode_;
  std::optional<UnobservedScope> unobserved_;
};

void set_eager_mode(bool enabled) {
  if (inside_step() || (current_graph() && current_graph() != &session_graph())) {
    fail(ErrorKind::Runtime,
         "Eager execution cannot be turned on or off inside a function or a step.");
  }
  set_eager_execution(enabled);
  exchange_graph(enabled ? nullptr : &session_graph());
}

Tensor value_if_any(const Variable& variable) {
  return variable.initialized() ? variable.snapshot() : Tensor();
}

std::string symbolic_name(const Tensor& tensor) {
  const Node* node = node_of(tensor);
  if (!node) fail(ErrorKind::Attribute, "Tensor.name: only a symbolic tensor has a name.");
  // A Keras input goes by its layer's name, which is its key in a dict of data.
  if (node->kind == Node::Kind::Layer && output_index_of(tensor) == 0) {
    return std::string(name_of(*node));
  }
  return fmt::format("{}:{}", name_of(*node), output_index_of(tensor));
}

}  // namespace

EF_BINDINGS(graph_sessions) {
  const nb::class_<BuildScope> scope =
      nb::class_<BuildScope>(m, "BuildScope", "Makes ops build a session's graph, or compute.")
          .def(
              "__init__",
              [](BuildScope* self, bool builds, nb::handle eager) {
                new (self) BuildScope(builds, Convert<std::optional<bool>>::from(eager));
              },
              nb::arg("builds"), nb::arg("eager").none() = nb::none(),
              "With `eager`, it also pauses tapes and sets the answer of executing_eagerly().");
  def(scope, "__enter__(self)", "Opens the scope.", [](BuildScope& self) { self.enter(); });
  def(scope, "__exit__(self, *exception)", "Closes the scope.",
      [](BuildScope& self, nb::handle /*exception*/) { self.exit(); });

  def(m, "set_eager_mode(enabled)", "Turns eager execution on or off.", &set_eager_mode);
  def(m, "building_graph()", "Whether ops become nodes.",
      [] { return current_graph() != nullptr; });
  def(m, "building_function()", "Whether ops become nodes of a function, a branch or a loop.",
      [] { return current_graph() && Graph::current()->role() == Graph::Role::Function; });
  def(m, "exchange_control_inputs(inputs)",
      "Makes new nodes run after the tensors in a structure, and returns the previous ones.",
      [](nb::handle inputs) {
        if (!current_graph()) return std::vector<Tensor>();
        return Graph::current()->exchange_control_inputs(to_carried(inputs).flatten());
      });
  def(m, "placeholder(dtype, shape, name)", "A tensor that has to be fed.",
      [](DType dtype, const Shape& shape, std::string name) {
        return placeholder({dtype, shape}, std::move(name));
      });
  def(m, "placeholder_with_default(value, shape, name)", "A tensor that may be fed.",
      &placeholder_with_default);
  def(m, "caller_location()", "The file and line of the user's code that is running.",
      [] { return host().caller_location(); });
  def(m, "is_symbolic_tensor(tensor)", "Whether it is a tensor of a graph, which has no value yet.",
      [](nb::handle x) { return is_tensor(x) && unbox<Tensor>(x).is_symbolic(); });
  def(m, "symbolic_name(tensor)", "The name of a symbolic tensor.", &symbolic_name);
  def(m, "variables_read(tensors)", "The variables that some symbolic tensors depend on.",
      [](const Nest& tensors) {
        return Program({}, tensors.flatten(), {}, Program::Unfed::Capture).variables();
      });
  def(m, "rename_variable(variable, name)", "Changes the name of a new variable.",
      [](const Variable& variable, std::string name) { variable.state()->name = std::move(name); });
  def(m, "current_value(variable)", "The value, unseen by graphs and tapes; None if it has none.",
      &value_if_any);
  def(m, "exchange_value(variable, value=None)",
      "Sets or clears a variable, unseen by graphs and tapes, and returns what it held.",
      [](const Variable& variable, const Tensor& value) {
        Tensor previous = value_if_any(variable);
        variable.restore(value);
        return previous;
      });

  const nb::class_<Session> session =
      nb::class_<Session>(m, "GraphRunner", "The programs of a Session.").def(nb::init<>());
  def(session, "run(self, fetches, fed, values)", "Each argument is a list of tensors.",
      [](Session& self, const Nest& fetches, const Nest& fed, const Nest& values) {
        return self.run(fetches.flatten(), fed.flatten(), values.flatten());
      });
}

}  // namespace ef::python
