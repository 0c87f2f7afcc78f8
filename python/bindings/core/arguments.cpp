// Conversions of the arguments that are not tensors: dtypes, sizes, shapes, numbers and text.
#include "core/fail.h"
#include "core/internal.h"
#include "operands.h"

namespace ef::python {
namespace {

/// The DType objects, in the order of the enumeration.
PyObject* dtype_objects[kDTypeCount];

EF_BINDINGS_IN_ORDER(dtypes, -100) {
  const nb::handle all = EF_IMPORTED("eagerflow._dtype", "ALL");
  for (int i = 0; i < kDTypeCount; ++i) dtype_objects[i] = nb::object(all[i]).release().ptr();
}

Tensor integer_tensor(nb::handle object, const char* role) {
  Tensor tensor = to_tensor(object);
  if (!is_integer(tensor.dtype())) {
    fail(ErrorKind::Type, "{} must be of an integer dtype, but is {}. Use tf.cast.", role,
         tensor.dtype());
  }
  return tensor;
}

}  // namespace

nb::object wrap(DType dtype) { return nb::borrow(dtype_objects[static_cast<int>(dtype)]); }

DType to_dtype(nb::handle object) {
  for (int i = 0; i < kDTypeCount; ++i) {
    if (dtype_objects[i] == object.ptr()) return static_cast<DType>(i);
  }
  return to_dtype(EF_IMPORTED("eagerflow._dtype", "as_dtype")(object));
}

Dim to_dim(nb::handle object) {
  if (object.is_none()) return none;
  if (!dtype_if_tensor(object)) {
    const int64_t size = to_integer(object);
    if (size == Dim::kUnknown) fail_integer_out_of_range(size);
    return size;
  }
  const Tensor tensor = integer_tensor(object, "a size");
  if (differ(tensor.shape().size(), 1)) {
    fail("a size must be one integer, but has shape {}.", tensor.shape());
  }
  return tensor.element_as_dim();
}

Shape to_shape(nb::handle object) {
  if (Py_TYPE(object.ptr()) == shape_class) return unbox<Shape>(object);
  if (object.is_none()) return Shape::unknown_rank();
  if (PyLong_Check(object.ptr())) return {to_dim(object)};
  if (dtype_if_tensor(object)) {
    const Tensor tensor = to_tensor(object);
    if (tensor.shape() == Shape{0}) return {};
    return integer_tensor(wrap(tensor), "a shape or a list of axes").as_shape();
  }
  if (PyIndex_Check(object.ptr()) && to_integer(nb::getattr(object, "ndim", nb::int_(0))) == 0) {
    return {to_dim(object)};
  }
  Shape shape;
  for (nb::handle size : object) shape.push_back(to_dim(size));
  return shape;
}

TensorType to_tensor_type(nb::handle object) {
  if (is_tensor(object)) return unbox<Tensor>(object).type();
  return {to_dtype(object.attr("dtype")), to_shape(object.attr("shape"))};
}

Axes Convert<Axes>::from(nb::handle object) {
  if (object.is_none()) return Axes::all();
  const Shape axes = to_shape(object);
  if (!axes.fully_known()) fail(ErrorKind::Value, "the axes must be known, but are {}.", axes);
  return axes.values();
}

void fail_integer_out_of_range(int64_t value) {
  fail(ErrorKind::Value, "the integer {} is out of range for this argument.", value);
}

int64_t to_integer(nb::handle object) {
  const int64_t value = PyLong_AsLongLong(object.ptr());
  if (value == -1 && PyErr_Occurred()) throw nb::python_error();
  return value;
}

double to_real(nb::handle object) {
  const double value = PyFloat_AsDouble(object.ptr());
  if (value == -1 && PyErr_Occurred()) throw nb::python_error();
  return value;
}

bool to_bool(nb::handle object) {
  const int value = PyObject_IsTrue(object.ptr());
  if (value < 0) throw nb::python_error();
  return value != 0;
}

std::string_view to_text(nb::handle object) {
  PyObject* text = object.ptr();
  if (PyBytes_Check(text)) return {PyBytes_AS_STRING(text), size_t(PyBytes_GET_SIZE(text))};
  if (!PyUnicode_Check(text)) {
    fail(ErrorKind::Type, "expected a string, but got {}.", nb::repr(object).c_str());
  }
  Py_ssize_t size = 0;
  const char* data = PyUnicode_AsUTF8AndSize(text, &size);
  if (!data) throw nb::python_error();
  return {data, static_cast<size_t>(size)};
}

}  // namespace ef::python
