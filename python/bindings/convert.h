// Conversions between Python objects and Eagerflow's values. All of them need the GIL, and throw
// an error that says what was wrong with the value.
#pragma once

#include <nanobind/nanobind.h>

#include <optional>
#include <string>
#include <string_view>

#include "eagerflow/core/nest.h"
#include "eagerflow/core/small_vector.h"
#include "eagerflow/runtime/variable.h"

namespace ef::python {

namespace nb = nanobind;

/// The layout of a Python object that holds a C++ value.
template <class T>
struct Boxed {
  PyObject header;
  T value;
};

template <class T>
T& unbox(nb::handle object) {
  return reinterpret_cast<Boxed<T>*>(object.ptr())->value;
}

/// The Python classes. def() adds methods to them, special ones included.
inline PyTypeObject* tensor_class = nullptr;
inline PyTypeObject* variable_class = nullptr;
inline PyTypeObject* shape_class = nullptr;

inline bool is_tensor(nb::handle object) { return Py_TYPE(object.ptr()) == tensor_class; }
inline bool is_variable(nb::handle object) {
  return PyObject_TypeCheck(object.ptr(), variable_class);
}
/// Whether it is a NumPy array or a NumPy scalar.
bool is_numpy(nb::handle object);

/// tf.convert_to_tensor. With `dtype`, Python and NumPy values are converted to it if TensorFlow
/// allows that, and a tensor of another dtype is an error. A variable is read.
Tensor to_tensor(nb::handle object, std::optional<DType> dtype = {});
/// The same, but a value that cannot take `hint` keeps its own dtype.
Tensor to_tensor_like(nb::handle object, DType hint);
/// A tensor over a NumPy array's own memory, if its layout allows that, else over a copy. The
/// tensor changes if the array does, so it must not reach the user's code.
Tensor borrow_array(nb::handle array);
/// An undefined tensor gives None.
nb::object wrap(Tensor tensor);
/// A new array, or with `scalars` a NumPy scalar or bytes for rank 0. Tapes are not told.
nb::object to_numpy(const Tensor& tensor, bool scalars = true);

const Variable& to_variable(nb::handle object);
/// The variable's one Python object. An undefined variable gives None.
nb::object wrap(const Variable& variable);

/// From a DType, a name, a NumPy dtype or a Python type.
DType to_dtype(nb::handle object);
nb::object wrap(DType dtype);

/// From an integer, None or an integer tensor with one element, which may be symbolic.
Dim to_dim(nb::handle object);
/// From a TensorShape, an integer tensor or array, a sequence of what to_dim takes, one integer
/// (rank 1), or None (unknown rank). Negative sizes pass.
Shape to_shape(nb::handle object);
/// A TensorShape.
nb::object wrap(const Shape& shape);
/// From anything with `dtype` and `shape` attributes, such as a TensorSpec.
TensorType to_tensor_type(nb::handle object);

/// These take NumPy scalars and scalar tensors too.
int64_t to_integer(nb::handle object);
double to_real(nb::handle object);
bool to_bool(nb::handle object);
/// From str or bytes. The view lives as long as the object.
std::string_view to_text(nb::handle object);

/// A Python object that C++ carries. Any thread may drop it, with or without the GIL.
class PythonValue final : public HostValue {
 public:
  explicit PythonValue(nb::handle object) : object_(object.inc_ref()) {}
  ~PythonValue() override;
  nb::handle object() const { return object_; }

 private:
  nb::handle object_;
};

inline Ref<HostValue> hold(nb::handle object) {
  return Ref<HostValue>::adopt(new PythonValue(object));
}
/// The object that hold() was given.
inline nb::handle held(const Ref<HostValue>& value) {
  return static_cast<const PythonValue&>(*value).object();
}

/// Which leaves to_nest() makes tensors of, besides tensors. The others become host values.
enum Leaves : unsigned {
  kOnlyTensors = 0,
  kArrays = 1,     // NumPy arrays and scalars
  kVariables = 2,  // which are read
  kScalars = 4,    // Python's bool, int, float, str and bytes
};

/// The Tensor objects that went into a Nest, so that the same objects can come out of another.
using TensorObjects = SmallVector<nb::object, 4>;

/// Walks lists, tuples, named tuples and dicts, subclasses included.
Nest to_nest(nb::handle object, unsigned leaves = kArrays | kVariables,
             TensorObjects* seen = nullptr);
nb::object wrap(const Nest& nest, const TensorObjects* seen = nullptr);
nb::object wrap(Nest&& nest, const TensorObjects* seen);
/// The structure, with what `leaf` makes of each tensor.
nb::object wrap(const Nest& nest, FunctionRef<nb::object(const Tensor&)> leaf);

/// For the catch block of a hand-written slot: makes the exception in flight Python's.
void set_python_error() noexcept;

}  // namespace ef::python
