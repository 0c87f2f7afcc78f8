#pragma once

#include "eagerflow/model/model.h"

namespace ef {

/// Layers that run one after another. With an input shape it is built as they are added, and
/// otherwise by its first call.
///
///     ef::Sequential model(ef::Input({784}));
///     model.add<ef::Dense>({.units = 64, .activation = "relu"});
///     model.add<ef::Dense>({.units = 10});
class Sequential : public Model {
 public:
  explicit Sequential(LayerOptions options = {});
  explicit Sequential(const Tensor& input, LayerOptions options = {});
  ~Sequential() override;

  using Model::add;
  void add(Handle<Layer> layer) { track_object(std::move(layer)); }
  /// Starts the model from the result of Input().
  void add(const Tensor& input);
  /// Removes the last layer.
  Handle<Layer> pop();
  /// In order, without the input. A layer that was added twice is there twice.
  std::vector<Layer*> layers() const override { return stack_; }

  Nest input(int index = 0) const override;
  Nest output(int index = 0) const override;
  void build_for(const Value& shapes, const CallOptions& options) override;
  Nest call(const Nest& inputs, const CallOptions& options) override;
  void unwire() override;

 protected:
  void track_object(AnyHandle member) override;

 private:
  /// Wires all the layers from `input`.
  void wire_from(const Nest& input);
  /// A model that its first call built gets symbolic tensors only if they are asked for.
  void wire_on_demand() const;

  /// Module holds their handles.
  std::vector<Layer*> stack_;
  /// If it is wired: the input, then what each layer makes of it.
  std::vector<Nest> stages_;
  /// If its first call built it: tensors of the inputs' types.
  Nest first_inputs_;
};

}  // namespace ef
