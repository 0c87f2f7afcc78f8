// The Python type of what def() binds.
//
// nanobind instantiates a template for every function that it binds, and builds every default value
// at import. With hundreds of ops, that would dominate both the build and the import. Here one type
// serves all functions, and a signature is parsed (by _signatures.py) when it is first needed.
#include <cstring>

#include "core/fail.h"
#include "core/internal.h"
#include "eagerflow/runtime/context.h"
#include "origins.h"

namespace ef::python {
namespace {

constexpr int kMaxParameters = 32;

struct BoundParameter {
  nb::object name;
  /// Null if the parameter is required.
  nb::object default_value;
  /// '~', '?', '!' or ' ', as def() describes them.
  char mark;
};

struct ParsedSignature {
  /// A Python function with this signature, which returns its arguments in a tuple. It handles
  /// `*args` and `**kwargs`, and raises Python's own errors for a wrong call.
  nb::object binder;
  std::vector<BoundParameter> parameters;
  /// How many may be given by position; -1 if only the binder can tell.
  Py_ssize_t positional = 0;
  /// These have a bit for each C++ parameter.
  uint32_t shared_dtype = 0;
  uint32_t optional_tensors = 0;
};

struct BoundFunction {
  PyObject header;
  vectorcallfunc vectorcall;
  const char* signature;
  const char* doc;
  const FunctionType* type;
  FunctionType::Erased function;
  const ParsedSignature* parsed;
  /// The class whose method this is, or null.
  PyObject* owner;
  PyObject* weak_references;
};

BoundFunction& as_bound(PyObject* self) { return *reinterpret_cast<BoundFunction*>(self); }

nb::str name_in(const char* signature) { return nb::str(signature, std::strcspn(signature, "(")); }

nb::object qualified_name(const BoundFunction& function) {
  const nb::str name = name_in(function.signature);
  if (!function.owner) return name;
  return nb::str("{}.{}").format(nb::handle(function.owner).attr("__name__"), name);
}

[[gnu::noinline]] void parse_signature(BoundFunction& function) {
  const nb::object fields = EF_IMPORTED("eagerflow._signatures", "parse")(
      function.signature, qualified_name(function), function.type->arity);
  ParsedSignature parsed{fields[0], {}, to_integer(fields[1]), function.type->shared_dtype};
  uint32_t bit = 1;
  for (nb::handle entry : nb::object(fields[2])) {
    const char mark = to_text(entry[1])[0];
    const nb::object default_value = nb::len(entry) > 2 ? nb::object(entry[2]) : nb::object();
    parsed.parameters.push_back({entry[0], default_value, mark});
    if (mark == '?' || mark == '!') continue;
    if (mark == '~') parsed.shared_dtype |= bit;
    if (default_value.is_none()) parsed.optional_tensors |= bit & function.type->tensors;
    bit <<= 1;
  }
  if (!function.parsed) function.parsed = new ParsedSignature(std::move(parsed));
}

const ParsedSignature& signature_of(BoundFunction& function) {
  if (!function.parsed) parse_signature(function);
  return *function.parsed;
}

/// Gives each parameter its argument or default. False if the call is one for the binder.
bool match_arguments(const ParsedSignature& signature, PyObject* const* arguments, Py_ssize_t count,
                     PyObject* keywords, PyObject** matched) {
  if (count > signature.positional) return false;
  const Py_ssize_t keyword_count = keywords ? PyTuple_GET_SIZE(keywords) : 0;
  Py_ssize_t keywords_used = 0;
  for (Py_ssize_t i = 0; i < count; ++i) matched[i] = arguments[i];
  for (size_t i = count; i < signature.parameters.size(); ++i) {
    const BoundParameter& parameter = signature.parameters[i];
    matched[i] = parameter.default_value.ptr();
    for (Py_ssize_t k = 0; k < keyword_count; ++k) {
      if (PyTuple_GET_ITEM(keywords, k) != parameter.name.ptr()) continue;
      matched[i] = arguments[count + k];
      ++keywords_used;
    }
    if (!matched[i]) return false;
  }
  return keywords_used == keyword_count;
}

/// Replaces the arguments in `mask` by tensors of one dtype, which `converted` keeps alive.
void share_dtype(const FunctionType& type, uint32_t mask, PyObject** arguments,
                 TensorObjects& converted) {
  std::optional<DType> dtype;
  uint32_t others = 0;
  for (; mask; mask &= mask - 1) {
    const int i = __builtin_ctz(mask);
    if (!arguments[i] || arguments[i] == Py_None) continue;
    if (const std::optional<DType> own = dtype_if_tensor(arguments[i])) {
      if (!dtype) dtype = own;
    } else if (!(type.shared_dtype >> i & 1) || !is_plain_number(arguments[i])) {
      others |= 1U << i;
    }
  }
  for (; others; others &= others - 1) {
    PyObject*& argument = arguments[__builtin_ctz(others)];
    Tensor tensor = to_tensor(argument, dtype);
    dtype = tensor.dtype();
    argument = converted.emplace_back(wrap(std::move(tensor))).ptr();
  }
}

/// The graph of a symbolic argument that comes with a variable. It has to take all of the op's
/// steps, or one that touches only the variable would be computed now, once and for all.
GraphBuilder* builder_for_variables(const FunctionType& type, PyObject* const* arguments) {
  GraphBuilder* builder = nullptr;
  bool has_variable = false;
  for (uint32_t mask = type.tensors; mask; mask &= mask - 1) {
    PyObject* argument = arguments[__builtin_ctz(mask)];
    if (!argument) continue;
    if (!is_tensor(argument)) {
      has_variable = has_variable || is_variable(argument);
    } else if (SymbolicValue* value = unbox<Tensor>(argument).symbolic_value()) {
      builder = &value->builder();
    }
  }
  return builder && has_variable && !current_graph() && !inside_step() ? builder : nullptr;
}

void require_default(const BoundFunction& function, const BoundParameter& parameter,
                     nb::handle argument) {
  if (argument.is(parameter.default_value)) return;
  if (!parameter.default_value.is_none() && argument.equal(parameter.default_value)) return;
  fail(ErrorKind::NotImplemented, "{}: {}={} is not implemented.",
       to_text(qualified_name(function)), to_text(parameter.name), nb::repr(argument).c_str());
}

PyObject* call_on_tensors(PyObject* self, PyObject* const* arguments, size_t count_and_flag,
                          PyObject* keywords) noexcept {
  return guarded([&] {
    BoundFunction& function = as_bound(self);
    const ParsedSignature& signature = signature_of(function);
    const Py_ssize_t count = PyVectorcall_NARGS(count_and_flag);
    PyObject* passed[kMaxParameters];
    PyObject* const* matched = passed;
    nb::object bound;
    if (!match_arguments(signature, arguments, count, keywords, passed)) {
      bound = checked(PyObject_Vectorcall(signature.binder.ptr(), arguments, count, keywords));
      matched = PySequence_Fast_ITEMS(bound.ptr());
    }

    int position = 0;
    for (const BoundParameter& parameter : signature.parameters) {
      PyObject* argument = *matched++;
      if (parameter.mark == '!') {
        require_default(function, parameter, argument);
      } else if (parameter.mark != '?') {
        const bool absent = argument == Py_None && (signature.optional_tensors >> position & 1);
        passed[position++] = absent ? nullptr : argument;
      }
    }
    TensorObjects converted;
    share_dtype(*function.type, signature.shared_dtype, passed, converted);
    std::optional<GraphScope> scope;
    if (GraphBuilder* builder = builder_for_variables(*function.type, passed))
      scope.emplace(builder);
    nb::object result = function.type->invoke(function.function, passed);
    if (is_symbolic_result(result.ptr())) note_origin(self, arguments, count, keywords, result);
    return result;
  });
}

/// A ragged or sparse tensor refuses to become a plain one, and only then is its form of the op
/// looked for, so that ordinary calls pay nothing for it.
PyObject* call_bound(PyObject* self, PyObject* const* arguments, size_t count_and_flag,
                     PyObject* keywords) noexcept {
  PyObject* result = call_on_tensors(self, arguments, count_and_flag, keywords);
  if (result || !PyErr_ExceptionMatches(PyExc_TypeError)) return result;
  return guarded([&] {
    nb::python_error error;
    if (!error.matches(EF_IMPORTED("eagerflow._composite", "NotPlainError")))
      throw std::move(error);
    const nb::object form = EF_IMPORTED("eagerflow._composite_ops", "form_of")(nb::handle(self));
    return checked(PyObject_Vectorcall(form.ptr(), arguments, count_and_flag, keywords));
  });
}

/// For the type stub: the result's annotation, and each parameter's (None if it is dropped).
nb::object annotations_of(BoundFunction& function) {
  const FunctionType::Annotation* annotation = function.type->annotations;
  nb::dict annotations;
  annotations["return"] = (*annotation++)(false).c_str();
  for (const BoundParameter& parameter : signature_of(function).parameters) {
    if (parameter.mark == '?' || parameter.mark == '!') continue;
    annotations[parameter.name] = (*annotation++)(true).c_str();
  }
  return annotations;
}

template <nb::object (*Get)(BoundFunction&)>
PyGetSetDef function_attribute(const char* name) {
  return {name, [](PyObject* self, void*) { return guarded([&] { return Get(as_bound(self)); }); }};
}

nb::object plain_name_of(BoundFunction& function) { return name_in(function.signature); }
nb::object qualified_name_of(BoundFunction& function) { return qualified_name(function); }
nb::object doc_of(BoundFunction& function) { return nb::str(function.doc); }
nb::object inspect_signature_of(BoundFunction& function) {
  return EF_IMPORTED("inspect", "signature")(signature_of(function).binder);
}

PyObject* bind_to_instance(PyObject* self, PyObject* instance, PyObject* /*type*/) {
  return instance && instance != Py_None ? PyMethod_New(self, instance) : Py_NewRef(self);
}

PyObject* bound_function_repr(PyObject* self) {
  return guarded([&] { return nb::str("<function {}>").format(qualified_name(as_bound(self))); });
}

/// A name tells pickle and copy that this is a global.
PyObject* reduce_bound_function(PyObject* self, PyObject* /*unused*/) {
  return guarded([&] { return qualified_name(as_bound(self)); });
}

void free_bound_function(PyObject* self) {
  if (as_bound(self).weak_references) PyObject_ClearWeakRefs(self);
  delete as_bound(self).parsed;
  free_instance(self);
}

PyTypeObject* make_function_class() {
  static PyMemberDef members[] = {
      {"__vectorcalloffset__", T_PYSSIZET, offsetof(BoundFunction, vectorcall), READONLY},
      {"__weaklistoffset__", T_PYSSIZET, offsetof(BoundFunction, weak_references), READONLY},
      {}};
  static PyGetSetDef attributes[] = {function_attribute<plain_name_of>("__name__"),
                                     function_attribute<qualified_name_of>("__qualname__"),
                                     function_attribute<doc_of>("__doc__"),
                                     function_attribute<inspect_signature_of>("__signature__"),
                                     function_attribute<annotations_of>("_annotations"),
                                     {}};
  static PyMethodDef methods[] = {{"__reduce__", reduce_bound_function, METH_NOARGS}, {}};
  const PyType_Slot slots[] = {
      slot(Py_tp_call, PyVectorcall_Call),   slot(Py_tp_descr_get, bind_to_instance),
      slot(Py_tp_repr, bound_function_repr), slot(Py_tp_dealloc, free_bound_function),
      slot(Py_tp_members, members),          slot(Py_tp_getset, attributes),
      slot(Py_tp_methods, methods)};
  return make_class("eagerflow._core.function", sizeof(BoundFunction),
                    Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_METHOD_DESCRIPTOR |
                        Py_TPFLAGS_DISALLOW_INSTANTIATION | Py_TPFLAGS_IMMUTABLETYPE,
                    slots);
}

}  // namespace

nb::object make_function(const char* signature, const char* doc, const FunctionType& type,
                         FunctionType::Erased function) {
  static PyTypeObject* const function_class = make_function_class();
  nb::object object = checked(PyType_GenericAlloc(function_class, 0));
  BoundFunction& bound = as_bound(object.ptr());
  bound = {bound.header, call_bound, signature, doc, &type, function};
  return object;
}

void add_function(nb::handle scope, const char* signature, const char* doc,
                  const FunctionType& type, FunctionType::Erased function) {
  const nb::object object = make_function(signature, doc, type, function);
  if (PyType_Check(scope.ptr())) as_bound(object.ptr()).owner = scope.ptr();
  nb::setattr(scope, name_in(signature), object);
}

void add_property(nb::handle type, const char* name, nb::handle getter, nb::handle setter) {
  nb::setattr(type, name, as_handle(&PyProperty_Type)(getter, setter));
}

}  // namespace ef::python
