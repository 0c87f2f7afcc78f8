#include "model/export/stored_graph.h"

#include "core/fail.h"

namespace ef::stored {
namespace {

constexpr ErrorKind kDamaged = ErrorKind::DataLoss;
/// A number in the file can claim many values, which each take memory on every run.
constexpr int kMaxValues = 1 << 22;
constexpr int kMaxOutputsOfOp = 1 << 16;

Json values_to_json(const std::vector<int>& values) {
  Json list = Json::array();
  for (const int value : values) list.push(value);
  return list;
}

std::vector<int> values_from_json(const Json* list, int defined) {
  std::vector<int> values;
  if (!list) return values;
  for (const Json& value : list->items()) values.push_back(position_below(defined, value));
  return values;
}

Op op_from_json(const Json& json, int defined, ValueBudget& budget) {
  const std::string& name = json.at("op").as_text();
  Op op{.kind = find_op_kind(name),
        .inputs = values_from_json(json.find("inputs"), defined),
        .size_sources = values_from_json(json.find("size_sources"), defined)};
  if (!op.kind) fail(kDamaged, "the op '{}' is unknown. A later release may have it.", name);
  if (std::ssize(op.inputs) < op.kind->min_inputs || std::ssize(op.inputs) > op.kind->max_inputs) {
    fail(kDamaged, "the op '{}' cannot have {} inputs.", name, op.inputs.size());
  }
  if (const Json* count = json.find("outputs")) {
    op.output_count = position_below(kMaxOutputsOfOp + 1, *count);
  }
  budget.spend(op.output_count);
  if (const Json* arguments = json.find("arguments")) op.arguments = *arguments;
  if (const Json* bodies = json.find("bodies")) {
    for (const Json& body : bodies->items()) op.bodies.push_back(graph_from_json(body, budget));
  }
  return op;
}

void mark_last_uses(Graph& graph, int value_count) {
  std::vector<bool> needed(value_count);
  for (const int value : graph.outputs) needed[value] = true;
  for (auto op = graph.ops.rbegin(); op != graph.ops.rend(); ++op) {
    for (const std::vector<int>* values : {&op->inputs, &op->size_sources}) {
      for (const int value : *values) {
        if (!needed[value]) op->last_uses.push_back(value);
        needed[value] = true;
      }
    }
  }
}

Outputs pick_values(const std::vector<Tensor>& values, const std::vector<int>& positions) {
  Outputs picked;
  for (const int position : positions) picked.push_back(values[position]);
  return picked;
}

}  // namespace

std::vector<std::span<const OpKind>> op_kind_tables() {
  return {element_op_kinds(), tensor_op_kinds(), flow_op_kinds(), input_op_kinds()};
}

const OpKind* find_op_kind(std::string_view name) {
  for (const auto kinds : op_kind_tables()) {
    for (const OpKind& kind : kinds) {
      if (kind.name == name) return &kind;
    }
  }
  return nullptr;
}

int position_among(std::span<const std::string_view> words, const Json& word) {
  for (int i = 0; i < std::ssize(words); ++i) {
    if (words[i] == word.as_text()) return i;
  }
  fail(kDamaged, "expected a word such as '{}', but found '{}'.", words[0], word.as_text());
}

int position_below(size_t count, const Json& number) {
  const int64_t position = number.as_integer();
  if (position >= 0 && static_cast<size_t>(position) < count) return static_cast<int>(position);
  fail(kDamaged, "expected a number in [0, {}), but found {}.", count, position);
}

int Call::integer(std::string_view name) const {
  const int64_t number = argument(name).as_integer();
  if (number == static_cast<int>(number)) return static_cast<int>(number);
  fail(kDamaged, "the argument '{}' of '{}' is {}, which is too large.", name, op.kind->name,
       number);
}

int Call::choice(std::string_view name, std::span<const std::string_view> words) const {
  return position_among(words, argument(name));
}

Dim Call::size(const Json& size) const {
  if (size.kind() == Json::Kind::Integer && size.as_integer() != Dim::kUnknown) {
    return size.as_integer();
  }
  const std::vector<Json>& parts = size.items();
  if (parts.size() != 3) fail(kDamaged, "{} is not a size.", size.dump());
  const auto kind = static_cast<SizeExpression::Kind>(position_among(kSizeOperators, parts[0]));
  if (kind != SizeExpression::Kind::Axis && kind != SizeExpression::Kind::Element) {
    return combine(kind, this->size(parts[1]), this->size(parts[2]));
  }
  const Tensor& source = size_sources[position_below(size_sources.size(), parts[1])];
  if (kind == SizeExpression::Kind::Element) {
    return source.element_as_dim(position_below(OpKind::kMany, parts[2]));
  }
  const int64_t axis = parts[2].as_integer();
  return source.dim(normalize_axis(op.kind->name, axis, kMaxRank) - (axis < 0 ? kMaxRank : 0));
}

Shape Call::sizes(std::string_view name) const {
  Shape shape;
  for (const Json& item : argument(name).items()) shape.push_back(size(item));
  return shape;
}

Json shape_to_json(const Shape& shape) {
  if (!shape.has_rank()) return {};
  Json sizes = Json::array();
  for (const int64_t size : shape.values()) sizes.push(size == Dim::kUnknown ? Json() : size);
  return sizes;
}

Shape shape_from_json(const Json& json) {
  if (json.is_null()) return Shape::unknown_rank();
  Shape shape;
  for (const Json& size : json.items()) {
    if (!size.is_null() && size.as_integer() < 0) fail(kDamaged, "{} is no shape.", json.dump());
    shape.push_back(size.is_null() ? none : size.as_integer());
  }
  return shape;
}

Json graph_to_json(const Graph& graph) {
  Json ops = Json::array();
  for (const Op& op : graph.ops) {
    Json entry = Json::object();
    entry.add("op", op.kind->name);
    if (!op.inputs.empty()) entry.add("inputs", values_to_json(op.inputs));
    if (!op.size_sources.empty()) entry.add("size_sources", values_to_json(op.size_sources));
    if (op.output_count != 1) entry.add("outputs", op.output_count);
    if (!op.arguments.items().empty()) entry.add("arguments", op.arguments);
    Json bodies = Json::array();
    for (const Graph& body : op.bodies) bodies.push(graph_to_json(body));
    if (!op.bodies.empty()) entry.add("bodies", std::move(bodies));
    ops.push(std::move(entry));
  }
  Json json = Json::object();
  json.add("inputs", graph.input_count).add("ops", std::move(ops));
  json.add("outputs", values_to_json(graph.outputs));
  return json;
}

void ValueBudget::spend(int values) {
  left_ -= values;
  if (left_ < 0) fail(kDamaged, "its ops claim far more results than its graphs could use.");
}

Graph graph_from_json(const Json& json, ValueBudget& budget) {
  Graph graph{.input_count = position_below(kMaxOutputsOfOp, json.at("inputs"))};
  int defined = graph.input_count;
  for (const Json& entry : json.at("ops").items()) {
    defined += graph.ops.emplace_back(op_from_json(entry, defined, budget)).output_count;
    if (defined > kMaxValues) fail(kDamaged, "a graph has more than {} values.", kMaxValues);
  }
  graph.outputs = values_from_json(&json.at("outputs"), defined);
  mark_last_uses(graph, defined);
  return graph;
}

Outputs run_graph(const Graph& graph, Inputs inputs, const Resources& resources) {
  if (std::ssize(inputs) != graph.input_count) {
    fail(kDamaged, "a graph has {} inputs, but is given {}.", graph.input_count, inputs.size());
  }
  std::vector<Tensor> values(inputs.begin(), inputs.end());
  for (const Op& op : graph.ops) {
    const Outputs operands = pick_values(values, op.inputs);
    const Outputs size_sources = pick_values(values, op.size_sources);
    for (const int value : op.last_uses) values[value] = Tensor();
    Outputs results = op.kind->run({op, operands, size_sources, resources});
    if (std::ssize(results) != op.output_count) {
      fail(kDamaged, "the op '{}' has {} outputs, not {}.", op.kind->name, results.size(),
           op.output_count);
    }
    for (Tensor& result : results) values.push_back(std::move(result));
  }
  return pick_values(values, graph.outputs);
}

}  // namespace ef::stored
