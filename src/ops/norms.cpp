// Norms of vectors and matrices, and the cross product.
#include <limits>
#include "core/fail.h"
#include "eagerflow/ops/linalg.h"
#include "eagerflow/ops/math.h"
#include "eagerflow/ops/reduce.h"
#include "eagerflow/ops/shape.h"
#include "ops/support.h"

namespace ef {

Tensor norm(const Tensor& x, double order, const Axes& axes, bool keepdims) {
  if (!(order > 0)) fail(ErrorKind::Value, "norm: the order must be positive, but is {}.", order);
  if (is_half(x.dtype())) return cast(norm(widened(x), order, axes, keepdims), x.dtype());
  if (order == 1) return reduce_sum(abs(x), axes, keepdims);
  if (order == 2) return sqrt(reduce_sum(square(x), axes, keepdims));
  if (order == std::numeric_limits<double>::infinity()) return reduce_max(abs(x), axes, keepdims);
  return pow(reduce_sum(pow(abs(x), order), axes, keepdims), 1 / order);
}

Tensor matrix_norm(const Tensor& x, double order, int row_axis, int column_axis, bool keepdims) {
  const int rows = normalize_axis("norm", row_axis, x.rank());
  const int columns = normalize_axis("norm", column_axis, x.rank());
  if (rows == columns) fail(ErrorKind::Value, "norm: the two axes must differ.");
  if (order == 2) {
    const Tensor matrices = move_axis(move_axis(x, rows, -1), columns - (columns > rows), -1);
    const Tensor greatest = reduce_max(singular_values(matrices), -1);
    Shape kept = x.shape();
    for (int axis : {rows, columns}) kept.set(axis, 1);
    return keepdims ? reshape(greatest, kept) : greatest;
  }
  if (order != 1 && order != std::numeric_limits<double>::infinity()) {
    fail(ErrorKind::Value, "norm: a matrix's order must be 1, 2 or infinity, but is {}.", order);
  }
  return reduce_max(reduce_sum(abs(x), order == 1 ? rows : columns, true), {rows, columns},
                    keepdims);
}

Tensor cross(const Tensor& a, const Tensor& b) {
  const std::vector<Tensor> p = unstack(a, -1, 3), q = unstack(b, -1, 3);
  const auto wedge = [&](int i, int j) { return p[i] * q[j] - p[j] * q[i]; };
  return stack({wedge(1, 2), wedge(2, 0), wedge(0, 1)}, -1);
}

}  // namespace ef
