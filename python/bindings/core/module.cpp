// The extension's entry point, and how C++ errors become Python's.
#include <cstring>

#include "core/internal.h"
#include "eagerflow/core/error.h"

namespace ef::python {
namespace {

Registration* first_registration = nullptr;
/// A nanobind function that rethrows, which is the way to nanobind's exception translators.
nb::handle rethrower;

nb::object exception_for(ErrorKind kind, const char* text) {
  const nb::object message = checked(
      PyUnicode_DecodeUTF8(text, static_cast<Py_ssize_t>(std::strlen(text)), "backslashreplace"));
  const auto op_error = [&](const char* name) {
    return nb::module_::import_("eagerflow.errors").attr(name)(nb::none(), nb::none(), message);
  };
  const auto builtin = [&](nb::handle type) { return type(message); };
  // clang-format off
  switch (kind) {
    case ErrorKind::InvalidArgument: return op_error("InvalidArgumentError");
    case ErrorKind::OutOfRange: return op_error("OutOfRangeError");
    case ErrorKind::FailedPrecondition: return op_error("FailedPreconditionError");
    case ErrorKind::NotFound: return op_error("NotFoundError");
    case ErrorKind::DataLoss: return op_error("DataLossError");
    case ErrorKind::ResourceExhausted: return op_error("ResourceExhaustedError");
    case ErrorKind::Unimplemented: return op_error("UnimplementedError");
    case ErrorKind::Internal: return op_error("InternalError");
    case ErrorKind::Value: return builtin(PyExc_ValueError);
    case ErrorKind::Type: return builtin(PyExc_TypeError);
    case ErrorKind::Index: return builtin(PyExc_IndexError);
    case ErrorKind::Key: return builtin(PyExc_KeyError);
    case ErrorKind::Lookup: return builtin(PyExc_LookupError);
    case ErrorKind::Attribute: return builtin(PyExc_AttributeError);
    case ErrorKind::NotImplemented: return builtin(PyExc_NotImplementedError);
    case ErrorKind::Runtime: break;
  }
  // clang-format on
  return builtin(PyExc_RuntimeError);
}

void translate_error(const std::exception_ptr& thrown, void* /*payload*/) {
  const auto raise = [](ErrorKind kind, const char* message) {
    const nb::object exception = exception_for(kind, message);
    PyErr_SetObject(exception.type().ptr(), exception.ptr());
  };
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    raise(error.kind(), error.what());
  } catch (const std::bad_alloc&) {
    raise(ErrorKind::ResourceExhausted, "out of memory.");
  } catch (const nb::cast_error&) {
    PyErr_SetString(PyExc_TypeError, "a value does not have the type that is needed here.");
  } catch (nb::python_error& error) {
    error.restore();
  }
}

bool runs_before(const Registration& a, const Registration& b) {
  return a.order != b.order ? a.order < b.order : std::strcmp(a.family, b.family) < 0;
}

}  // namespace

Registration::Registration(const char* family, int order, void (*fill)(nb::module_&)) noexcept
    : family(family), order(order), fill(fill) {
  Registration** place = &first_registration;
  while (*place && runs_before(**place, *this)) place = &(*place)->next;
  next = std::exchange(*place, this);
}

void set_python_error() noexcept { Py_XDECREF(PyObject_CallNoArgs(rethrower.ptr())); }

nb::handle imported(const char* module, const char* name) {
  return nb::getattr(nb::module_::import_(module), name).release();
}

PyTypeObject* make_class(const char* name, size_t size, unsigned flags,
                         std::span<const PyType_Slot> slots) {
  std::vector<PyType_Slot> terminated(slots.begin(), slots.end());
  terminated.push_back({0, nullptr});
  PyType_Spec spec{name, static_cast<int>(size), 0, flags, terminated.data()};
  return reinterpret_cast<PyTypeObject*>(checked(PyType_FromSpec(&spec)).release().ptr());
}

PyTypeObject* make_class_with_dict(const char* name, size_t dict_offset, unsigned flags,
                                   std::vector<PyType_Slot> slots) {
  constexpr Py_ssize_t kPointer = sizeof(PyObject*);
  const auto offset = static_cast<Py_ssize_t>(dict_offset);
  PyMemberDef members[] = {{"__dictoffset__", T_PYSSIZET, offset, READONLY},
                           {"__weaklistoffset__", T_PYSSIZET, offset + kPointer, READONLY},
                           {}};
  static PyGetSetDef attributes[] = {{"__dict__", PyObject_GenericGetDict, PyObject_GenericSetDict},
                                     {}};
  slots.push_back(slot(Py_tp_members, members));
  slots.push_back(slot(Py_tp_getset, attributes));
  return make_class(name, offset + 2 * kPointer, flags, slots);
}

void free_instance(PyObject* self) {
  PyTypeObject* type = Py_TYPE(self);
  type->tp_free(self);
  Py_DECREF(type);
}

}  // namespace ef::python

NB_MODULE(_core, m) {
  using namespace ef::python;
  m.doc() = "The C++ library's Python interface. Use it through the names in `eagerflow`.";
  // Classes and cached imports are kept until the process ends.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate_error);
  rethrower = nb::cpp_function([] { throw; }).release();
  // After each family, how many names the module has. They are in the order of their definition.
  nb::list family_ends;
  for (const Registration* entry = first_registration; entry; entry = entry->next) {
    entry->fill(m);
    family_ends.append(nb::make_tuple(entry->family, PyDict_Size(PyModule_GetDict(m.ptr()))));
  }
  m.attr("__family_ends__") = family_ends;
}
