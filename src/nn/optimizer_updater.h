#pragma once

#include <deque>
#include <unordered_map>
#include <unordered_set>

#include "eagerflow/nn/optimizer.h"
#include "nn/step_site.h"

namespace ef {

extern Method kOptimizerBuild;
extern Method kUpdateStep;

/// The state for each variable, and the course of one call of apply_gradients().
class Optimizer::Updater {
 public:
  static constexpr std::string_view kAverage = "average";
  static constexpr std::string_view kGradientSum = "gradient_accumulator";

  struct Entry {
    Variable variable;
    size_t index = 0;
    SmallVector<Variable, 3> slots;
    std::vector<std::pair<std::string, Variable>> named_slots;
    bool decays = true;
    bool had_value = false;
    Variable average;
    Variable gradient_sum;
  };
  struct Update {
    Entry* entry;
    Tensor gradient;
  };
  using Updates = SmallVector<Update, 32>;

  explicit Updater(Optimizer& optimizer) : optimizer_(optimizer), options_(optimizer.common_) {}

  Entry* find(const Variable& variable);
  Entry& entry_of(const Variable& variable);
  void add(const Variable& variable);
  /// Gives an entry the slots that the options now call for, keeping those that it has had.
  void fit_slots(Entry& entry);
  Variable add_state(const Entry& entry, std::string_view name, double initial_value = 0);
  bool is_exempt(const Variable& variable) const;
  /// Throws unless some variable has a gradient, and each gradient fits its variable.
  void check(std::span<const Tensor> gradients, std::span<const Variable> variables);
  Updates prepare(std::span<const Tensor> gradients, std::span<const Variable> variables);
  void run(Updates& updates, std::span<const Variable> variables);
  void exempt(const Variable& variable);
  void exempt(std::string name_pattern);

  std::deque<Entry> entries;
  bool built = false;
  StepSite site;

 private:
  void report_missing(std::span<const Tensor> gradients, std::span<const Variable> variables,
                      bool all);
  /// A variable of no fixed shape may have changed it.
  static void check_current_shape(const Update& update);
  void build_late(std::span<const Variable> variables);
  void accumulate(Updates& updates, int64_t period, bool due);
  void clip(Updates& updates) const;
  void update_averages(const Updates& updates, int64_t step);
  static void constrain(const Updates& updates);

  Optimizer& optimizer_;
  const OptimizerOptions& options_;
  std::unordered_map<uint64_t, size_t> positions_;
  std::unordered_set<uint64_t> exempt_ids_;
  std::vector<std::string> exempt_names_;
  size_t next_ = 0;
  bool reported_missing_ = false;
};

}  // namespace ef
