// The columns of a product that are left over after its whole vectors. As a vector of their own
// they would waste most of its lanes, so the lanes are filled from another axis: from the depth, in
// quads (see TileKernels), or from the rows, in the transposed product.
#pragma once

#include "cpu/tiles.h"

namespace ef::cpu {

/// How many last columns are best computed in quads, or 0. The terms of `a` must be contiguous in
/// each run, and `rows` rows use each copy of `b`.
template <class T>
int64_t quad_columns(const TileKernels<T>& kernels, int64_t columns, int64_t rows, int64_t runs,
                     int64_t run_length);

/// How many last columns are best computed transposed, or 0. The rows of `a` must be contiguous, in
/// runs of `run_length`.
template <class T>
int64_t transposed_columns(const TileKernels<T>& kernels, int64_t columns, int64_t terms,
                           int64_t run_length);

/// Computes at most kMaxTileRows columns of some rows that are contiguous in `a`, and
/// `work.row_step.other` apart in `c`. The depth is that of `work`, with `a` and `b` exchanged.
template <class T>
void multiply_transposed(const TileKernels<T>& kernels, const TileWork& work, const T* a,
                         const T* b, T* c, int64_t rows, int64_t columns);

}  // namespace ef::cpu
