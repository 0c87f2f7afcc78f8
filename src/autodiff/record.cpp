#include "autodiff/record.h"

#include <algorithm>

#include "eagerflow/core/host.h"
#include "runtime/kernel_call.h"
#include "runtime/thread_context.h"

namespace ef {

inline size_t GradientRecord::cell_of(uint64_t id) const {
  const size_t mask = table_.size() - 1;
  size_t position = (id * 0x9e3779b97f4a7c15) >> 32 & mask;
  while (table_[position].node >= 0 && table_[position].id != id) position = (position + 1) & mask;
  return position;
}

int GradientRecord::node_of(uint64_t id) const { return table_[cell_of(id)].node; }

int GradientRecord::track(uint64_t id) {
  if (2 * static_cast<size_t>(node_count_) >= table_.size()) {
    for (const Cell& cell : std::exchange(table_, std::vector<Cell>(2 * table_.size()))) {
      if (cell.node >= 0) table_[cell_of(cell.id)] = cell;
    }
  }
  Cell& cell = table_[cell_of(id)];
  if (cell.node < 0) cell = {id, node_count_++};
  return cell.node;
}

void GradientRecord::watch(const Source& source) {
  if (tracks(source.id())) return;
  track(source.id());
  if (source.variable().defined()) variables_.push_back(source.variable());
}

void GradientRecord::clear() {
  forget_ops();
  variables_.clear();
}

void GradientRecord::forget_ops() {
  entries_.clear();
  operands_.clear();
  attrs_.clear();
  escapes_.clear();
  if (node_count_ > 0) std::fill(table_.begin(), table_.end(), Cell());
  node_count_ = 0;
}

void GradientRecord::add_entry(const Primitive* primitive, Ref<GradientRule> rule, Inputs inputs,
                               const Attrs& attrs, Inputs outputs) {
  SmallVector<int, 8> input_nodes;
  bool tracked = false;
  for (const Tensor& input : inputs) {
    const int node = node_of(input.id());
    tracked |= node >= 0;
    input_nodes.push_back(is_floating(input.dtype()) ? node : -1);
  }
  const auto is_float = [](const Tensor& tensor) { return is_floating(tensor.dtype()); };
  if (!tracked || std::none_of(outputs.begin(), outputs.end(), is_float)) return;
  // The entry comes last, so that a lack of memory never leaves half of one.
  const size_t first_operand = operands_.size(), first_attr = attrs_.size();
  for (int64_t attr : attrs.values()) attrs_.push_back(attr);
  const auto add_operand = [&](const Tensor& tensor, int node, bool typed, bool saved) {
    Operand& operand = operands_.emplace_back(node);
    // Annotations are dropped, since they would keep other tensors alive.
    if (saved) operand.saved = tensor.with_id(tensor.id());
    if (!typed) return;
    operand.type.dtype = tensor.dtype();
    operand.type.shape = tensor.shape();
  };
  for (size_t i = 0; i < inputs.size(); ++i) {
    add_operand(inputs[i], input_nodes[i], true,
                primitive && has_operand(primitive->saved_inputs, i));
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    add_operand(outputs[i], is_float(outputs[i]) ? track(outputs[i].id()) : -1, !primitive,
                primitive && has_operand(primitive->saved_outputs, i));
  }
  labels_.set(entries_.size(), NameScope::innermost());
  entries_.emplace_back(primitive, std::move(rule), first_operand, first_attr,
                        static_cast<int>(inputs.size()), static_cast<int>(outputs.size()),
                        attrs.length());
}

void GradientRecord::on_alias(uint64_t from_id, uint64_t to_id) {
  const int from = node_of(from_id);
  if (from < 0) return;
  operands_.emplace_back(from);
  operands_.emplace_back(track(to_id));
  labels_.set(entries_.size(), nullptr);
  entries_.emplace_back(&kIdentityPrimitive, Ref<GradientRule>(), operands_.size() - 2,
                        attrs_.size(), 1, 1, 0);
}

void GradientRecord::on_op(const Primitive& primitive, Inputs inputs, const Attrs& attrs,
                           Inputs outputs) {
  if (primitive.gradient) add_entry(&primitive, {}, inputs, attrs, outputs);
}

void GradientRecord::on_custom_op(Inputs inputs, Inputs outputs, const Ref<GradientRule>& rule) {
  add_entry(nullptr, rule, inputs, Attrs(), outputs);
}

void GradientRecord::on_variable_read(const Variable& variable) {
  if (!watch_accessed_variables || !variable.trainable() || tracks(variable.id())) return;
  track(variable.id());
  variables_.push_back(variable);
}

void GradientRecord::on_value_escape(const Tensor& tensor) {
  constexpr size_t kMostEscapes = 32;
  const int node = node_of(tensor.id());
  if (node >= 0 && escapes_.size() < kMostEscapes) {
    std::string line = host().caller_location();
    escapes_.push_back({node, std::move(line)});
  }
}

std::span<const GradientRecord::Operand> GradientRecord::inputs_of(const Entry& entry) const {
  return {operands_.data() + entry.first_operand, static_cast<size_t>(entry.input_count)};
}

std::span<const GradientRecord::Operand> GradientRecord::outputs_of(const Entry& entry) const {
  return {operands_.data() + entry.first_operand + entry.input_count,
          static_cast<size_t>(entry.output_count)};
}

namespace {

/// Flags the nodes of `to` if a node of `from` is flagged.
template <class Operands, class Flags>
void spread_flags(const Operands& from, const Operands& to, Flags& flags) {
  bool flagged = false;
  for (const auto& operand : from) flagged |= operand.node >= 0 && flags[operand.node];
  for (const auto& operand : to) {
    if (flagged && operand.node >= 0) flags[operand.node] = true;
  }
}

}  // namespace

GradientRecord::NodeFlags GradientRecord::descendants_of(std::span<const Source> sources) const {
  NodeFlags flags(node_count_);
  for (const Source& source : sources) {
    if (const int node = node_of(source.id()); node >= 0) flags[node] = true;
  }
  for (const Entry& entry : entries_) spread_flags(inputs_of(entry), outputs_of(entry), flags);
  return flags;
}

std::vector<bool> GradientRecord::connected(Inputs targets, std::span<const Source> sources) const {
  NodeFlags flags(node_count_);
  for (const Tensor& target : targets) {
    if (const int node = node_of(target.id()); node >= 0) flags[node] = true;
  }
  for (size_t index = entries_.size(); index-- > 0;) {
    spread_flags(outputs_of(entries_[index]), inputs_of(entries_[index]), flags);
  }
  std::vector<bool> result;
  for (const Source& source : sources) {
    const int node = node_of(source.id());
    result.push_back(node >= 0 && flags[node]);
  }
  return result;
}

std::string GradientRecord::escape_line(const Source& source) const {
  if (escapes_.empty()) return {};
  const NodeFlags flags = descendants_of({&source, 1});
  for (const Escape& escape : escapes_) {
    if (flags[escape.node]) return escape.line;
  }
  return {};
}

}  // namespace ef
