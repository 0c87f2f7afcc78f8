// What made each symbolic tensor of a functional model, for its config.
#include "model/wiring.h"

#include "bindings.h"
#include "core/internal.h"
#include "eagerflow/graph/graph.h"
#include "eagerflow/model/model.h"
#include "nn/layer_call.h"
#include "object.h"
#include "origins.h"

namespace ef::python {
namespace {

/// The layer, its positional arguments, its keywords and its outputs.
nb::object described_layer_call(const LayerCall& call) {
  nb::list positional;
  nb::dict keywords;
  positional.append(wrap(call.inputs()));
  for (const Argument& argument : call.options().arguments) {
    if (argument.positional) {
      positional.append(value_to_python(argument.value));
    } else {
      keywords[argument.name.c_str()] = value_to_python(argument.value);
    }
  }
  if (call.options().training) keywords["training"] = *call.options().training;
  if (!call.options().mask.is_none()) keywords["mask"] = wrap(call.options().mask);
  return nb::make_tuple(peer_of(&call.layer()), positional, keywords, wrap(call.outputs()));
}

}  // namespace

void note_origin(nb::handle function, PyObject* const* arguments, Py_ssize_t count,
                 PyObject* keywords, nb::handle result) {
  if (const Graph* graph = Graph::current(); graph && graph->role() == Graph::Role::Function)
    return;
  nb::list positional;
  for (Py_ssize_t i = 0; i < count; ++i) positional.append(nb::handle(arguments[i]));
  nb::dict named;
  for (Py_ssize_t i = 0; keywords && i < PyTuple_GET_SIZE(keywords); ++i) {
    named[nb::handle(PyTuple_GET_ITEM(keywords, i))] = nb::handle(arguments[count + i]);
  }
  EF_IMPORTED("eagerflow._origins", "note")(function, positional, named, result);
}

EF_BINDINGS(wiring) {
  def(m, "tensor_source(tensor)",
      "For a symbolic tensor: its node's number, which output it is, and whether a layer made it.",
      [](const Tensor& tensor) -> nb::object {
        const Node* node = node_of(tensor);
        if (!node) return nb::none();
        return nb::make_tuple(node->serial, output_index_of(tensor), !!LayerCall::at(node));
      });
  def(m, "tensor_layer_call(tensor)", "The call of a layer that made it, or None.",
      [](const Tensor& tensor) {
        const LayerCall* call = LayerCall::at(node_of(tensor));
        return call ? described_layer_call(*call) : nb::none();
      });
  def(m, "tensor_origins(tensor)", "The dict that a symbolic tensor's node keeps for Python.",
      [](const Tensor& tensor) -> nb::object {
        const Node* node = node_of(tensor);
        if (!node) return nb::none();
        if (!node->origins) node->origins = hold(nb::dict());
        return nb::borrow(held(node->origins));
      });
  def(m, "tensor_has_origins(tensor)", "Whether Python has noted what made its node.",
      [](const Tensor& tensor) { return node_of(tensor) && node_of(tensor)->origins; });
  def(m, "tensor_producer_name(tensor)", "The name of the layer or op that made it.",
      &producer_name);
  def(m, "model_terms(model)", "The symbolic losses and metrics of a functional model, with names.",
      [](const Model& model) -> nb::object {
        nb::list terms;
        if (!model.wiring()) return terms;
        for (const auto& [value, name] : model.wiring()->terms()) {
          terms.append(nb::make_tuple(wrap(value), name.c_str()));
        }
        return terms;
      });
}

}  // namespace ef::python
