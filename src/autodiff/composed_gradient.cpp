#include "ops/composed_gradient.h"

#include "eagerflow/autodiff/tape.h"

namespace ef {
namespace {

/// The gradients of the inputs that are `wanted`; undefined for the others.
Outputs gradients_of_form(Inputs inputs, FunctionRef<bool(int)> wanted,
                          FunctionRef<const Tensor&(int)> output_gradient, ComposedForm form) {
  // New identities keep apart an input that is given twice, or that was computed from another.
  Outputs operands;
  for (const Tensor& input : inputs) operands.push_back(identity(input));
  GradientTape tape({.watch_accessed_variables = false});
  std::vector<Source> sources;
  for (int i = 0; i < operands.size(); ++i) {
    if (wanted(i)) tape.watch(sources.emplace_back(operands[i]));
  }
  const Outputs outputs = form(operands);
  tape.stop();

  Outputs targets;
  Outputs weights;
  for (int i = 0; i < outputs.size(); ++i) {
    if (!output_gradient(i).defined()) continue;
    targets.push_back(outputs[i]);
    weights.push_back(output_gradient(i));
  }
  const std::vector<Tensor> found = tape.gradient(targets, sources, weights, Unconnected::Zero);
  Outputs gradients(inputs.size());
  for (int i = 0, next = 0; i < operands.size(); ++i) {
    if (wanted(i)) gradients[i] = found[next++];
  }
  return gradients;
}

}  // namespace

Outputs pull_back(Inputs inputs, Inputs output_gradients, ComposedForm form) {
  return gradients_of_form(
      inputs, [&](int i) { return is_floating(inputs[i].dtype()); },
      [&](int i) -> const Tensor& { return output_gradients[i]; }, form);
}

void differentiate_as(Backward& backward, int count, ComposedForm form) {
  Outputs inputs;
  for (int i = 0; i < count; ++i) inputs.push_back(backward.input(i));
  set_needed(backward, gradients_of_form(
                           inputs, [&](int i) { return backward.needs(i); },
                           [&](int i) -> const Tensor& { return backward.grad(i); }, form));
}

}  // namespace ef
