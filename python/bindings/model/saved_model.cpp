// Saved models and ONNX. eagerflow/saved_model describes the Python objects around the functions.
#include "eagerflow/model/saved_model.h"

#include "bindings.h"
#include "core/internal.h"
#include "model/export/lowering.h"
#include "runtime/explain.h"

namespace ef::python {
namespace {

void save_python_functions(const std::string& folder, nb::handle functions,
                           std::vector<Variable> variables, std::vector<Tensor> constants,
                           std::string objects) {
  SavedContents contents{{}, std::move(variables), std::move(constants), std::move(objects)};
  for (nb::handle pair : functions) {
    contents.functions.push_back(
        {std::string(to_text(pair[0])), nb::cast<const ConcreteFunction&>(pair[1])});
  }
  save_functions(folder, contents);
}

nb::object saved_specs(const std::vector<TensorSpec>& specs) {
  nb::list list;
  for (const TensorSpec& spec : specs) {
    list.append(EF_IMPORTED("eagerflow._tensor_spec", "TensorSpec")(
        wrap(spec.shape), wrap(spec.dtype), Convert<std::string>::to(spec.name)));
  }
  return list;
}

}  // namespace

EF_BINDINGS(saved_model) {
  const nb::class_<SavedFunction> function(m, "SavedFunction", "A graph of a saved model.");
  def(function, "call(self, arguments)", "Runs the graph on a list of tensors.",
      [](const SavedFunction& self, Inputs arguments) { return self.call(arguments); });
  def_property(function, "name", "The signature's name, or an empty string.",
               [](const SavedFunction& self) { return self.name(); });
  def_property(function, "inputs", "A TensorSpec for each argument.",
               [](const SavedFunction& self) { return saved_specs(self.inputs()); });
  def_property(function, "outputs", "A TensorSpec for each result.",
               [](const SavedFunction& self) { return saved_specs(self.outputs()); });
  def(function, "explanation(self)", "The report on its last step.",
      [](const SavedFunction& self) { return explanation_of(self.log()); });

  def(m, "save_functions(folder, functions, variables, constants, objects)",
      "Writes a saved model. `functions` has pairs of a name and a TracedFunction.",
      &save_python_functions);
  def(m, "check_saveable(function)", "Raises what saving a TracedFunction would.",
      [](const ConcreteFunction& traced) {
        stored::Collector collector;
        stored::lower(traced, collector);
      });
  def(m, "load_functions(folder)", "A saved model's functions, variables, constants and objects.",
      [](const std::string& folder) {
        const SavedModel model(folder);
        return std::tuple(model.functions(), model.variables(), model.constants(), model.objects());
      });
  def(m, "export_onnx(path, function)", "Writes a TracedFunction as an ONNX model.", &export_onnx);
  def(m, "saved_model_vocabulary()",
      "The names of the format's ops, and of the primitives that saving knows of.", [] {
        std::vector<std::string_view> ops;
        for (const auto kinds : stored::op_kind_tables()) {
          for (const stored::OpKind& kind : kinds) ops.push_back(kind.name);
        }
        return std::pair(ops, stored::primitives_known_to_lowering());
      });
}

}  // namespace ef::python
