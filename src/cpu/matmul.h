// Products of tensors of matrices, for floats and for integers of 32 and 64 bits.
#pragma once

#include "eagerflow/core/view.h"

namespace ef::cpu {

/// All but the transposes are for floats, where `b` is one matrix.
struct MatmulOptions {
  bool transpose_a = false, transpose_b = false;
  /// Adds to what `c` holds.
  bool accumulate = false;
  /// Null, or kept_copy_size() elements for a copy of `b`. The product then takes one thread.
  void* kept_b = nullptr;
  /// An earlier product made that copy.
  bool has_kept_b = false;
};

/// Multiplies the matrices in the last two axes. The other axes broadcast to those of `c`.
void batched_matmul(const View& a, const View& b, const View& c, const MatmulOptions& options);

}  // namespace ef::cpu
