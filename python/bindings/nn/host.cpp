// How C++ objects reach their Python peers.
#include <unordered_set>

#include "nn/peer.h"

namespace ef::python {
namespace {

/// They are kept for the life of the process, so their addresses are never reused.
auto& forwarding_functions = *new std::unordered_set<PyObject*>;

nb::object call_with_values(void* peer, Method& method, std::span<const Value> arguments) {
  SmallVector<nb::object, 6> owned;
  SmallVector<PyObject*, 8> stack{static_cast<PyObject*>(peer)};
  for (const Value& argument : arguments) {
    stack.push_back(owned.emplace_back(value_to_python(argument)).ptr());
  }
  if (&method == &kCallPeer) {
    return checked(PyObject_Vectorcall(stack[0], stack.data() + 1, arguments.size(), nullptr));
  }
  return checked(PyObject_VectorcallMethod(name_of(method), stack.data(), stack.size(), nullptr));
}

class PythonObjectHost final : public ObjectHost {
 public:
  // Once the interpreter is shutting down, peers are left as they are.
  void retain(void* peer) noexcept override {
    if (!Py_IsInitialized()) return;
    const HoldGil gil;
    Py_INCREF(static_cast<PyObject*>(peer));
  }
  void release(void* peer) noexcept override {
    if (!Py_IsInitialized()) return;
    const HoldGil gil;
    Py_DECREF(static_cast<PyObject*>(peer));
  }

  std::string class_name(void* peer) override {
    const HoldGil gil;
    const nb::handle self = static_cast<PyObject*>(peer);
    if (!object_of(self) && nb::hasattr(self, "__name__"))
      return nb::str(self.attr("__name__")).c_str();
    const std::string name = Py_TYPE(static_cast<PyObject*>(peer))->tp_name;
    return name.substr(name.rfind('.') + 1);
  }

  bool overrides(void* peer, Method& method) override {
    const HoldGil gil;
    PyObject* function = find_method(static_cast<PyObject*>(peer), method);
    if (!function || function == method.host_forwarder) return false;
    if (!forwarding_functions.contains(function)) return true;
    method.host_forwarder = function;
    return false;
  }

  Value call(void* peer, Method& method, std::span<const Value> arguments) override {
    const HoldGil gil;
    return value_from_python(call_with_values(peer, method, arguments));
  }

  Nest call_for_tensors(void* peer, Method& method, std::span<const Value> arguments) override {
    const HoldGil gil;
    return to_nest(call_with_values(peer, method, arguments), kArrays | kVariables | kScalars);
  }

  void list_members(void* peer, bool sorted, std::vector<Member>& members) override {
    const HoldGil gil;
    const nb::handle self = static_cast<PyObject*>(peer);
    if (object_of(self)) find_members(as_peer(self), sorted, members);
  }

  Nest call_layer(Layer& layer, Method& method, const Nest& inputs,
                  const CallOptions& options) override {
    const HoldGil gil;
    return call_python_layer(layer, method, inputs, options);
  }

  Tensor call_initializer(void* peer, const Shape& shape, DType dtype) override {
    const HoldGil gil;
    const nb::handle call = EF_IMPORTED("eagerflow.keras._calls", "call_initializer");
    return to_tensor_like(call(nb::handle(static_cast<PyObject*>(peer)), shape, dtype), dtype);
  }

  void build_layer(Layer& layer, const Value& shapes, const CallOptions& options) override {
    const HoldGil gil;
    nb::dict others;
    for (const Argument& argument : options.arguments) {
      if (argument.value.kind() != Value::Kind::Tensors) continue;
      others[argument.name.c_str()] = value_to_python(shapes_of(argument.value.as_nest()));
    }
    EF_IMPORTED("eagerflow.keras._calls", "call_build")
    (peer_handle(layer), value_to_python(shapes), others);
  }
};

}  // namespace

PyObject* name_of(Method& method) {
  if (!method.host_name) {
    method.host_name = checked(PyUnicode_InternFromString(method.name)).release().ptr();
  }
  return static_cast<PyObject*>(method.host_name);
}

PyObject* find_method(PyObject* peer, Method& method) {
  PyObject* name = name_of(method);
  // As in Python itself, __call__ is looked for on the class only.
  if (&method != &kCallPeer && object_of(peer)) {
    PyObject* dict = as_peer(peer).dict;
    PyObject* patch = dict && PyDict_GET_SIZE(dict) > 0 ? PyDict_GetItem(dict, name) : nullptr;
    if (patch) return patch;
  }
  return _PyType_Lookup(Py_TYPE(peer), name);
}

void mark_forwarding(nb::handle function) { forwarding_functions.insert(function.inc_ref().ptr()); }

EF_BINDINGS_IN_ORDER(object_host, -20) {
  set_object_host(*new PythonObjectHost);
  def(m, "mark_forwarding(function)", "Says that a method only runs C++, and overrides nothing.",
      &mark_forwarding);
}

}  // namespace ef::python
