#include "eagerflow/graph/program.h"

#include <algorithm>

#include "autodiff/jacobian_request.h"
#include "core/fail.h"
#include "eagerflow/autodiff/tape.h"
#include "graph/internal.h"
#include "graph/schedule.h"

namespace ef {
namespace {

/// One run of a program.
class ProgramRun {
 public:
  using Schedule = Program::Schedule;

  /// `binder` is the program if its values are to be bound, else null.
  ProgramRun(const Schedule& schedule, const Program* binder)
      : schedule_(schedule), binder_(binder), values_(schedule.slots.size()) {
    for (const Node* node : schedule.gradient_nodes) add_tape(*node);
  }

  Outputs run(Inputs values) {
    if (values.size() != schedule_.fed_slots.size()) {
      fail(ErrorKind::Value, "The graph has {} inputs, but was given {} values.",
           schedule_.fed_slots.size(), values.size());
    }
    for (size_t i = 0; i < values.size(); ++i) store(schedule_.fed_slots[i], values[i]);
    for (const Schedule::Instruction& instruction : schedule_.instructions) execute(instruction);

    Outputs results = load(schedule_.result_operands);
    for (size_t i = 0; i < schedule_.logits.size(); ++i) {
      const Schedule::Logits& logits = schedule_.logits[i];
      results[logits.output].annotate(logits.kind, results[schedule_.output_count + i]);
    }
    results.resize(schedule_.output_count);
    return results;
  }

 private:
  void add_tape(const Node& node) {
    auto tape = std::make_unique<GradientTape>(
        TapeOptions{.watch_accessed_variables = false, .start = false});
    for (const Variable& variable : node.variables) tape->watch(variable);
    for (size_t i = 2 * node.gradient.target_count; i < node.inputs.size(); ++i) {
      if (!node.inputs[i].is_symbolic()) tape->watch(node.inputs[i]);
    }
    tapes_.push_back(std::move(tape));
  }

  void execute(const Schedule::Instruction& instruction) {
    const Node& node = *instruction.node;
    if (!tapes_.empty()) record_only(instruction.recorders);
    Outputs results = node.kind == Node::Kind::Gradient
                          ? differentiate(node, load(instruction.operands))
                          : run_node(node, load(instruction.operands), instruction.size_sources);
    if (results.size() != instruction.results.size()) {
      fail(ErrorKind::Value, "'{}' returned {} tensors, but {} when its graph was built.",
           name_of(node), results.size(), instruction.results.size());
    }
    for (size_t i = 0; i < results.size(); ++i) {
      const int slot = instruction.results[i];
      if (slot != Schedule::kNoSlot) store(slot, std::move(results[i]));
    }
  }

  void record_only(const std::vector<int>& recorders) {
    for (int i = 0; i < std::ssize(tapes_); ++i) {
      if (!tapes_[i]) continue;
      const bool wanted = std::ranges::binary_search(recorders, i);
      if (wanted && !tapes_[i]->recording()) tapes_[i]->start();
      if (!wanted && tapes_[i]->recording()) tapes_[i]->stop();
    }
  }

  Outputs differentiate(const Node& node, Inputs operands) {
    const auto position = std::ranges::find(schedule_.gradient_nodes, &node);
    const std::unique_ptr<GradientTape> tape =
        std::move(tapes_[position - schedule_.gradient_nodes.begin()]);
    const size_t count = node.gradient.target_count;
    std::vector<Source> sources(operands.begin() + 2 * count, operands.end());
    sources.insert(sources.end(), node.variables.begin(), node.variables.end());
    if (const std::optional<int> batch_axes =
            requested_jacobian(Inputs(node.inputs).subspan(count, count))) {
      if (*batch_axes == 0) return Inputs(tape->jacobian(operands[0], sources, Unconnected::Zero));
      return {tape->batch_jacobian(operands[0], sources[0], Unconnected::Zero)};
    }
    return Inputs(tape->gradient(operands.first(count), sources, operands.subspan(count, count),
                                 Unconnected::Zero));
  }

  Outputs load(const std::vector<Schedule::Operand>& operands) {
    Outputs loaded;
    for (const Schedule::Operand& operand : operands) {
      if (operand.slot == Schedule::kNoSlot) {
        loaded.emplace_back(*operand.constant);
      } else if (operand.last_use) {
        loaded.emplace_back(std::move(values_[operand.slot]));
      } else {
        loaded.emplace_back(values_[operand.slot]);
      }
    }
    return loaded;
  }

  void store(int index, Tensor value) {
    const Schedule::Slot& slot = schedule_.slots[index];
    // One tensor may fill two slots, which the gradient has to tell apart.
    if (!slot.watchers.empty()) value = identity(value);
    for (int tape : slot.watchers) tapes_[tape]->watch(value);
    if (binder_ && slot.tensor.storage()->use_count() > slot.own_references) {
      bind_value(binder_, slot.tensor, value);
    }
    if (slot.used) values_[index] = std::move(value);
  }

  const Schedule& schedule_;
  const Program* binder_;
  SmallVector<Tensor, 24> values_;
  std::vector<std::unique_ptr<GradientTape>> tapes_;
};

}  // namespace

Outputs Program::run(Inputs values) const { return ProgramRun(*schedule_, nullptr).run(values); }

Outputs Program::run_and_bind(Inputs values) const {
  if (!bindings_open()) return run(values);
  unbind_values(this);
  return ProgramRun(*schedule_, this).run(values);
}

}  // namespace ef
