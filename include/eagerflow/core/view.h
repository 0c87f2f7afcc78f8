#pragma once

#include <cstdint>
#include <span>

#include "eagerflow/core/dtype.h"

namespace ef {

/// What a kernel sees of a tensor: dense row-major elements, aligned only to their own size.
struct View {
  void* data = nullptr;
  DType dtype = float32;
  std::span<const int64_t> sizes;

  template <class T>
  T* as() const {
    return static_cast<T*>(data);
  }
  int rank() const { return static_cast<int>(sizes.size()); }
  /// A negative axis counts from the end.
  int64_t dim(int axis) const { return sizes[axis < 0 ? axis + rank() : axis]; }
  /// The product of the sizes of axes [begin, end).
  int64_t count(int begin, int end) const {
    int64_t product = 1;
    for (int axis = begin; axis < end; ++axis) product *= sizes[axis];
    return product;
  }
  int64_t count() const { return count(0, rank()); }
  size_t bytes() const { return count() * item_size(dtype); }
};

}  // namespace ef
