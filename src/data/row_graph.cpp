// Running a graph that was traced for one element on many at once. Each value either is the same
// for all elements, or has gained an axis in front.
#include <algorithm>

#include "data/elements.h"
#include "data/mapper.h"
#include "eagerflow/ops/index.h"
#include "eagerflow/ops/shape.h"

namespace ef::pipeline {
namespace {

struct RowValue {
  Tensor tensor;
  bool stacked = false;
};
using RowOperands = SmallVector<RowValue, 3>;
/// What a node does when at least one operand is stacked.
using RowRule = Outputs (*)(const ef::Node& node, const RowOperands& operands, int64_t count);

Outputs dispatch_on_rows(const ef::Node& node, const RowOperands& operands, const Attrs& attrs) {
  Outputs inputs;
  for (const RowValue& operand : operands) inputs.push_back(operand.tensor);
  return dispatch_all(*node.primitive, inputs, attrs);
}

Outputs element_op_on_rows(const ef::Node& node, const RowOperands& operands, int64_t count) {
  RowOperands aligned = operands;
  for (RowValue& operand : aligned) {
    const int missing = node.output_types[0].shape.rank() + 1 - operand.tensor.rank();
    if (!operand.stacked || missing == 0) continue;
    Shape shape{count};
    for (int i = 0; i < missing; ++i) shape.push_back(1);
    shape.append(without_leading(operand.tensor.shape()));
    operand.tensor = view_as(operand.tensor, shape);
  }
  return dispatch_on_rows(node, aligned, node.attrs);
}

Outputs reshape_rows(const ef::Node& node, const RowOperands& operands, int64_t count) {
  return {view_as(operands[0].tensor, with_leading(count, node.output_types[0].shape))};
}

Outputs one_hot_of_rows(const ef::Node& node, const RowOperands& operands, int64_t /*count*/) {
  const int64_t axis = node.attrs[1];
  return dispatch_on_rows(node, operands, {node.attrs[0], axis < 0 ? axis : axis + 1});
}

Outputs slice_of_rows(const ef::Node& node, const RowOperands& operands, int64_t /*count*/) {
  const Attrs& attrs = node.attrs;
  Indices indices{Slice{}};
  for (int i = 0; i < attrs.length(); i += 4) {
    indices.push_back(Index(attrs.as<Index::Kind>(i), {attrs[i + 1], attrs[i + 2], attrs[i + 3]}));
  }
  return {strided_slice(operands[0].tensor, indices)};
}

Outputs join_of_rows(const ef::Node& node, const RowOperands& operands, int64_t count) {
  RowOperands all_stacked = operands;
  for (auto& [tensor, stacked] : all_stacked) {
    if (!stacked) tensor = broadcast_to(tensor, with_leading(count, tensor.shape()));
  }
  const int64_t axis = node.attrs[0];
  return dispatch_on_rows(node, all_stacked, {axis < 0 ? axis : axis + 1});
}

/// A parser takes any number of records as it takes one.
Outputs parse_rows(const ef::Node& node, const RowOperands& operands, int64_t /*count*/) {
  return dispatch_on_rows(node, operands, node.attrs);
}

RowRule row_rule_for(const ef::Node& node) {
  if (node.primitive->element_op >= 0) return element_op_on_rows;
  const std::string_view name = node.primitive->name;
  if (name == "stack" || name == "concat") return join_of_rows;
  if (!std::all_of(node.inputs.begin() + 1, node.inputs.end(), [](const Tensor& input) {
        return !input.is_symbolic() || node_of(input)->is_constant;
      })) {
    return nullptr;
  }
  if (node.primitive->aliasing != Primitive::Aliasing::None) return reshape_rows;
  if (name == "one_hot") return one_hot_of_rows;
  if (name == "decode_csv") return parse_rows;
  if (name == "parse_example" && node.inputs[0].shape() == Shape()) return parse_rows;
  return name == "strided_slice" ? slice_of_rows : nullptr;
}

}  // namespace

int64_t rows_per_run(const Program& program) {
  constexpr int64_t kMostRows = 4096;
  int64_t largest = 1;
  const auto fits = [&](const TensorType& type) {
    if (!type.shape.fully_known() || type.shape.rank() == kMaxRank) return false;
    largest = std::max<int64_t>(largest, type.shape.size().value() * item_size(type.dtype));
    return true;
  };
  for (const Inputs tensors : {program.inputs(), program.outputs()}) {
    if (!std::ranges::all_of(tensors, [&](const Tensor& x) { return fits(x.type()); })) return 0;
  }
  for (const ef::Node* node : program.nodes()) {
    if (node->kind != ef::Node::Kind::Primitive || node->has_effect || !node->attrs.all_known() ||
        !std::ranges::all_of(node->output_types, fits)) {
      return 0;
    }
    if (!node->is_constant && (node->inputs.empty() || !row_rule_for(*node))) return 0;
  }
  return std::min(kMostRows, kChunkBytes / largest);
}

Outputs run_on_rows(const Program& program, Inputs rows, int64_t count) {
  std::vector<std::pair<const ef::Node*, RowValue>> values;
  values.reserve(rows.size() + program.nodes().size());
  for (size_t i = 0; i < rows.size(); ++i) {
    values.push_back({node_of(program.inputs()[i]), {rows[i], true}});
  }
  const auto value_of = [&](const Tensor& tensor) {
    const ef::Node* node = node_of(tensor);
    if (!node) return RowValue{tensor};
    const auto is_it = [&](const auto& entry) { return entry.first == node; };
    const auto last_output = std::find_if(values.rbegin(), values.rend(), is_it);
    return last_output[std::ssize(node->output_types) - 1 - output_index_of(tensor)].second;
  };
  for (const ef::Node* node : program.nodes()) {
    RowOperands operands;
    for (const Tensor& input : node->inputs) operands.push_back(value_of(input));
    const bool stacked = std::ranges::any_of(operands, &RowValue::stacked);
    Outputs results = stacked ? row_rule_for(*node)(*node, operands, count)
                              : dispatch_on_rows(*node, operands, node->attrs);
    for (Tensor& result : results) values.push_back({node, {std::move(result), stacked}});
  }
  Outputs results;
  for (const Tensor& output : program.outputs()) {
    const auto [tensor, stacked] = value_of(output);
    results.push_back(stacked ? tensor : broadcast_to(tensor, with_leading(count, tensor.shape())));
  }
  return results;
}

}  // namespace ef::pipeline
