#pragma once

#include <cstddef>

#include "eagerflow/core/ref.h"

namespace ef {

/// Keeps a tensor's memory alive. Subclass it to lend memory that something else owns.
class Buffer : public RefCounted {
 public:
  /// Memory from the caching allocator, aligned to 64 bytes. Throws ResourceExhausted.
  static Ref<Buffer> allocate(size_t bytes);

  void* data() const { return data_; }
  /// Whether the last holder may write to it. Lent memory never is.
  bool reusable() const { return reusable_; }

 protected:
  explicit Buffer(const void* data, bool reusable = false)
      : data_(const_cast<void*>(data)), reusable_(reusable) {}

 private:
  void* data_;
  bool reusable_;
};

}  // namespace ef
