// What the sources of the optimizers share.
#pragma once

#include "eagerflow/nn/object.h"

namespace ef {

extern Method kUpdateStep;

/// Throws a Value error unless `value` is in [low, high].
void check_option_range(const Object& owner, std::string_view name, double value, double low,
                        double high);

}  // namespace ef
