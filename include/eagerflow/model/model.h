// Subclassed and functional models.
#pragma once

#include "eagerflow/model/trainer.h"

namespace ef {

class Wiring;

struct SummaryOptions {
  /// Lists the layers of nested models too.
  bool expand_nested = false;
  bool show_trainable = false;
};

/// A layer made of layers. It is either subclassed, or wired from symbolic inputs to outputs:
///
///     ef::Tensor x = ef::Input({784});
///     ef::Tensor h = ef::make<ef::Dense>({.units = 64, .activation = "relu"})(x);
///     ef::Model model(x, ef::make<ef::Dense>({.units = 10})(h));
class Model : public Trainer {
 public:
  explicit Model(LayerOptions options = {});
  /// A functional model. Only the wiring is fixed: each layer's call() runs on every call.
  Model(const Nest& inputs, const Nest& outputs, LayerOptions options = {});
  ~Model() override;

  /// Makes this a functional model.
  void wire(const Nest& inputs, const Nest& outputs);
  bool is_wired() const { return static_cast<bool>(wiring_); }
  /// Null unless it is wired.
  const Wiring* wiring() const { return wiring_.get(); }
  /// The symbolic tensors of a functional model.
  Nest input(int index = 0) const override;
  Nest output(int index = 0) const override;
  /// The name of the layer that makes each input; empty unless it is wired.
  std::vector<std::string> input_names() const;
  std::vector<std::string> output_names() const override;

  Layer& get_layer(std::string_view name) const;
  /// A negative index counts from the end.
  Layer& get_layer(int index) const;
  /// A table of the layers, their output shapes and their numbers of parameters.
  std::string summary(const SummaryOptions& options = {}) const;
  /// The layers whose outputs `layer` takes in this model, directly or through ops.
  std::vector<Layer*> layers_feeding(const Layer& layer) const;

  /// Outside a call, builds the layers inside by running call() on symbolic inputs.
  void build_for(const Value& shapes, const CallOptions& options) override;
  Nest call(const Nest& inputs, const CallOptions& options) override;

  /// For the host's cycle collector. The graph's nodes hold layers, and symbolic tensors elsewhere
  /// may hold the nodes. So a collector that follows these handles must call unwire() before it
  /// acts on what it found, and then look again.
  void visit_wired_handles(HandleVisitor visit) const;
  virtual void unwire();

 protected:
  std::string default_name() const override;
  void add_symbolic_term(const Tensor& value, std::string metric_name) override;
  /// Sets the wiring, and tracks no layer.
  void set_wiring(const Nest& inputs, const Nest& outputs);

 private:
  friend class SummaryTable;
  void track_wired_layers();

  std::unique_ptr<Wiring> wiring_;
};

}  // namespace ef
