// Python objects that own an ef::Object. They are instances of ordinary Python classes, derived
// from eagerflow._object.Object, so they take mixins, metaclasses and instance patches:
//
//   class Loss(Object, native="losses.Loss"):   # a class of nn/registry.h: "family.Name"
//       @forwarding                             # runs C++, so it does not count as an override
//       def call(self, y_true, y_pred):
//           return _core.loss_call(self, y_true, y_pred)
//
// __new__ makes the C++ object and __init__ sets its options. With this header, a function bound
// by def() may take `T&`, and take or return `T*` and `Handle<T>`, for any Object type T, and
// `Value`.
#pragma once

#include "casters.h"
#include "eagerflow/nn/options.h"

namespace ef::python {

/// The C++ object that a Python object owns, or null if it is not an Object.
Object* object_of(nanobind::handle source) noexcept;
/// The object's peer; one of the Python class declared for its C++ class is made if it has none.
/// None for null.
nanobind::object peer_of(Object* object);

/// Numbers, strings, dtypes (as names), shapes, tensors, arrays, variables, Objects, and lists,
/// tuples and string-keyed dicts of them convert. Anything else is carried as it is.
Value value_from_python(nanobind::handle source);
nanobind::object value_to_python(const Value& value);
/// Carries `source` as it is, whatever its type.
AnyHandle carry(nanobind::handle source);

template <class T>
concept ObjectType = std::is_base_of_v<Object, T>;

[[noreturn]] void fail_on_object_type(nanobind::handle source, std::string_view family);

template <class T>
struct Convert<T, std::enable_if_t<std::is_base_of_v<Object, T>>> {
  EF_ANNOTATION("object", "typing.Any")
  static T& from(nb::handle source) {
    T* object = dynamic_cast<T*>(object_of(source));
    if (object) return *object;
    if constexpr (requires { T::kFamily; }) fail_on_object_type(source, T::kFamily);
    fail_on_object_type(source, "objects");
  }
};

/// None is null.
template <ObjectType T>
struct Convert<T*> {
  EF_ANNOTATION("object", "typing.Any")
  static T* from(nb::handle source) {
    return source.is_none() ? nullptr : &Convert<std::remove_const_t<T>>::from(source);
  }
  static nb::object to(T* object) { return peer_of(const_cast<std::remove_const_t<T>*>(object)); }
};

/// Takes what an option of this type takes: also a name, a config or a function.
template <class T>
struct Convert<Handle<T>> {
  EF_ANNOTATION("object", "typing.Any")
  static Handle<T> from(nb::handle source) {
    Handle<T> handle;
    from_value(value_from_python(source), handle);
    return handle;
  }
  static nb::object to(const Handle<T>& handle) { return peer_of(handle.object()); }
};

template <>
struct Convert<Value> {
  EF_ANNOTATION("object", "typing.Any")
  static Value from(nb::handle source) { return value_from_python(source); }
  static nb::object to(const Value& value) { return value_to_python(value); }
};

}  // namespace ef::python
