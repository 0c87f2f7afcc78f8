#pragma once

#include "eagerflow/model/logs.h"

namespace ef {

/// Replaces each "{name}" or "{name:format}" by that number of `fields`.
std::string filled_path(std::string_view pattern, const Logs& fields);

}  // namespace ef
