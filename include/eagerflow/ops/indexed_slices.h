// The gradient of gather() along axis 0 is an ordinary tensor that also carries the slices that it
// is the sum of. Optimizers and clipping read those instead, as Keras 3 does, so a step that needs
// the gradient for nothing else never computes it. Other ops see the sum, and pass no slices on.
#pragma once

#include <optional>

#include "eagerflow/core/function_ref.h"
#include "eagerflow/core/tensor.h"

namespace ef {

/// A tensor of `rows` rows, to whose row `indices[i]` is added `values[i]`.
struct IndexedSlices {
  Tensor values;
  Tensor indices;
  Dim rows;

  /// The sum, carrying these slices.
  Tensor to_tensor() const;
};

bool has_slices(const Tensor& x);
/// The slices that `x` carries, with a vector of indices.
std::optional<IndexedSlices> slices_of(const Tensor& x);
/// Leaves only the sum.
void drop_slices(Tensor& x);

/// The values of the slices of `x`, or `x` if it has none.
Tensor slice_values(const Tensor& x);
/// `x` with `change` made to its slice_values().
Tensor map_slices(const Tensor& x, FunctionRef<Tensor(const Tensor&)> change);
Tensor cast_with_slices(const Tensor& x, DType dtype);
/// a + b. If both carry slices, it carries them all.
Tensor add_with_slices(Tensor a, Tensor b);

/// gather() along axis 0, whose gradient carries no slices.
Tensor gather_with_dense_gradient(const Tensor& params, const Tensor& indices);

}  // namespace ef
