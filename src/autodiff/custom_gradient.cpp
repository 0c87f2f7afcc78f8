#include "eagerflow/autodiff/custom_gradient.h"

#include <algorithm>

namespace ef {
namespace {

/// Lists the trainable variables that are read while it lives.
class VariableReads final : public Observer {
 public:
  VariableReads() { add_observer(this); }
  ~VariableReads() { remove_observer(this); }

  void on_op(const Primitive& /*primitive*/, Inputs /*inputs*/, const Attrs& /*attrs*/,
             Inputs /*outputs*/) override {}
  void on_custom_op(Inputs /*inputs*/, Inputs /*outputs*/,
                    const Ref<GradientRule>& /*rule*/) override {}
  void on_variable_read(const Variable& variable) override {
    const auto is_same = [&](const Variable& known) { return known.is(variable); };
    if (variable.trainable() && std::none_of(variables.begin(), variables.end(), is_same)) {
      variables.push_back(variable);
    }
  }

  std::vector<Variable> variables;
};

class CustomGradientRule final : public GradientRule {
 public:
  CustomGradientRule(decltype(CustomGradient::backward) function, std::vector<Variable> variables)
      : function_(std::move(function)), variables_(std::move(variables)) {}

  std::vector<Tensor> backward(Inputs output_gradients) override {
    return function_(output_gradients, variables_);
  }

 private:
  decltype(CustomGradient::backward) function_;
  std::vector<Variable> variables_;
};

}  // namespace

std::vector<Tensor> custom_gradient(Inputs inputs, FunctionRef<CustomGradient()> forward) {
  // Tapes see the forward ops too, since a higher derivative goes through what `backward` reuses.
  VariableReads reads;
  CustomGradient result = forward();
  const std::vector<Variable> variables = reads.variables;
  std::vector<Tensor> sources(inputs.begin(), inputs.end());
  for (const Variable& variable : variables) sources.push_back(variable.value());
  const Outputs outputs = attach_gradient(
      sources, result.outputs, make_ref<CustomGradientRule>(std::move(result.backward), variables));
  return {outputs.begin(), outputs.end()};
}

}  // namespace ef
