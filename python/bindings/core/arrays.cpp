// NumPy arrays in and out, through the buffer protocol. Whatever is not already a dense array of
// the right dtype is made one by _arrays.py.
#include <cstring>

#include "core/fail.h"
#include "core/internal.h"

namespace ef::python {
namespace {

/// The memory of a Python object, while this lives.
class ExportedBuffer {
 public:
  explicit ExportedBuffer(nb::handle object)
      : valid_(PyObject_GetBuffer(object.ptr(), &view_, PyBUF_RECORDS_RO) == 0) {
    if (!valid_) PyErr_Clear();
  }
  ExportedBuffer(const ExportedBuffer&) = delete;
  ExportedBuffer& operator=(const ExportedBuffer&) = delete;
  ~ExportedBuffer() {
    if (valid_) PyBuffer_Release(&view_);
  }

  void* data() const { return view_.buf; }
  Shape shape() const {
    Shape shape;
    for (int axis = 0; axis < view_.ndim; ++axis) shape.push_back(view_.shape[axis]);
    return shape;
  }
  /// The dtype, if the elements are dense, aligned, native bools or numbers.
  std::optional<DType> dense_dtype() const {
    if (!valid_ || view_.format[0] == 0 || view_.format[1] != 0) return std::nullopt;
    if (!PyBuffer_IsContiguous(&view_, 'C')) return std::nullopt;
    // clang-format off
    switch (view_.format[0]) {
      case '?': return bool_;
      case 'b': return int8;
      case 'h': return int16;
      case 'i': return int32;
      case 'l': case 'q': return int64;
      case 'B': return uint8;
      case 'H': return uint16;
      case 'I': return uint32;
      case 'L': case 'Q': return uint64;
      case 'e': return float16;
      case 'f': return float32;
      case 'd': return float64;
      default: return std::nullopt;
    }
    // clang-format on
  }

 private:
  Py_buffer view_;
  bool valid_;
};

class ArrayMemory final : public Buffer {
 public:
  ArrayMemory(nb::handle array, const void* data) : Buffer(data), array_(hold(array)) {}

 private:
  Ref<HostValue> array_;
};

bool is_instance_of(nb::handle object, nb::handle type) {
  return PyObject_TypeCheck(object.ptr(), reinterpret_cast<PyTypeObject*>(type.ptr()));
}

bool is_plain_array(nb::handle object) { return object.type().is(EF_IMPORTED("numpy", "ndarray")); }

/// Any nonzero byte is true to NumPy, but kernels need 0 or 1.
Tensor copy_elements(DType dtype, const ExportedBuffer& source) {
  if (dtype != bool_) return Tensor::copy_of(dtype, source.shape(), source.data());
  Tensor tensor = Tensor::empty(dtype, source.shape());
  const auto* bytes = static_cast<const uint8_t*>(source.data());
  bool* flags = tensor.mutable_data<bool>();
  for (int64_t i = 0, count = tensor.size(); i < count; ++i) flags[i] = bytes[i] != 0;
  return tensor;
}

/// NumPy's default float meets TensorFlow's in most programs.
Tensor narrow_elements(const ExportedBuffer& source) {
  Tensor tensor = Tensor::empty(float32, source.shape());
  const auto* wide = static_cast<const double*>(source.data());
  auto* narrow = tensor.mutable_data<float>();
  for (int64_t i = 0, count = tensor.size(); i < count; ++i)
    narrow[i] = static_cast<float>(wide[i]);
  return tensor;
}

Tensor strings_to_tensor(nb::handle array) {
  const nb::object items = array.attr("ravel")().attr("tolist")();
  std::vector<std::string_view> texts;
  for (nb::handle item : items) texts.push_back(to_text(item));
  return Tensor::copy_of(DType::String, to_shape(array.attr("shape")), texts.data());
}

nb::object empty_array(const View& view) {
  static nb::handle numpy_dtypes[kDTypeCount];
  nb::handle& dtype = numpy_dtypes[static_cast<int>(view.dtype)];
  if (!dtype) {
    dtype = EF_IMPORTED("numpy", "dtype")(wrap(view.dtype).attr("as_numpy_dtype")).release();
  }
  const nb::object shape = checked(PyTuple_New(view.rank()));
  for (int axis = 0; axis < view.rank(); ++axis) {
    PyTuple_SET_ITEM(shape.ptr(), axis, nb::int_(view.dim(axis)).release().ptr());
  }
  return EF_IMPORTED("numpy", "empty")(shape, dtype);
}

void fill_array(nb::handle array, const View& view) {
  const int64_t count = view.count();
  if (count == 0) return;
  const ExportedBuffer target(array);
  if (view.dtype == DType::String) {
    auto* items = static_cast<PyObject**>(target.data());
    for (int64_t i = 0; i < count; ++i) {
      const std::string_view text = view.as<std::string_view>()[i];
      Py_XSETREF(items[i], nb::bytes(text.data(), text.size()).release().ptr());
    }
  } else if (view.dtype == bfloat16) {
    auto* items = static_cast<float*>(target.data());
    for (int64_t i = 0; i < count; ++i) items[i] = view.as<BFloat>()[i];
  } else {
    std::memcpy(target.data(), view.data, view.bytes());
  }
}

}  // namespace

bool is_numpy(nb::handle object) {
  return is_instance_of(object, EF_IMPORTED("numpy", "ndarray")) ||
         is_instance_of(object, EF_IMPORTED("numpy", "generic"));
}

Tensor array_to_tensor(nb::handle object, std::optional<DType> dtype) {
  if (is_plain_array(object)) {
    const ExportedBuffer source(object);
    const std::optional<DType> own = source.dense_dtype();
    if (own && dtype.value_or(*own) == *own) return copy_elements(*own, source);
    if (own == float64 && dtype == float32) return narrow_elements(source);
  }
  const nb::object dense = EF_IMPORTED("eagerflow._arrays", "dense_array")(
      object, Convert<std::optional<DType>>::to(dtype));
  const nb::object array = dense[0];
  const DType element_type = to_dtype(dense[1]);
  if (element_type == DType::String) return strings_to_tensor(array);
  return copy_elements(element_type, ExportedBuffer(array));
}

Tensor borrow_array(nb::handle array) {
  if (!is_instance_of(array, EF_IMPORTED("numpy", "ndarray"))) return to_tensor(array);
  const ExportedBuffer source(array);
  const std::optional<DType> dtype = source.dense_dtype();
  if (!dtype || dtype == bool_) return to_tensor(array);
  return Tensor::share(*dtype, source.shape(),
                       Ref<Buffer>::adopt(new ArrayMemory(array, source.data())), source.data());
}

nb::object to_numpy(const Tensor& tensor, bool scalars) {
  const Tensor value = tensor.computed();
  const View view = value.view();
  nb::object array = empty_array(view);
  fill_array(array, view);
  return scalars && view.rank() == 0 ? array[nb::tuple()] : array;
}

}  // namespace ef::python
