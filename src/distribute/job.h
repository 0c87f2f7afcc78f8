#pragma once

#include "distribute/world.h"

namespace ef {

/// World::join(), and what else a process does once to become part of a job.
World& join_job();

}  // namespace ef
