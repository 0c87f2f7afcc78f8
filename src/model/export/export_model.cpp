#include "core/fail.h"
#include "eagerflow/graph/node.h"
#include "eagerflow/model/export.h"
#include "nn/layer_state.h"

namespace ef {
namespace {

/// Symbolic tensors, in the structure that the model takes; None if that is not known.
Nest inputs_to_export(const Model& model) {
  if (model.is_wired()) return model.input();
  if (model.build_shapes().is_none()) return {};
  return tensors_for_shapes(model.build_shapes(), [&](Shape shape) {
    if (shape.length() > 0) shape.set(0, none);
    return placeholder({model.dtype(), shape});
  });
}

std::vector<TensorSpec> specs_to_export(const Model& model, const Nest& inputs) {
  const std::vector<std::string> names = model.input_names();
  std::vector<TensorSpec> specs;
  inputs.for_each([&](const Tensor& input) {
    const size_t index = specs.size();
    specs.push_back({without_expressions(input.shape()), input.dtype(),
                     model.is_wired() ? names[index] : fmt::format("input_{}", index)});
  });
  return specs;
}

}  // namespace

void export_model(Model& model, const std::string& path, const ExportOptions& options) {
  if (!model.built()) {
    fail(ErrorKind::Value, "export_model: the model '{}' is not built. Call it once first.",
         model.name());
  }
  const Nest inputs = inputs_to_export(model);
  const std::vector<TensorSpec> specs =
      options.input_signature.empty() ? specs_to_export(model, inputs) : options.input_signature;
  if (specs.empty()) {
    fail(ErrorKind::Value,
         "export_model: the inputs of '{}' are not known. Give `input_signature`.", model.name());
  }
  if (const size_t count = inputs.flatten().size(); count > 0 && count != specs.size()) {
    fail(ErrorKind::Value, "export_model: '{}' takes {} tensors, but `input_signature` has {}.",
         model.name(), count, specs.size());
  }
  const ConcreteFunction serve(specs, [&](Inputs tensors) {
    const Nest packed = !inputs.is_none()     ? inputs.pack(tensors)
                        : tensors.size() == 1 ? Nest(tensors[0])
                                              : Nest(std::vector(tensors.begin(), tensors.end()));
    return model(packed, {.training = false});
  });
  if (options.format == ExportFormat::Onnx) return export_onnx(path, serve);
  save_functions(path, {.functions = {{std::string(kDefaultSignature), serve}}});
}

}  // namespace ef
