#include "eagerflow/nn/optimizer.h"

#include "core/fail.h"
#include "eagerflow/autodiff/tape.h"
#include "eagerflow/graph/host_call.h"
#include "eagerflow/nn/replica.h"
#include "eagerflow/ops/indexed_slices.h"
#include "eagerflow/ops/math.h"
#include "nn/optimizer_updater.h"
#include "nn/option_checks.h"
#include "runtime/interrupts.h"

namespace ef {

constinit Method kOptimizerBuild{"build"};
constinit Method kUpdateStep{"update_step"};

namespace {

constinit Method kApplyGradients{"apply_gradients"};
constinit Method kApplyLists{"apply"};
// The host's glue, which adapts the arguments to the signature of the override.
constinit Method kCallUpdateStep{"_call_update_step"};
constinit Method kCallApplyGradients{"_call_apply_gradients"};

/// An update as a node of a graph. Its inputs are the gradients.
class OptimizerUpdateCall final : public HostCall {
 public:
  OptimizerUpdateCall(Optimizer& optimizer, std::vector<Variable> variables)
      : optimizer_(optimizer), variables_(std::move(variables)) {}

  std::string_view name() const override { return "apply_gradients"; }
  Outputs run(Inputs gradients) override {
    optimizer_->apply_gradients(gradients, variables_);
    return {};
  }

 private:
  Handle<Optimizer> optimizer_;
  std::vector<Variable> variables_;
};

/// Slices are joined rather than added up, so that the update is the one that a single replica
/// would make.
std::vector<Tensor> summed_over_replicas(Replica& replica, std::span<const Tensor> gradients) {
  std::vector<Tensor> dense;
  for (const Tensor& gradient : gradients) {
    dense.push_back(has_slices(gradient) ? Tensor() : gradient);
  }
  std::vector<Tensor> sums = replica.sum(dense);
  for (size_t i = 0; i < gradients.size(); ++i) {
    const std::optional<IndexedSlices> own = slices_of(gradients[i]);
    if (!own) continue;
    sums[i] = IndexedSlices{replica.concat(own->values), replica.concat(own->indices), own->rows}
                  .to_tensor();
  }
  return sums;
}

}  // namespace

const Variable& LearningRate::variable() const {
  if (!variable_.defined()) variable_ = Variable(Tensor::scalar(initial_), false, "learning_rate");
  return variable_;
}

Value to_value(const LearningRate& rate) {
  if (rate.schedule_) return rate.schedule_;
  return rate.variable_.defined() ? rate.variable_.snapshot().item() : rate.initial_;
}

void from_value(const Value& value, LearningRate& rate) {
  if (value.kind() == Value::Kind::Variable) {
    rate.variable_ = value.as_variable();
    rate.schedule_.reset();
  } else if (value.kind() == Value::Kind::Object || value.kind() == Value::Kind::Dict) {
    from_value(value, rate.schedule_);
  } else {
    rate.initial_ = value.as_real();
    rate.schedule_.reset();
    const Variable& variable = rate.variable_;
    if (variable.defined()) variable.restore(Tensor::scalar(rate.initial_, variable.dtype()));
  }
}

Optimizer::Optimizer(OptimizerOptions options)
    : Module(options.name.value_or("")),
      common_(std::move(options)),
      iterations_(Tensor::integer(0, int64), false, "iteration"),
      updater_(std::make_unique<Updater>(*this)) {}

Optimizer::~Optimizer() = default;

std::string Optimizer::default_name() const {
  std::string name = Module::default_name();
  std::erase(name, '_');
  return name;
}

void Optimizer::list_options(FieldList& fields) {
  auto& [weight_decay, clipnorm, clipvalue, global_clipnorm, use_ema, ema_momentum,
         ema_overwrite_frequency, loss_scale_factor, gradient_accumulation_steps, name] = common_;
  if (!fields.find("learning_rate")) fields.add("learning_rate", rate_);
  if (!fields.find("weight_decay")) fields.add("weight_decay", weight_decay);
  fields.add("clipnorm, clipvalue, global_clipnorm, use_ema, ema_momentum", clipnorm, clipvalue,
             global_clipnorm, use_ema, ema_momentum);
  fields.add("ema_overwrite_frequency, loss_scale_factor, gradient_accumulation_steps",
             ema_overwrite_frequency, loss_scale_factor, gradient_accumulation_steps);
  Module::list_options(fields);
}

void Optimizer::configure() {
  Module::configure();
  for (Updater::Entry& entry : updater_->entries) updater_->fit_slots(entry);
  int limits = 0;
  for (const auto& [option, limit] :
       {std::pair("clipnorm", &common_.clipnorm), std::pair("clipvalue", &common_.clipvalue),
        std::pair("global_clipnorm", &common_.global_clipnorm)}) {
    if (*limit == 0.0) limit->reset();  // Keras takes zero for no limit
    check_option(*this, limit->value_or(1) > 0, option, "positive", to_value(*limit));
    limits += limit->has_value();
  }
  if (limits > 1) {
    fail(ErrorKind::Value, "{}: set at most one of `clipnorm`, `clipvalue` and `global_clipnorm`.",
         class_name());
  }
  check_share("ema_momentum", common_.ema_momentum);
  check_positive_option(*this, "ema_overwrite_frequency",
                        common_.ema_overwrite_frequency.value_or(1));
  check_positive_option(*this, "gradient_accumulation_steps",
                        common_.gradient_accumulation_steps.value_or(1));
  if (std::exchange(configured_, true)) return;
  track(iterations_);
  if (!rate().schedule()) track(rate().variable());
}

void Optimizer::check_share(std::string_view option, double value) const {
  check_option(*this, value >= 0 && value <= 1, option, "in [0, 1]", value);
}

Tensor Optimizer::apply_gradients(std::span<const Tensor> gradients,
                                  std::span<const Variable> variables) {
  updater_->check(gradients, variables);
  if (variables.empty()) return {};
  bool symbolic = current_graph() != nullptr;
  for (const Tensor& gradient : gradients) symbolic |= gradient.defined() && gradient.is_symbolic();
  if (symbolic) {
    std::vector<Tensor> given;
    std::vector<Variable> updated;
    for (size_t i = 0; i < gradients.size(); ++i) {
      if (!gradients[i].defined()) continue;
      given.push_back(gradients[i]);
      updated.push_back(variables[i]);
    }
    if (!overridden(kOptimizerBuild)) build(updated);
    const Outputs done = call_host(make_ref<OptimizerUpdateCall>(*this, updated), given, {});
    return done.empty() ? Tensor() : done[0];
  }
  if (Replica* replica = current_replica()) {
    const UnobservedScope same_on_all_replicas;
    const ReplicaScope alone(nullptr);
    return apply_gradients(summed_over_replicas(*replica, gradients), variables);
  }
  const StepSite::Open step(updater_->site, Step::Mode::Update);
  const UninterruptedScope whole_update;
  Updater::Updates updates = updater_->prepare(gradients, variables);
  updater_->run(updates, variables);
  return {};
}

Tensor Optimizer::apply(std::span<const Tensor> gradients, std::span<const Variable> variables) {
  if (!overridden(kApplyGradients) && !overridden(kApplyLists))
    return apply_gradients(gradients, variables);
  call_peer(kCallApplyGradients, {Value::list({gradients.begin(), gradients.end()}),
                                  Value::list({variables.begin(), variables.end()})});
  return {};
}

Tensor Optimizer::minimize(FunctionRef<Tensor()> loss, const std::vector<Variable>& variables) {
  GradientTape tape;
  for (const Variable& variable : variables) tape.watch(variable);
  Tensor value = loss();
  tape.stop();
  apply(tape.gradient(value, variables), variables);
  return value;
}

void Optimizer::build(std::span<const Variable> variables) {
  if (!configured_) configure();
  for (const Variable& variable : variables) {
    if (!updater_->find(variable)) updater_->add(variable);
  }
  updater_->built = true;
}

bool Optimizer::built() const { return updater_->built; }

size_t Optimizer::index_of(const Variable& variable) const {
  return updater_->entry_of(variable).index;
}

std::span<const Variable> Optimizer::slots_of(const Variable& variable) const {
  return updater_->entry_of(variable).slots;
}

std::vector<std::pair<std::string, Variable>> Optimizer::named_slots_of(
    const Variable& variable) const {
  const Updater::Entry& entry = updater_->entry_of(variable);
  std::vector<std::pair<std::string, Variable>> slots = entry.named_slots;
  if (entry.average.defined()) slots.emplace_back(Updater::kAverage, entry.average);
  if (entry.gradient_sum.defined()) slots.emplace_back(Updater::kGradientSum, entry.gradient_sum);
  return slots;
}

Variable Optimizer::make_slot(const Variable& variable, std::string_view name) {
  build({&variable, 1});
  Updater::Entry& entry = updater_->entry_of(variable);
  for (const auto& [slot_name, slot] : named_slots_of(variable)) {
    if (slot_name == name) return slot;
  }
  const Step at_once(nullptr, Step::Mode::Immediate);
  if (name == Updater::kAverage && common_.use_ema) {
    return entry.average = updater_->add_state(entry, name);
  }
  if (name == Updater::kGradientSum && common_.gradient_accumulation_steps > 1) {
    return entry.gradient_sum = updater_->add_state(entry, name);
  }
  return {};
}

Variable Optimizer::add_variable(const Tensor& initial_value, std::string name) {
  return track(Variable(initial_value, false, std::move(name)));
}

void Optimizer::exclude_from_weight_decay(const Variable& variable) { updater_->exempt(variable); }

void Optimizer::exclude_from_weight_decay(std::string name_pattern) {
  updater_->exempt(std::move(name_pattern));
}

void Optimizer::finalize_variable_values(std::span<const Variable> variables) {
  for (const Variable& variable : variables) {
    const Updater::Entry* entry = updater_->find(variable);
    if (common_.use_ema && entry && entry->average.defined()) variable.assign(entry->average);
  }
}

std::vector<Variable> Optimizer::trained_variables() const {
  std::vector<Variable> variables;
  for (const Updater::Entry& entry : updater_->entries) variables.push_back(entry.variable);
  return variables;
}

int64_t Optimizer::updates_made() const {
  return iterations_.snapshot().item<int64_t>() / common_.gradient_accumulation_steps.value_or(1);
}

double Optimizer::learning_rate() {
  const LearningRate& given = rate();
  const double base =
      given.schedule() ? given.schedule()(updates_made()) : given.variable().snapshot().item();
  return decay_ == 0 ? base : base / (1 + decay_ * static_cast<double>(updates_made()));
}

void Optimizer::set_learning_rate(double rate) {
  if (this->rate().schedule()) {
    fail(ErrorKind::Type,
         "The learning rate of {} follows a schedule, so it cannot be set. Create the optimizer "
         "with a number as its `learning_rate`.",
         class_name());
  }
  from_value(rate, this->rate());
}

const Variable& Optimizer::learning_rate_variable() {
  const Variable& variable = rate().variable();
  if (rate().schedule()) variable.restore(Tensor::scalar(learning_rate(), variable.dtype()));
  return variable;
}

void Optimizer::update(Pass& pass, const Tensor& gradient, const Variable& variable,
                       std::span<const Variable> /*slots*/, double decay) {
  if (decay != 0) variable.restore(variable.snapshot() * (1 - decay));
  if (!overridden(kUpdateStep)) return update_step(gradient, variable, pass.learning_rate);
  call_peer(kCallUpdateStep, {gradient, variable, Tensor::scalar(pass.learning_rate)});
}

void Optimizer::update_step(const Tensor& /*gradient*/, const Variable& /*variable*/,
                            double /*learning_rate*/) {
  fail(ErrorKind::NotImplemented,
       "The optimizer {} must define update_step(gradient, variable, learning_rate).",
       class_name());
}

}  // namespace ef
