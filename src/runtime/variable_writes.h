// Writes of variables that are not part of the public API.
#pragma once

#include "eagerflow/runtime/primitive.h"
#include "eagerflow/runtime/variable.h"

namespace ef {

/// Sets the value, unchecked and unseen by anything, and returns the old one.
Tensor exchange_value(const Variable& variable, const Tensor& value);

/// Appends to the step's trace an op whose inputs are the variables' values and then `operands`,
/// and whose outputs become their new values. It is snapshot(), dispatch_all() and restore(), but
/// moves each value where those would copy it. The primitive has a kernel, and neither a gradient
/// nor a check of values. Returns false, having done nothing, if the op cannot be recorded at once.
bool record_update(const Primitive& primitive, std::span<const Variable* const> variables,
                   InputList operands, const Attrs& attrs);

/// Assigns `update` of the current value. If another thread writes the variable meanwhile, `update`
/// runs again, so that neither write is lost. Tapes do not see its ops.
Tensor assign_updated(const Variable& variable, FunctionRef<Tensor(const Tensor&)> update);

}  // namespace ef
