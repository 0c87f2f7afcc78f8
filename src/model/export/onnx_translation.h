// From stored graphs to ONNX. An op becomes ONNX's nodes, or is composed of other ops, which are
// traced and translated in turn.
#pragma once

#include <optional>

#include "model/export/lowering.h"
#include "model/export/onnx_writer.h"

namespace ef::onnx {

class Translator : public Writer {
 public:
  using Writer::Writer;

  Names translate(const stored::Graph& graph, const Names& inputs);
  Names translate(const ConcreteFunction& function, const Names& inputs);
  /// Translates what `body` does to tensors of these types.
  Names compose(const std::vector<TensorType>& types, const Names& inputs,
                FunctionRef<Outputs(Inputs)> body);

  const stored::Resources& resources() const { return collector_.resources(); }
  /// A constant or a variable's value, which is written once however often it is used.
  Name shared_constant(uint64_t id, const Tensor& value);

 private:
  stored::Collector collector_;
  std::unordered_map<uint64_t, Name> shared_constants_;
};

/// One op that is being translated.
struct Site {
  const Name& operator[](size_t index) const { return inputs[index]; }
  const TensorType& type(size_t input = 0) const { return graph.types[call.op.inputs[input]]; }
  /// Refuses the op if the rank is unknown.
  int rank(size_t input = 0) const;
  /// An int64 vector of one element.
  Name size(const Json& size) const;
  Name sizes(const Json& list) const;
  /// Translates `body`, which gets the op with symbolic inputs.
  Names compose(FunctionRef<Outputs(const stored::Call&)> body) const;
  [[noreturn]] void refuse(std::string_view detail = {}) const;

  Translator& out;
  const stored::Graph& graph;
  /// For its arguments: it has no inputs.
  stored::Call call;
  Names inputs;
  Names size_sources;
  std::span<const TensorType> results;
};

struct Translation {
  std::string_view op;
  Names (*apply)(const Site& site);
};

/// No value if it is not such an op, or ONNX lacks it.
std::optional<Names> translate_element_op(const Site& site);
std::span<const Translation> array_translations();
std::span<const Translation> layer_translations();

inline Attribute axis_attribute(int64_t axis) { return Attribute::integer("axis", axis); }
inline Integers integers_of(const Shape& shape) {
  return {shape.values().begin(), shape.values().end()};
}

}  // namespace ef::onnx
