// The call path of tf.function, and concrete functions.

#include <Python.h>
#include <structmember.h>

#include <bit>

#include "core/fail.h"
#include "core/internal.h"
#include "eagerflow/graph/function.h"
#include "eagerflow/graph/graph.h"
#include "graph/structures.h"
#include "runtime/explain.h"

namespace ef::python {
namespace {

/// A method's object is a copy with another target, which shares the attributes and the log.
struct FunctionObject {
  PyObject header;
  PyObject* target;
  PyObject* dict;
  PyObject* weak_references;
  /// A capsule that owns `log`.
  PyObject* log_object;
  StepLog* log;
  bool has_signature;
};

FunctionObject& as_function_object(nb::handle self) {
  return *reinterpret_cast<FunctionObject*>(self.ptr());
}

PyTypeObject* function_base_class = nullptr;

const FunctionObject& initialized_function(nb::handle self) {
  if (!PyObject_TypeCheck(self.ptr(), function_base_class) || !as_function_object(self).target) {
    fail(ErrorKind::Type, "expected a tf.function whose __init__ has been called.");
  }
  return as_function_object(self);
}

/// Whether `wanted` holds for any leaf of nested lists, tuples and dicts.
bool any_leaf(PyObject* object, bool (*wanted)(PyObject*), int depth = 0) {
  constexpr int kMaxDepth = 100;
  if (is_tensor(object)) return wanted(object);
  if (depth == kMaxDepth) return true;  // it may hold itself, which to_nest() reports
  if (PyTuple_Check(object) || PyList_Check(object)) {
    for (Py_ssize_t i = 0; i < Py_SIZE(object); ++i) {
      if (any_leaf(PySequence_Fast_GET_ITEM(object, i), wanted, depth + 1)) return true;
    }
    return false;
  }
  if (!PyDict_Check(object)) return wanted(object);
  PyObject* value = nullptr;
  for (Py_ssize_t position = 0; PyDict_Next(object, &position, nullptr, &value);) {
    if (any_leaf(value, wanted, depth + 1)) return true;
  }
  return false;
}

bool is_array_argument(PyObject* leaf) { return !is_tensor(leaf) && is_numpy(leaf); }

bool may_need_result_conversion(PyObject* leaf) {
  return is_tensor(leaf) ? unbox<Tensor>(leaf).is_symbolic() : leaf != Py_None;
}

/// An argument without arrays stays the same object, so that the function may change it.
nb::object with_arrays_as_tensors(nb::handle argument) {
  if (!any_leaf(argument.ptr(), is_array_argument)) return nb::borrow(argument);
  TensorObjects seen;
  return wrap(to_nest(argument, kArrays, &seen), &seen);
}

/// Adds to `hash` all that would make TensorFlow trace a function again for this argument.
void hash_argument(PyObject* object, uint64_t& hash, int depth = 0) {
  constexpr int kMaxDepth = 20;
  const auto mix = [&](uint64_t value) {
    hash = (std::rotl(hash, 23) ^ value) * 0x9E3779B97F4A7C15;
  };
  if (is_tensor(object)) {
    const Tensor& tensor = unbox<Tensor>(object);
    mix(static_cast<uint64_t>(tensor.dtype()) + 1);
    for (const int64_t size : tensor.shape().values()) mix(size);
  } else if (depth < kMaxDepth && (PyTuple_Check(object) || PyList_Check(object))) {
    for (Py_ssize_t i = 0; i < Py_SIZE(object); ++i) {
      hash_argument(PySequence_Fast_GET_ITEM(object, i), hash, depth + 1);
    }
  } else if (depth < kMaxDepth && PyDict_Check(object)) {
    PyObject* key = nullptr;
    PyObject* value = nullptr;
    for (Py_ssize_t position = 0; PyDict_Next(object, &position, &key, &value);) {
      hash_argument(key, hash, depth + 1);
      hash_argument(value, hash, depth + 1);
    }
  } else if (PyBool_Check(object) || PyLong_CheckExact(object) || PyFloat_CheckExact(object) ||
             PyUnicode_CheckExact(object)) {
    mix(PyObject_Hash(object));
  }
  mix(reinterpret_cast<uintptr_t>(Py_TYPE(object)));
}

/// A saved model gets a graph for each kind of call that was made. `_calls` has, under the id of
/// a method's object or of None, a dict of those by their hashes. Only a new kind runs Python.
void note_call(nb::handle self, nb::handle args, nb::handle kwargs) {
  constexpr Py_ssize_t kMostKinds = 32;
  static PyObject* const calls_name = PyUnicode_InternFromString("_calls");
  const FunctionObject& function = as_function_object(self);
  PyObject* calls = function.dict ? PyDict_GetItem(function.dict, calls_name) : nullptr;
  if (!calls || !PyDict_Check(calls)) return;
  PyObject* owner = PyMethod_Check(function.target) ? PyMethod_GET_SELF(function.target) : Py_None;
  PyObject* kinds = PyDict_GetItem(calls, checked(PyLong_FromVoidPtr(owner)).ptr());
  if (kinds && PyDict_Size(kinds) >= kMostKinds) return;
  uint64_t hash = 0;
  hash_argument(args.ptr(), hash);
  if (kwargs) hash_argument(kwargs.ptr(), hash);
  const nb::int_ key(hash);
  if (kinds && PyDict_GetItem(kinds, key.ptr())) return;
  self.attr("_note_call")(key, args, kwargs ? kwargs : nb::none());
}

nb::object call_target(nb::handle self, nb::object args, nb::object kwargs) {
  const FunctionObject& function = as_function_object(self);
  if (function.has_signature) {
    const nb::object conformed = self.attr("_conform")(args, kwargs ? kwargs : nb::dict());
    args = conformed[0];
    kwargs = conformed[1];
  }
  if (any_leaf(args.ptr(), is_array_argument)) {
    nb::list converted;
    for (nb::handle argument : args) converted.append(with_arrays_as_tensors(argument));
    args = checked(PyList_AsTuple(converted.ptr()));
  }
  if (kwargs && any_leaf(kwargs.ptr(), is_array_argument)) {
    nb::dict converted;
    for (auto [name, argument] : nb::borrow<nb::dict>(kwargs)) {
      converted[name] = with_arrays_as_tensors(argument);
    }
    kwargs = converted;
  }
  if (!function.has_signature) note_call(self, args, kwargs);
  return checked(PyObject_Call(function.target, args.ptr(), kwargs.ptr()));
}

nb::object with_results_as_tensors(nb::object result) {
  if (!any_leaf(result.ptr(), may_need_result_conversion)) return result;
  TensorObjects seen;
  const Nest results = to_nest(result, kArrays | kVariables | kScalars, &seen);
  return wrap(results.map([](const Tensor& x) { return SymbolicBindings::resolve(x); }), &seen);
}

PyObject* call_function_object(PyObject* self, PyObject* args, PyObject* kwargs) {
  return guarded([&] {
    const FunctionObject& function = initialized_function(self);
    const auto call = [&] { return call_target(self, nb::borrow(args), nb::borrow(kwargs)); };
    if (current_graph() && Graph::current()->role() == Graph::Role::Session) {
      // As one node, its effects run whenever any of its results is fetched.
      return wrap(ConcreteFunction({}, [&](Inputs) { return to_carried(call()); }).call({}));
    }
    const CallPathRoot root;
    return call_inside<FunctionScope>([&] { return with_results_as_tensors(call()); },
                                      function.log);
  });
}

PyObject* bind_function_object(PyObject* self, PyObject* instance, PyObject* owner) {
  const FunctionObject& function = as_function_object(self);
  const descrgetfunc bind = function.target ? Py_TYPE(function.target)->tp_descr_get : nullptr;
  if (!bind || !instance || instance == Py_None) return Py_NewRef(self);
  return guarded([&] {
    nb::object result = checked(Py_TYPE(self)->tp_alloc(Py_TYPE(self), 0));
    FunctionObject& method = as_function_object(result);
    method.target = checked(bind(function.target, instance, owner)).release().ptr();
    method.dict = Py_XNewRef(function.dict);
    method.log_object = Py_NewRef(function.log_object);
    method.log = function.log;
    method.has_signature = function.has_signature;
    return result;
  });
}

int traverse_function_object(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  Py_VISIT(as_function_object(self).target);
  Py_VISIT(as_function_object(self).dict);
  return 0;
}

int clear_function_object(PyObject* self) {
  Py_CLEAR(as_function_object(self).target);
  Py_CLEAR(as_function_object(self).dict);
  return 0;
}

void free_function_object(PyObject* self) {
  PyObject_GC_UnTrack(self);
  if (as_function_object(self).weak_references) PyObject_ClearWeakRefs(self);
  clear_function_object(self);
  Py_XDECREF(as_function_object(self).log_object);
  free_instance(self);
}

void initialize_function_object(nb::handle self, nb::handle target, bool has_signature) {
  if (!PyObject_TypeCheck(self.ptr(), function_base_class) || as_function_object(self).log) {
    fail(ErrorKind::Type, "Function: __init__ needs a new function.");
  }
  FunctionObject& function = as_function_object(self);
  function.log = new StepLog();
  const auto free_log = [](void* log) noexcept { delete static_cast<StepLog*>(log); };
  function.log_object = nb::capsule(function.log, free_log).release().ptr();
  function.target = target.inc_ref().ptr();
  function.has_signature = has_signature;
}

void bind_function_base(nb::module_& m) {
  static char doc[] = "Calls `python_function` inside a compiled step.";
  static PyMemberDef members[] = {
      {"python_function", T_OBJECT_EX, offsetof(FunctionObject, target), READONLY},
      {"__dictoffset__", T_PYSSIZET, offsetof(FunctionObject, dict), READONLY},
      {"__weaklistoffset__", T_PYSSIZET, offsetof(FunctionObject, weak_references), READONLY},
      {}};
  static PyGetSetDef attributes[] = {{"__dict__", PyObject_GenericGetDict, PyObject_GenericSetDict},
                                     {}};
  const PyType_Slot slots[] = {slot(Py_tp_doc, doc),
                               slot(Py_tp_new, PyType_GenericNew),
                               slot(Py_tp_call, call_function_object),
                               slot(Py_tp_descr_get, bind_function_object),
                               slot(Py_tp_traverse, traverse_function_object),
                               slot(Py_tp_clear, clear_function_object),
                               slot(Py_tp_dealloc, free_function_object),
                               slot(Py_tp_members, members),
                               slot(Py_tp_getset, attributes)};
  function_base_class = make_class("eagerflow._core.FunctionBase", sizeof(FunctionObject),
                                   Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC, slots);
  m.attr("FunctionBase") = as_handle(function_base_class);
  def(as_handle(function_base_class), "__init__(self, target, has_signature)",
      "With `has_signature`, each call's arguments first pass through `_conform(args, kwargs)`.",
      &initialize_function_object);
  def(as_handle(function_base_class), "_explanation(self)", "The report on its last step.",
      [](nb::handle self) { return explanation_of(*initialized_function(self).log); });
}

ConcreteFunction trace_python_function(nb::handle body, nb::handle specs) {
  std::vector<TensorSpec> inputs;
  for (nb::handle spec : specs) {
    const TensorType type = to_tensor_type(spec);
    inputs.push_back({type.shape, type.dtype, Convert<std::string>::from(spec.attr("name"))});
  }
  return {inputs, [&](Inputs values) { return to_carried(body(Convert<Inputs>::to(values))); }};
}

}  // namespace

EF_BINDINGS_IN_ORDER(graph_function, -10) {
  bind_function_base(m);
  def(m, "executing_eagerly()",
      "False inside `tf.function` and dataset transformations, and while graphs are built. A "
      "tensor's value can be read either way.",
      &executing_eagerly);

  const nb::class_<ConcreteFunction> traced(m, "TracedFunction", "A function's graph.");
  def(m, "trace_function(body, specs)", "Traces `body`, which takes a list of placeholders.",
      &trace_python_function);
  def(traced, "call(self, arguments)", "Runs the graph on a list of tensors.",
      [](const ConcreteFunction& self, Inputs arguments) { return self.call(arguments); });
  def_property(traced, "inputs", "The placeholders.",
               [](const ConcreteFunction& self) { return self.program()->inputs(); });
  def_property(traced, "outputs", "The results, as symbolic tensors.",
               [](const ConcreteFunction& self) { return self.outputs(); });
  def_property(traced, "variables", "The variables that the graph reads.",
               [](const ConcreteFunction& self) { return self.program()->variables(); });
  def(traced, "explanation(self)", "The report on its last step.",
      [](const ConcreteFunction& self) { return explanation_of(self.log()); });
}

}  // namespace ef::python
