// The walk over a graph, its sizes, its state and its control flow.
#include <algorithm>

#include "core/fail.h"
#include "eagerflow/io/file.h"
#include "eagerflow/model/saved_model.h"
#include "model/export/onnx_translation.h"

namespace ef::onnx {
namespace {

std::vector<DType> dtypes_of(std::span<const TensorType> types) {
  std::vector<DType> dtypes;
  for (const TensorType& type : types) dtypes.push_back(type.dtype);
  return dtypes;
}

Name as_scalar(Translator& out, const Name& value, DType dtype) {
  return out.add("Reshape", {out.cast(value, dtype), out.integers({})});
}

/// The branches from `first` on, as nested Ifs.
Names translate_branches(const Site& s, size_t first) {
  const std::vector<stored::Graph>& bodies = s.call.op.bodies;
  const auto run_first = [&](const Names& /*none*/) {
    return s.out.translate(bodies[first], {s.inputs.begin() + 1, s.inputs.end()});
  };
  if (first + 1 == bodies.size()) return run_first({});
  const auto run_others = [&](const Names& /*none*/) { return translate_branches(s, first + 1); };
  const Name number = s.out.constant(constant(static_cast<int64_t>(first)));
  const Name chosen = s.out.add("Equal", {as_scalar(s.out, s[0], int64), number});
  const std::vector<DType> dtypes = dtypes_of(s.results);
  return s.out.add_all("If", {chosen}, dtypes.size(),
                       {Attribute::graph("then_branch", s.out.subgraph({}, dtypes, run_first)),
                        Attribute::graph("else_branch", s.out.subgraph({}, dtypes, run_others))});
}

/// ONNX's body gives the condition for the next iteration, so the first one comes before the loop.
Names translate_loop(const Site& s) {
  const auto count = static_cast<ptrdiff_t>(s.results.size());
  const auto run = [&](int body, Names state) {
    state.insert(state.end(), s.inputs.begin() + 1 + count, s.inputs.end());
    return s.out.translate(s.call.op.bodies[body], state);
  };
  const auto with_condition = [&](Names state) {
    state.insert(state.begin(), as_scalar(s.out, run(0, state)[0], bool_));
    return state;
  };
  std::vector<DType> outputs = dtypes_of(s.results);
  outputs.insert(outputs.begin(), bool_);
  std::vector<TensorType> inputs{{int64, {}}, {bool_, {}}};
  inputs.insert(inputs.end(), s.results.begin(), s.results.end());
  const std::string body = s.out.subgraph(inputs, outputs, [&](const Names& given) {
    return with_condition(run(1, {given.begin() + 2, given.end()}));
  });
  Names first = with_condition({s.inputs.begin() + 1, s.inputs.begin() + 1 + count});
  first.insert(first.begin(), as_scalar(s.out, s[0], int64));
  return s.out.add_all("Loop", first, count, {Attribute::graph("body", body)});
}

Names translate_sweep(const Site& s) {
  const stored::Graph& step = s.call.op.bodies[0];
  const int carried = s.call.integer("carried");
  const int own = carried + s.call.integer("swept");
  const std::vector<TensorType> inputs(step.types.begin(), step.types.begin() + own);
  const std::string body = s.out.subgraph(inputs, dtypes_of(s.results), [&](Names given) {
    given.insert(given.end(), s.inputs.begin() + own, s.inputs.end());
    return s.out.translate(step, given);
  });
  Attributes attributes{Attribute::graph("body", body),
                        Attribute::integer("num_scan_inputs", own - carried)};
  if (s.call.flag("reverse")) {
    attributes.push_back(Attribute::integers("scan_input_directions", Integers(own - carried, 1)));
    attributes.push_back(
        Attribute::integers("scan_output_directions", Integers(s.results.size() - carried, 1)));
  }
  return s.out.add_all("Scan", {s.inputs.begin(), s.inputs.begin() + own}, s.results.size(),
                       attributes);
}

constexpr Translation kFlowTranslations[] = {
    {"constant",
     [](const Site& s) -> Names {
       const Tensor value = s.out.resources().constants[s.call.integer("index")];
       return {s.out.shared_constant(value.id(), value)};
     }},
    {"read_variable",
     [](const Site& s) -> Names {
       const Variable& variable = s.out.resources().variables[s.call.integer("index")];
       return {s.out.shared_constant(variable.id(), variable.snapshot())};
     }},
    {"switch", [](const Site& s) { return translate_branches(s, 0); }},
    {"while_loop", translate_loop},
    {"sweep", translate_sweep},
    {"custom_gradient",
     [](const Site& s) { return Names(s.inputs.end() - std::ssize(s.results), s.inputs.end()); }},
    {"assert", [](const Site&) { return Names(); }},
    {"random_key", [](const Site& s) -> Names { s.refuse(": the function draws random numbers"); }},
};

Names translate_op(const Site& site) {
  const std::span<const Translation> tables[] = {kFlowTranslations, array_translations(),
                                                 layer_translations()};
  for (const std::span<const Translation> table : tables) {
    const auto found = std::ranges::find(table, site.call.op.kind->name, &Translation::op);
    if (found != table.end()) return found->apply(site);
  }
  if (std::optional<Names> names = translate_element_op(site)) return *names;
  site.refuse();
}

Names pick_names(const Names& values, const std::vector<int>& positions) {
  Names picked;
  for (const int position : positions) picked.push_back(values[position]);
  return picked;
}

}  // namespace

Names Translator::translate(const stored::Graph& graph, const Names& inputs) {
  Names values = inputs;
  for (const stored::Op& op : graph.ops) {
    const Site site{*this,
                    graph,
                    {op, {}, {}, resources()},
                    pick_names(values, op.inputs),
                    pick_names(values, op.size_sources),
                    std::span(graph.types).subspan(values.size(), op.output_count)};
    // Such an op is there for its effect, so its bodies are translated only to refuse that.
    if (op.output_count == 0 && !op.bodies.empty()) {
      for (const stored::Graph& body : op.bodies) {
        subgraph({}, {}, [&](const Names&) {
          translate(body, {site.inputs.end() - body.input_count, site.inputs.end()});
          return Names();
        });
      }
      continue;
    }
    for (Name& result : translate_op(site)) values.push_back(std::move(result));
  }
  return pick_names(values, graph.outputs);
}

Names Translator::translate(const ConcreteFunction& function, const Names& inputs) {
  return translate(stored::lower(function, collector_), inputs);
}

Names Translator::compose(const std::vector<TensorType>& types, const Names& inputs,
                          FunctionRef<Outputs(Inputs)> body) {
  std::vector<TensorSpec> specs;
  for (const TensorType& type : types) specs.push_back({type.shape, type.dtype});
  const auto as_list = [&](Inputs values) -> Nest {
    const Outputs outputs = body(values);
    return std::vector<Tensor>(outputs.begin(), outputs.end());
  };
  return translate(ConcreteFunction(specs, as_list), inputs);
}

Name Translator::shared_constant(uint64_t id, const Tensor& value) {
  Name& name = shared_constants_[id];
  if (name.empty()) name = constant(value);
  return name;
}

int Site::rank(size_t input) const {
  if (!type(input).shape.has_rank()) refuse(" on a tensor of unknown rank");
  return type(input).shape.rank();
}

Name Site::size(const Json& size) const {
  using Kind = SizeExpression::Kind;
  if (size.kind() == Json::Kind::Integer) return out.integers({size.as_integer()});
  const std::vector<Json>& parts = size.items();
  const auto kind = static_cast<Kind>(stored::position_among(stored::kSizeOperators, parts[0]));
  if (kind == Kind::Axis || kind == Kind::Element) {
    const Name& source = size_sources[parts[1].as_integer()];
    const Name list = kind == Kind::Axis
                          ? out.add("Shape", {source})
                          : out.add("Reshape", {out.cast(source, int64), out.integers({-1})});
    return out.add("Gather", {list, this->size(parts[2])});
  }
  Name left = this->size(parts[1]);
  const Name right = this->size(parts[2]);
  // Div truncates, while the result of Mod has the divisor's sign.
  if (kind == Kind::FloorDivide) left = out.add("Sub", {left, out.add("Mod", {left, right})});
  constexpr std::string_view kOps[] = {"Add", "Sub", "Mul", "Div", "Min", "Max"};
  return out.add(kOps[static_cast<int>(kind) - static_cast<int>(Kind::Add)], {left, right});
}

Name Site::sizes(const Json& list) const {
  Integers known;
  for (const Json& item : list.items()) {
    if (item.kind() == Json::Kind::Integer) known.push_back(item.as_integer());
  }
  if (known.size() == list.items().size()) return out.integers(known);
  Names parts;
  for (const Json& item : list.items()) parts.push_back(size(item));
  return out.add("Concat", parts, {axis_attribute(0)});
}

Names Site::compose(FunctionRef<Outputs(const stored::Call&)> body) const {
  std::vector<TensorType> types;
  for (const int value : call.op.inputs) types.push_back(graph.types[value]);
  for (const int value : call.op.size_sources) types.push_back(graph.types[value]);
  Names names = inputs;
  names.insert(names.end(), size_sources.begin(), size_sources.end());
  return out.compose(types, names, [&](Inputs values) {
    return body(
        {call.op, values.first(inputs.size()), values.subspan(inputs.size()), call.resources});
  });
}

void Site::refuse(std::string_view detail) const {
  fail(ErrorKind::Value, "ONNX export has no translation for the op '{}'{}.", call.op.kind->name,
       detail);
}

}  // namespace ef::onnx

namespace ef {

void export_onnx(const std::string& path, const ConcreteFunction& function) {
  const GraphScope hidden(nullptr);
  std::vector<TensorSpec> inputs = stored::input_specs(function);
  std::vector<TensorSpec> outputs = stored::output_specs(function);
  onnx::Names names;
  for (std::vector<TensorSpec>* specs : {&inputs, &outputs}) {
    for (TensorSpec& spec : *specs) {
      while (spec.name.empty() || std::ranges::count(names, spec.name) > 0) spec.name += '_';
      names.push_back(spec.name);
    }
  }
  onnx::Translator translator(names);
  names.resize(inputs.size());
  const onnx::Names results = translator.translate(function, names);
  for (size_t i = 0; i < results.size(); ++i) {
    translator.add_node("Identity", {results[i]}, {outputs[i].name});
  }
  write_file_atomically(path, translator.model(inputs, outputs));
}

}  // namespace ef
