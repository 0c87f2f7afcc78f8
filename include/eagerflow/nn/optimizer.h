// What all optimizers share: clipping, weight decay, the learning rate, slots and constraints.
#pragma once

#include <memory>

#include "eagerflow/core/small_vector.h"
#include "eagerflow/nn/module.h"
#include "eagerflow/nn/schedules.h"

namespace ef {

/// A number, which lives in a variable so that callbacks can change it, or a schedule.
class LearningRate {
 public:
  LearningRate(double rate) : initial_(rate) {}
  template <class Schedule>
  LearningRate(Handle<Schedule> schedule) : schedule_(std::move(schedule)) {}

  const Handle<LearningRateSchedule>& schedule() const { return schedule_; }
  /// With a schedule, it holds the rate that was last asked for.
  const Variable& variable() const;
  void visit_handles(HandleVisitor visit) { visit(schedule_); }

  friend Value to_value(const LearningRate& rate);
  friend void from_value(const Value& value, LearningRate& rate);

 private:
  double initial_ = 0;
  Handle<LearningRateSchedule> schedule_;
  mutable Variable variable_;
};

struct OptimizerOptions {
  /// Before each update, a variable shrinks by this share times the learning rate.
  std::optional<double> weight_decay;
  /// At most one of these three limits the gradients: each one's norm, each element, or the norm of
  /// all together.
  std::optional<double> clipnorm;
  std::optional<double> clipvalue;
  std::optional<double> global_clipnorm;
  /// Keeps a moving average of each variable, which replaces it at the end of fit(), and after
  /// every `ema_overwrite_frequency` updates.
  bool use_ema = false;
  double ema_momentum = 0.99;
  std::optional<int64_t> ema_overwrite_frequency;
  /// It changes no result, since the loss is never scaled.
  std::optional<double> loss_scale_factor;
  /// Updates once in this many calls, with the mean of their gradients.
  std::optional<int64_t> gradient_accumulation_steps;
  std::optional<std::string> name;
};

/// A subclass defines update_step() and, if it keeps state for each variable, slots().
class Optimizer : public Module {
 public:
  static constexpr std::string_view kFamily = "optimizers";
  using CommonOptions = OptimizerOptions;

  explicit Optimizer(OptimizerOptions options = {});
  ~Optimizer() override;

  /// Updates each variable by its gradient; an undefined one is skipped. If this throws, no
  /// variable has changed. In a graph it adds a node, and returns the tensor that fetches it.
  Tensor apply_gradients(std::span<const Tensor> gradients, std::span<const Variable> variables);
  /// apply_gradients(), whatever a peer overrides it with.
  Tensor apply(std::span<const Tensor> gradients, std::span<const Variable> variables);
  /// One update that lowers `loss`, whose value it returns.
  Tensor minimize(FunctionRef<Tensor()> loss, const std::vector<Variable>& variables);

  /// Makes the slots of those variables that have none. apply_gradients() does so when it must.
  void build(std::span<const Variable> variables);
  bool built() const;
  /// The variables that it was built for.
  std::vector<Variable> trained_variables() const;
  /// The position of a variable among those. Throws a Value error.
  size_t index_of(const Variable& variable) const;
  /// A new variable of the optimizer, such as a slot.
  Variable add_variable(const Tensor& initial_value, std::string name);
  /// Exempts these variables from weight decay.
  void exclude_from_weight_decay(const Variable& variable);
  /// Exempts the variables in whose name this regular expression is found.
  void exclude_from_weight_decay(std::string name_pattern);
  /// With `use_ema`, replaces each variable by its average.
  void finalize_variable_values(std::span<const Variable> variables);

  /// How often apply_gradients() has run: an int64 scalar.
  const Variable& iterations() const { return iterations_; }
  /// The rate of the next update.
  double learning_rate();
  /// Throws a Type error if the rate follows a schedule.
  void set_learning_rate(double rate);
  /// The variable that holds the rate, brought up to date.
  const Variable& learning_rate_variable();

  /// The slots of a variable that it was built for, in the order of slots().
  std::span<const Variable> slots_of(const Variable& variable) const;
  /// All its state for a variable that it was built for: the slots, and any average or sum.
  std::vector<std::pair<std::string, Variable>> named_slots_of(const Variable& variable) const;
  /// One of those, which is made if it is not there yet. Undefined if it keeps none of this name.
  Variable make_slot(const Variable& variable, std::string_view name);
  /// Changes one variable and its slots.
  virtual void update_step(const Tensor& gradient, const Variable& variable, double learning_rate);

  bool contributes_variables() const override { return false; }
  void list_options(FieldList& fields) override;
  void configure() override;
  /// `decay` divides the rate by 1 + decay * iterations, as Keras's oldest optimizers do.
  EF_ATTRIBUTES(Module, decay_)

 protected:
  /// What one call of apply_gradients() tells each of its updates.
  struct Pass {
    double learning_rate;
    /// Counts from 1.
    int64_t step;
    /// Whether an exception would be undone.
    bool may_fail = false;
    /// For the subclass's use.
    int64_t rule = 0;
    Tensor coefficients[2];
  };

  /// State that has the shape of a variable.
  struct Slot {
    std::string_view name;
    double initial_value = 0;
  };
  using Slots = SmallVector<Slot, 3>;

  /// The slots that each variable needs, given the options as they are now.
  virtual Slots slots() const { return {}; }
  /// Shrinks the variable by the share `decay`, then updates it. The default calls update_step().
  virtual void update(Pass& pass, const Tensor& gradient, const Variable& variable,
                      std::span<const Variable> slots, double decay);
  /// Runs once in each pass, before the updates.
  virtual void begin_pass(const Pass& /*pass*/) {}
  /// Whether update() only records ops that were checked before, so that it cannot throw.
  virtual bool updates_cannot_fail() const { return false; }
  /// A subclass with its own default rate has the option itself.
  virtual LearningRate& rate() { return rate_; }
  /// Throws a Value error unless the option is in [0, 1].
  void check_share(std::string_view option, double value) const;
  /// How many updates were made.
  int64_t updates_made() const;
  bool sorts_attributes() const override { return false; }
  std::string default_name() const override;

  OptimizerOptions common_;

 private:
  class Updater;

  LearningRate rate_ = 0.001;
  double decay_ = 0;
  bool configured_ = false;
  Variable iterations_;
  std::unique_ptr<Updater> updater_;
};

}  // namespace ef
