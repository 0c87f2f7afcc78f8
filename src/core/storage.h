// Giving a TensorStorage its memory. For the code that makes tensors: Tensor and the runtime.
#pragma once

#include "eagerflow/core/tensor.h"

namespace ef {

using Storage = detail::TensorStorage;

/// The bytes of a tensor of this type. Throws if a size is unknown or negative, or all are too
/// large.
size_t checked_bytes(DType dtype, const Shape& shape);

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
