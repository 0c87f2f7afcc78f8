// TensorFlow's rules for making a tensor of a Python value.
#include <cmath>

#include "core/fail.h"
#include "core/internal.h"
#include "eagerflow/ops/create.h"
#include "eagerflow/ops/indexed_slices.h"
#include "eagerflow/ops/shape.h"
#include "operands.h"

namespace ef::python {
namespace {

bool is_list_or_tuple(PyObject* object) { return PyList_Check(object) || PyTuple_Check(object); }

std::span<PyObject* const> items_of(PyObject* sequence) {
  return {PySequence_Fast_ITEMS(sequence), static_cast<size_t>(Py_SIZE(sequence))};
}

/// The leaves of nested lists and tuples. No Python code runs while they are read.
class Literal {
 public:
  enum Kind : unsigned { kBool = 1, kInteger = 2, kReal = 4, kText = 8, kTensor = 16, kOther = 32 };

  explicit Literal(PyObject* object) {
    for (PyObject* level = object; is_list_or_tuple(level); level = items_of(level)[0]) {
      shape_.push_back(Py_SIZE(level));
      if (Py_SIZE(level) == 0) break;
    }
    collect(object, 0);
  }

  bool has(unsigned kinds) const { return (kinds_ & kinds) != 0; }

  /// For leaves that are all of Python's own scalar types.
  Tensor to_tensor(std::optional<DType> requested) const {
    if (ragged_) {
      fail(ErrorKind::Value,
           "cannot convert a non-rectangular sequence to a tensor: its first items give the shape "
           "{}, which others do not have.",
           shape_);
    }
    if (has(kText) && kinds_ != kText) {
      fail(ErrorKind::Value, "cannot convert a sequence of both strings and numbers to a tensor.");
    }
    const DType dtype = requested ? *requested : natural_dtype();
    if (const unsigned unfit = kinds_ & ~kinds_that_fit(dtype)) reject(unfit, dtype);
    if (dtype == DType::String) {
      std::vector<std::string_view> texts;
      for (PyObject* leaf : leaves_) texts.push_back(to_text(leaf));
      return Tensor::copy_of(dtype, shape_, texts.data());
    }
    Tensor tensor = Tensor::empty(dtype, shape_);
    visit_dtype(dtype, [&]<class T>(T /*type*/) {
      T* element = tensor.mutable_data<T>();
      for (PyObject* leaf : leaves_) {
        if constexpr (std::is_integral_v<T>) {
          *element++ = static_cast<T>(integer_bits(leaf, dtype));
        } else {
          *element++ = T(real_value(leaf, dtype));
        }
      }
    });
    return tensor;
  }

 private:
  static Kind kind_of(PyObject* leaf) {
    if (PyFloat_CheckExact(leaf)) return kReal;
    if (PyLong_Check(leaf)) return PyBool_Check(leaf) ? kBool : kInteger;
    if (PyUnicode_Check(leaf) || PyBytes_Check(leaf)) return kText;
    return is_tensor(leaf) || is_variable(leaf) ? kTensor : kOther;
  }

  static unsigned kinds_that_fit(DType dtype) {
    if (dtype == DType::String) return kText;
    if (dtype == bool_) return kBool;
    return is_integer(dtype) ? kBool | kInteger : kBool | kInteger | kReal;
  }

  /// Narrower dtypes keep the low bits, as in TensorFlow.
  static uint64_t integer_bits(PyObject* leaf, DType dtype) {
    int overflow = 0;
    const int64_t value = PyLong_AsLongLongAndOverflow(leaf, &overflow);
    if (overflow == 0) return value;
    if (overflow > 0 && dtype == uint64) {
      const uint64_t large = PyLong_AsUnsignedLongLong(leaf);
      if (!PyErr_Occurred()) return large;
      PyErr_Clear();
    }
    fail(ErrorKind::Value, "{} is out of range for {}.", nb::repr(leaf).c_str(), dtype);
  }

  static double real_value(PyObject* leaf, DType dtype) {
    const double value = PyFloat_CheckExact(leaf) ? PyFloat_AS_DOUBLE(leaf) : PyLong_AsDouble(leaf);
    if (value == -1 && PyErr_Occurred()) throw nb::python_error();
    if (dtype == float32 && std::isinf(static_cast<float>(value)) && !std::isinf(value)) {
      fail(ErrorKind::Value, "{} is out of range for float32. Pass dtype=tf.float64.", value);
    }
    return value;
  }

  void collect(PyObject* object, int depth) {
    if (!is_list_or_tuple(object)) {
      kinds_ |= kind_of(object);
      ragged_ |= depth != shape_.length();
      leaves_.push_back(object);
      return;
    }
    if (depth == kMaxRank) detail::fail_too_many_dims(kMaxRank);
    ragged_ |= depth >= shape_.length() || shape_.values()[depth] != Py_SIZE(object);
    for (PyObject* item : items_of(object)) collect(item, depth + 1);
  }

  DType natural_dtype() const {
    if (has(kText)) return DType::String;
    if (has(kReal) || kinds_ == 0) return float32;
    if (!has(kInteger)) return bool_;
    for (PyObject* leaf : leaves_) {
      if (!std::in_range<int32_t>(static_cast<int64_t>(integer_bits(leaf, int64)))) return int64;
    }
    return int32;
  }

  void reject(unsigned kinds, DType dtype) const {
    for (PyObject* leaf : leaves_) {
      if (!(kind_of(leaf) & kinds)) continue;
      fail(ErrorKind::Type, "cannot convert {} to a tensor of dtype {}.", nb::repr(leaf).c_str(),
           dtype);
    }
  }

  Shape shape_;
  SmallVector<PyObject*, 16> leaves_;
  unsigned kinds_ = 0;
  bool ragged_ = false;
};

/// The dtype of the first tensor in nested lists and tuples.
std::optional<DType> first_tensor_dtype(PyObject* object, int depth = 0) {
  if (!is_list_or_tuple(object) || depth > kMaxRank) return dtype_if_tensor(object);
  for (PyObject* item : items_of(object)) {
    if (const std::optional<DType> dtype = first_tensor_dtype(item, depth + 1)) return dtype;
  }
  return std::nullopt;
}

Tensor require_dtype(Tensor tensor, std::optional<DType> dtype) {
  if (dtype && tensor.dtype() != *dtype) {
    fail(ErrorKind::Value, "expected a tensor of dtype {}, but got one of dtype {}. Use tf.cast.",
         *dtype, tensor.dtype());
  }
  return tensor;
}

/// Tensors keep their own dtypes, so that the op that gets them names a mismatch.
std::vector<Tensor> convert_together(nb::handle values, std::optional<DType> dtype) {
  const nb::object items = checked(PySequence_Tuple(values.ptr()));
  if (!dtype) dtype = first_tensor_dtype(items.ptr());
  std::vector<Tensor> tensors;
  tensors.reserve(Py_SIZE(items.ptr()));
  for (PyObject* item : items_of(items.ptr())) {
    tensors.push_back(dtype_if_tensor(item) ? to_tensor(item) : to_tensor(item, dtype));
    if (!dtype) dtype = tensors.back().dtype();
  }
  return tensors;
}

Tensor shape_to_tensor(const Shape& shape, DType dtype) {
  if (!shape.fully_known()) {
    fail(ErrorKind::Value, "cannot convert the partly known shape {} to a tensor. Use tf.shape(x).",
         shape);
  }
  return cast(constant(shape.values()), dtype);
}

Tensor make_constant(nb::handle value, std::optional<DType> dtype, const Shape& shape) {
  if (const std::optional<DType> own = dtype_if_tensor(value); own && dtype && own != dtype) {
    fail(ErrorKind::Type, "constant: the value is a tensor of dtype {}, not {}. Use tf.cast.", *own,
         *dtype);
  }
  Tensor tensor = to_tensor(value, dtype);
  if (!shape.has_rank()) return tensor;
  for (int64_t size : shape.values()) {
    if (size < 0) fail(ErrorKind::Value, "constant: the shape {} must be known in full.", shape);
  }
  if (shape.size() == tensor.size()) return reshape(tensor, shape);
  if (tensor.size() == 1) return fill(shape, reshape(tensor, Shape()));
  fail(ErrorKind::Type, "constant: a value of shape {} cannot fill the shape {}.", tensor.shape(),
       shape);
}

}  // namespace

Tensor to_tensor(nb::handle object, std::optional<DType> dtype) {
  if (is_tensor(object)) return require_dtype(unbox<Tensor>(object), dtype);
  if (is_variable(object)) return require_dtype(to_variable(object).value(), dtype);
  if (Py_TYPE(object.ptr()) == shape_class) {
    return shape_to_tensor(unbox<Shape>(object), dtype.value_or(int32));
  }
  if (PyFloat_Check(object.ptr()) && dtype && is_floating(*dtype) && is_numpy(object)) {
    return Tensor::scalar(PyFloat_AS_DOUBLE(object.ptr()), *dtype);
  }
  const Literal literal(object.ptr());
  if (literal.has(Literal::kTensor)) {
    return require_dtype(stack(convert_together(object, dtype)), dtype);
  }
  if (!literal.has(Literal::kOther)) return literal.to_tensor(dtype);
  if (!is_numpy(object) && nb::hasattr(object, "__tf_tensor__")) {
    const nb::object converted =
        object.attr("__tf_tensor__")(Convert<std::optional<DType>>::to(dtype), nb::none());
    if (!dtype_if_tensor(converted)) {
      fail(ErrorKind::Type, "{}.__tf_tensor__ must return a tensor.", class_name(object));
    }
    return to_tensor(converted, dtype);
  }
  return array_to_tensor(object, dtype);
}

Tensor to_tensor_like(nb::handle object, DType hint) {
  if (dtype_if_tensor(object)) return to_tensor(object);
  try {
    return to_tensor(object, hint);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Type && error.kind() != ErrorKind::Value) throw;
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_TypeError) && !error.matches(PyExc_ValueError)) throw;
  }
  return to_tensor(object);
}

std::vector<Tensor> to_tensors(nb::handle values) { return convert_together(values, std::nullopt); }

Operand to_operand(nb::handle object, std::optional<DType> dtype) {
  if (is_tensor(object)) return unbox<Tensor>(object);
  if (is_variable(object)) return to_variable(object);
  if (PyFloat_CheckExact(object.ptr())) return PyFloat_AS_DOUBLE(object.ptr());
  if (PyLong_CheckExact(object.ptr())) {
    int overflow = 0;
    const int64_t value = PyLong_AsLongLongAndOverflow(object.ptr(), &overflow);
    if (overflow == 0) return value;
  }
  return to_tensor(object, dtype);
}

EF_BINDINGS(conversion) {
  def(m, "constant(value, dtype=None, shape=None, name='Const')",
      "A tensor of `value`. With `shape`, the value is reshaped, or one element is repeated.",
      &make_constant);
  def(m, "convert_to_tensor(value, dtype=None, dtype_hint=None, name=None)",
      "`value` as a tensor: a number, a string, nested lists, an array, a variable or a tensor.\n\n"
      "Python floats give float32 and integers int32, unless they need int64. `dtype` is required "
      "of the result, whereas `dtype_hint` is used only if the value can take it.",
      [](nb::handle value, std::optional<DType> dtype, std::optional<DType> hint) {
        Tensor tensor = hint && !dtype ? to_tensor_like(value, *hint) : to_tensor(value, dtype);
        using Result = nb::typed<nb::object, Tensor>;
        if (is_tensor(value) && !has_slices(tensor)) return Result(nb::borrow(value));
        drop_slices(tensor);
        return Result(wrap(std::move(tensor)));
      });
  def(m, "is_tensor(x)", "Whether `x` is a tensor or a variable.",
      [](nb::handle x) { return is_tensor(x) || is_variable(x); });
}

}  // namespace ef::python
