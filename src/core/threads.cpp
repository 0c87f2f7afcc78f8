// Each thread has a lane: a count of the tasks still unclaimed that are meant for it. A thread
// drains its own lane and then the others, so a worker that is asleep or has lost its core delays
// nobody. Idle workers spin briefly, then yield their core, then sleep.
#include "eagerflow/core/threads.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <csignal>
#include <cstdlib>
#include <exception>
#include <mutex>
#include <thread>

#include "core/fail.h"
#include "core/float_mode.h"
#include "core/machine.h"

namespace ef {
namespace {

constexpr int kMostThreads = 256;
constexpr int kSpinsBeforeYielding = 128;
constexpr int64_t kNanosecondsBeforeSleeping = 500'000;
/// Below this, handing work to another core and moving its data there costs more than it saves.
constexpr double kLeastNanosecondsPerPart = 3000;

constinit std::atomic<int> chosen_thread_count{0};
constinit thread_local bool inside_task = false;

/// Waits until `ready()`, or gives up after `patience` nanoseconds.
template <class Ready>
bool spin_until(const Ready& ready, int64_t patience) {
  for (int i = 0; i < kSpinsBeforeYielding; ++i) {
    if (ready()) return true;
    cpu_relax();
  }
  const int64_t start = now_nanoseconds();
  while (!ready()) {
    if (now_nanoseconds() - start > patience) return false;
    std::this_thread::yield();
  }
  return true;
}

class ThreadPool {
 public:
  /// Never destroyed. A forked child has none of the threads, and starts a pool of its own.
  static ThreadPool& instance() {
    static ThreadPool* pool = [] {
      pthread_atfork(nullptr, nullptr, [] { new (&instance()) ThreadPool(); });
      return new ThreadPool();
    }();
    return *pool;
  }

  /// False if another caller has the pool.
  bool try_run(int count, int threads, const FunctionRef<void(int)>& task) {
    if (busy_.exchange(true, std::memory_order_acquire)) return false;
    const int lane_count = std::min(count, threads);
    start_workers(lane_count - 1);
    job_ = {&task, count, lane_count, float_mode()};
    active_lanes_.store(lane_count, std::memory_order_relaxed);
    unfinished_.store(count, std::memory_order_relaxed);
    lanes_[0].unclaimed.store(tasks_in_lane(0) - 1);  // task 0 is this thread's
    for (int lane = 1; lane < lane_count; ++lane) lanes_[lane].unclaimed.store(tasks_in_lane(lane));
    if (sleepers_.load() > 0) wake_sleepers();

    run_task(0);
    drain_lanes(0);
    const auto finished = [&] { return unfinished_.load(std::memory_order_acquire) == 0; };
    spin_until(finished, INT64_MAX);
    const std::exception_ptr failure = std::exchange(failure_, nullptr);
    busy_.store(false, std::memory_order_release);
    if (failure) std::rethrow_exception(failure);
    return true;
  }

 private:
  struct Job {
    const FunctionRef<void(int)>* task;
    int count;
    int lane_count;
    uint64_t float_mode;
  };
  struct alignas(64) Lane {
    std::atomic<int> unclaimed{0};
  };

  int tasks_in_lane(int lane) const {
    return (job_.count - lane + job_.lane_count - 1) / job_.lane_count;
  }

  void run_task(int index) {
    try {
      (*job_.task)(index);
    } catch (...) {
      const std::lock_guard lock(mutex_);
      if (!failure_) failure_ = std::current_exception();
    }
    unfinished_.fetch_sub(1, std::memory_order_acq_rel);
  }

  /// A claim keeps the job from ending, so `job_` may be read only after one succeeds.
  void drain_lanes(int own_lane) {
    const int lane_count = active_lanes_.load(std::memory_order_relaxed);
    for (int step = 0; step < lane_count; ++step) {
      const int lane = (own_lane + step) % lane_count;
      int left = lanes_[lane].unclaimed.load(std::memory_order_acquire);
      while (left > 0) {
        if (!lanes_[lane].unclaimed.compare_exchange_weak(left, left - 1)) continue;
        if (own_lane != 0) set_float_mode(job_.float_mode);
        run_task(lane + (tasks_in_lane(lane) - left) * job_.lane_count);
        left = lanes_[lane].unclaimed.load(std::memory_order_acquire);
      }
    }
  }

  [[noreturn]] void work(int lane) {
    inside_task = true;
    const auto has_work = [&] { return lanes_[lane].unclaimed.load() > 0; };
    for (;;) {
      if (spin_until(has_work, kNanosecondsBeforeSleeping)) {
        drain_lanes(lane);
        continue;
      }
      std::unique_lock lock(mutex_);
      const uint64_t seen = wakings_;
      ++sleepers_;
      wake_.wait(lock, [&] { return wakings_ != seen || has_work(); });
      if (wakings_ == seen) --sleepers_;
    }
  }

  void wake_sleepers() {
    {
      const std::lock_guard lock(mutex_);
      ++wakings_;
      sleepers_ = 0;
    }
    wake_.notify_all();
  }

  /// If the system refuses a thread, the other threads take its lane.
  void start_workers(int wanted) {
    if (workers_ >= wanted) return;
    sigset_t all;
    sigset_t previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);  // signals go to the program's own threads
    try {
      for (; workers_ < wanted; ++workers_)
        std::thread(&ThreadPool::work, this, workers_ + 1).detach();
    } catch (const std::system_error&) {
      workers_ = kMostThreads;
    }
    pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  }

  std::atomic<bool> busy_{false};
  int workers_ = 0;
  alignas(64) Job job_{};
  std::atomic<int> active_lanes_{0};
  alignas(64) std::atomic<int> unfinished_{0};
  Lane lanes_[kMostThreads];

  std::mutex mutex_;
  std::condition_variable wake_;
  std::atomic<int> sleepers_{0};
  uint64_t wakings_ = 0;
  std::exception_ptr failure_;
};

int default_thread_count() {
  const char* setting = std::getenv("EAGERFLOW_NUM_THREADS");
  if (!setting || *setting == '\0') return std::min(usable_cores(), kMostThreads);
  char* end = nullptr;
  const long count = std::strtol(setting, &end, 10);
  if (*end != '\0' || count < 1 || count > kMostThreads) {
    fail(ErrorKind::Value, "EAGERFLOW_NUM_THREADS must be a number from 1 to {}, but it is '{}'.",
         kMostThreads, setting);
  }
  return static_cast<int>(count);
}

class TaskMark {
 public:
  TaskMark() : previous_(std::exchange(inside_task, true)) {}
  ~TaskMark() { inside_task = previous_; }
  bool nested() const { return previous_; }

 private:
  bool previous_;
};

}  // namespace

int thread_count() {
  if (const int chosen = chosen_thread_count.load(std::memory_order_relaxed)) return chosen;
  static const int default_count = default_thread_count();
  return default_count;
}

void set_thread_count(int count) {
  if (count < 0 || count > kMostThreads) {
    fail(ErrorKind::Value, "the thread count must be from 0 to {}, but it is {}.", kMostThreads,
         count);
  }
  chosen_thread_count = count;
}

int available_threads() { return inside_task ? 1 : thread_count(); }

void run_tasks(int count, FunctionRef<void(int task)> task) {
  const int threads = thread_count();
  const TaskMark mark;
  const bool parallel = count > 1 && threads > 1 && !mark.nested();
  if (parallel && ThreadPool::instance().try_run(count, threads, task)) return;
  for (int i = 0; i < count; ++i) task(i);
}

int worthwhile_parts(double nanoseconds) {
  const double parts = nanoseconds / kLeastNanosecondsPerPart;
  return parts < 2 ? 1 : static_cast<int>(std::min<double>(parts, available_threads()));
}

}  // namespace ef
