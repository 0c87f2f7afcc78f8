// `x[...]` for tensors and variables, and the ops that spell the same thing with lists and masks.
#include <algorithm>

#include "bindings.h"
#include "core/fail.h"
#include "eagerflow/ops/index.h"

namespace ef::python {
namespace {

[[noreturn]] void fail_on_index(nb::handle item) {
  fail(ErrorKind::Type,
       "an index must be an integer, a scalar integer tensor, a slice, an ellipsis or None, but is "
       "{}. To pick several positions, use tf.gather.",
       nb::repr(item).c_str());
}

/// A position or a bound. As in Python, a huge one is clamped.
Dim to_position(nb::handle item) {
  if (PyLong_CheckExact(item.ptr())) {
    return std::max<int64_t>(PyNumber_AsSsize_t(item.ptr(), nullptr), Dim::kUnknown + 1);
  }
  if (item.is_none()) return none;
  if (!is_tensor(item) && !is_variable(item) && !PyIndex_Check(item.ptr())) fail_on_index(item);
  if (!is_tensor(item) && !is_variable(item) && !is_numpy(item)) return to_dim(item);
  const Tensor position = to_tensor(item);
  if (!is_integer(position.dtype()) || !compatible(position.shape(), Shape())) fail_on_index(item);
  return position.element_as_dim();
}

Index to_index(nb::handle item) {
  if (item.is_none()) return newaxis;
  if (item.ptr() == Py_Ellipsis) return ellipsis;
  if (!PySlice_Check(item.ptr())) return to_position(item);
  const auto* range = reinterpret_cast<PySliceObject*>(item.ptr());
  return Slice{to_position(range->start), to_position(range->stop),
               range->step == Py_None ? 1 : to_position(range->step).value()};
}

/// As in TensorFlow, a list means what a tuple does.
Indices to_indices(nb::handle key) {
  Indices indices;
  if (PyTuple_Check(key.ptr()) || PyList_Check(key.ptr())) {
    for (const nb::handle item : key) indices.push_back(to_index(item));
  } else {
    indices.push_back(to_index(key));
  }
  return indices;
}

/// The key as a tensor, if it is a mask.
Tensor mask_in(nb::handle key) {
  if (PyLong_CheckExact(key.ptr()) || PySlice_Check(key.ptr()) || PyTuple_Check(key.ptr()))
    return {};
  if (!is_tensor(key) && !is_variable(key) && !is_numpy(key) && !PyBool_Check(key.ptr())) return {};
  Tensor mask = to_tensor(key);
  return mask.dtype() == bool_ ? mask : Tensor();
}

Tensor subscript(const Tensor& x, nb::handle key) {
  const Tensor mask = mask_in(key);
  return mask.defined() ? boolean_mask(x, mask) : strided_slice(x, to_indices(key));
}

Variable assign_slice(const Variable& variable, nb::handle key, nb::handle value) {
  variable.assign(
      strided_slice_update(variable.value(), to_indices(key), to_tensor(value, variable.dtype())));
  return variable;
}

constexpr char kAssignSlice[] = "assign(variable, key, value, name=None)";

/// The slice has an `assign` method, which writes to the variable.
nb::typed<nb::object, Tensor> subscript_variable(nb::handle variable, nb::handle key) {
  static const nb::handle assign =
      make_function(kAssignSlice, "Replaces this slice of its variable, and returns the variable.",
                    type_of_function(&assign_slice),
                    reinterpret_cast<FunctionType::Erased>(&assign_slice))
          .release();
  static const nb::handle partial =
      nb::object(nb::module_::import_("functools").attr("partial")).release();
  nb::object part = wrap(subscript(to_tensor(variable), key));
  part.attr("assign") = partial(assign, variable, key);
  return part;
}

/// Bit i of a mask says what item i is, or that its bound is open.
Tensor slice_by_masks(const Tensor& x, const Shape& begin, const Shape& end, const Shape& strides,
                      int64_t begin_mask, int64_t end_mask, int64_t ellipsis_mask,
                      int64_t new_axis_mask, int64_t shrink_axis_mask) {
  if (begin.rank() != end.rank() || (strides.has_rank() && strides.rank() != begin.rank())) {
    fail("strided_slice: begin, end and strides differ in length: {}, {} and {}.", begin, end,
         strides);
  }
  Indices indices;
  for (int i = 0; i < begin.rank(); ++i) {
    if (ellipsis_mask >> i & 1) {
      indices.push_back(ellipsis);
    } else if (new_axis_mask >> i & 1) {
      indices.push_back(newaxis);
    } else if (shrink_axis_mask >> i & 1) {
      indices.push_back(begin[i]);
    } else {
      indices.push_back(Slice{begin_mask >> i & 1 ? none : begin[i],
                              end_mask >> i & 1 ? none : end[i],
                              strides.has_rank() ? strides[i].value() : 1});
    }
  }
  return strided_slice(x, indices);
}

}  // namespace

EF_BINDINGS(subscript) {
  def(reinterpret_cast<PyObject*>(tensor_class), "__getitem__(self, key)",
      "NumPy's indexing by integers, slices, None and an ellipsis, or by one boolean mask.",
      &subscript);
  def(reinterpret_cast<PyObject*>(variable_class), "__getitem__(self, key)",
      "Indexes the value, as for a tensor. `variable[a:b].assign(value)` writes to that part.",
      &subscript_variable);
  def(m, "slice(input_, begin, size, name=None)",
      "The block of shape `size` that starts at `begin`. A size of -1 reaches to its axis's end.",
      &slice);
  def(m,
      "strided_slice(input_, begin, end, strides=None, begin_mask=0, end_mask=0, ellipsis_mask=0, "
      "new_axis_mask=0, shrink_axis_mask=0, !var=None, name=None)",
      "`input_[begin[0]:end[0]:strides[0], ...]`.\n\n"
      "Bit i of a mask leaves item i's start or end open, or makes the item an ellipsis, a new "
      "axis "
      "or the single position `begin[i]`.",
      &slice_by_masks);
}

}  // namespace ef::python
