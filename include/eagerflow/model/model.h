// Subclassed and functional models.
#pragma once

#include "eagerflow/nn/layer.h"

namespace ef {

class Wiring;

struct InputOptions {
  /// Unknown unless it is given.
  Dim batch_size;
  std::optional<DType> dtype;
  std::optional<std::string> name;
};

/// A symbolic batch of examples of `shape`, to call layers on.
Tensor Input(const Shape& shape, const InputOptions& options = {});

struct SummaryOptions {
  /// The table is as wide as its contents need, up to this.
  int line_length = 120;
  bool expand_nested = false;
  bool show_trainable = false;
};

/// A layer made of layers. It is either subclassed, or wired from symbolic inputs to outputs.
class Model : public Layer {
 public:
  explicit Model(LayerOptions options = {});
  /// A functional model. Only the wiring is fixed: each layer's call() runs on every call.
  Model(const Nest& inputs, const Nest& outputs, LayerOptions options = {});
  ~Model() override;

  /// Makes this a functional model.
  void wire(const Nest& inputs, const Nest& outputs);
  bool is_wired() const { return static_cast<bool>(wiring_); }
  /// The symbolic tensors, flattened; empty unless it is wired.
  std::vector<Tensor> inputs() const;
  std::vector<Tensor> outputs() const;
  /// The name of the layer that makes each of them.
  std::vector<std::string> input_names() const;
  std::vector<std::string> output_names() const override;
  Nest input(int index = 0) const override;
  Nest output(int index = 0) const override;

  Layer& get_layer(std::string_view name) const;
  /// A negative index counts from the end.
  Layer& get_layer(int index) const;
  /// A table of the layers, their output shapes and their numbers of parameters.
  std::string summary(const SummaryOptions& options = {});

  void build_for(const Value& shapes, const CallOptions& options) override;
  Nest call(const Nest& inputs, const CallOptions& options) override;
  void visit_handles(HandleVisitor visit) override;

 protected:
  std::string default_name() const override;
  const Wiring* wiring() const { return wiring_.get(); }
  /// Sets or, with None, drops the wiring, and tracks no layer.
  void set_wiring(const Nest& inputs, const Nest& outputs);

 private:
  std::unique_ptr<Wiring> wiring_;
};

}  // namespace ef
