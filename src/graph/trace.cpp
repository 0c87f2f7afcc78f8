#include <algorithm>

#include "eagerflow/graph/function.h"
#include "graph/internal.h"

namespace ef {

Traced trace(std::span<const TensorType> inputs, FunctionRef<Nest(Inputs)> body,
             std::span<const std::string> names) {
  Graph graph(Graph::Role::Function);
  const GraphScope scope(&graph);
  const EagerScope not_eager(false);
  const UnobservedScope unobserved;
  const SymbolicBindings bindings;
  std::vector<Tensor> placeholders;
  for (size_t i = 0; i < inputs.size(); ++i) {
    placeholders.push_back(placeholder(inputs[i], names.empty() ? "argument" : names[i]));
  }
  Nest outputs = body(placeholders).map([](const Tensor& output) {
    return SymbolicBindings::resolve(output);
  });
  auto program = make_ref<Program>(placeholders, outputs.flatten(), graph.effects(),
                                   Program::Unfed::Reject, graph.id());
  return {std::move(program), std::move(outputs)};
}

Outputs ProgramCall::add(Inputs arguments, const OutputTypes& outputs) {
  argument_count_ = arguments.size();
  Outputs inputs(arguments);
  std::vector<Variable> variables;
  bool has_effect = false;
  for (const Ref<Program>& program : programs_) {
    for (const Tensor& capture : program->captures()) inputs.push_back(capture);
    for (const Variable& variable : program->variables()) variables.push_back(variable);
    has_effect |= program->has_effect();
  }
  return add_call_node(Ref<HostCall>::share(this), inputs, outputs, has_effect,
                       std::move(variables));
}

Outputs ProgramCall::run_program(size_t index, Outputs values, Inputs inputs) const {
  size_t first = argument_count_;
  for (size_t i = 0; i < index; ++i) first += programs_[i]->captures().size();
  const Program& program = *programs_[index];
  for (const Tensor& capture : inputs.subspan(first, program.captures().size())) {
    values.push_back(capture);
  }
  return program.run(values);
}

}  // namespace ef
