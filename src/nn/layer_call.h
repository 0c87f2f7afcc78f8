// Layers on symbolic tensors: the nodes of functional models.
#pragma once

#include "eagerflow/core/attachment.h"
#include "eagerflow/graph/node.h"
#include "eagerflow/nn/layer.h"

namespace ef {

/// One call of a layer, as a graph node. The node's inputs are the tensors among the call's
/// arguments. Its outputs are the layer's, followed by the masks of those that have one.
class LayerCall final : public HostCall {
 public:
  /// Calls a layer with symbolic tensors: adds a node if they belong to a functional model that is
  /// being wired, and otherwise runs it.
  static Nest apply(Layer& layer, const Nest& inputs, const CallOptions& options);
  /// Adds a node whose outputs are like `results`.
  static Nest record(Layer& layer, const Nest& inputs, const CallOptions& options,
                     const Nest& results);
  /// A negative index counts from the end. Throws an Attribute error if there is no such call.
  static const LayerCall& of(const Layer& layer, int index);
  /// Null unless the node is a layer's.
  static const LayerCall* at(const Node* node);

  /// Says that `model` wires its layers only when input() is asked for, so that of() can ask.
  static void note_wirer(const Layer& model);
  static void forget_wirer(const Layer& model);

  LayerCall(Layer& layer, Nest inputs, CallOptions options);
  ~LayerCall() override;

  Layer& layer() const { return *layer_; }
  const Node& node() const { return *node_; }
  const Nest& inputs() const { return inputs_; }
  const CallOptions& options() const { return options_; }
  Nest outputs() const;
  /// Whether it is an InputLayer's.
  bool starts_model() const;

  std::string_view name() const override { return layer_->name(); }
  Outputs run(Inputs values) override;
  void visit_handles(HandleVisitor visit);

  /// Of the models that share this call, the one that shows its handles to the collector.
  mutable const void* visited_by = nullptr;

 private:
  Handle<Layer> layer_;
  Nest inputs_;
  CallOptions options_;
  /// The outputs' structure, with tensors that are not the node's, which would be a cycle.
  Nest structure_;
  /// For each output tensor, whether the node also gives its mask.
  std::vector<bool> masked_;
  /// Of the trial call's results. They serve only the trial calls of later layers.
  std::vector<Ref<Attachment>> attachments_;
  /// The node owns this object.
  const Node* node_ = nullptr;
};

/// Builds the layer, and returns tensors that have the types and masks of its outputs but serve no
/// other purpose. No variable, random stream or loss is left changed.
Nest probe_layer(Layer& layer, const Nest& inputs, const CallOptions& options);

/// The options with each tensor replaced, in the mask first. The host's form of the call is
/// dropped.
CallOptions map_tensors(const CallOptions& options, FunctionRef<Nest(const Tensor&)> transform);

}  // namespace ef
