// How a process enters a job and leaves it.
#include "distribute/job.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "core/fail.h"
#include "core/machine.h"
#include "eagerflow/core/threads.h"
#include "eagerflow/distribute/strategy.h"

namespace ef {
namespace {

std::atomic<World*> joined_world = nullptr;
pid_t process_of_rank = 0;

/// A launcher ends the job when a rank goes without having finalised MPI, or before it has
/// initialised MPI, when a signal ends it.
void leave_job(int status) {
  // A forked child is no rank, and a rank leaves once.
  if (getpid() != std::exchange(process_of_rank, 0)) return;
  std::fflush(nullptr);
  World* const world = joined_world;
  if (!world) {
    if (status != 0) std::raise(SIGKILL);
    return;
  }
  if (status != 0) _exit(status);
  if (world->leave()) return;
  fmt::print(stderr, "Rank {} ends the job: it has finished, but others have not kept step.\n",
             world->rank());
  _exit(EXIT_FAILURE);
}

/// The same for ranks that may run on the same cores of the same machine.
std::string place_of_process() {
  char name[256] = {};
  gethostname(name, sizeof(name) - 1);
  std::string place = name;
#ifdef __linux__
  cpu_set_t allowed{};
  sched_getaffinity(0, sizeof(allowed), &allowed);
  place.append(reinterpret_cast<const char*>(&allowed), sizeof(allowed));
#endif
  return place;
}

/// A thread count that the user chose stays.
void divide_cores(World& world) {
  std::vector<int64_t> places(world.size());
  const auto own = static_cast<int64_t>(std::hash<std::string>()(place_of_process()));
  places[world.rank()] = own;
  const Tensor listed = constant(places);
  places = world.sum("joining", {&listed, 1})[0].to_vector<int64_t>();
  const auto neighbours = static_cast<int>(std::ranges::count(places, own));

  const int chosen = thread_count();
  set_thread_count(0);
  world.set_has_own_core(neighbours <= usable_cores());
  const bool is_default = chosen == thread_count() && !std::getenv("EAGERFLOW_NUM_THREADS");
  set_thread_count(is_default ? std::max(chosen / neighbours, 1) : chosen);
}

}  // namespace

void end_job_on_failure() {
  if (launched_processes() < 2) return;
  process_of_rank = getpid();
#ifdef __GLIBC__
  on_exit([](int status, void* /*argument*/) { leave_job(status); }, nullptr);
#else
  // The status is unknown here, so the others learn of a failure at their next collective.
  std::atexit([] { leave_job(0); });
#endif
}

World& join_job() {
  static World& world = []() -> World& {
    end_job_on_failure();
    World& joined = World::join();
    joined_world = &joined;
    // Exit handlers run last to first, and this one must run before those of MPI's libraries.
    end_job_on_failure();
    divide_cores(joined);
    return joined;
  }();
  return world;
}

}  // namespace ef
