// The structure of Model and Sequential. The classes themselves are in Python.
#include "bindings.h"
#include "eagerflow/model/sequential.h"
#include "eagerflow/nn/registry.h"
#include "object.h"

namespace ef::python {

EF_BINDINGS(model) {
  register_class<Model>("Model", "Functional");
  register_class<Sequential>("Sequential");

  def(m, "model_wire(model, inputs, outputs)", "Makes it a functional model.",
      [](Model& model, const Nest& inputs, const Nest& outputs) { model.wire(inputs, outputs); });
  def(m, "model_is_wired(model)", "Whether it has symbolic inputs and outputs.",
      [](const Model& model) { return model.is_wired(); });
  def(m, "model_input_names(model)", "The name of the layer that makes each input.",
      [](const Model& model) { return model.input_names(); });
  def(m, "model_output_names(model)", "The name of the layer that makes each output.",
      [](const Model& model) { return model.output_names(); });
  def(m, "model_layer_named(model, layer_name)", "The layer with this name.",
      [](const Model& model, std::string_view name) { return peer_of(&model.get_layer(name)); });
  def(m, "model_layer_at(model, index)", "The layer at this position.",
      [](const Model& model, int index) { return peer_of(&model.get_layer(index)); });
  def(m, "model_summary(model, expand_nested, show_trainable)", "The table of its layers.",
      [](const Model& model, bool expand_nested, bool show_trainable) {
        return model.summary({expand_nested, show_trainable});
      });
  def(m, "model_layers_feeding(model, layer)", "The layers whose outputs one of its layers takes.",
      [](const Model& model, const Layer& layer) { return model.layers_feeding(layer); });
  def(m, "sequential_add(model, layer)", "Appends a layer.",
      [](Sequential& model, Layer& layer) { model.add(Handle<Layer>(layer)); });
  def(m, "sequential_add_input(model, tensor)", "Starts it from an Input.",
      [](Sequential& model, const Tensor& input) { model.add(input); });
  def(m, "sequential_pop(model)", "Removes the last layer.",
      [](Sequential& model) { return peer_of(model.pop().get()); });
}

}  // namespace ef::python
