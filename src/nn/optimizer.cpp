#include "eagerflow/nn/optimizer.h"

#include <regex.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <unordered_map>
#include <unordered_set>

#include "core/fail.h"
#include "eagerflow/autodiff/tape.h"
#include "eagerflow/core/host.h"
#include "eagerflow/graph/host_call.h"
#include "eagerflow/nn/initializer.h"
#include "eagerflow/ops/create.h"
#include "eagerflow/ops/math.h"
#include "eagerflow/ops/reduce.h"
#include "nn/optimizer_methods.h"
#include "nn/step_site.h"

namespace ef {

constinit Method kUpdateStep{"update_step"};

namespace {

constinit Method kOptimizerBuild{"build"};
constinit Method kApplyGradients{"apply_gradients"};
// The host's glue, which adapts the arguments to the signature of the override.
constinit Method kCallUpdateStep{"_call_update_step"};
constinit Method kCallApplyGradients{"_call_apply_gradients"};

bool pattern_occurs(const std::string& pattern, const std::string& text) {
  regex_t compiled;
  if (regcomp(&compiled, pattern.c_str(), REG_EXTENDED | REG_NOSUB) != 0) {
    fail(ErrorKind::Value, "exclude_from_weight_decay: '{}' is not a regular expression.", pattern);
  }
  const bool found = regexec(&compiled, text.c_str(), 0, nullptr, 0) == 0;
  regfree(&compiled);
  return found;
}

/// Puts variables back as they were, unless it is dismissed.
class UpdateRollback {
 public:
  UpdateRollback() = default;
  UpdateRollback(const UpdateRollback&) = delete;
  UpdateRollback& operator=(const UpdateRollback&) = delete;
  ~UpdateRollback() {
    for (const auto& [variable, value] : saved_) variable.restore(value);
  }

  void save(std::span<const Variable> variables) {
    for (const Variable& variable : variables) saved_.emplace_back(variable, variable.snapshot());
  }
  void dismiss() { saved_.clear(); }

 private:
  std::vector<std::pair<Variable, Tensor>> saved_;
};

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

}  // namespace

const Variable& LearningRate::variable() const {
  if (!variable_.defined()) variable_ = Variable(Tensor::scalar(initial_), false, "learning_rate");
  return variable_;
}

Value to_value(const LearningRate& rate) {
  return rate.schedule_ ? Value(rate.schedule_) : Value(rate.variable().snapshot().item());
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

/// The state for each variable, and the course of one call of apply_gradients().
class Optimizer::Updater {
 public:
  struct Entry {
    Variable variable;
    size_t index = 0;
    SmallVector<Variable, 3> slots;
    std::vector<std::pair<std::string, Variable>> named_slots;
    bool decays = true;
    Variable average;
    Variable gradient_sum;
  };
  struct Update {
    Entry* entry;
    Tensor gradient;
  };
  using Updates = SmallVector<Update, 32>;

  explicit Updater(Optimizer& optimizer) : optimizer_(optimizer), options_(optimizer.common_) {}

  Entry* find(const Variable& variable) {
    // Calls tend to list the variables in one order, so the next one is tried first.
    if (next_ >= entries.size()) next_ = 0;
    if (next_ < entries.size() && entries[next_].variable.is(variable)) return &entries[next_++];
    const auto found = positions_.find(variable.id());
    if (found == positions_.end()) return nullptr;
    next_ = found->second + 1;
    return &entries[found->second];
  }

  Entry& entry_of(const Variable& variable) {
    if (Entry* entry = find(variable)) return *entry;
    fail(ErrorKind::Value,
         "{} was not built for the variable '{}'. Call build() with all variables first, or use "
         "an optimizer for each set of variables.",
         optimizer_.class_name(), variable.name());
  }

  void add(const Variable& variable) {
    if (!is_floating(variable.dtype())) {
      fail(ErrorKind::Value, "{}: the variable '{}' is {}, but only floats can be trained.",
           optimizer_.class_name(), variable.name(), variable.dtype());
    }
    Entry entry{variable, entries.size()};
    entry.decays = !is_exempt(variable);
    fit_slots(entry);
    positions_[variable.id()] = entry.index;
    entries.push_back(std::move(entry));
  }

  /// Gives an entry the slots that the options now call for, keeping those that it has had.
  void fit_slots(Entry& entry) {
    const Step at_once(nullptr, Step::Mode::Immediate);
    SmallVector<Variable, 3> fitted;
    for (const auto& [name, initial_value] : optimizer_.slots()) {
      auto slot =
          std::find_if(entry.named_slots.begin(), entry.named_slots.end(),
                       [wanted = name](const auto& named) { return named.first == wanted; });
      if (slot == entry.named_slots.end()) {
        slot = entry.named_slots.emplace(slot, name, add_state(entry, name, initial_value));
      }
      fitted.push_back(slot->second);
    }
    entry.slots = std::move(fitted);
  }

  bool is_exempt(const Variable& variable) const {
    for (const std::string& pattern : exempt_names) {
      if (pattern_occurs(pattern, variable.name())) return true;
    }
    return exempt_ids.contains(variable.id());
  }

  /// Throws unless some variable has a gradient, and each gradient fits its variable.
  void check(std::span<const Tensor> gradients, std::span<const Variable> variables) {
    if (gradients.size() != variables.size()) {
      fail(ErrorKind::Value, "apply_gradients: there are {} gradients for {} variables.",
           gradients.size(), variables.size());
    }
    size_t missing = 0;
    for (size_t i = 0; i < gradients.size(); ++i) {
      const Tensor& gradient = gradients[i];
      if (!gradient.defined()) {
        ++missing;
      } else if (!is_numeric(gradient.dtype()) ||
                 !compatible(gradient.shape(), variables[i].shape())) {
        fail("apply_gradients: the variable '{}' is {} {}, but its gradient is {} {}.",
             variables[i].name(), variables[i].dtype(), variables[i].shape(), gradient.dtype(),
             gradient.shape());
      }
    }
    if (missing > 0) report_missing(gradients, variables, missing == gradients.size());
  }

  Updates prepare(std::span<const Tensor> gradients, std::span<const Variable> variables) {
    Updates updates;
    for (size_t i = 0; i < gradients.size(); ++i) {
      if (!gradients[i].defined()) continue;
      Entry* entry = find(variables[i]);
      if (!entry) {
        build_late(variables);
        entry = &entry_of(variables[i]);
      }
      updates.emplace_back(entry, cast(gradients[i], variables[i].dtype()));
      if (!variables[i].shape().fully_known()) check_current_shape(updates.back());
      if (!variables[i].initialized()) variables[i].snapshot();  // which raises the usual error
    }
    return updates;
  }

  void run(Updates& updates, std::span<const Variable> variables) {
    const int64_t calls = optimizer_.iterations_.snapshot().item<int64_t>() + 1;
    const int64_t period = options_.gradient_accumulation_steps.value_or(1);
    Pass pass{optimizer_.learning_rate(), (calls - 1) / period + 1};

    // Snapshots keep the updates from being made in place, so they are taken only if needed.
    pass.may_fail = !optimizer_.updates_cannot_fail() || options_.use_ema || period > 1;
    bool constrained = false;
    for (const Update& update : updates) constrained |= !!constraint_of(update.entry->variable);
    UpdateRollback rollback;
    if (pass.may_fail || constrained) {
      rollback.save(variables);
      rollback.save(optimizer_.variables());
    }

    if (period > 1) accumulate(updates, period, calls % period == 0);
    if (calls % period == 0) {
      clip(updates);
      optimizer_.begin_pass(pass);
      const double decay = options_.weight_decay.value_or(0) * pass.learning_rate;
      for (const auto& [entry, gradient] : updates) {
        optimizer_.update(pass, gradient, entry->variable, entry->slots, entry->decays ? decay : 0);
      }
      if (options_.use_ema) update_averages(updates, pass.step);
      if (constrained) constrain(updates);
    }
    optimizer_.iterations_.restore(Tensor::integer(calls, int64));
    rollback.dismiss();
  }

  std::deque<Entry> entries;
  std::unordered_set<uint64_t> exempt_ids;
  std::vector<std::string> exempt_names;
  bool built = false;
  StepSite site;

 private:
  void report_missing(std::span<const Tensor> gradients, std::span<const Variable> variables,
                      bool all) {
    if (reported_missing_ && !all) return;
    std::string names;
    for (size_t i = 0; i < gradients.size(); ++i) {
      if (!gradients[i].defined()) names += (names.empty() ? "" : ", ") + variables[i].name();
    }
    if (all) {
      fail(ErrorKind::Value,
           "No gradients provided for any variable: the loss depends on none of [{}]. Compute it "
           "from the model's outputs, with tensor ops, while the tape records.",
           names);
    }
    reported_missing_ = true;
    host().report(fmt::format("The loss does not depend on [{}], so {} leaves them as they are.",
                              names, optimizer_.class_name()));
  }

  /// A variable of no fixed shape may have changed it.
  static void check_current_shape(const Update& update) {
    const Shape shape = update.entry->variable.snapshot().shape();
    bool fits = update.gradient.shape() == shape;
    for (const Variable& slot : update.entry->slots) fits = fits && slot.shape() == shape;
    if (fits) return;
    fail("apply_gradients: the variable '{}' is now {}, unlike its gradient, {}, or its slots.",
         update.entry->variable.name(), shape, update.gradient.shape());
  }

  void build_late(std::span<const Variable> variables) {
    if (!optimizer_.overridden(kOptimizerBuild)) return optimizer_.build(variables);
    if (built) return;  // the override builds only once, so a further variable is an error
    const Step at_once(nullptr, Step::Mode::Immediate);
    optimizer_.call_peer(kOptimizerBuild, {Value::list({variables.begin(), variables.end()})});
    optimizer_.build(variables);
  }

  Variable add_state(const Entry& entry, std::string_view name, double initial_value = 0) {
    const Variable& variable = entry.variable;
    const bool fixed = variable.shape().fully_known();
    const Shape shape = fixed ? variable.shape() : variable.snapshot().shape();
    return optimizer_.add_variable(fill(shape, initial_value, variable.dtype()),
                                   fmt::format("{}_{}", variable.name(), name));
  }

  void accumulate(Updates& updates, int64_t period, bool due) {
    for (auto& [entry, gradient] : updates) {
      Variable& sum = entry->gradient_sum;
      if (!sum.defined()) sum = add_state(*entry, "gradient_accumulator");
      const Tensor total = sum.snapshot() + gradient;
      sum.restore(due ? zeros_like(total) : total);
      if (due) gradient = total / period;
    }
  }

  void clip(Updates& updates) const {
    if (options_.global_clipnorm) {
      std::vector<Tensor> gradients;
      for (const Update& update : updates) gradients.push_back(update.gradient);
      const Tensor norm = global_norm(gradients);
      const Tensor limit = Tensor::scalar(*options_.global_clipnorm, norm.dtype());
      gradients = clip_by_global_norm(gradients, limit, norm);
      for (size_t i = 0; i < updates.size(); ++i) updates[i].gradient = std::move(gradients[i]);
    } else if (options_.clipnorm) {
      for (auto& [entry, gradient] : updates) {
        gradient = clip_by_norm(gradient, Tensor::scalar(*options_.clipnorm, gradient.dtype()));
      }
    } else if (options_.clipvalue) {
      for (auto& [entry, gradient] : updates) {
        gradient = clip_by_value(gradient, -*options_.clipvalue, *options_.clipvalue);
      }
    }
  }

  void update_averages(const Updates& updates, int64_t step) {
    const std::optional<int64_t> frequency = options_.ema_overwrite_frequency;
    for (const auto& [entry, gradient] : updates) {
      const double kept = entry->average.defined() ? options_.ema_momentum : 0;
      if (!entry->average.defined()) entry->average = add_state(*entry, "average");
      const Tensor average =
          kept * entry->average.snapshot() + (1 - kept) * entry->variable.snapshot();
      entry->average.restore(average);
      if (frequency && step % *frequency == 0) entry->variable.restore(average);
    }
  }

  static void constrain(const Updates& updates) {
    for (const auto& [entry, gradient] : updates) {
      if (Constraint* constraint = constraint_of(entry->variable)) {
        entry->variable.assign((*constraint)(entry->variable.snapshot()));
      }
    }
  }

  Optimizer& optimizer_;
  const OptimizerOptions& options_;
  std::unordered_map<uint64_t, size_t> positions_;
  size_t next_ = 0;
  bool reported_missing_ = false;
};

Optimizer::Optimizer(OptimizerOptions options)
    : Module(options.name.value_or("")),
      common_(std::move(options)),
      iterations_(Tensor::integer(0, int64), false, "iteration"),
      updater_(std::make_unique<Updater>(*this)) {}

Optimizer::~Optimizer() = default;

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
  for (std::optional<double>* limit :
       {&common_.clipnorm, &common_.clipvalue, &common_.global_clipnorm}) {
    if (*limit == 0.0) limit->reset();  // Keras takes zero for no limit
    if (*limit) check_option_range(*this, "a clipping limit", **limit, 0, INFINITY);
    limits += limit->has_value();
  }
  if (limits > 1) {
    fail(ErrorKind::Value, "{}: set at most one of `clipnorm`, `clipvalue` and `global_clipnorm`.",
         class_name());
  }
  check_option_range(*this, "`ema_momentum`", common_.ema_momentum, 0, 1);
  check_option_range(*this, "`ema_overwrite_frequency`",
                     static_cast<double>(common_.ema_overwrite_frequency.value_or(1)), 1, INFINITY);
  check_option_range(*this, "`gradient_accumulation_steps`",
                     static_cast<double>(common_.gradient_accumulation_steps.value_or(1)), 1,
                     INFINITY);
  if (std::exchange(configured_, true)) return;
  track(iterations_);
  if (!rate().schedule()) track(rate().variable());
}

void check_option_range(const Object& owner, std::string_view name, double value, double low,
                        double high) {
  if (value >= low && value <= high) return;
  fail(ErrorKind::Value, "{}: {} must be in [{}, {}], but it is {}.", owner.class_name(), name, low,
       high, value);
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
  const StepSite::Open step(updater_->site, Step::Mode::Update);
  Updater::Updates updates = updater_->prepare(gradients, variables);
  updater_->run(updates, variables);
  return {};
}

Tensor Optimizer::apply(std::span<const Tensor> gradients, std::span<const Variable> variables) {
  if (!overridden(kApplyGradients)) return apply_gradients(gradients, variables);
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

Variable Optimizer::add_variable(const Tensor& initial_value, std::string name) {
  return track(Variable(initial_value, false, std::move(name)));
}

void Optimizer::exclude_from_weight_decay(const Variable& variable) {
  updater_->exempt_ids.insert(variable.id());
  if (Updater::Entry* entry = updater_->find(variable)) entry->decays = false;
}

void Optimizer::exclude_from_weight_decay(std::string name_pattern) {
  pattern_occurs(name_pattern, "");
  updater_->exempt_names.push_back(std::move(name_pattern));
  for (auto& entry : updater_->entries) entry.decays = !updater_->is_exempt(entry.variable);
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
