// The thread pool that kernels share.
#pragma once

#include <cstdint>

#include "eagerflow/core/function_ref.h"

namespace ef {

/// The threads that kernels may use. The default is EAGERFLOW_NUM_THREADS if it is set, else the
/// cores that the process's affinity and cgroup quota allow.
int thread_count();
/// 0 restores the default.
void set_thread_count(int count);

/// How many threads work that starts here can use: 1 inside a task, else thread_count().
int available_threads();

/// Runs `task(0)` to `task(count - 1)` and waits. Task i goes to thread i % thread_count() unless
/// that thread is slow to come, so repeated calls find their data in the same cache. Inside a task,
/// or while another caller has the pool, the tasks run on this thread. An exception is rethrown.
void run_tasks(int count, FunctionRef<void(int task)> task);

/// How many equal parts work of this many single-core nanoseconds is worth dividing into. It
/// depends only on the argument and available_threads(), so results are reproducible.
int worthwhile_parts(double nanoseconds);

/// Covers [0, count) with one contiguous range for each worthwhile part.
template <class Body>
void parallel_for(int64_t count, double nanoseconds_each, const Body& body) {
  const int64_t worthwhile = worthwhile_parts(static_cast<double>(count) * nanoseconds_each);
  const int64_t parts = worthwhile < count ? worthwhile : count;
  if (parts == 1) {
    body(int64_t{0}, count);
  } else if (parts > 1) {
    run_tasks(static_cast<int>(parts),
              [&](int part) { body(count * part / parts, count * (part + 1) / parts); });
  }
}

}  // namespace ef
