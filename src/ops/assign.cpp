#include "eagerflow/ops/assign.h"

#include "core/fail.h"
#include "eagerflow/ops/index.h"
#include "eagerflow/ops/math.h"
#include "eagerflow/ops/shape.h"
#include "runtime/variable_writes.h"

namespace ef {
namespace {

using ScatterOp = Tensor (*)(const Tensor&, const Tensor&, const Tensor&);

Tensor assign_combined(std::string_view op, Tensor (*combine)(Operand, Operand),
                       const Variable& variable, const Tensor& delta) {
  if (!compatible(variable.shape(), delta.shape())) {
    fail("{}: the variable '{}' has shape {}, but the update has shape {}.", op, variable.name(),
         variable.shape(), delta.shape());
  }
  return assign_updated(variable, [&](const Tensor& x) { return combine(x, delta); });
}

Tensor assign_scattered(ScatterOp scatter, const Variable& variable, const Tensor& indices,
                        const Tensor& updates) {
  return assign_updated(variable, [&](const Tensor& x) { return scatter(x, indices, updates); });
}

template <ScatterOp Scatter>
Tensor scatter_along_first_axis(const Tensor& x, const Tensor& rows, const Tensor& updates) {
  if (updates.rank() > 0 || x.rank() == 0) return Scatter(x, expand_dims(rows, -1), updates);
  Shape shape = rows.shape();
  shape.append(x.shape().subshape(1, x.rank()));
  return Scatter(x, expand_dims(rows, -1), broadcast_to(updates, shape));
}

}  // namespace

Tensor assign_add(const Variable& variable, const Tensor& delta) {
  return assign_combined("assign_add", add, variable, delta);
}

Tensor assign_sub(const Variable& variable, const Tensor& delta) {
  return assign_combined("assign_sub", subtract, variable, delta);
}

Tensor scatter_nd_update(const Variable& variable, const Tensor& indices, const Tensor& updates) {
  return assign_scattered(tensor_scatter_nd_update, variable, indices, updates);
}

Tensor scatter_nd_add(const Variable& variable, const Tensor& indices, const Tensor& updates) {
  return assign_scattered(tensor_scatter_nd_add, variable, indices, updates);
}

Tensor scatter_nd_sub(const Variable& variable, const Tensor& indices, const Tensor& updates) {
  return assign_scattered(tensor_scatter_nd_sub, variable, indices, updates);
}

Tensor scatter_update(const Variable& variable, const Tensor& rows, const Tensor& updates) {
  return assign_scattered(scatter_along_first_axis<tensor_scatter_nd_update>, variable, rows,
                          updates);
}

Tensor scatter_add(const Variable& variable, const Tensor& rows, const Tensor& updates) {
  return assign_scattered(scatter_along_first_axis<tensor_scatter_nd_add>, variable, rows, updates);
}

Tensor scatter_sub(const Variable& variable, const Tensor& rows, const Tensor& updates) {
  return assign_scattered(scatter_along_first_axis<tensor_scatter_nd_sub>, variable, rows, updates);
}

}  // namespace ef
