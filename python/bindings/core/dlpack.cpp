// DLPack: the one way in which a tensor and another library's array share memory.
#include <nanobind/ndarray.h>

#include "core/fail.h"
#include "core/internal.h"
#include "eagerflow/ops/math.h"
#include "eagerflow/runtime/context.h"

namespace ef::python {
namespace {

using SharedArray = nb::ndarray<nb::ro>;

nb::dlpack::dtype dlpack_type(DType dtype) {
  using Code = nb::dlpack::dtype_code;
  const Code code = dtype == bool_       ? Code::Bool
                    : dtype == bfloat16  ? Code::Bfloat
                    : is_floating(dtype) ? Code::Float
                    : is_unsigned(dtype) ? Code::UInt
                                         : Code::Int;
  return {static_cast<uint8_t>(code), static_cast<uint8_t>(8 * item_size(dtype)), 1};
}

template <class T>
nb::capsule capsule_of(T value) {
  return nb::capsule(new T(std::move(value)),
                     [](void* own) noexcept { delete static_cast<T*>(own); });
}

nb::object export_dlpack(nb::handle self, nb::handle stream, nb::handle max_version,
                         nb::handle device, std::optional<bool> copy) {
  Tensor tensor = escaping_value(self);
  if (tensor.dtype() == DType::String) fail("DLPack has no type for strings.");
  if (copy.value_or(false)) {
    tensor = Tensor::copy_of(tensor.dtype(), tensor.shape(), tensor.view().data);
  }
  const View view = tensor.view();
  const std::vector<size_t> sizes(view.sizes.begin(), view.sizes.end());
  // The capsule's hold on the tensor keeps its memory from being used again.
  const nb::ndarray<nb::array_api> array(view.data, sizes.size(), sizes.data(), capsule_of(tensor),
                                         nullptr, dlpack_type(view.dtype), nb::device::cpu::value);
  return nb::cast(array, nb::rv_policy::reference)
      .attr("__dlpack__")(nb::arg("stream") = stream, nb::arg("max_version") = max_version,
                          nb::arg("dl_device") = device);
}

class DlpackMemory final : public Buffer {
 public:
  explicit DlpackMemory(const SharedArray& array)
      : Buffer(array.data()), owner_(hold(capsule_of(array))) {}

 private:
  Ref<HostValue> owner_;
};

Tensor import_dlpack(nb::handle source) {
  SharedArray array;
  if (!nb::try_cast(source, array, false) || !array.is_valid()) {
    fail(
        "from_dlpack: expected a DLPack capsule that has not been used, or an object with "
        "`__dlpack__`, but got {}.",
        nb::inst_name(source).c_str());
  }
  if (array.device_type() != nb::device::cpu::value) {
    fail("from_dlpack: the array is on a device of type {}. Move it to the CPU.",
         array.device_type());
  }
  DType dtype = bool_;
  while (dtype != DType::String && dlpack_type(dtype) != array.dtype()) {
    dtype = static_cast<DType>(static_cast<int>(dtype) + 1);
  }
  if (dtype == DType::String) {
    fail("from_dlpack: no dtype has DLPack's type code {} with {} bits.", array.dtype().code,
         array.dtype().bits);
  }
  const Shape shape(std::span(array.shape_ptr(), array.ndim()));
  if (shape.size() == 0) return Tensor::empty(dtype, shape);
  bool dense = reinterpret_cast<uintptr_t>(array.data()) % item_size(dtype) == 0;
  for (int64_t axis = shape.rank() - 1, stride = 1; axis >= 0; stride *= array.shape(axis--)) {
    dense = dense && (array.shape(axis) == 1 || array.stride(axis) == stride);
  }
  if (!dense) {
    fail(
        "from_dlpack: only a dense, aligned, row-major array can be shared. Make it contiguous, or "
        "copy it with convert_to_tensor.");
  }
  // Kernels need a bool to be 0 or 1, which its owner does not promise.
  const Tensor shared = Tensor::share(dtype == bool_ ? uint8 : dtype, shape,
                                      Ref<Buffer>::adopt(new DlpackMemory(array)), array.data());
  return dtype == bool_ ? cast(shared, bool_) : shared;
}

}  // namespace

EF_BINDINGS(dlpack) {
  const nb::handle type = as_handle(tensor_class);
  def(type, "__dlpack__(self, stream=None, max_version=None, dl_device=None, copy=None)",
      "A capsule that shares the tensor's memory.", &export_dlpack);
  def(type, "__dlpack_device__(self)", "DLPack's device type and number: the CPU.",
      [](nb::handle /*self*/) { return std::pair<int, int>(nb::device::cpu::value, 0); });
  def(m, "from_dlpack(dlcapsule)",
      "A tensor over the memory of a DLPack capsule, or of any array with `__dlpack__`. Writing to "
      "the array changes the tensor.",
      &import_dlpack);
}

}  // namespace ef::python
