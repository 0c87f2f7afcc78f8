// ONNX's messages. Values are known by their names, and attributes and graphs are encoded bytes.
#pragma once

#include <string>
#include <vector>

#include "eagerflow/graph/function.h"

namespace ef::onnx {

using Name = std::string;
using Names = std::vector<Name>;
using Integers = std::vector<int64_t>;

struct Attribute {
  static Attribute integer(std::string_view name, int64_t value);
  static Attribute integers(std::string_view name, const Integers& values);
  static Attribute real(std::string_view name, double value);
  static Attribute text(std::string_view name, std::string_view value);
  static Attribute texts(std::string_view name, const Names& values);
  static Attribute graph(std::string_view name, std::string_view graph);

  std::string bytes;
};
using Attributes = std::vector<Attribute>;

class Writer {
 public:
  /// No value that this makes has a name that starts like one of `reserved`.
  explicit Writer(const Names& reserved);

  Name new_name() { return prefix_ + std::to_string(names_made_++); }
  void add_node(std::string_view op, const Names& inputs, const Names& outputs,
                const Attributes& attributes = {});
  /// Adds a node, and returns its outputs.
  Names add_all(std::string_view op, const Names& inputs, size_t outputs,
                const Attributes& attributes = {});
  Name add(std::string_view op, const Names& inputs, const Attributes& attributes = {});
  Name constant(const Tensor& value);
  /// A constant int64 vector.
  Name integers(const Integers& values);
  Name cast(const Name& value, DType dtype);

  /// The graph of the nodes that `body` adds, which may use the values outside it.
  std::string subgraph(const std::vector<TensorType>& inputs, const std::vector<DType>& outputs,
                       FunctionRef<Names(const Names&)> body);
  /// The model of all the nodes so far.
  std::string model(const std::vector<TensorSpec>& inputs, const std::vector<TensorSpec>& outputs);

 private:
  std::string finish_graph(const std::vector<TensorSpec>& inputs,
                           const std::vector<TensorSpec>& outputs);

  std::string prefix_ = "v";
  int64_t names_made_ = 0;
  // Fields of GraphProto messages: the innermost graph's nodes, and the outermost one's constants.
  std::string nodes_;
  std::string constants_;
};

}  // namespace ef::onnx
