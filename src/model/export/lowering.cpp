#include "model/export/lowering.h"

#include <algorithm>

#include "core/fail.h"
#include "graph/internal.h"

namespace ef::stored {
namespace {

/// The number that each tensor of one program has in the graph that is being made.
using ValueNumbers = std::unordered_map<uint64_t, int>;

class Lowering {
 public:
  Lowering(Inputs parameters, Collector& collector) : collector_(collector) {
    for (const Tensor& parameter : parameters) graph_.types.push_back(parameter.type());
    graph_.input_count = static_cast<int>(parameters.size());
  }

  /// `values` stand for the program's inputs, then its captures. A capture that has none, marked by
  /// -1 or left out, is a constant.
  Graph finish(const Program& program, const std::vector<int>& values) && {
    graph_.outputs = add_program(program, values);
    return std::move(graph_);
  }

 private:
  std::vector<int> add_program(const Program& program, const std::vector<int>& values) {
    ValueNumbers numbers;
    size_t next = 0;
    for (const Inputs tensors : {program.inputs(), program.captures()}) {
      for (const Tensor& tensor : tensors) {
        if (next < values.size() && values[next] >= 0) numbers[key_of(tensor)] = values[next];
        ++next;
      }
    }
    for (const Node* node : program.nodes()) add_node(*node, numbers);
    return numbers_of(program.outputs(), numbers);
  }

  std::vector<int> numbers_of(Inputs tensors, ValueNumbers& numbers) {
    std::vector<int> found;
    for (const Tensor& tensor : tensors) {
      const auto [entry, is_new] = numbers.try_emplace(key_of(tensor), std::ssize(graph_.types));
      if (is_new) add_constant(tensor);
      found.push_back(entry->second);
    }
    return found;
  }

  void add_constant(const Tensor& tensor) {
    if (const Node* node = node_of(tensor)) {
      fail(ErrorKind::Value,
           "The function cannot be exported: it uses a result of '{}' that is not among its own. "
           "Pass that tensor as an argument.",
           name_of(*node));
    }
    Op& op = graph_.ops.emplace_back(Op{.kind = find_op_kind("constant")});
    op.arguments.add("index", collector_.index_of(tensor));
    graph_.types.push_back(tensor.type());
  }

  void add_node(const Node& node, ValueNumbers& numbers) {
    Draft draft(node, collector_);
    std::vector<Graph> bodies;
    switch (node.kind) {
      case Node::Kind::Primitive:
        apply_lowering_rule(draft);
        break;
      case Node::Kind::Placeholder:
        draft.name = "identity";
        break;
      case Node::Kind::Read:
      case Node::Kind::Assign:
        draft.set("index", collector_.index_of(node.variables[0]));
        break;
      case Node::Kind::Gradient:
        fail(ErrorKind::NotImplemented,
             "A function that takes gradients cannot be exported. Take them after loading it.");
      case Node::Kind::Layer:
      case Node::Kind::Call:
        const auto* call = dynamic_cast<const ProgramCall*>(node.call.get());
        if (!call) {
          describe_call(draft);
        } else if (draft.name == "function") {
          return add_inlined(node, *call->programs()[0], numbers);
        } else {
          bodies = describe_control_flow(draft, *call);
        }
    }
    if (draft.name.empty()) return;
    Op op{.kind = find_op_kind(draft.name),
          .inputs = numbers_of(draft.inputs, numbers),
          .size_sources = numbers_of(draft.size_sources, numbers),
          .output_count = static_cast<int>(draft.outputs.size()),
          .arguments = std::move(draft.arguments),
          .bodies = std::move(bodies)};
    if (!op.kind) draft.refuse("the format does not have it");
    graph_.ops.push_back(std::move(op));
    for (const int output : draft.outputs) {
      numbers[key_of(output_of(node, output))] = static_cast<int>(graph_.types.size());
      graph_.types.push_back(node.output_types[output]);
    }
  }

  void add_inlined(const Node& node, const Program& program, ValueNumbers& numbers) {
    const std::vector<int> results = add_program(program, numbers_of(node.inputs, numbers));
    for (int i = 0; i < std::ssize(results); ++i) numbers[key_of(output_of(node, i))] = results[i];
  }

  void describe_call(Draft& draft) {
    const auto* call = dynamic_cast<const DescribedCall*>(draft.node.call.get());
    const CallSettings settings = call ? call->settings() : CallSettings{.complete = false};
    if (!settings.complete) {
      draft.refuse(
          "it runs code of the program's own (a py_function, say, or an optimizer), and a file "
          "holds only ops");
    }
    const std::vector<int64_t>& numbers = settings.numbers;
    if (draft.name == "group") {
      draft.name = {};
    } else if (draft.name == "random_key") {
      draft.set("index", collector_.index_of_key_source(*call));
    } else if (draft.name == "assert") {
      draft.set("summarize", numbers[0]);
    } else if (draft.name == "print") {
      Json pieces = Json::array();
      for (const std::string& piece : settings.texts) pieces.push(piece);
      draft.set("pieces", std::move(pieces)).set("summarize", numbers[0]);
      draft.set("to_error_stream", numbers[1] != 0).set("quote_strings", numbers[2] != 0);
    } else {
      draft.set("dtype", name_of(settings.type.dtype)).set("dynamic_size", numbers[0] != 0);
      draft.set("element_shape", shape_to_json(settings.type.shape));
      draft.set("shape", shape_to_json(draft.node.output_types[0].shape));
    }
  }

  static void describe_sweep(Draft& draft, const ProgramCall& call) {
    const std::vector<int64_t> settings = call.settings();
    Json rows = Json::array();
    for (const Tensor& row : call.programs()[0]->outputs().subspan(settings[0])) {
      rows.push(Json::object()
                    .add("dtype", name_of(row.dtype()))
                    .add("shape", shape_to_json(row.shape())));
    }
    draft.name = "sweep";
    draft.set("carried", settings[0]).set("swept", std::ssize(draft.inputs) - settings[0]);
    draft.set("reverse", settings[1] != 0).set("rows", std::move(rows));
  }

  /// Constants that the bodies capture move into them. The other captures stay inputs of the op.
  std::vector<Graph> describe_control_flow(Draft& draft, const ProgramCall& call) {
    draft.inputs.resize(call.argument_count());
    if (draft.name == "custom_gradient") return {};
    const bool sweeps = !call.settings().empty();
    const int skipped = sweeps ? 0 : 1;
    if (sweeps) {
      describe_sweep(draft, call);
    } else if (draft.name == "cond") {
      draft.name = "switch";
    } else if (draft.name != "while_loop") {
      draft.refuse("the format does not have it");
    } else {
      Json shapes = Json::array();
      for (const TensorType& type : draft.node.output_types) shapes.push(shape_to_json(type.shape));
      draft.set("shapes", std::move(shapes));
    }

    std::vector<std::vector<int>> values;
    size_t next = call.argument_count();
    for (const Ref<Program>& program : call.programs()) {
      std::vector<int>& own = values.emplace_back();
      for (int i = 0; i < std::ssize(program->inputs()); ++i) own.push_back(i);
      for (const Tensor& capture : program->captures()) {
        const Tensor& given = draft.node.inputs[next++];
        const bool is_constant = !given.is_symbolic() && !capture.is_symbolic();
        own.push_back(is_constant ? -1 : static_cast<int>(draft.inputs.size()) - skipped);
        if (!is_constant) draft.inputs.push_back(given);
      }
    }
    std::vector<Tensor> parameters(draft.inputs.begin() + skipped, draft.inputs.end());
    std::vector<Graph> bodies;
    for (const Ref<Program>& program : call.programs()) {
      std::ranges::copy(program->inputs(), parameters.begin());
      bodies.push_back(Lowering(parameters, collector_).finish(*program, values[bodies.size()]));
    }
    return bodies;
  }

  Collector& collector_;
  Graph graph_;
};

}  // namespace

int Collector::index_of(const Tensor& constant) {
  const auto [entry, is_new] = indices_.try_emplace(constant.id(), resources_.constants.size());
  if (is_new) resources_.constants.push_back(constant);
  return entry->second;
}

int Collector::index_of(const Variable& variable) {
  const auto [entry, is_new] = indices_.try_emplace(variable.id(), resources_.variables.size());
  if (is_new) resources_.variables.push_back(variable);
  return entry->second;
}

int Collector::index_of_key_source(const DescribedCall& call) {
  const CallSettings settings = call.settings();
  for (int i = 0; i < std::ssize(key_sources_); ++i) {
    const std::optional<RandomStream>& stream = key_sources_[i].second.stream;
    if (key_sources_[i].first == &call) return i;
    if (stream && settings.stream && stream->is(*settings.stream)) return i;
  }
  key_sources_.emplace_back(&call, settings);
  return static_cast<int>(key_sources_.size()) - 1;
}

int Collector::index_of_keys(const Tensor& keys) {
  const int constant = index_of(keys);
  const auto position = std::ranges::find(key_indexes_, constant) - key_indexes_.begin();
  if (position == std::ssize(key_indexes_)) key_indexes_.push_back(constant);
  return static_cast<int>(position);
}

Json Collector::key_indexes() const {
  Json indexes = Json::array();
  for (const int constant : key_indexes_) indexes.push(constant);
  return indexes;
}

Json Collector::key_sources() const {
  Json sources = Json::array();
  for (const auto& [call, settings] : key_sources_) {
    Json source = Json::object();
    if (settings.stream && !settings.stream->is(RandomStream::global())) {
      source.add("stream", settings.stream->seed()).add("counter", settings.stream->counter());
    } else if (!settings.numbers.empty()) {
      source.add("seed", settings.numbers[0]);
    }
    sources.push(std::move(source));
  }
  return sources;
}

ConcreteFunction key_source_from_json(const Json& json) {
  return {{}, [&](Inputs) -> Nest {
            if (const Json* seed = json.find("stream")) {
              const RandomStream stream(0);
              stream.reset(seed->as_integer(), json.at("counter").as_integer());
              return stream.next_key();
            }
            const Json* seed = json.find("seed");
            return seed ? next_random_key(seed->as_integer()) : next_random_key();
          }};
}

Graph lower(const ConcreteFunction& function, Collector& collector) {
  const Program& program = *function.program();
  std::vector<int> values;
  for (int i = 0; i < std::ssize(program.inputs()); ++i) values.push_back(i);
  return Lowering(program.inputs(), collector).finish(program, values);
}

std::vector<TensorSpec> input_specs(const ConcreteFunction& function) {
  std::vector<TensorSpec> specs;
  for (const Tensor& input : function.program()->inputs()) {
    specs.push_back({without_expressions(input.shape()), input.dtype(), node_of(input)->name});
  }
  return specs;
}

std::vector<TensorSpec> output_specs(const ConcreteFunction& function) {
  const Nest& outputs = function.outputs();
  std::vector<TensorSpec> specs;
  for (const Tensor& output : outputs.flatten()) {
    specs.push_back({without_expressions(output.shape()), output.dtype(),
                     "output_" + std::to_string(specs.size())});
  }
  const auto is_tensor = [](const Nest& item) { return item.is_tensor(); };
  if (outputs.is_dict() && std::ranges::all_of(outputs.items(), is_tensor)) {
    // flatten() goes by sorted keys.
    for (const std::string& key : outputs.keys()) {
      const auto is_earlier = [&](const std::string& other) { return other < key; };
      specs[std::ranges::count_if(outputs.keys(), is_earlier)].name = key;
    }
  }
  return specs;
}

Draft::Draft(const Node& source, Collector& resources)
    : node(source),
      collector(resources),
      attrs(source.attrs),
      name(name_of(source)),
      inputs(source.inputs) {
  for (int i = 0; i < std::ssize(node.output_types); ++i) outputs.push_back(i);
}

Draft& Draft::set(std::string argument, Json value) {
  arguments.add(std::move(argument), std::move(value));
  return *this;
}

Json Draft::size(const Dim& dim) {
  if (dim.known()) return dim.value();
  if (!dim.expression()) refuse("one of its sizes is None");
  const SizeExpression& expression = *dim.expression();
  Json parts = Json::array();
  parts.push(kSizeOperators[static_cast<int>(expression.kind)]);
  if (!expression.source) return parts.push(size(expression.left)).push(size(expression.right));
  const auto found =
      std::ranges::find(size_sources, expression.source.get(), &Tensor::symbolic_value);
  parts.push(found - size_sources.begin()).push(expression.index);
  if (found == size_sources.end()) {
    size_sources.push_back(static_cast<NodeOutput&>(*expression.source).tensor());
  }
  return parts;
}

Json Draft::sizes(int begin, int end) {
  Json list = Json::array();
  for (int i = begin; i < (end < 0 ? attrs.length() : end); ++i) list.push(size(attrs.at(i)));
  return list;
}

void Draft::refuse(std::string_view reason) const {
  fail(ErrorKind::Value, "The op '{}' cannot be exported: {}.", name_of(node), reason);
}

}  // namespace ef::stored
