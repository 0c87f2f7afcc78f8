// What the files of this folder share.
#pragma once

#include "bindings.h"
#include "eagerflow/runtime/step.h"

// This one needs Python.h before it.
#include <structmember.h>

namespace ef::python {

/// Takes over the result of a Python API call, and throws if it failed.
inline nb::object checked(PyObject* result) {
  if (!result) throw nb::python_error();
  return nb::steal(result);
}

/// `module.name`, kept for the life of the process.
nb::handle imported(const char* module, const char* name);
/// The same, looked up once for each place that names it. The GIL guards the cache: the lock of a
/// function's static would deadlock with an import that lets another thread run.
#define EF_IMPORTED(module, name)                 \
  [] {                                            \
    static nb::handle cached;                     \
    if (!cached) cached = imported(module, name); \
    return cached;                                \
  }()

/// Made before a step opens. While it lives, Host::call_path() leaves out the frames that were open
/// before it, so the step's seeded ops go on drawing from the same streams wherever it is run from.
class CallPathRoot {
 public:
  CallPathRoot() {
    if (!inside_step()) frame = PyEval_GetFrame();
  }
  CallPathRoot(const CallPathRoot&) = delete;
  CallPathRoot& operator=(const CallPathRoot&) = delete;
  ~CallPathRoot() { frame = outer_; }

  static inline thread_local const PyFrameObject* frame = nullptr;

 private:
  const PyFrameObject* outer_ = frame;
};

/// Runs the body of a hand-written slot, which returns a Python object.
template <class Body>
PyObject* guarded(const Body& body) noexcept {
  try {
    return nb::object(body()).release().ptr();
  } catch (...) {
    set_python_error();
    return nullptr;
  }
}

template <class Function>
PyType_Slot slot(int id, Function* function) {
  return {id, reinterpret_cast<void*>(function)};
}

/// A class of the extension, from slots that need no terminator.
PyTypeObject* make_class(const char* name, size_t size, unsigned flags,
                         std::span<const PyType_Slot> slots);
inline nb::handle as_handle(PyTypeObject* type) { return reinterpret_cast<PyObject*>(type); }
/// Ends a tp_dealloc.
void free_instance(PyObject* self);

/// The layout of an object that also takes attributes and weak references.
template <class T>
struct Attributed {
  Boxed<T> boxed;
  PyObject* dict;
  PyObject* weak_references;
};

PyTypeObject* make_class_with_dict(const char* name, size_t dict_offset, unsigned flags,
                                   std::vector<PyType_Slot> slots);

template <class T>
PyTypeObject* make_attributed_class(const char* name, unsigned flags,
                                    std::vector<PyType_Slot> slots) {
  return make_class_with_dict(name, sizeof(Boxed<T>), flags, std::move(slots));
}

template <class T>
void free_attributed(PyObject* self) {
  auto* object = reinterpret_cast<Attributed<T>*>(self);
  if (object->weak_references) PyObject_ClearWeakRefs(self);
  Py_XDECREF(object->dict);
  object->boxed.value.~T();
  free_instance(self);
}

/// How many variables and modules have got a Python object.
inline uint64_t members_made = 0;
/// Whether the collection in progress sees all references to the variable: see nn/census.cpp.
bool is_counted_variable(PyObject* variable);

/// What Tensor and Variable have in common: operators, and the methods that read a value.
std::vector<PyType_Slot> with_operators(std::initializer_list<PyType_Slot> slots);
void add_value_protocols(nb::handle type);

/// The dtype of a tensor or a variable.
inline std::optional<DType> dtype_if_tensor(nb::handle object) {
  if (is_tensor(object)) return unbox<Tensor>(object).dtype();
  if (is_variable(object)) return to_variable(object).dtype();
  return std::nullopt;
}
inline bool is_plain_number(nb::handle object) {
  return PyFloat_CheckExact(object.ptr()) || PyLong_CheckExact(object.ptr());
}

/// From an array, or anything else that numpy.asarray takes.
Tensor array_to_tensor(nb::handle object, std::optional<DType> dtype);
/// The value of a tensor or a variable, for the user's code: tapes are told that it left.
Tensor escaping_value(nb::handle object);
/// The class's name, for messages.
inline const char* class_name(nb::handle object) { return Py_TYPE(object.ptr())->tp_name; }

/// Counts towards Python's limit on recursion, which keeps the stack from overflowing.
class RecursionGuard {
 public:
  explicit RecursionGuard(const char* where) {
    if (Py_EnterRecursiveCall(where)) throw nb::python_error();
  }
  RecursionGuard(const RecursionGuard&) = delete;
  RecursionGuard& operator=(const RecursionGuard&) = delete;
  ~RecursionGuard() { Py_LeaveRecursiveCall(); }
};

}  // namespace ef::python
