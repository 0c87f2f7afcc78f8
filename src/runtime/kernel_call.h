#pragma once

#include "eagerflow/runtime/primitive.h"

namespace ef {

/// Work on more memory than this lets the host's other threads run meanwhile.
inline constexpr size_t kBytesWorthUnblocking = size_t{256} << 10;

inline bool all_empty(std::span<const View> views) {
  for (const View& view : views) {
    if (view.count() > 0) return false;
  }
  return true;
}

/// `views` holds the inputs, then the outputs.
inline void call_kernel(const Primitive& primitive, std::span<const View> views, size_t input_count,
                        const Attrs& attrs, int64_t first_row = 0) {
  const KernelCall call{views.first(input_count), views.subspan(input_count), attrs, first_row};
  if (!all_empty(call.outputs)) primitive.kernel(call);
}

/// Bit `index` of a Primitive's or a RowSplit's mask, where bit 31 stands for all later ones.
inline bool has_operand(uint32_t mask, size_t index) {
  return ((mask >> (index < 31 ? index : 31)) & 1) != 0;
}

}  // namespace ef
