// Python's calls of layers, and layers' calls of Python. The call skeleton lies between the two; it
// sees `training`, the mask and the tensors, and every other argument reaches call() as it was
// given.
#include "core/fail.h"
#include "nn/peer.h"

namespace ef::python {
namespace {

constinit Method kPythonCallMethod{"call"};

/// A view of the tuple that eagerflow.keras._calls.CallSignature describes.
class CallSignature {
 public:
  static constexpr int kNotTaken = -2;

  explicit CallSignature(nb::object tuple) : tuple_(std::move(tuple)) {}

  /// The name of the parameter at a position, or null.
  PyObject* name_at(Py_ssize_t position) const {
    return position < PyTuple_GET_SIZE(item(0)) ? PyTuple_GET_ITEM(item(0), position) : nullptr;
  }
  /// Each is a position, -1 for a keyword, or kNotTaken.
  long training_at() const { return PyLong_AsLong(item(1)); }
  long mask_at() const { return PyLong_AsLong(item(2)); }
  std::optional<bool> training_default() const {
    return PyBool_Check(item(3)) ? std::optional(item(3) == Py_True) : std::nullopt;
  }
  bool needs_training() const { return item(4) == Py_True; }
  bool needs_mask() const { return item(5) == Py_True; }
  PyObject* release() { return tuple_.release().ptr(); }

 private:
  PyObject* item(int index) const { return PyTuple_GET_ITEM(tuple_.ptr(), index); }

  nb::object tuple_;
};

CallSignature builtin_signature(const Layer& layer) {
  return CallSignature(EF_IMPORTED("eagerflow.keras._calls", "builtin_signature")(
      Convert<std::string_view>::to(layer.call_parameters())));
}

CallSignature method_signature(nb::handle self, Method& method) {
  return CallSignature(
      EF_IMPORTED("eagerflow.keras._calls", "method_signature")(self.attr(name_of(method))));
}

/// The signature of the call() that the layer runs, kept until that is another function.
CallSignature call_signature(nb::handle self, const Layer& layer) {
  Peer& peer = as_peer(self);
  PyObject* method = find_method(self.ptr(), kPythonCallMethod);
  if (method != peer.call_method || !peer.call_signature) {
    nb::object kept = nb::borrow(method);
    CallSignature signature = layer.overridden(kPythonCallMethod)
                                  ? method_signature(self, kPythonCallMethod)
                                  : builtin_signature(layer);
    Py_XSETREF(peer.call_signature, signature.release());
    Py_XSETREF(peer.call_method, kept.release().ptr());
  }
  return CallSignature(nb::borrow(peer.call_signature));
}

bool is_list_of_tensors(nb::handle value) {
  if (!PyList_CheckExact(value.ptr()) && !PyTuple_CheckExact(value.ptr())) return false;
  for (Py_ssize_t i = 0; i < Py_SIZE(value.ptr()); ++i) {
    if (!is_tensor(PySequence_Fast_GET_ITEM(value.ptr(), i))) return false;
  }
  return true;
}

/// The borrowed arguments of a call, by either of Python's two protocols.
struct CallArguments {
  CallArguments(PyObject* tuple, PyObject* dict)
      : positional(PySequence_Fast_ITEMS(tuple), PyTuple_GET_SIZE(tuple)) {
    PyObject* key = nullptr;
    PyObject* value = nullptr;
    for (Py_ssize_t position = 0; dict && PyDict_Next(dict, &position, &key, &value);) {
      keywords.emplace_back(key, value);
    }
  }
  CallArguments(PyObject* const* stack, size_t count, PyObject* names) : positional(stack, count) {
    for (Py_ssize_t i = 0; names && i < PyTuple_GET_SIZE(names); ++i) {
      keywords.emplace_back(PyTuple_GET_ITEM(names, i), stack[count + i]);
    }
  }

  std::span<PyObject* const> positional;
  SmallVector<std::pair<nb::handle, nb::handle>, 4> keywords;
};

/// One call from Python, sorted into what the skeleton takes.
class PythonCall {
 public:
  PythonCall(const Layer& layer, const CallSignature& signature, bool to_python,
             const CallArguments& arguments)
      : layer_(layer), to_python_(to_python) {
    options.host_call = this;
    for (Py_ssize_t i = 0; i < std::ssize(arguments.positional); ++i) {
      const nb::handle value = arguments.positional[i];
      if (i == 0) {
        take_inputs(value);
      } else if (i == signature.training_at()) {
        take_training(value);
      } else if (i == signature.mask_at()) {
        take_mask(value);
      } else {
        take_argument(signature.name_at(i), value, true);
      }
    }
    for (const auto& [key, value] : arguments.keywords) take_keyword(signature, key, value);
    if (!to_python && !has_inputs) fail(ErrorKind::Type, "'{}' needs an input.", layer.name());
  }

  Nest inputs;
  CallOptions options;
  bool has_inputs = false;
  /// The object that `inputs` came from, unless some of it was converted.
  nb::handle original_inputs;
  /// Parallel to options.arguments.
  SmallVector<nb::handle, 4> original_arguments;
  /// So that a tensor that passes through C++ stays the same object.
  mutable TensorObjects tensors;

 private:
  void take_keyword(const CallSignature& signature, nb::handle key, nb::handle value) {
    const std::string_view name = to_text(key);
    if (name == "training") return take_training(value);
    if (name == "mask") return take_mask(value);
    if (!has_inputs && signature.name_at(0) && name == to_text(signature.name_at(0))) {
      return take_inputs(value);
    }
    bool known = to_python_;
    for (int i = 1; !known && signature.name_at(i); ++i)
      known = name == to_text(signature.name_at(i));
    if (!known) {
      fail(ErrorKind::Type, "'{}' takes no argument '{}'. Its arguments are: {}.", layer_.name(),
           name, layer_.call_parameters());
    }
    take_argument(key, value, false);
  }

  void take_inputs(nb::handle value) {
    has_inputs = true;
    if (is_tensor(value)) {
      inputs = unbox<Tensor>(value);
      original_inputs = value;
      tensors.push_back(nb::borrow(value));
      return;
    }
    if (is_list_of_tensors(value)) {
      inputs = to_nest(value, kOnlyTensors, &tensors);
      original_inputs = value;
      return;
    }
    const nb::object converted = EF_IMPORTED("eagerflow.keras._calls", "convert_inputs")(value);
    inputs = to_nest(converted, kOnlyTensors, &tensors);
    if (converted.is(value)) original_inputs = value;
  }

  void take_training(nb::handle value) {
    if (!value.is_none()) options.training = to_bool(value);
  }

  void take_mask(nb::handle value) {
    if (value.is_none()) return;
    options.mask = to_nest(EF_IMPORTED("eagerflow.keras._calls", "convert_inputs")(value));
  }

  void take_argument(nb::handle name, nb::handle value, bool positional) {
    if (!name && !to_python_) {
      fail(ErrorKind::Type, "'{}' got too many arguments. It takes: {}.", layer_.name(),
           layer_.call_parameters());
    }
    options.arguments.push_back({name ? std::string(to_text(name)) : std::string(),
                                 to_python_ ? carried(value) : value_from_python(value),
                                 positional});
    original_arguments.push_back(value);
  }

  /// Only tensors matter to the skeleton: a functional model has to replace them on each call.
  static Value carried(nb::handle value) {
    if (value.is_none()) return {};
    if (PyBool_Check(value.ptr())) return value.ptr() == Py_True;
    TensorObjects found;
    Nest nest = to_nest(value, kOnlyTensors, &found);
    return found.empty() ? Value(carry(value)) : Value(std::move(nest));
  }

  const Layer& layer_;
  bool to_python_;
};

Layer& layer_of(nb::handle self) {
  Layer*& layer = as_peer(self).layer;
  if (!layer) layer = dynamic_cast<Layer*>(as_peer(self).object);
  if (!layer) fail(ErrorKind::Type, "Expected a layer, but got a {}.", class_name(self));
  return *layer;
}

nb::object call_layer_with(PyObject* self, const CallArguments& arguments) {
  Layer& layer = layer_of(self);
  const PythonCall call(layer, call_signature(self, layer), layer.overridden(kPythonCallMethod),
                        arguments);
  return wrap(layer(call.inputs, call.options), &call.tensors);
}

PyObject* call_layer_slot(PyObject* self, PyObject* args, PyObject* kwargs);

PyObject* vectorcall_layer(PyObject* self, PyObject* const* stack, size_t count, PyObject* names) {
  if (Py_TYPE(self)->tp_call != call_layer_slot) {  // the class has got a __call__ since
    as_peer(self).vectorcall = nullptr;
    return PyObject_Vectorcall(self, stack, count, names);
  }
  return guarded([&] {
    const RecursionGuard guard(" while calling a layer");
    return call_layer_with(self, {stack, static_cast<size_t>(PyVectorcall_NARGS(count)), names});
  });
}

/// Later calls are vectorcalls, which need no tuple or dict. Before Python 3.12, a class does not
/// inherit that protocol.
PyObject* call_layer_slot(PyObject* self, PyObject* args, PyObject* kwargs) {
  if (PyTypeObject* type = Py_TYPE(self); type->tp_call == call_layer_slot) {
    type->tp_vectorcall_offset = offsetof(Peer, vectorcall);
    type->tp_flags |= Py_TPFLAGS_HAVE_VECTORCALL;
    as_peer(self).vectorcall = vectorcall_layer;
  }
  return guarded([&] { return call_layer_with(self, {args, kwargs}); });
}

/// Layer.call: the C++ class's computation, outside the skeleton.
nb::object call_builtin(Layer& layer, nb::handle args, nb::handle kwargs) {
  if (!PyTuple_Check(args.ptr()) || !PyDict_Check(kwargs.ptr())) {
    fail(ErrorKind::Type, "layer_call: expected a tuple and a dict.");
  }
  PythonCall call(layer, builtin_signature(layer), false, {args.ptr(), kwargs.ptr()});
  CallOptions& options = call.options;
  const TrainingScope mode(options.training);
  options.training = TrainingScope::current();
  if (options.mask.is_none()) options.mask = masks_of(call.inputs);
  layer.ensure_built(shapes_of(call.inputs), options);
  return wrap(layer.call(call.inputs, options), &call.tensors);
}

/// The arguments of a vectorcall.
class CallStack {
 public:
  explicit CallStack(nb::handle self) { positional_.push_back(nb::borrow(self)); }

  /// Not counting `self`.
  long positional_count() const { return static_cast<long>(positional_.size()) - 1; }
  void add(nb::object value) { positional_.push_back(std::move(value)); }
  void add(nb::handle name, nb::object value) {
    names_.push_back(nb::borrow(name));
    named_.push_back(std::move(value));
  }

  nb::object call(Method& method) const {
    SmallVector<PyObject*, 8> stack;
    for (const nb::object& value : positional_) stack.push_back(value.ptr());
    for (const nb::object& value : named_) stack.push_back(value.ptr());
    nb::object names;
    if (!names_.empty()) names = checked(PyTuple_New(static_cast<Py_ssize_t>(names_.size())));
    for (size_t i = 0; i < names_.size(); ++i) {
      PyTuple_SET_ITEM(names.ptr(), i, names_[i].inc_ref().ptr());
    }
    return checked(
        PyObject_VectorcallMethod(name_of(method), stack.data(), positional_.size(), names.ptr()));
  }

 private:
  SmallVector<nb::object, 4> positional_, names_, named_;
};

}  // namespace

Nest call_python_layer(Layer& layer, Method& method, const Nest& inputs,
                       const CallOptions& options) {
  static constinit Method training_keyword{"training"};
  static constinit Method mask_keyword{"mask"};
  const nb::handle self = peer_handle(layer);
  const auto* origin = static_cast<const PythonCall*>(options.host_call);
  TensorObjects* seen = origin ? &origin->tensors : nullptr;
  const CallSignature signature =
      &method == &kCallPeer ? method_signature(self, method) : call_signature(self, layer);

  // With no word from the caller, the default in call()'s signature goes for nested layers too.
  const std::optional<bool> training =
      options.training ? options.training : signature.training_default();
  const TrainingScope mode(training);
  bool owes_training = signature.training_at() != CallSignature::kNotTaken &&
                       (training || signature.needs_training());
  bool owes_mask = signature.mask_at() != CallSignature::kNotTaken &&
                   (!options.mask.is_none() || signature.needs_mask());
  const auto training_object = [&] { return Convert<std::optional<bool>>::to(training); };

  CallStack stack(self);
  if (!origin || origin->has_inputs) {
    const bool untouched = origin && origin->original_inputs && &inputs == &origin->inputs;
    stack.add(untouched ? nb::borrow(origin->original_inputs) : wrap(inputs, seen));
  }
  for (size_t i = 0; i < options.arguments.size(); ++i) {
    const Argument& argument = options.arguments[i];
    nb::object value =
        origin ? nb::borrow(origin->original_arguments[i]) : value_to_python(argument.value);
    if (!argument.positional) {
      stack.add(Convert<std::string_view>::to(argument.name), std::move(value));
      continue;
    }
    for (long at = stack.positional_count();
         at == signature.training_at() || at == signature.mask_at(); ++at) {
      const bool is_training = at == signature.training_at();
      stack.add(is_training ? training_object() : wrap(options.mask));
      (is_training ? owes_training : owes_mask) = false;
    }
    stack.add(std::move(value));
  }
  if (owes_training) stack.add(name_of(training_keyword), training_object());
  if (owes_mask) stack.add(name_of(mask_keyword), wrap(options.mask));
  return to_nest(stack.call(method), kArrays | kVariables, seen);
}

EF_BINDINGS_IN_ORDER(layer_call, -18) {
  const PyType_Slot slots[] = {slot(Py_tp_call, call_layer_slot), slot(Py_tp_base, peer_class)};
  const nb::handle layer_class = as_handle(make_class(
      "eagerflow._core.LayerBase", sizeof(Peer), Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots));
  m.attr("LayerBase") = layer_class;
  mark_forwarding(layer_class.attr("__dict__")["__call__"]);

  def(m, "layer_call(layer, args, kwargs)", "Runs the C++ class's call().", &call_builtin);
  def_property(
      as_handle(tensor_class), "_keras_mask", "The mask that a layer attached, or None.",
      [](const Tensor& self) { return self.annotation(Annotation::Mask); },
      [](nb::handle self, std::optional<Tensor> mask) {
        if (is_tensor(self))
          unbox<Tensor>(self).annotate(Annotation::Mask, mask.value_or(Tensor()));
      });
}

}  // namespace ef::python
