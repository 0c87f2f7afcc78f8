// What Tensor and Variable have in common: operators, and the protocols that read a value.
#include "composite.h"
#include "core/fail.h"
#include "core/internal.h"
#include "eagerflow/core/host.h"
#include "eagerflow/graph/graph.h"
#include "eagerflow/ops/index.h"
#include "eagerflow/ops/matmul.h"
#include "eagerflow/ops/shape.h"
#include "eagerflow/runtime/context.h"
#include "operands.h"
#include "origins.h"

namespace ef::python {
namespace {

using BinaryOp = Tensor (*)(Operand, Operand);

/// Whether it is an object of the user's, whose reflected operator should get its turn.
bool is_foreign_operand(PyObject* object) {
  return !is_plain_number(object) && !is_tensor(object) && !is_variable(object) &&
         object != Py_None && !PyLong_Check(object) && !PyFloat_Check(object) &&
         (is_composite(object) || (!PySequence_Check(object) && !nb::hasattr(object, "__array__") &&
                                   !nb::hasattr(object, "__tf_tensor__")));
}

/// `name` is that of the function in Python's module `operator`.
nb::object operator_result(Tensor value, std::initializer_list<PyObject*> operands,
                           const char* name) {
  const bool symbolic = value.is_symbolic();
  nb::object result = wrap(std::move(value));
  if (symbolic) note_origin(nb::str(name), operands.begin(), std::ssize(operands), nullptr, result);
  return result;
}

PyObject* apply_binary(BinaryOp op, const char* name, PyObject* x, PyObject* y) noexcept {
  return guarded([&] {
    if (is_tensor(x) && is_tensor(y)) {
      return operator_result(op(unbox<Tensor>(x), unbox<Tensor>(y)), {x, y}, name);
    }
    if (is_foreign_operand(x) || is_foreign_operand(y)) return nb::borrow(Py_NotImplemented);
    Operand left = to_operand(x, dtype_if_tensor(y));
    return operator_result(op(std::move(left), to_operand(y, dtype_if_tensor(x))), {x, y}, name);
  });
}

struct OperatorName {
  constexpr OperatorName(const char* name) {
    for (int i = 0; name[i]; ++i) text[i] = name[i];
  }
  char text[12] = {};
};

template <BinaryOp Op, OperatorName Name>
PyObject* binary_slot(PyObject* x, PyObject* y) {
  return apply_binary(Op, Name.text, x, y);
}

template <Tensor (*Op)(const Tensor&), OperatorName Name>
PyObject* unary_slot(PyObject* x) {
  return guarded([&] { return operator_result(Op(to_tensor(x)), {x}, Name.text); });
}

PyObject* power_slot(PyObject* x, PyObject* y, PyObject* modulus) {
  return modulus == Py_None ? apply_binary(pow, "pow", x, y) : Py_NewRef(Py_NotImplemented);
}

Tensor matmul_operands(Operand a, Operand b) {
  return matmul(std::move(a).to_tensor(float32), std::move(b).to_tensor(float32));
}

/// `==` and `!=` answer for shapes that do not broadcast, instead of raising.
template <bool Equal>
Tensor compare_any_shapes(Operand x, Operand y) {
  if (!x.is_number() && !y.is_number() && x.dtype() == y.dtype()) {
    const Shape a = x.to_tensor(float32).shape();
    const Shape b = y.to_tensor(float32).shape();
    for (int axis = -1; axis >= -a.length() && axis >= -b.length(); --axis) {
      if (differ(a[axis], b[axis]) && differ(a[axis], 1) && differ(b[axis], 1)) {
        return constant(!Equal);
      }
    }
  }
  return (Equal ? equal : not_equal)(std::move(x), std::move(y));
}

PyObject* compare_slot(PyObject* x, PyObject* y, int operation) {
  if (y == Py_None) return Py_NewRef(Py_NotImplemented);
  // In TensorFlow 1's graphs `==` is identity, which `variable in variables` depends on.
  if (const Graph* graph = Graph::current(); graph && graph->role() == Graph::Role::Session) {
    if (operation == Py_EQ) return PyBool_FromLong(x == y);
    if (operation == Py_NE) return PyBool_FromLong(x != y);
  }
  static_assert(Py_LT == 0 && Py_LE == 1 && Py_EQ == 2 && Py_NE == 3 && Py_GT == 4 && Py_GE == 5);
  constexpr BinaryOp kComparisons[] = {
      less,    less_equal,   compare_any_shapes<true>, compare_any_shapes<false>,
      greater, greater_equal};
  constexpr const char* kNames[] = {"lt", "le", "eq", "ne", "gt", "ge"};
  return apply_binary(kComparisons[operation], kNames[operation], x, y);
}

nb::object python_scalar(nb::handle self, const char* conversion) {
  const Tensor value = escaping_value(self);
  if (value.size() != 1) {
    fail(ErrorKind::Type, "{}: the tensor must have one element, but has shape {}.", conversion,
         value.shape());
  }
  if (is_floating(value.dtype())) return nb::float_(value.item<double>());
  if (value.dtype() == uint64) return nb::int_(value.item<uint64_t>());
  if (value.dtype() != DType::String) return nb::int_(value.item<int64_t>());
  const std::string_view text = value.values<std::string_view>()[0];
  return nb::bytes(text.data(), text.size());
}

bool truth_of(nb::handle self) {
  const Tensor value = to_tensor(self).computed();
  if (value.size() > 1) {
    fail(ErrorKind::Value,
         "bool: the truth value of a tensor of shape {} is ambiguous. Use tf.reduce_any or "
         "tf.reduce_all.",
         value.shape());
  }
  if (value.size() == 0) return false;
  if (value.dtype() == DType::String) return !value.values<std::string_view>()[0].empty();
  return value.item<double>() != 0;
}

nb::typed<nb::object, int64_t> index_of(nb::handle self) {
  const TensorType type = to_tensor_type(self);
  if (!is_integer(type.dtype) || type.shape.length() != 0) {
    fail(ErrorKind::Type, "only an integer scalar can be an index, but this is {} of shape {}.",
         type.dtype, type.shape);
  }
  return python_scalar(self, "index");
}

int64_t length_of(nb::handle self) {
  const Shape shape = is_tensor(self) ? unbox<Tensor>(self).shape() : to_tensor(self).shape();
  if (shape.has_rank() && shape.rank() == 0) fail(ErrorKind::Type, "a scalar has no len().");
  if (!shape[0].known()) {
    fail(ErrorKind::Type, "len: the first size of {} is not known. Use tf.shape(x)[0].", shape);
  }
  return shape[0].value();
}

nb::typed<nb::iterator, Tensor> iterate_rows(nb::handle self) {
  static const nb::handle row = nb::cpp_function([](nb::handle tensor, int64_t index) {
                                  // `list` runs no Python code that would look for signals.
                                  host().check_interrupt();
                                  return strided_slice(unbox<Tensor>(tensor), {index});
                                }).release();
  const nb::object tensor = wrap(to_tensor(self));
  if (unbox<Tensor>(tensor).shape() == Shape()) {
    fail(ErrorKind::Type, "cannot iterate over a scalar tensor.");
  }
  // Reading an unknown size gives the error that names the input behind it.
  const Dim rows = unbox<Tensor>(tensor).dim(0);
  const int64_t count =
      rows.expression() ? dim_tensor(rows, int64).item<int64_t>() : length_of(tensor);
  return nb::iter(EF_IMPORTED("builtins", "map")(row, EF_IMPORTED("itertools", "repeat")(tensor),
                                                 EF_IMPORTED("builtins", "range")(count)));
}

nb::object as_array(nb::handle self, nb::handle dtype) {
  nb::object array = to_numpy(escaping_value(self), false);
  return dtype.is_none() ? array : EF_IMPORTED("numpy", "asarray")(array, dtype);
}

}  // namespace

void add_value_protocols(nb::handle type) {
  def(type, "numpy(self)", "A copy of the value as a NumPy array, or a scalar for rank 0.",
      [](nb::handle self) { return to_numpy(escaping_value(self)); });
  def(type, "__array__(self, dtype=None, ?copy=None)", "A copy of the value.", &as_array);
  def(type, "__bool__(self)", "The truth of the only element.", &truth_of);
  def(type, "__int__(self)", "The only element, as an integer.", [](nb::handle self) {
    return nb::int_(checked(PyNumber_Long(python_scalar(self, "int").ptr())));
  });
  def(type, "__float__(self)", "The only element, as a float.", [](nb::handle self) {
    return to_real(checked(PyNumber_Float(python_scalar(self, "float").ptr())));
  });
  def(type, "__index__(self)", "The value of an integer scalar.", &index_of);
  def(type, "__len__(self)", "The size of the first axis.", &length_of);
  def(type, "__iter__(self)", "The slices along the first axis.", &iterate_rows);
  def(type, "__round__(self, ndigits=None)", "The only element, rounded to a Python number.",
      [](nb::handle self, nb::handle digits) {
        return EF_IMPORTED("builtins", "round")(python_scalar(self, "round"), digits);
      });
  def(type, "ref(self)", "A hashable reference, for use in sets and as a key. `deref()` undoes it.",
      [](nb::handle self) { return EF_IMPORTED("eagerflow._tensor_spec", "Reference")(self); });

  const auto shape = [](nb::handle self) {
    return is_tensor(self) ? unbox<Tensor>(self).shape() : to_variable(self).shape();
  };
  def_property(type, "shape", "The sizes of the axes.", shape);
  def(type, "get_shape(self)", "The same as `shape`.", shape);
  def_property(type, "dtype", "The type of the elements.",
               [](nb::handle self) { return dtype_if_tensor(self).value(); });
  def_property(type, "ndim", "The number of axes, or None if it is not known.",
               [](nb::handle self) {
                 const Shape shape = to_tensor_type(self).shape;
                 return shape.has_rank() ? Dim(shape.rank()) : none;
               });
  def_property(type, "device", "Where the value is kept.", [](nb::handle /*self*/) {
    return std::string_view("/job:localhost/replica:0/task:0/device:CPU:0");
  });
  // Above an array's, so that `array + tensor` comes to the tensor's operator.
  type.attr("__array_priority__") = 100;
}

Tensor escaping_value(nb::handle object) {
  const Tensor tensor = to_tensor(object);
  note_value_escape(tensor);
  return tensor.computed();
}

std::vector<PyType_Slot> with_operators(std::initializer_list<PyType_Slot> slots) {
  std::vector<PyType_Slot> all = {
      slot(Py_tp_richcompare, compare_slot),
      slot(Py_nb_add, binary_slot<add, "add">),
      slot(Py_nb_subtract, binary_slot<subtract, "sub">),
      slot(Py_nb_multiply, binary_slot<multiply, "mul">),
      slot(Py_nb_true_divide, binary_slot<divide, "truediv">),
      slot(Py_nb_floor_divide, binary_slot<floor_divide, "floordiv">),
      slot(Py_nb_remainder, binary_slot<floor_mod, "mod">),
      slot(Py_nb_matrix_multiply, binary_slot<matmul_operands, "matmul">),
      slot(Py_nb_and, binary_slot<bitwise_and, "and_">),
      slot(Py_nb_or, binary_slot<bitwise_or, "or_">),
      slot(Py_nb_xor, binary_slot<bitwise_xor, "xor">),
      slot(Py_nb_power, power_slot),
      slot(Py_nb_negative, unary_slot<negative, "neg">),
      slot(Py_nb_positive, unary_slot<identity, "pos">),
      slot(Py_nb_absolute, unary_slot<abs, "abs">),
      slot(Py_nb_invert, unary_slot<bitwise_not, "invert">),
  };
  all.insert(all.end(), slots);
  return all;
}

}  // namespace ef::python
