// From traced graphs of primitives to stored graphs.
#pragma once

#include <unordered_map>

#include "model/export/stored_graph.h"
#include "ops/described_call.h"

namespace ef::stored {

/// Gathers what the lowered graphs refer to, each thing once.
class Collector {
 public:
  int index_of(const Tensor& constant);
  int index_of(const Variable& variable);
  int index_of_key_source(const DescribedCall& call);
  int index_of_keys(const Tensor& keys);

  /// Without key sources and key indexes.
  const Resources& resources() const { return resources_; }
  Json key_sources() const;
  /// For each key index, which constant has its keys.
  Json key_indexes() const;

 private:
  Resources resources_;
  /// By the id of a tensor or a variable.
  std::unordered_map<uint64_t, int> indices_;
  std::vector<std::pair<const DescribedCall*, CallSettings>> key_sources_;
  std::vector<int> key_indexes_;
};

/// The inverse of an entry of Collector::key_sources().
ConcreteFunction key_source_from_json(const Json& json);

Graph lower(const ConcreteFunction& function, Collector& collector);
/// The function's inputs, and its outputs in the order of Nest::flatten().
std::vector<TensorSpec> input_specs(const ConcreteFunction& function);
std::vector<TensorSpec> output_specs(const ConcreteFunction& function);

/// The stored op that a node is becoming. It starts with the node's name, inputs and outputs.
struct Draft {
  Draft(const Node& source, Collector& resources);

  Draft& set(std::string argument, Json value);
  Json size(const Dim& dim);
  /// Attrs [begin, end) as sizes; by default, all from `begin` on.
  Json sizes(int begin = 0, int end = -1);
  [[noreturn]] void refuse(std::string_view reason) const;

  const Node& node;
  Collector& collector;
  const Attrs& attrs;
  /// Empty if the node needs no op.
  std::string_view name;
  std::vector<Tensor> inputs;
  /// Which of the node's outputs the op's are.
  std::vector<int> outputs;
  std::vector<Tensor> size_sources;
  Json arguments = Json::object();
};

/// Completes the draft of a primitive's node.
void apply_lowering_rule(Draft& draft);
/// A test compares these with the primitives in the sources.
std::vector<std::string_view> primitives_known_to_lowering();

}  // namespace ef::stored
