// The methods of Module and Layer, and the functions of weights and activations. The classes
// themselves are in Python.
#include "eagerflow/nn/backend.h"
#include "eagerflow/nn/layers/activation.h"
#include "eagerflow/ops/activation.h"
#include "nn/module_tree.h"
#include "nn/peer.h"

namespace ef::python {
namespace {

Variable add_weight(Layer& layer, std::optional<std::string> name, const Shape& shape,
                    Handle<Initializer> initializer, Handle<Regularizer> regularizer,
                    Handle<Constraint> constraint, bool trainable, std::optional<DType> dtype) {
  return layer.add_weight({name.value_or(""), shape, std::move(initializer), std::move(regularizer),
                           std::move(constraint), trainable, dtype});
}

/// Each item is a tuple of a dtype or None, the least and the greatest rank, and (axis, size)
/// pairs.
void set_input_spec(Layer& layer, nb::handle items) {
  std::vector<InputSpec> specs;
  for (nb::handle item : items) {
    InputSpec& spec = specs.emplace_back();
    spec.dtype = Convert<std::optional<DType>>::from(item[0]);
    spec.min_rank = Convert<int>::from(item[1]);
    spec.max_rank = Convert<std::optional<int>>::from(item[2]).value_or(kMaxRank);
    for (nb::handle pair : item[3]) {
      spec.axes.emplace_back(Convert<int>::from(pair[0]), to_integer(pair[1]));
    }
  }
  layer.set_input_spec(std::move(specs));
}

nb::typed<nb::list, Variable> trainable_variables_of(const Module& module) {
  const Ref<const ModuleTree> tree = ModuleTree::of(module);
  const ModuleTree::Variables variables = tree->variables_where(true);
  PyObject*& known = as_peer(peer_handle(module)).trainable_variables;
  bool same = known && PyTuple_GET_SIZE(known) == std::ssize(variables);
  for (size_t i = 0; same && i < variables.size(); ++i) {
    same = unbox<Variable>(PyTuple_GET_ITEM(known, i)).is(*variables[i]);
  }
  if (!same) {
    const nb::object list = Convert<std::vector<Variable>>::to(module.trainable_variables());
    Py_XSETREF(known, checked(PyList_AsTuple(list.ptr())).release().ptr());
  }
  return nb::borrow<nb::list>(checked(PySequence_List(known)));
}

nb::list submodules(const Module& root) {
  nb::list found;
  root.for_each_object([&](Object& object) {
    if (&object != &root && dynamic_cast<Module*>(&object)) found.append(peer_of(&object));
  });
  return found;
}

}  // namespace

EF_BINDINGS(module) {
  def(m, "module_variables(module)", "All its variables.",
      [](const Module& module) { return module.variables(); });
  def(m, "module_trainable_variables(module)", "Its trainable variables.", &trainable_variables_of);
  def(m, "module_non_trainable_variables(module)", "Its other variables.",
      [](const Module& module) { return module.non_trainable_variables(); });
  def(m, "module_submodules(module)", "Every module inside it.", &submodules);
  def(m, "reset_unique_names()", "Numbers default names from the start again.",
      &reset_unique_names);
}

EF_BINDINGS(layer) {
  def(m, "layer_build(layer, shapes)", "Makes the C++ class's weights.",
      [](Layer& layer, nb::handle shapes) { layer.build_natively(value_from_python(shapes)); });
  def(m, "layer_built(layer)", "Whether it is built.", [](const Layer& x) { return x.built(); });
  def(m, "layer_set_built(layer, built)", "Says whether it is built.",
      [](Layer& layer, bool built) { layer.set_built(built); });
  def(m, "layer_build_shapes(layer)", "The shapes that it was built for, or None.",
      [](const Layer& layer) { return option_to_python(layer.build_shapes()); });
  def(m, "layer_first_output_shapes(layer)", "The shapes that its first call returned, or None.",
      [](const Layer& layer) { return option_to_python(layer.first_output_shapes()); });
  def(m, "layer_set_trainable(layer, trainable)", "Freezes or thaws it and all inside it.",
      [](Layer& layer, bool trainable) { layer.set_trainable(trainable); });
  def(m, "layer_supports_masking(layer)", "Whether masks pass through it.",
      [](const Layer& layer) { return layer.supports_masking(); });
  def(m, "layer_set_supports_masking(layer, supported)", "Says whether masks pass through it.",
      [](Layer& layer, bool supported) { layer.set_supports_masking(supported); });
  def(m, "layer_compute_mask(layer, inputs, mask)", "The C++ class's masks for its outputs.",
      [](Layer& layer, const Nest& inputs, const Nest& mask) {
        return layer.compute_mask(inputs, {.mask = mask});
      });
  def(m, "layer_compute_output_shape(layer, shapes)", "The shapes of its outputs.",
      [](Layer& layer, nb::handle shapes) {
        return option_to_python(layer.compute_output_shape(value_from_python(shapes)));
      });
  def(m, "layer_set_input_spec(layer, specs)", "Sets what it requires of its inputs.",
      &set_input_spec);
  def(m,
      "layer_add_weight(layer, weight_name, shape, initializer, regularizer, constraint, "
      "trainable, dtype)",
      "Makes a weight.", &add_weight);
  def(m, "layer_set_weights(layer, values)", "Sets all its weights.",
      [](Layer& layer, std::span<const Tensor> values) { layer.set_weights(values); });
  def(m, "layer_count_params(layer)", "The number of elements in its weights.",
      [](const Layer& layer) { return layer.count_params(); });
  def(m, "layer_layers(layer)", "The layers directly inside it.",
      [](const Layer& layer) { return layer.layers(); });
  def(m, "layer_add_loss(layer, value)", "Adds a term to the loss.",
      [](Layer& layer, const Tensor& value) { layer.add_loss(value); });
  def(m, "layer_add_loss_function(layer, function)", "Adds a function's result to every loss.",
      [](Layer& layer, nb::handle function) { layer.add_loss_function(carry(function)); });
  def(m, "layer_losses(layer)", "The terms of the loss.",
      [](const Layer& layer) { return layer.losses(); });
  def(m, "layer_add_metric(layer, value, metric_name)", "Reports a value to be logged.",
      [](Layer& layer, const Tensor& value, std::string name) {
        layer.add_metric(value, std::move(name));
      });
  def(m, "layer_input(layer, index)", "The symbolic inputs of one of its calls.",
      [](const Layer& layer, int index) { return layer.input(index); });
  def(m, "layer_output(layer, index)", "The symbolic outputs of one of its calls.",
      [](const Layer& layer, int index) { return layer.output(index); });
  def(m, "is_model_tensor(tensor)", "Whether it comes from an Input.", &is_model_tensor);
}

EF_BINDINGS(weight_functions) {
  def(m, "initializer_generate(initializer, shape, dtype)", "The C++ class's initial value.",
      [](Initializer& initializer, const Shape& shape, std::optional<DType> dtype) {
        return initializer.generate(shape, dtype.value_or(floatx()));
      });
  def(m, "regularizer_penalty(regularizer, x)", "The C++ class's penalty.",
      [](Regularizer& regularizer, const Tensor& x) { return regularizer.penalty(x); });
  def(m, "constraint_project(constraint, weight)", "The C++ class's projection.",
      [](Constraint& constraint, const Tensor& weight) { return constraint.project(weight); });
  def_property(
      as_handle(variable_class), "constraint", "What optimizers apply after each update, or None.",
      [](const Variable& self) { return peer_of(constraint_of(self)); },
      [](const Variable& self, Handle<Constraint> constraint) {
        set_constraint(self, std::move(constraint));
      });

  def(m, "activation_named(activation, x)", "Applies the activation with this Keras name.",
      [](std::string_view name, const Tensor& x) { return ActivationFunction::named(name)(x); });
  def(m, "general_relu(x, max_value, negative_slope, threshold)", "Keras's ReLU.",
      [](const Tensor& x, std::optional<double> max_value, double slope, double threshold) {
        return general_relu(x, {max_value, slope, threshold});
      });
  def(m, "general_elu(x, alpha)", "The ELU with any `alpha`.", &elu);
  def(m, "softmax_over(x, axes)", "A softmax over one or more axes together.",
      [](const Tensor& x, nb::handle axes) {
        AxisList list;
        from_value(value_from_python(axes), list);
        return softmax_over(x, list);
      });
}

EF_BINDINGS(keras_backend) {
  def(m, "floatx()", "The name of the default dtype of layers.",
      [] { return ef::name_of(floatx()); });
  def(m, "set_floatx(value)", "Sets the default dtype of layers.", &set_floatx);
  def(m, "epsilon()", "The small number that keeps logarithms and divisions finite.", &epsilon);
  def(m, "set_epsilon(value)", "Sets what epsilon() returns.", &set_epsilon);
  def(m, "image_data_format()", "'channels_last' or 'channels_first'.", &image_data_format);
  def(m, "set_image_data_format(data_format)", "Sets the default `data_format` of layers.",
      &set_image_data_format);
}

}  // namespace ef::python
