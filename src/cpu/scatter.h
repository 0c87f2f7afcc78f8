// Sending slices to places that an integer tensor names: the reverse of a gather. An index that is
// out of range sends nothing. The order of the arithmetic never depends on the threads.
#pragma once

#include "cpu/gather.h"
#include "cpu/reduce.h"

namespace ef::cpu {

/// Sets each row of `table` to the reduction of the slices bound for it. A row without any gets 0,
/// 1, or the least or greatest finite value. Reducers other than Sum take only the dtypes of
/// reduce(), and no batches or outer axes.
void scatter_reduce(Reducer reducer, const GatherLayout& layout, const View& table,
                    const View& indices, const View& picked);

/// Overwrites the slices of `table` that the indices name, in their order.
void scatter_replace(const GatherLayout& layout, const View& table, const View& indices,
                     const View& picked);

}  // namespace ef::cpu
