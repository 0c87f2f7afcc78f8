#include "graph/schedule.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "core/fail.h"
#include "graph/internal.h"

namespace ef {
namespace {

class Scheduler {
 public:
  using Schedule = Program::Schedule;

  Scheduler(Schedule& schedule, Program::Unfed unfed, uint64_t graph_id)
      : schedule_(schedule), unfed_(unfed), graph_id_(graph_id) {}

  void run() {
    for (const Tensor& input : schedule_.inputs) {
      if (!input.defined()) fail(ErrorKind::Value, "An input of a graph is not a tensor.");
      if (slots_.contains(key_of(input))) {
        fail(ErrorKind::Value, "The same tensor is given twice as an input of a graph.");
      }
      feed(input);
    }
    for (const Tensor& tensor : schedule_.results) visit(tensor);
    for (const Tensor& tensor : schedule_.effects) visit(tensor);
    visit_waiting_nodes();
    add_logits();
    std::ranges::sort(schedule_.nodes, {}, &Node::serial);
    for (const Node* node : schedule_.nodes) add_instruction(*node);
    for (const Tensor& tensor : schedule_.results) {
      schedule_.result_operands.push_back(operand_for(tensor));
    }
    mark_last_uses();
    for (const Tensor& input : schedule_.inputs) count_reference(input);
  }

 private:
  int add_slot(const Tensor& tensor) {
    const int slot = static_cast<int>(schedule_.slots.size());
    schedule_.slots.push_back({.tensor = tensor, .own_references = 1});
    slots_.emplace(key_of(tensor), slot);
    return slot;
  }

  void feed(const Tensor& tensor) { schedule_.fed_slots.push_back(add_slot(tensor)); }

  void capture(const Tensor& tensor) {
    schedule_.captures.push_back(tensor);
    feed(tensor);
  }

  void visit(const Tensor& tensor) {
    if (!tensor.defined() || slots_.contains(key_of(tensor))) return;
    const Node* node = node_of(tensor);
    if (graph_id_ != 0 && (!node || node->graph_id != graph_id_)) return capture(tensor);
    if (!node) return;
    if (node->kind == Node::Kind::Placeholder && node->inputs.empty()) {
      if (unfed_ == Program::Unfed::Capture) return capture(tensor);
      fail(ErrorKind::Value,
           "The graph is disconnected: an output depends on {}, which is not "
           "among the inputs.",
           describe_placeholder(tensor));
    }
    const int slot = add_slot(tensor);
    const auto [entry, is_new] =
        results_.try_emplace(node, node->output_ids.size(), Schedule::kNoSlot);
    entry->second[output_index_of(tensor)] = slot;
    if (is_new) waiting_.push_back(node);
  }

  void visit_waiting_nodes() {
    while (!waiting_.empty()) {
      const Node* node = waiting_.back();
      waiting_.pop_back();
      schedule_.nodes.push_back(node);
      schedule_.has_effect |= node->has_effect;
      if (node->kind == Node::Kind::Gradient) schedule_.gradient_nodes.push_back(node);
      for (const Tensor& input : node->inputs) visit(input);
      for (const Tensor& input : node->control_inputs) visit(input);
      for (const Tensor& source : size_sources(node->attrs)) visit(source);
    }
  }

  /// Replaying primitives makes no annotations, and a loss needs them to be stable.
  void add_logits() {
    for (size_t i = 0; i < schedule_.output_count; ++i) {
      const Node* node = node_of(schedule_.results[i]);
      if (!node || node->kind != Node::Kind::Primitive) continue;
      for (Annotation kind : {Annotation::SoftmaxLogits, Annotation::SigmoidLogits}) {
        const Tensor logits = schedule_.results[i].annotation(kind);
        if (!logits.defined() || !slots_.contains(key_of(logits))) continue;
        schedule_.logits.push_back({i, kind});
        schedule_.results.push_back(logits);
      }
    }
  }

  int slot_of(const Tensor& tensor) const {
    const auto found = tensor.defined() ? slots_.find(key_of(tensor)) : slots_.end();
    return found == slots_.end() ? Schedule::kNoSlot : found->second;
  }

  void count_reference(const Tensor& tensor) {
    Schedule::Slot& slot = schedule_.slots[slot_of(tensor)];
    if (slot.tensor.storage() == tensor.storage()) ++slot.own_references;
  }

  /// `tensor` has to live, at the same address, as long as the schedule.
  Schedule::Operand operand_for(const Tensor& tensor) {
    const int slot = slot_of(tensor);
    if (slot == Schedule::kNoSlot) return {.constant = &tensor};
    count_reference(tensor);
    return {.slot = slot};
  }

  void add_instruction(const Node& node) {
    Schedule::Instruction instruction{
        .node = &node, .size_sources = size_sources(node.attrs), .results = results_.at(&node)};
    for (const Tensor& input : node.inputs) instruction.operands.push_back(operand_for(input));
    for (const Tensor& source : instruction.size_sources) {
      instruction.operands.push_back(operand_for(source));
    }
    for (int tape = 0; tape < std::ssize(schedule_.gradient_nodes); ++tape) {
      const Node& gradient = *schedule_.gradient_nodes[tape];
      if (std::ranges::binary_search(gradient.gradient.path, node.serial)) {
        instruction.recorders.push_back(tape);
      }
      if (&gradient != &node) continue;
      for (size_t i = 2 * node.gradient.target_count; i < node.inputs.size(); ++i) {
        const int slot = instruction.operands[i].slot;
        if (slot != Schedule::kNoSlot) schedule_.slots[slot].watchers.push_back(tape);
      }
    }
    schedule_.instructions.push_back(std::move(instruction));
  }

  void mark_last_uses() {
    const auto mark = [&](std::vector<Schedule::Operand>& operands) {
      for (auto operand = operands.rbegin(); operand != operands.rend(); ++operand) {
        if (operand->slot == Schedule::kNoSlot) continue;
        operand->last_use = !std::exchange(schedule_.slots[operand->slot].used, true);
      }
    };
    mark(schedule_.result_operands);
    auto& instructions = schedule_.instructions;
    for (auto it = instructions.rbegin(); it != instructions.rend(); ++it) mark(it->operands);
  }

  Schedule& schedule_;
  Program::Unfed unfed_;
  uint64_t graph_id_;
  std::unordered_map<uint64_t, int> slots_;
  std::unordered_map<const Node*, std::vector<int>> results_;
  std::vector<const Node*> waiting_;
};

}  // namespace

Program::Program(Inputs inputs, Inputs outputs, Inputs effects, Unfed unfed, uint64_t graph_id)
    : schedule_(std::make_unique<Schedule>()) {
  schedule_->inputs.assign(inputs.begin(), inputs.end());
  schedule_->results.assign(outputs.begin(), outputs.end());
  schedule_->output_count = outputs.size();
  schedule_->effects.assign(effects.begin(), effects.end());
  Scheduler(*schedule_, unfed, graph_id).run();
}

Program::~Program() = default;

std::span<const Node* const> Program::nodes() const { return schedule_->nodes; }
Inputs Program::inputs() const { return schedule_->inputs; }
Inputs Program::captures() const { return schedule_->captures; }
Inputs Program::outputs() const {
  return Inputs(schedule_->results).first(schedule_->output_count);
}
bool Program::has_effect() const { return schedule_->has_effect; }

std::vector<Variable> Program::variables() const {
  std::vector<Variable> variables;
  std::unordered_set<uint64_t> seen;
  for (const Node* node : nodes()) {
    if (node->kind != Node::Kind::Read && node->kind != Node::Kind::Call) continue;
    for (const Variable& variable : node->variables) {
      if (seen.insert(variable.id()).second) variables.push_back(variable);
    }
  }
  return variables;
}

}  // namespace ef
