// Giving a TensorStorage its memory. For the code that makes tensors: Tensor and the runtime.
#pragma once

#include "core/allocator.h"
#include "eagerflow/core/tensor.h"

namespace ef {

using Storage = detail::TensorStorage;

size_t checked_bytes_of_odd_shape(DType dtype, const Shape& shape);

/// The bytes of a tensor of this type. Throws if a size is unknown or negative, or all are too
/// large.
inline size_t checked_bytes(DType dtype, const Shape& shape) {
  auto bytes = static_cast<int64_t>(item_size(dtype));
  for (int64_t size : shape.values()) {
    if (size <= 0 || __builtin_mul_overflow(bytes, size, &bytes)) [[unlikely]] {
      return checked_bytes_of_odd_shape(dtype, shape);
    }
  }
  return shape.has_rank() ? bytes : checked_bytes_of_odd_shape(dtype, shape);
}

Ref<Buffer> allocate_buffer(size_t bytes, HugePages huge_pages);

/// Ignores whether the storage is pending.
inline View view_of(const Storage& storage) {
  return {storage.data, storage.dtype, storage.shape.values()};
}

inline void attach_buffer(Storage& storage, Ref<Buffer> buffer, void* data) {
  storage.data = data;
  storage.buffer = std::move(buffer);
}

inline void allocate_elements(Storage& storage, size_t bytes) {
  storage.buffer = Buffer::allocate(bytes);
  storage.data = storage.buffer->data();
}

/// Copies the bytes that a string tensor's elements point to into the tensor's own buffer.
void own_strings(Storage& storage);

}  // namespace ef
