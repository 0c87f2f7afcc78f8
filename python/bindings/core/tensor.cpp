// Tensor in Python.
#include "core/fail.h"
#include "core/internal.h"
#include "eagerflow/ops/shape.h"
#include "eagerflow/runtime/context.h"

namespace ef::python {
namespace {

using TensorObject = Attributed<Tensor>;

/// A graph's tensor is a key of `feed_dict`. No two objects share a hash, so that a dict never
/// compares them with `==`.
Py_hash_t hash_tensor(PyObject* self) {
  if (unbox<Tensor>(self).is_symbolic() || current_graph()) return PyBaseObject_Type.tp_hash(self);
  PyErr_SetString(PyExc_TypeError, "a tensor is unhashable. Use tensor.ref() as the key.");
  return -1;
}

/// What _printing.py works from: null for a symbolic tensor. Tapes are not told, since printing
/// cannot be what cut a gradient's path.
nb::object printable_value(const Tensor& tensor) {
  return tensor.is_symbolic() ? nb::none() : to_numpy(tensor, false);
}

void set_tensor_shape(nb::handle self, const Shape& shape) {
  const Tensor tensor = to_tensor(self);
  if (!compatible(tensor.shape(), shape)) {
    fail(ErrorKind::Value, "set_shape: the tensor has shape {}, which is not compatible with {}.",
         tensor.shape(), shape);
  }
  if (tensor.is_symbolic() && is_tensor(self)) unbox<Tensor>(self) = ensure_shape(tensor, shape);
}

}  // namespace

nb::object wrap(Tensor tensor) {
  if (!tensor.defined()) return nb::none();
  TensorObject* object = PyObject_New(TensorObject, tensor_class);
  if (!object) throw nb::python_error();
  new (&object->boxed.value) Tensor(std::move(tensor));
  object->dict = object->weak_references = nullptr;
  return nb::steal(&object->boxed.header);
}

EF_BINDINGS_IN_ORDER(tensor, -90) {
  static char doc[] = "An immutable array. Make one with `constant`, or as the result of an op.";
  tensor_class = make_attributed_class<Tensor>(
      "eagerflow._core.Tensor", Py_TPFLAGS_DISALLOW_INSTANTIATION,
      with_operators({slot(Py_tp_doc, doc), slot(Py_tp_dealloc, free_attributed<Tensor>),
                      slot(Py_tp_hash, hash_tensor)}));
  const nb::handle type = as_handle(tensor_class);
  m.attr("Tensor") = type;
  add_value_protocols(type);

  def(type, "__repr__(self)", "The shape, the dtype and the value.", [](const Tensor& self) {
    return nb::str(EF_IMPORTED("eagerflow._printing", "tensor_repr")(self, printable_value(self)));
  });
  def(type, "__str__(self)", "The value, the shape and the dtype.", [](const Tensor& self) {
    return nb::str(EF_IMPORTED("eagerflow._printing", "tensor_str")(self, printable_value(self)));
  });
  def(type, "__format__(self, spec)", "Formats the value as NumPy does.",
      [](const Tensor& self, nb::handle spec) {
        const nb::object value = self.is_symbolic() ? wrap(self).attr("__str__")() : to_numpy(self);
        return nb::str(checked(PyObject_Format(value.ptr(), spec.ptr())));
      });
  def(type, "__copy__(self)", "The tensor itself, since it never changes.",
      [](const Tensor& self) { return self; });
  def(type, "__deepcopy__(self, ?memo)", "The same value, to which no gradient flows.",
      [](const Tensor& self) {
        return self.is_symbolic() ? self : self.with_id(Tensor::new_id());
      });
  def(type, "__reduce__(self)", "Pickles the value.", [](const Tensor& self) {
    return nb::make_tuple(EF_IMPORTED("eagerflow._core", "constant"),
                          nb::make_tuple(to_numpy(self, false), self.dtype()));
  });
  def(type, "set_shape(self, shape)",
      "Checks that the tensor has this shape, and adds it to what is known of a symbolic one.",
      &set_tensor_shape);
}

}  // namespace ef::python
