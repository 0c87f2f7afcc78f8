// Updates of a variable. Like Variable::assign, each returns the new value and has no gradient.
#pragma once

#include "eagerflow/runtime/variable.h"

namespace ef {

/// `delta` must have the variable's shape.
Tensor assign_add(const Variable& variable, const Tensor& delta);
Tensor assign_sub(const Variable& variable, const Tensor& delta);

/// The last axis of `indices` holds positions along the variable's leading axes.
Tensor scatter_nd_update(const Variable& variable, const Tensor& indices, const Tensor& updates);
Tensor scatter_nd_add(const Variable& variable, const Tensor& indices, const Tensor& updates);
Tensor scatter_nd_sub(const Variable& variable, const Tensor& indices, const Tensor& updates);

/// Each element of `rows` is a position along the first axis. `updates` may be a scalar.
Tensor scatter_update(const Variable& variable, const Tensor& rows, const Tensor& updates);
Tensor scatter_add(const Variable& variable, const Tensor& rows, const Tensor& updates);
Tensor scatter_sub(const Variable& variable, const Tensor& rows, const Tensor& updates);

}  // namespace ef
