// The field numbers are those of onnx.proto.
#include "model/export/onnx_writer.h"

#include <algorithm>
#include <protozero/pbf_writer.hpp>

#include "core/fail.h"

namespace ef::onnx {
namespace {

using protozero::pbf_writer;

constexpr int kIrVersion = 8;
constexpr int kOpset = 17;

/// TensorProto.DataType, in the order of DType.
constexpr int kElementTypes[kDTypeCount] = {9, 3, 5, 6, 7, 2, 4, 12, 13, 10, 16, 1, 11, 8};
int element_type(DType dtype) { return kElementTypes[static_cast<int>(dtype)]; }

enum GraphField { kNode = 1, kGraphName = 2, kInitializer = 5, kInput = 11, kOutput = 12 };
enum AttributeType { kFloat = 1, kInt = 2, kString = 3, kGraph = 5, kInts = 7, kStrings = 8 };

void put_bytes(std::string& message, uint32_t field, std::string_view bytes) {
  pbf_writer(message).add_bytes(field, bytes.data(), bytes.size());
}

void put_integer(std::string& message, uint32_t field, int64_t value) {
  pbf_writer(message).add_int64(field, value);
}

Attribute new_attribute(std::string_view name, AttributeType type) {
  Attribute attribute;
  put_bytes(attribute.bytes, 1, name);
  put_integer(attribute.bytes, 20, type);
  return attribute;
}

std::string value_info(const TensorSpec& spec) {
  std::string shape;
  for (int axis = 0; axis < spec.shape.length(); ++axis) {
    std::string size;
    if (spec.shape[axis].known()) {
      put_integer(size, 1, spec.shape[axis].value());
    } else {
      // Two sizes of one name would be taken to be equal, which nothing here promises.
      put_bytes(size, 2, spec.name + "_size_" + std::to_string(axis));
    }
    put_bytes(shape, 1, size);
  }
  std::string tensor_type;
  put_integer(tensor_type, 1, element_type(spec.dtype));
  if (spec.shape.has_rank()) put_bytes(tensor_type, 2, shape);
  std::string type;
  put_bytes(type, 1, tensor_type);
  std::string info;
  put_bytes(info, 1, spec.name);
  put_bytes(info, 2, type);
  return info;
}

void check_message_size(size_t bytes) {
  if (bytes < size_t{1} << 31) return;
  fail(ErrorKind::Value, "An ONNX file holds at most 2 GB, but the model needs {} bytes.", bytes);
}

}  // namespace

Attribute Attribute::integer(std::string_view name, int64_t value) {
  Attribute attribute = new_attribute(name, kInt);
  put_integer(attribute.bytes, 3, value);
  return attribute;
}

Attribute Attribute::integers(std::string_view name, const Integers& values) {
  Attribute attribute = new_attribute(name, kInts);
  for (const int64_t value : values) put_integer(attribute.bytes, 8, value);
  return attribute;
}

Attribute Attribute::real(std::string_view name, double value) {
  Attribute attribute = new_attribute(name, kFloat);
  pbf_writer(attribute.bytes).add_float(2, static_cast<float>(value));
  return attribute;
}

Attribute Attribute::text(std::string_view name, std::string_view value) {
  Attribute attribute = new_attribute(name, kString);
  put_bytes(attribute.bytes, 4, value);
  return attribute;
}

Attribute Attribute::texts(std::string_view name, const Names& values) {
  Attribute attribute = new_attribute(name, kStrings);
  for (const std::string& value : values) put_bytes(attribute.bytes, 9, value);
  return attribute;
}

Attribute Attribute::graph(std::string_view name, std::string_view graph) {
  Attribute attribute = new_attribute(name, kGraph);
  put_bytes(attribute.bytes, 6, graph);
  return attribute;
}

Writer::Writer(const Names& reserved) {
  const auto clashes = [&](const Name& name) { return name.starts_with(prefix_); };
  while (std::ranges::any_of(reserved, clashes)) prefix_ += '_';
}

void Writer::add_node(std::string_view op, const Names& inputs, const Names& outputs,
                      const Attributes& attributes) {
  std::string node;
  for (const Name& input : inputs) put_bytes(node, 1, input);
  for (const Name& output : outputs) put_bytes(node, 2, output);
  put_bytes(node, 4, op);
  for (const Attribute& attribute : attributes) put_bytes(node, 5, attribute.bytes);
  put_bytes(nodes_, kNode, node);
}

Names Writer::add_all(std::string_view op, const Names& inputs, size_t outputs,
                      const Attributes& attributes) {
  Names names;
  while (names.size() < outputs) names.push_back(new_name());
  add_node(op, inputs, names, attributes);
  return names;
}

Name Writer::add(std::string_view op, const Names& inputs, const Attributes& attributes) {
  return add_all(op, inputs, 1, attributes)[0];
}

Name Writer::constant(const Tensor& value) {
  Name name = new_name();
  const View view = value.view();
  check_message_size(constants_.size() + view.bytes());
  std::string tensor;
  for (const int64_t size : view.sizes) put_integer(tensor, 1, size);
  put_integer(tensor, 2, element_type(view.dtype));
  put_bytes(tensor, 8, name);
  if (view.dtype == DType::String) {
    for (const std::string_view text : value.values<std::string_view>()) put_bytes(tensor, 6, text);
  } else {
    put_bytes(tensor, 9, {view.as<const char>(), view.bytes()});
  }
  put_bytes(constants_, kInitializer, tensor);
  return name;
}

Name Writer::integers(const Integers& values) { return constant(ef::constant(values)); }

Name Writer::cast(const Name& value, DType dtype) {
  return add("Cast", {value}, {Attribute::integer("to", element_type(dtype))});
}

std::string Writer::subgraph(const std::vector<TensorType>& inputs,
                             const std::vector<DType>& outputs,
                             FunctionRef<Names(const Names&)> body) {
  std::string outer_nodes = std::exchange(nodes_, {});
  Names parameters;
  std::vector<TensorSpec> input_specs;
  for (const TensorType& type : inputs) {
    input_specs.push_back({type.shape, type.dtype, parameters.emplace_back(new_name())});
  }
  std::vector<TensorSpec> output_specs;
  for (const Name& result : body(parameters)) {
    // A result has to be computed inside the graph.
    output_specs.push_back(
        {Shape::unknown_rank(), outputs[output_specs.size()], add("Identity", {result})});
  }
  std::string graph = finish_graph(input_specs, output_specs);
  nodes_ = std::move(outer_nodes);
  return graph;
}

std::string Writer::finish_graph(const std::vector<TensorSpec>& inputs,
                                 const std::vector<TensorSpec>& outputs) {
  std::string graph = std::exchange(nodes_, {});
  put_bytes(graph, kGraphName, new_name());
  for (const TensorSpec& spec : inputs) put_bytes(graph, kInput, value_info(spec));
  for (const TensorSpec& spec : outputs) put_bytes(graph, kOutput, value_info(spec));
  return graph;
}

std::string Writer::model(const std::vector<TensorSpec>& inputs,
                          const std::vector<TensorSpec>& outputs) {
  const std::string graph = finish_graph(inputs, outputs) + std::exchange(constants_, {});
  check_message_size(graph.size());
  std::string opset;
  put_bytes(opset, 1, "");
  put_integer(opset, 2, kOpset);
  std::string model;
  put_integer(model, 1, kIrVersion);
  put_bytes(model, 2, "eagerflow");
  put_bytes(model, 7, graph);
  put_bytes(model, 8, opset);
  return model;
}

}  // namespace ef::onnx
