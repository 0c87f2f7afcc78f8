// Moving slices to and from places that an integer tensor names. Indices are int32 or int64. One
// that is out of range names no place: it gathers zeros, and scatters nothing.
#pragma once

#include <cstdint>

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

void gather(const GatherLayout& layout, const View& table, const View& indices, const View& picked);
/// Sets `table` to zeros and adds each slice at its index, in the order of the indices.
void scatter_sum(const GatherLayout& layout, const View& table, const View& indices,
                 const View& picked);
/// Overwrites the slices of `table` that the indices name, in their order.
void scatter_replace(const GatherLayout& layout, const View& table, const View& indices,
                     const View& picked);

/// The position of the first index outside [lowest, limit), or -1.
int64_t find_index_outside(const View& indices, int64_t lowest, int64_t limit);

}  // namespace ef::cpu
