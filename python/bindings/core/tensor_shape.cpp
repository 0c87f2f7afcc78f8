// TensorShape: a Shape that behaves like a tuple of integers and None.
#include "core/fail.h"
#include "core/internal.h"
#include "ops/shape_arithmetic.h"

namespace ef::python {
namespace {

/// A shape that describes tensors, as opposed to an op's per-axis argument.
Shape to_valid_shape(nb::handle object) {
  Shape shape = to_shape(object);
  for (int64_t size : shape.values()) {
    if (size < 0 && size != Dim::kUnknown) {
      fail(ErrorKind::Value, "TensorShape: sizes must be None or at least 0, but got {}.", shape);
    }
  }
  return shape;
}

Shape shape_of_rank(int rank) {
  Shape shape;
  for (int axis = 0; axis < rank; ++axis) shape.push_back(none);
  return shape;
}

std::vector<Dim> sizes_of(const Shape& shape) {
  std::vector<Dim> sizes;
  for (int axis = 0; axis < shape.rank(); ++axis) sizes.push_back(shape.at(axis));
  return sizes;
}

nb::object size_list(const Shape& shape) {
  if (!shape.has_rank()) return nb::none();
  return Convert<std::vector<Dim>>::to(sizes_of(shape));
}

Shape merge_shapes(Shape a, const Shape& b) {
  if (!compatible(a, b)) fail(ErrorKind::Value, "the shapes {} and {} are not compatible.", a, b);
  if (!a.has_rank()) return b;
  for (int axis = 0; axis < b.length(); ++axis) a.set(axis, Dim(merge(a.at(axis), b.at(axis))));
  return a;
}

Shape with_rank_between(const Shape& shape, int64_t least, int64_t most) {
  if (shape.has_rank() && (shape.rank() < least || shape.rank() > most)) {
    fail(ErrorKind::Value, "the shape {} must have a rank of at {} {}.", shape,
         shape.rank() < least ? "least" : "most", shape.rank() < least ? least : most);
  }
  return shape;
}

PyObject* new_shape(PyTypeObject* /*type*/, PyObject* arguments, PyObject* keywords) {
  static char dims_name[] = "dims";
  static char* names[] = {dims_name, nullptr};
  PyObject* dims = nullptr;
  if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "O:TensorShape", names, &dims)) return {};
  return guarded([&] { return wrap(to_valid_shape(dims)); });
}

void free_shape(PyObject* self) {
  unbox<Shape>(self).~Shape();
  free_instance(self);
}

PyObject* shape_subscript(PyObject* self, PyObject* key) {
  return guarded([&] {
    const Shape& shape = unbox<Shape>(self);
    if (!PySlice_Check(key)) return Convert<Dim>::to(shape[Convert<int>::from(key)]);
    if (!shape.has_rank()) return nb::borrow(self);
    Py_ssize_t start = 0, stop = 0, step = 0, count = 0;
    if (PySlice_GetIndicesEx(key, shape.length(), &start, &stop, &step, &count) < 0) {
      throw nb::python_error();
    }
    Shape part;
    for (Py_ssize_t i = 0; i < count; ++i) part.push_back(shape.at(int(start + i * step)));
    return wrap(part);
  });
}

/// Lets NumPy and `reversed` take a shape as a sequence.
PyObject* shape_item(PyObject* self, Py_ssize_t index) {
  return guarded([&] { return nb::object(size_list(unbox<Shape>(self))[index]); });
}

PyObject* compare_shapes(PyObject* self, PyObject* other, int operation) {
  if (operation != Py_EQ && operation != Py_NE) return Py_NewRef(Py_NotImplemented);
  return guarded([&] {
    try {
      return nb::object(nb::bool_((unbox<Shape>(self) == to_shape(other)) == (operation == Py_EQ)));
    } catch (const Error&) {
    } catch (const nb::python_error& error) {
      if (!error.matches(PyExc_TypeError)) throw;
    }
    return nb::object(nb::bool_(operation == Py_NE));
  });
}

Py_hash_t hash_shape(PyObject* self) {
  const nb::object sizes = nb::steal(guarded([&] {
    const Shape& shape = unbox<Shape>(self);
    return shape.has_rank() ? checked(PyList_AsTuple(size_list(shape).ptr())) : nb::none();
  }));
  return sizes.is_valid() ? PyObject_Hash(sizes.ptr()) : -1;
}

void add_shape_protocols(nb::handle type) {
  def(type, "__len__(self)", "The rank.", [](const Shape& self) { return self.rank(); });
  def(type, "__bool__(self)", "Whether the rank is known.",
      [](const Shape& self) { return self.has_rank(); });
  def(type, "__iter__(self)", "The sizes.", [](const Shape& self) {
    return nb::typed<nb::iterator, Dim>(nb::iter(Convert<std::vector<Dim>>::to(sizes_of(self))));
  });
  def(type, "__add__(self, other)", "These sizes, then the other's.", &joined);
  def(type, "__radd__(self, other)", "The other's sizes, then these.",
      [](const Shape& self, const Shape& other) { return joined(other, self); });
  def(type, "__str__(self)", "As a tuple prints.",
      [](const Shape& self) { return to_string(self); });
  def(type, "__repr__(self)", "An expression that makes this shape.",
      [](const Shape& self) { return nb::str("TensorShape({})").format(size_list(self)); });
  def(type, "__reduce__(self)", "Pickles the sizes.", [](const Shape& self) {
    return nb::make_tuple(as_handle(shape_class), nb::make_tuple(size_list(self)));
  });
}

void add_shape_methods(nb::handle type) {
  const auto rank = [](const Shape& self) { return self.has_rank() ? Dim(self.rank()) : none; };
  def_property(type, "rank", "The number of axes, or None if it is not known.", rank);
  def_property(type, "ndims", "The same as `rank`.", rank);
  def_property(type, "dims", "The sizes, each with a `value`; None if the rank is not known.",
               [](const Shape& self) {
                 return EF_IMPORTED("eagerflow._tensor_spec", "dimensions")(size_list(self));
               });
  def(type, "as_list(self)", "The sizes. The rank must be known.", &sizes_of);
  def(type, "num_elements(self)", "The product of the sizes, or None if it is not known.",
      [](const Shape& self) { return self.fully_known() ? self.size() : none; });
  def(type, "is_fully_defined(self)", "Whether the rank and all sizes are known.",
      [](const Shape& self) { return self.fully_known(); });
  def(type, "is_compatible_with(self, other)", "Whether one tensor could have both shapes.",
      [](const Shape& self, const Shape& other) { return compatible(self, other); });
  def(type, "concatenate(self, other)", "These sizes, then the other's.", &joined);
  def(type, "merge_with(self, other)", "What is known from both shapes, which must be compatible.",
      &merge_shapes);
  def(type, "with_rank(self, rank)", "This shape, which must be able to have the rank.",
      [](const Shape& self, int rank) { return merge_shapes(self, shape_of_rank(rank)); });
  def(type, "with_rank_at_least(self, rank)", "This shape, which must not have fewer axes.",
      [](const Shape& self, int rank) { return with_rank_between(self, rank, kMaxRank); });
  def(type, "with_rank_at_most(self, rank)", "This shape, which must not have more axes.",
      [](const Shape& self, int rank) { return with_rank_between(self, 0, rank); });
  def(type, "assert_is_compatible_with(self, other)", "Raises ValueError if it is not.",
      [](const Shape& self, const Shape& other) { merge_shapes(self, other); });
  def(type, "assert_has_rank(self, rank)", "Raises ValueError if the rank is another.",
      [](const Shape& self, int rank) { with_rank_between(self, rank, rank); });
  def(type, "assert_is_fully_defined(self)", "Raises ValueError if it is not.",
      [](const Shape& self) {
        if (!self.fully_known()) fail(ErrorKind::Value, "the shape {} is not fully known.", self);
      });
}

}  // namespace

nb::object wrap(const Shape& shape) {
  auto* object = PyObject_New(Boxed<Shape>, shape_class);
  if (!object) throw nb::python_error();
  new (&object->value) Shape(shape);
  return nb::steal(&object->header);
}

EF_BINDINGS_IN_ORDER(tensor_shape, -95) {
  static char doc[] =
      "TensorShape(dims)\n--\n\n"
      "The sizes of a tensor's axes. A size of None is unknown; so is the rank if `dims` is None.";
  const PyType_Slot slots[] = {slot(Py_tp_doc, doc),
                               slot(Py_tp_new, new_shape),
                               slot(Py_tp_dealloc, free_shape),
                               slot(Py_tp_richcompare, compare_shapes),
                               slot(Py_tp_hash, hash_shape),
                               slot(Py_mp_subscript, shape_subscript),
                               slot(Py_sq_item, shape_item)};
  shape_class = make_class("eagerflow._core.TensorShape", sizeof(Boxed<Shape>), 0, slots);
  m.attr("TensorShape") = as_handle(shape_class);
  add_shape_protocols(as_handle(shape_class));
  add_shape_methods(as_handle(shape_class));
}

}  // namespace ef::python
