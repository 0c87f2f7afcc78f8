// Taking slices from places that an integer tensor names. Indices are int32 or int64. One that is
// out of range names no place, and gathers zeros.
#pragma once

#include <cstdint>

#include "eagerflow/core/function_ref.h"
#include "eagerflow/core/view.h"

namespace ef::cpu {

/// Sees the table as [batches, outer, rows, inner], the indices as [batches, picks] and the picked
/// slices as [batches, outer, picks, inner].
struct GatherLayout {
  int64_t batches, outer, rows, inner, picks;
};

GatherLayout gather_layout(const View& table, const View& indices, int axis, int batch_dims);

inline int64_t index_at(const View& indices, int64_t position) {
  return indices.dtype == int32 ? indices.as<const int32_t>()[position]
                                : indices.as<const int64_t>()[position];
}

/// Calls `body` with the indices from `position` on, as their own type.
template <class Body>
void with_indices(const View& indices, int64_t position, const Body& body) {
  if (indices.dtype == int32) return body(indices.as<const int32_t>() + position);
  body(indices.as<const int64_t>() + position);
}

/// Divides [slabs, length] among threads. Calls `body(slab, begin, end)` for each slab's share.
void for_each_stretch(int64_t slabs, int64_t length, double nanoseconds_each,
                      FunctionRef<void(int64_t, int64_t, int64_t)> body);

void gather(const GatherLayout& layout, const View& table, const View& indices, const View& picked);

/// The position of the first index outside [lowest, limit), or -1.
int64_t find_index_outside(const View& indices, int64_t lowest, int64_t limit);

}  // namespace ef::cpu
