#include "nn/optimizer_updater.h"

#include <regex.h>

#include <algorithm>

#include "core/fail.h"
#include "eagerflow/core/host.h"
#include "eagerflow/nn/initializer.h"
#include "eagerflow/ops/create.h"
#include "eagerflow/ops/indexed_slices.h"
#include "eagerflow/ops/math.h"
#include "eagerflow/ops/reduce.h"
#include "nn/module_tree.h"

namespace ef {
namespace {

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

}  // namespace

Optimizer::Updater::Entry* Optimizer::Updater::find(const Variable& variable) {
  // Calls tend to list the variables in one order, so the next one is tried first.
  if (next_ >= entries.size()) next_ = 0;
  if (next_ < entries.size() && entries[next_].variable.is(variable)) return &entries[next_++];
  const auto found = positions_.find(variable.id());
  if (found == positions_.end()) return nullptr;
  next_ = found->second + 1;
  return &entries[found->second];
}

Optimizer::Updater::Entry& Optimizer::Updater::entry_of(const Variable& variable) {
  if (Entry* entry = find(variable)) return *entry;
  fail(ErrorKind::Value,
       "{} was not built for the variable '{}'. Call build() with all variables first, or use "
       "an optimizer for each set of variables.",
       optimizer_.class_name(), variable.name());
}

void Optimizer::Updater::add(const Variable& variable) {
  if (!is_floating(variable.dtype())) {
    fail(ErrorKind::Value, "{}: the variable '{}' is {}, but only floats can be trained.",
         optimizer_.class_name(), variable.name(), variable.dtype());
  }
  Entry entry{variable, entries.size()};
  entry.decays = !is_exempt(variable);
  fit_slots(entry);
  entries.push_back(std::move(entry));
  positions_[variable.id()] = entries.back().index;
}

void Optimizer::Updater::fit_slots(Entry& entry) {
  const UnobservedScope unobserved;
  const Step at_once(nullptr, Step::Mode::Immediate);
  SmallVector<Variable, 3> fitted;
  for (const auto& [name, initial_value] : optimizer_.slots()) {
    auto slot = std::find_if(entry.named_slots.begin(), entry.named_slots.end(),
                             [wanted = name](const auto& named) { return named.first == wanted; });
    if (slot == entry.named_slots.end()) {
      slot = entry.named_slots.emplace(slot, name, add_state(entry, name, initial_value));
    }
    fitted.push_back(slot->second);
  }
  entry.slots = std::move(fitted);
}

bool Optimizer::Updater::is_exempt(const Variable& variable) const {
  for (const std::string& pattern : exempt_names_) {
    if (pattern_occurs(pattern, variable.name())) return true;
  }
  return exempt_ids_.contains(variable.id());
}

void Optimizer::Updater::check(std::span<const Tensor> gradients,
                               std::span<const Variable> variables) {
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

Optimizer::Updater::Updates Optimizer::Updater::prepare(std::span<const Tensor> gradients,
                                                        std::span<const Variable> variables) {
  Updates updates;
  for (size_t i = 0; i < gradients.size(); ++i) {
    if (!gradients[i].defined()) continue;
    Entry* entry = find(variables[i]);
    if (!entry) {
      build_late(variables);
      entry = &entry_of(variables[i]);
    }
    updates.emplace_back(entry, cast_with_slices(gradients[i], variables[i].dtype()));
    if (!variables[i].shape().fully_known()) check_current_shape(updates.back());
    if (!entry->had_value) variables[i].snapshot();  // which raises if it has none
    entry->had_value = true;
  }
  return updates;
}

void Optimizer::Updater::run(Updates& updates, std::span<const Variable> variables) {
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

void Optimizer::Updater::report_missing(std::span<const Tensor> gradients,
                                        std::span<const Variable> variables, bool all) {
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

void Optimizer::Updater::check_current_shape(const Update& update) {
  const Shape shape = update.entry->variable.snapshot().shape();
  bool fits = update.gradient.shape() == shape;
  for (const Variable& slot : update.entry->slots) fits = fits && slot.shape() == shape;
  if (fits) return;
  fail("apply_gradients: the variable '{}' is now {}, unlike its gradient, {}, or its slots.",
       update.entry->variable.name(), shape, update.gradient.shape());
}

void Optimizer::Updater::build_late(std::span<const Variable> variables) {
  if (!optimizer_.overridden(kOptimizerBuild)) return optimizer_.build(variables);
  if (built) return;  // the override builds only once, so a further variable is an error
  const UnobservedScope unobserved;
  const Step at_once(nullptr, Step::Mode::Immediate);
  optimizer_.call_peer(kOptimizerBuild, {Value::list({variables.begin(), variables.end()})});
  optimizer_.build(variables);
  resume_restore(optimizer_);
}

Variable Optimizer::Updater::add_state(const Entry& entry, std::string_view name,
                                       double initial_value) {
  const Variable& variable = entry.variable;
  const bool fixed = variable.shape().fully_known();
  const Shape shape = fixed ? variable.shape() : variable.snapshot().shape();
  return optimizer_.add_variable(fill(shape, initial_value, variable.dtype()),
                                 fmt::format("{}_{}", variable.name(), name));
}

void Optimizer::Updater::accumulate(Updates& updates, int64_t period, bool due) {
  for (auto& [entry, gradient] : updates) {
    Variable& sum = entry->gradient_sum;
    if (!sum.defined()) sum = add_state(*entry, kGradientSum);
    const Tensor total = sum.snapshot() + gradient;
    sum.restore(due ? zeros_like(total) : total);
    if (due) gradient = total / period;
  }
}

void Optimizer::Updater::clip(Updates& updates) const {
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

void Optimizer::Updater::update_averages(const Updates& updates, int64_t step) {
  const std::optional<int64_t> frequency = options_.ema_overwrite_frequency;
  for (const auto& [entry, gradient] : updates) {
    const double kept = entry->average.defined() ? options_.ema_momentum : 0;
    if (!entry->average.defined()) entry->average = add_state(*entry, kAverage);
    const Tensor average =
        kept * entry->average.snapshot() + (1 - kept) * entry->variable.snapshot();
    entry->average.restore(average);
    if (frequency && step % *frequency == 0) entry->variable.restore(average);
  }
}

void Optimizer::Updater::constrain(const Updates& updates) {
  for (const auto& [entry, gradient] : updates) {
    if (Constraint* constraint = constraint_of(entry->variable)) {
      entry->variable.assign((*constraint)(entry->variable.snapshot()));
    }
  }
}

void Optimizer::Updater::exempt(const Variable& variable) {
  exempt_ids_.insert(variable.id());
  if (Entry* entry = find(variable)) entry->decays = false;
}

void Optimizer::Updater::exempt(std::string name_pattern) {
  pattern_occurs(name_pattern, "");  // which rejects a bad pattern now
  exempt_names_.push_back(std::move(name_pattern));
  for (auto& entry : entries) entry.decays = !is_exempt(entry.variable);
}

}  // namespace ef
