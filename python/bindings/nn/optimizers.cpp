#include "bindings.h"
#include "core/fail.h"
#include "eagerflow/nn/optimizer.h"
#include "eagerflow/nn/replica.h"
#include "object.h"

namespace ef::python {
namespace {

Tensor apply_pairs(Optimizer& optimizer, nb::handle grads_and_vars) {
  SmallVector<Tensor, 32> gradients;
  SmallVector<Variable, 32> variables;
  for (nb::handle item : grads_and_vars) {
    const nb::object pair = nb::steal(PySequence_Fast(item.ptr(), "apply_gradients takes pairs."));
    if (!pair) throw nb::python_error();
    if (PySequence_Fast_GET_SIZE(pair.ptr()) != 2) {
      fail(ErrorKind::Value, "apply_gradients: each item must be a gradient and its variable.");
    }
    const nb::handle gradient = PySequence_Fast_GET_ITEM(pair.ptr(), 0);
    variables.push_back(to_variable(PySequence_Fast_GET_ITEM(pair.ptr(), 1)));
    gradients.push_back(gradient.is_none() ? Tensor()
                                           : to_tensor_like(gradient, variables.back().dtype()));
  }
  return optimizer.apply_gradients(gradients, variables);
}

}  // namespace

EF_BINDINGS(optimizers) {
  def(m, "optimizer_apply(optimizer, grads_and_vars)", "Updates each variable by its gradient.",
      &apply_pairs);
  def(m, "optimizer_apply_alone(optimizer, grads_and_vars)",
      "The same, for gradients that are already those of all replicas.",
      [](Optimizer& optimizer, nb::handle grads_and_vars) {
        const ReplicaScope alone(nullptr);
        return apply_pairs(optimizer, grads_and_vars);
      });
  def(m, "optimizer_build(optimizer, variables)", "Makes the slots of these variables.",
      [](Optimizer& optimizer, const std::vector<Variable>& variables) {
        optimizer.build(variables);
      });
  def(m, "optimizer_built(optimizer)", "Whether it was built for any variables.",
      [](Optimizer& optimizer) { return optimizer.built(); });
  def(m, "optimizer_index_of(optimizer, variable)", "The position of a variable.",
      [](Optimizer& optimizer, const Variable& variable) { return optimizer.index_of(variable); });
  def(m, "optimizer_trained_variables(optimizer)", "The variables that it was built for.",
      [](Optimizer& optimizer) { return optimizer.trained_variables(); });
  def(m, "optimizer_add_variable(optimizer, initial_value, name)", "A new variable of its state.",
      [](Optimizer& optimizer, const Tensor& initial_value, std::string name) {
        return optimizer.add_variable(initial_value, std::move(name));
      });
  def(m, "optimizer_update_step(optimizer, gradient, variable, learning_rate)",
      "Changes one variable and its slots.",
      [](Optimizer& optimizer, const Tensor& gradient, const Variable& variable, double rate) {
        optimizer.update_step(gradient, variable, rate);
      });
  def(m, "optimizer_exempt(optimizer, variables, name_patterns)",
      "Exempts variables from weight decay.",
      [](Optimizer& optimizer, const std::vector<Variable>& variables,
         const std::vector<std::string>& patterns) {
        for (const Variable& variable : variables) optimizer.exclude_from_weight_decay(variable);
        for (const std::string& pattern : patterns) optimizer.exclude_from_weight_decay(pattern);
      });
  def(m, "optimizer_finalize(optimizer, variables)",
      "Replaces each variable by its moving average.",
      [](Optimizer& optimizer, const std::vector<Variable>& variables) {
        optimizer.finalize_variable_values(variables);
      });
  def(m, "optimizer_iterations(optimizer)", "The variable that counts the updates.",
      [](Optimizer& optimizer) { return optimizer.iterations(); });
  def(m, "optimizer_learning_rate(optimizer)", "The variable that holds the learning rate.",
      [](Optimizer& optimizer) { return optimizer.learning_rate_variable(); });
  def(m, "optimizer_set_learning_rate(optimizer, rate)", "Sets a number or a schedule.",
      [](Optimizer& optimizer, const Value& value) {
        if (value.kind() != Value::Kind::Object)
          return optimizer.set_learning_rate(value.as_real());
        optimizer.set_options(Value::dict({{"learning_rate", value}}));
      });
  def(m, "schedule_rates_at(schedule, step)", "The learning rate at each step.",
      [](LearningRateSchedule& schedule, const Tensor& steps) { return schedule.rates_at(steps); });
}

}  // namespace ef::python
