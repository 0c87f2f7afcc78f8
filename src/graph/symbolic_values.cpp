// The values of symbolic tensors: those that they stand for in a step, and those that they are
// evaluated to.

#include <unordered_set>

#include "core/fail.h"
#include "eagerflow/core/host.h"
#include "eagerflow/runtime/step.h"
#include "graph/bound_values.h"
#include "graph/failed_read.h"
#include "graph/internal.h"

namespace ef {
namespace {

struct BoundValue {
  /// Null for a value that was derived from the others.
  const Program* program;
  Tensor symbolic;
  Tensor value;
};

thread_local bool binding_scope_open = false;
thread_local bool any_value_bound = false;
thread_local std::optional<std::string> failed_read;
/// Later entries win.
thread_local std::vector<BoundValue> bound_values;

/// What computes a tensor from the bound values. Its captures are the placeholders that are unfed.
struct Derivation {
  explicit Derivation(const Tensor& tensor) {
    std::vector<Tensor> inputs;
    std::unordered_set<uint64_t> seen;
    for (auto bound = bound_values.rbegin(); bound != bound_values.rend(); ++bound) {
      if (!seen.insert(key_of(bound->symbolic)).second) continue;
      inputs.push_back(bound->symbolic);
      values.push_back(bound->value);
    }
    program = make_ref<Program>(inputs, Inputs(&tensor, 1), Inputs(), Program::Unfed::Capture);
  }

  bool possible() const { return program->captures().empty(); }

  Ref<Program> program;
  std::vector<Tensor> values;
};

[[noreturn]] void fail_to_read(const Tensor& tensor, const std::string& cause) {
  const std::string location = host().caller_location();
  failed_read = location.empty() ? "" : " at " + location;
  fail(ErrorKind::Type,
       "The value of a symbolic tensor ({}, shape {}) was read{}, but it depends on {}, so it has "
       "none until its graph runs. In place of Python's `if` and loops on a tensor, use tf.cond "
       "and tf.while_loop; for other code that needs values, use tf.py_function.",
       tensor.dtype(), tensor.shape(), *failed_read, cause);
}

}  // namespace

std::optional<std::string> take_failed_read() { return std::exchange(failed_read, std::nullopt); }

bool bindings_open() { return binding_scope_open; }
bool has_bindings() { return any_value_bound; }

void unbind_values(const Program* program) {
  if (!any_value_bound) return;
  std::erase_if(bound_values, [&](const BoundValue& bound) {
    return bound.program == program || bound.program == nullptr;
  });
}

void bind_value(const Program* program, Tensor symbolic, Tensor value) {
  // A model that is wired into a larger one has not run.
  const Node* node = node_of(value);
  if (!value.defined() || (node && !current_graph())) return;
  any_value_bound = true;
  bound_values.push_back({program, std::move(symbolic), std::move(value)});
}

SymbolicBindings::SymbolicBindings() : outermost_(!std::exchange(binding_scope_open, true)) {}

SymbolicBindings::~SymbolicBindings() {
  if (!outermost_) return;
  binding_scope_open = false;
  if (std::exchange(any_value_bound, false)) bound_values.clear();
}

void forget_bound_values() { bound_values.clear(); }

Tensor SymbolicBindings::resolve(const Tensor& tensor) {
  const Node* node = node_of(tensor);
  if (!node || !binding_scope_open || (current_graph() && node->graph_id != 0)) return tensor;
  for (auto bound = bound_values.rbegin(); bound != bound_values.rend(); ++bound) {
    if (bound->symbolic.symbolic_value() == tensor.symbolic_value()) return bound->value;
  }
  if (node->kind == Node::Kind::Placeholder && node->inputs.empty()) return tensor;
  const Derivation derivation(tensor);
  if (!derivation.possible()) return tensor;
  Tensor value = derivation.program->run(derivation.values)[0];
  bind_value(nullptr, tensor, value);
  return value;
}

Tensor NodeOutput::evaluate() {
  const Tensor self = tensor();
  if (!current_graph()) {
    Tensor bound = SymbolicBindings::resolve(self);
    if (!bound.is_symbolic()) return bound;
  }
  const Program program({}, Inputs(&self, 1), {}, Program::Unfed::Capture);
  if (!program.captures().empty()) fail_to_read(self, describe_placeholder(program.captures()[0]));
  if (current_graph() && Graph::current()->role() == Graph::Role::Function) {
    // Its value of the moment would be frozen into the function.
    for (const Node* node : program.nodes()) {
      if (!node->variables.empty()) {
        fail_to_read(self, fmt::format("the variable '{}'", node->variables[0].name()));
      }
      if (node->has_effect) {
        fail_to_read(self, fmt::format("'{}', which differs from run to run", name_of(*node)));
      }
    }
  }
  const UnobservedScope unobserved;
  const Step step(nullptr, Step::Mode::Immediate);
  return program.run({})[0];
}

}  // namespace ef
