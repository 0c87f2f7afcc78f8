// Python's nested containers as Nests, and back.
#include "composite.h"
#include "core/fail.h"
#include "core/internal.h"

namespace ef::python {
namespace {

bool is_python_scalar(PyObject* object) {
  return PyFloat_Check(object) || PyLong_Check(object) || PyUnicode_Check(object) ||
         PyBytes_Check(object);
}

/// A Nest's keys are strings. Any other key gets a name, and integers' names sort as they do.
std::string name_for_key(nb::handle key) {
  if (PyUnicode_Check(key.ptr())) return std::string(to_text(key));
  if (PyLong_Check(key.ptr())) {
    return fmt::format("#{:020}", static_cast<uint64_t>(to_integer(key)) ^ (uint64_t{1} << 63));
  }
  return fmt::format("#{}", nb::repr(key).c_str());
}

/// The host type of a dict that is not a plain one with string keys is an emptied copy of it, whose
/// values are all None.
Nest dict_to_nest(nb::handle object, unsigned leaves, TensorObjects* seen) {
  std::vector<std::pair<std::string, Nest>> items;
  bool plain = PyDict_CheckExact(object.ptr());
  const auto add = [&](const nb::object& key, const nb::object& value) {
    plain = plain && PyUnicode_Check(key.ptr());
    items.emplace_back(name_for_key(key), to_nest(value, leaves, seen));
  };
  if (plain) {
    for (auto [key, value] : nb::borrow<nb::dict>(object)) add(nb::borrow(key), nb::borrow(value));
  } else {
    for (nb::handle item : checked(PyMapping_Items(object.ptr()))) add(item[0], item[1]);
  }
  if (plain) return Nest::dict(std::move(items));
  return Nest::dict(std::move(items), hold(EF_IMPORTED("eagerflow.nest", "_emptied")(object)));
}

nb::object wrap_dict(const Nest& nest, nb::handle values) {
  if (nest.host_value()) {
    return EF_IMPORTED("eagerflow.nest", "_refilled")(held(nest.host_value()), values);
  }
  nb::dict dict;
  for (size_t i = 0; i < nest.size(); ++i) {
    dict[Convert<std::string_view>::to(nest.keys()[i])] = values[i];
  }
  return dict;
}

bool same_mask(const Tensor& a, const Tensor& b) {
  return a.annotation(Annotation::Mask).id() == b.annotation(Annotation::Mask).id();
}

/// The object that the tensor came from, if it is among `seen`, or else a new one.
nb::object object_for(Tensor tensor, const TensorObjects* seen) {
  if (!seen) return wrap(std::move(tensor));
  for (const nb::object& object : *seen) {
    const Tensor& original = unbox<Tensor>(object);
    if (original.id() == tensor.id() && original.storage() == tensor.storage() &&
        same_mask(original, tensor)) {
      return object;
    }
  }
  return wrap(std::move(tensor));
}

Nest composite_to_nest(nb::handle object, TensorObjects* seen) {
  const nb::object components = object.attr("_components");
  const std::vector<Tensor> parts = to_nest(components, kOnlyTensors, seen).flatten();
  if (nb::hasattr(object, "dense_shape"))
    return as_nest(SparseTensor{parts[0], parts[1], parts[2]});
  return as_nest(RaggedTensor(parts[0], {parts.begin() + 1, parts.end()}));
}

}  // namespace

bool is_composite(nb::handle object) {
  const nb::handle base = EF_IMPORTED("eagerflow._composite", "CompositeTensor");
  return PyObject_TypeCheck(object.ptr(), reinterpret_cast<PyTypeObject*>(base.ptr()));
}

Nest to_nest(nb::handle object, unsigned leaves, TensorObjects* seen) {
  if (is_tensor(object)) {
    if (seen) seen->push_back(nb::borrow(object));
    return Nest(unbox<Tensor>(object));
  }
  if (object.is_none()) return {};
  PyObject* raw = object.ptr();
  if (PyList_Check(raw) || PyTuple_Check(raw)) {
    const RecursionGuard guard(" in a nested structure");
    std::vector<Nest> items;
    items.reserve(Py_SIZE(raw));
    for (Py_ssize_t i = 0; i < Py_SIZE(raw); ++i) {
      items.push_back(to_nest(nb::borrow(PySequence_Fast_GET_ITEM(raw, i)), leaves, seen));
    }
    if (PyList_Check(raw)) return Nest::list(std::move(items));
    return Nest::tuple(std::move(items),
                       PyTuple_CheckExact(raw) ? Ref<HostValue>() : hold(object.type()));
  }
  if (PyDict_Check(raw)) {
    const RecursionGuard guard(" in a nested structure");
    return dict_to_nest(object, leaves, seen);
  }
  const bool converts = ((leaves & kVariables) && is_variable(object)) ||
                        ((leaves & kScalars) && is_python_scalar(raw)) ||
                        ((leaves & kArrays) && is_numpy(object));
  if (converts) return Nest(to_tensor(object));
  return is_composite(object) ? composite_to_nest(object, seen) : Nest::host(hold(object));
}

nb::object wrap(const Nest& nest, FunctionRef<nb::object(const Tensor&)> leaf) {
  if (nest.is_tensor()) return leaf(nest.tensor());
  if (nest.is_none()) return nb::none();
  if (nest.kind() == Nest::Kind::Host) return nb::borrow(held(nest.host_value()));
  nb::list items;
  for (const Nest& item : nest.items()) items.append(wrap(item, leaf));
  if (nest.kind() == Nest::Kind::List) return items;
  if (nest.is_dict()) return wrap_dict(nest, items);
  if (!nest.host_value()) return checked(PyList_AsTuple(items.ptr()));
  if (is_ragged(nest)) return EF_IMPORTED("eagerflow._ragged", "RaggedTensor").attr("_of")(items);
  if (is_sparse(nest)) return EF_IMPORTED("eagerflow._sparse", "SparseTensor").attr("_of")(items);
  return EF_IMPORTED("eagerflow.nest", "_sequence_of")(held(nest.host_value()), items);
}

nb::object wrap(const Nest& nest, const TensorObjects* seen) {
  return wrap(nest, [seen](const Tensor& tensor) { return object_for(tensor, seen); });
}

nb::object wrap(Nest&& nest, const TensorObjects* seen) {
  return nest.is_tensor() ? object_for(std::move(nest).take_tensor(), seen) : wrap(nest, seen);
}

}  // namespace ef::python
