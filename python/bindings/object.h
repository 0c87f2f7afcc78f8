// Python objects that own an ef::Object. They are instances of ordinary Python classes, derived
// from eagerflow._object.Object, so they take mixins, metaclasses and instance patches:
//
//   class Loss(Object, native="losses.Loss"):   # a class of nn/registry.h: "family.Name"
//       @forwarding                             # runs C++, so it does not count as an override
//       def call(self, y_true, y_pred):
//           return _core.loss_call(self, y_true, y_pred)
//
// __new__ makes the C++ object and __init__ sets its options. With this header, a bound function
// may take or return `T&`, `T*` and `Handle<T>` for any Object type T, and `Value`.
#pragma once

#include <nanobind/nanobind.h>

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

}  // namespace ef::python

namespace nanobind::detail {

template <ef::python::ObjectType T>
struct type_caster<T> {
  using Value = T;
  static constexpr auto Name = const_name("object");
  template <class U>
  using Cast = std::conditional_t<is_pointer_v<U>, T*, T&>;
  template <class U>
  static constexpr bool can_cast() {
    return true;
  }

  bool from_python(handle source, uint32_t, cleanup_list*) noexcept {
    value = dynamic_cast<T*>(ef::python::object_of(source));
    return value != nullptr;
  }
  static handle from_cpp(const T* object, rv_policy, cleanup_list*) {
    return ef::python::peer_of(const_cast<T*>(object)).release();
  }
  static handle from_cpp(const T& object, rv_policy policy, cleanup_list* cleanup) {
    return from_cpp(&object, policy, cleanup);
  }
  explicit operator T*() { return value; }
  explicit operator T&() { return *value; }

  T* value = nullptr;
};

/// Takes only an instance or None. For names and functions too, take a Value and use from_value().
template <class T>
struct type_caster<ef::Handle<T>> {
  NB_TYPE_CASTER(ef::Handle<T>, const_name("typing.Any"))

  bool from_python(handle source, uint32_t, cleanup_list*) noexcept {
    T* object = dynamic_cast<T*>(ef::python::object_of(source));
    if (object) value = ef::Handle<T>(*object);
    return object || source.is_none();
  }
  static handle from_cpp(const Value& object, rv_policy, cleanup_list*) {
    return ef::python::peer_of(object.object()).release();
  }
};

/// Give such a parameter `nb::arg().none()` if it may be None.
template <>
struct type_caster<ef::Value> {
  NB_TYPE_CASTER(ef::Value, const_name("typing.Any"))

  bool from_python(handle source, uint32_t, cleanup_list*) noexcept {
    try {
      value = ef::python::value_from_python(source);
    } catch (const std::exception&) {
      return false;
    }
    return true;
  }
  static handle from_cpp(const ef::Value& source, rv_policy, cleanup_list*) {
    return ef::python::value_to_python(source).release();
  }
};

}  // namespace nanobind::detail
