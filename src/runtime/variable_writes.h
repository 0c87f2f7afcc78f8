// Writes of variables that are not part of the public API.
#pragma once

#include "eagerflow/runtime/variable.h"

namespace ef {

/// Sets the value, unchecked and unseen by anything, and returns the old one.
Tensor exchange_value(const Variable& variable, const Tensor& value);

/// Assigns `update` of the current value. If another thread writes the variable meanwhile, `update`
/// runs again, so that neither write is lost. Tapes do not see its ops.
Tensor assign_updated(const Variable& variable, FunctionRef<Tensor(const Tensor&)> update);

}  // namespace ef
