#include "eagerflow/nn/optimizers.h"

#include <algorithm>
#include <cmath>

#include "cpu/optimizer_update.h"
#include "eagerflow/nn/registry.h"
#include "eagerflow/ops/indexed_slices.h"
#include "eagerflow/ops/math.h"
#include "eagerflow/ops/reduce.h"
#include "nn/builtin_classes.h"
#include "nn/optimizer_updater.h"
#include "nn/option_checks.h"
#include "ops/support.h"
#include "runtime/variable_writes.h"

namespace ef {
namespace {

using cpu::UpdateRule;

void infer_updated_states(Inputs states, const TensorType& gradient, OutputTypes& outputs) {
  for (const Tensor& state : states) {
    if (state.dtype() != gradient.dtype || !(state.shape() == gradient.shape)) {
      fail("optimizer_update: the gradient is {} {}, but the variable or a slot is {} {}.",
           gradient.dtype, gradient.shape, state.dtype(), state.shape());
    }
    outputs.push_back(state.type());
  }
}

constexpr uint32_t kStatesInPlace = (2U << cpu::kMaxUpdateSlots) - 1;

// Inputs: the variable, its slots, the gradient and the coefficients. Attrs: the rule.
constexpr Primitive kOptimizerUpdate{
    .name = "optimizer_update",
    .infer =
        [](Inputs inputs, const Attrs& /*attrs*/, OutputTypes& outputs) {
          const Inputs states = inputs.first(inputs.size() - 2);
          infer_updated_states(states, inputs[states.size()].type(), outputs);
        },
    .kernel =
        [](const KernelCall& call) {
          const size_t states = call.outputs.size();
          cpu::update_variable(call.attrs.as<UpdateRule>(0), call.inputs.first(states),
                               call.outputs, call.inputs[states],
                               call.inputs[states + 1].as<const double>());
        },
    .in_place = kStatesInPlace,
};

// The same, with the values and the indices of the gradient's slices in its place.
constexpr Primitive kSparseOptimizerUpdate{
    .name = "sparse_optimizer_update",
    .infer =
        [](Inputs inputs, const Attrs& /*attrs*/, OutputTypes& outputs) {
          const Inputs states = inputs.first(inputs.size() - 3);
          TensorType gradient = inputs[states.size()].type();
          gradient.shape.set(0, states[0].rank() > 0 ? states[0].dim(0) : 0);
          infer_updated_states(states, gradient, outputs);
        },
    .kernel =
        [](const KernelCall& call) {
          const size_t states = call.outputs.size();
          cpu::update_rows(call.attrs.as<UpdateRule>(0), call.inputs.first(states), call.outputs,
                           call.inputs[states], call.inputs[states + 1],
                           call.inputs[states + 2].as<const double>());
        },
    .in_place = kStatesInPlace,
};

Tensor widened_to_single(Tensor x) { return is_half(x.dtype()) ? cast(x, float32) : std::move(x); }

/// Slices are squared before they are added up, as update_rows() does.
Tensor squares_of(const Tensor& gradient) {
  return map_slices(gradient, [](const Tensor& values) { return square(values); });
}

/// Undoes the pull towards zero of a running mean that started there.
double bias_correction(double beta, int64_t step) {
  return 1 - std::pow(beta, static_cast<double>(step));
}

}  // namespace

bool FusedOptimizer::updates_cannot_fail() const { return !overridden(kUpdateStep); }

void FusedOptimizer::update(Pass& pass, const Tensor& gradient, const Variable& variable,
                            std::span<const Variable> slots, double decay) {
  if (pass.may_fail && overridden(kUpdateStep)) {
    return Optimizer::update(pass, gradient, variable, slots, decay);
  }
  run_rule(pass, gradient, variable, slots, decay);
}

void FusedOptimizer::update_step(const Tensor& gradient, const Variable& variable,
                                 double learning_rate) {
  build({&variable, 1});
  Pass pass{learning_rate, updates_made() + 1};
  run_rule(pass, cast_with_slices(gradient, variable.dtype()), variable, slots_of(variable), 0);
}

void FusedOptimizer::run_rule(Pass& pass, const Tensor& gradient, const Variable& variable,
                              std::span<const Variable> slots, double decay) const {
  Tensor& coefficients = pass.coefficients[decay != 0];
  if (!coefficients.defined()) {
    const Formula given = formula(pass);
    coefficients = Tensor::empty(float64, {cpu::kUpdateCoefficients});
    double* values = coefficients.mutable_data<double>();
    values[0] = given.step_size;
    values[1] = decay;
    std::copy(given.coefficients.begin(), given.coefficients.end(), values + 2);
    pass.rule = enum_attr(given.rule);
  }
  SmallVector<const Variable*, cpu::kMaxUpdateSlots + 1> states{&variable};
  for (const Variable& slot : slots) states.push_back(&slot);
  const bool sparse = has_slices(gradient);
  if (!sparse && !is_half(variable.dtype()) &&
      record_update(kOptimizerUpdate, states, {gradient, coefficients}, {pass.rule})) {
    return;
  }
  SmallVector<Tensor, cpu::kMaxUpdateSlots + 4> inputs;
  inputs.push_back(widened_to_single(variable.snapshot()));
  for (const Variable& slot : slots) inputs.push_back(widened_to_single(slot.snapshot()));
  const std::optional<IndexedSlices> slices = slices_of(gradient);
  inputs.push_back(widened_to_single(sparse ? slices->values : gradient));
  if (sparse) inputs.push_back(slices->indices);
  inputs.push_back(coefficients);
  const Outputs updated =
      dispatch_all(sparse ? kSparseOptimizerUpdate : kOptimizerUpdate, inputs, {pass.rule});
  for (size_t i = 0; i < updated.size(); ++i) {
    const Variable& state = i == 0 ? variable : slots[i - 1];
    state.restore(is_half(state.dtype()) ? cast(updated[i], state.dtype()) : updated[i]);
  }
}

void SGD::configure() {
  OptimizerWith::configure();
  check_share("momentum", options_.momentum);
}

Optimizer::Slots SGD::slots() const {
  return options_.momentum == 0 ? Slots() : Slots{{"momentum"}};
}

SGD::Formula SGD::formula(const Pass& pass) const {
  const UpdateRule rule = options_.momentum == 0 ? UpdateRule::Sgd
                          : options_.nesterov    ? UpdateRule::Nesterov
                                                 : UpdateRule::Momentum;
  return {rule, pass.learning_rate, {options_.momentum}};
}

void Adam::configure() {
  OptimizerWith::configure();
  check_share("beta_1", options_.beta_1);
  check_share("beta_2", options_.beta_2);
}

Optimizer::Slots Adam::slots() const {
  Slots slots{{"momentum"}, {"velocity"}};
  if (options_.amsgrad) slots.push_back({"velocity_hat"});
  return slots;
}

Adam::Formula Adam::formula(const Pass& pass) const {
  const double correction = std::sqrt(bias_correction(options_.beta_2, pass.step)) /
                            bias_correction(options_.beta_1, pass.step);
  return {UpdateRule::Adam,
          pass.learning_rate * correction,
          {options_.beta_1, options_.beta_2, options_.epsilon}};
}

AdamW::AdamW(AdamOptions options, OptimizerOptions common)
    : Adam(std::move(options), std::move(common)) {
  if (!common_.weight_decay) common_.weight_decay = 0.004;
}

void AdamW::list_options(FieldList& fields) {
  auto& [learning_rate, beta_1, beta_2, epsilon, amsgrad] = options_;
  fields.add("learning_rate, weight_decay, beta_1, beta_2, epsilon, amsgrad", learning_rate,
             common_.weight_decay, beta_1, beta_2, epsilon, amsgrad);
  Optimizer::list_options(fields);  // NOLINT(bugprone-parent-virtual-call): Adam's are above
}

Optimizer::Slots Adamax::slots() const { return {{"momentum"}, {"norm"}}; }

Adamax::Formula Adamax::formula(const Pass& pass) const {
  return {UpdateRule::Adamax,
          pass.learning_rate / bias_correction(options_.beta_1, pass.step),
          {options_.beta_1, options_.beta_2, options_.epsilon}};
}

void Nadam::configure() {
  OptimizerWith::configure();
  if (momentum_product_.defined()) return;
  momentum_product_ = add_variable(Tensor::scalar(1), "momentum_product");
}

Optimizer::Slots Nadam::slots() const { return {{"momentum"}, {"velocity"}}; }

double Nadam::momentum_at(int64_t step) const {
  return options_.beta_1 * (1 - 0.5 * std::pow(0.96, static_cast<double>(step)));
}

void Nadam::begin_pass(const Pass& pass) {
  const double product = momentum_product_.snapshot().item() * momentum_at(pass.step);
  momentum_product_.restore(Tensor::scalar(product));
}

Nadam::Formula Nadam::formula(const Pass& pass) const {
  const double product = momentum_product_.snapshot().item();
  const double now = momentum_at(pass.step);
  const double next = momentum_at(pass.step + 1);
  return {UpdateRule::Nadam,
          pass.learning_rate,
          {options_.beta_1, options_.beta_2, options_.epsilon, next / (1 - product * next),
           (1 - now) / (1 - product), 1 / bias_correction(options_.beta_2, pass.step)}};
}

Optimizer::Slots RMSprop::slots() const {
  Slots slots{{"velocity"}};
  if (options_.centered) slots.push_back({"average_gradient"});
  if (options_.momentum > 0) slots.push_back({"momentum"});
  return slots;
}

RMSprop::Formula RMSprop::formula(const Pass& pass) const {
  return {options_.centered ? UpdateRule::CenteredRmsprop : UpdateRule::Rmsprop,
          pass.learning_rate,
          {options_.rho, options_.momentum, options_.epsilon}};
}

Optimizer::Slots Adagrad::slots() const {
  return {{"accumulator", options_.initial_accumulator_value}};
}

Adagrad::Formula Adagrad::formula(const Pass& pass) const {
  return {UpdateRule::Adagrad, pass.learning_rate, {options_.epsilon}};
}

Optimizer::Slots Adadelta::slots() const {
  return {{"accumulated_grad"}, {"accumulated_delta_var"}};
}

Adadelta::Formula Adadelta::formula(const Pass& pass) const {
  return {UpdateRule::Adadelta, pass.learning_rate, {options_.rho, options_.epsilon}};
}

Optimizer::Slots Lion::slots() const { return {{"momentum"}}; }

Lion::Formula Lion::formula(const Pass& pass) const {
  return {UpdateRule::Lion, pass.learning_rate, {options_.beta_1, options_.beta_2}};
}

void Ftrl::configure() {
  Configured::configure();
  check_option(*this, options_.learning_rate_power <= 0, "learning_rate_power", "at most 0",
               options_.learning_rate_power);
  for (const auto& [name, value] :
       {std::pair{"initial_accumulator_value", options_.initial_accumulator_value},
        {"l1_regularization_strength", options_.l1_regularization_strength},
        {"l2_regularization_strength", options_.l2_regularization_strength},
        {"l2_shrinkage_regularization_strength", options_.l2_shrinkage_regularization_strength}}) {
    check_option(*this, value >= 0, name, "at least 0", value);
  }
}

Optimizer::Slots Ftrl::slots() const {
  return {{"accumulator", options_.initial_accumulator_value}, {"linear"}};
}

// McMahan and others, "Ad click prediction: a view from the trenches", 2013, algorithm 1.
void Ftrl::update_step(const Tensor& gradient, const Variable& variable, double learning_rate) {
  build({&variable, 1});
  const std::span<const Variable> slots = slots_of(variable);
  const auto inverse_rate = [&](const Tensor& squares) {
    const double power = -options_.learning_rate_power;
    return (power == 0.5 ? sqrt(squares) : pow(squares, power)) / learning_rate;
  };
  const Tensor weights = variable.snapshot();
  const Tensor squares = slots[0].snapshot() + squares_of(gradient);
  const Tensor stiffness = inverse_rate(squares);
  const Tensor pull = 2 * options_.l2_shrinkage_regularization_strength -
                      (stiffness - inverse_rate(slots[0].snapshot()));
  const Tensor linear = slots[1].snapshot() + gradient + pull * weights;
  const double l1 = options_.l1_regularization_strength;
  const double l2 = 2 * options_.l2_regularization_strength + options_.beta / learning_rate;
  variable.restore(divide_no_nan(clip_by_value(linear, -l1, l1) - linear, stiffness + l2));
  slots[0].restore(squares);
  slots[1].restore(linear);
}

Optimizer::Slots Lamb::slots() const { return {{"momentum"}, {"velocity"}}; }

// You and others, "Large batch optimization for deep learning", 2019, algorithm 2.
void Lamb::update_step(const Tensor& gradient, const Variable& variable, double learning_rate) {
  build({&variable, 1});
  const std::span<const Variable> slots = slots_of(variable);
  const auto unbiased_mean = [&](const Variable& slot, const Tensor& x, double beta) {
    const Tensor mean = beta * slot.snapshot() + (1 - beta) * x;
    slot.restore(mean);
    return mean / bias_correction(beta, updates_made() + 1);
  };
  const Tensor mean = unbiased_mean(slots[0], gradient, options_.beta_1);
  const Tensor spread = sqrt(unbiased_mean(slots[1], squares_of(gradient), options_.beta_2));
  const Tensor step = mean / (spread + options_.epsilon);
  const Tensor weights = variable.snapshot();
  const Tensor ratio = sqrt(divide_no_nan(reduce_sum(square(weights)), reduce_sum(square(step))));
  variable.restore(weights - where(ratio > 0, ratio, 1) * learning_rate * step);
}

void register_optimizers() {
  register_class<Optimizer>("Optimizer");
  register_class<SGD>("SGD");
  register_class<Adam>("Adam");
  register_class<AdamW>("AdamW");
  register_class<Adamax>("Adamax");
  register_class<Nadam>("Nadam");
  register_class<RMSprop>("RMSprop");
  register_class<Adagrad>("Adagrad");
  register_class<Adadelta>("Adadelta");
  register_class<Lion>("Lion");
  register_class<Ftrl>("Ftrl");
  register_class<Lamb>("Lamb");
}

}  // namespace ef
