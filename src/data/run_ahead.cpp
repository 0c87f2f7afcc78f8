// Workers claim work in order, each with a slot at the back of a queue, and the consumer takes the
// slots from the front. The queue's mutex is never held while the user's code runs or a value is
// destroyed, and nobody waits while holding the host's lock.
#include "data/run_ahead.h"

#include <pthread.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "core/fail.h"
#include "core/machine.h"
#include "eagerflow/core/host.h"
#include "eagerflow/graph/function.h"
#include "runtime/interrupts.h"

namespace ef::pipeline {
namespace {

constexpr std::chrono::milliseconds kStopCheckInterval{10};
/// How long the user's code may take to return before its thread is left to end by itself.
constexpr std::chrono::milliseconds kPatienceWithWorkers{2000};
constexpr std::chrono::milliseconds kPatienceAfterInterrupt{100};
constexpr int64_t kFirstTunedCapacity = 2;
constexpr int64_t kLargestTunedCapacity = 16;

struct WorkerStopped {};

constinit std::atomic<bool> threads_halted{false};
/// Those that may be running the host's code.
constinit std::atomic<int> busy_workers{0};
constinit std::atomic<int> fork_generation{0};
constinit thread_local const std::atomic<bool>* worker_stop_flag = nullptr;
thread_local void (*worker_clean_up)() = nullptr;

int watch_for_forks() {
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] {
    ++fork_generation;
    busy_workers = 0;
  });
  return fork_generation;
}

class BusyMark {
 public:
  BusyMark() { ++busy_workers; }
  BusyMark(const BusyMark&) = delete;
  BusyMark& operator=(const BusyMark&) = delete;
  ~BusyMark() { --busy_workers; }
};

class WorkQueue final : public RefCounted {
 public:
  WorkQueue(std::unique_ptr<WorkSource> source, const AheadOptions& options)
      : source_(std::move(source)),
        tuned_(options.capacity == kAutotune),
        capacity_(tuned_ ? kFirstTunedCapacity : options.capacity) {}

  WorkSource& source() { return *source_; }

  /// False if the system gives no thread.
  bool start(int threads) {
    const std::lock_guard lock(mutex_);
    try {
      for (; running_ < threads; ++running_) {
        workers_.emplace_back(
            [self = Ref<WorkQueue>::share(this)]() mutable { work(std::move(self)); });
      }
    } catch (const std::system_error&) {
      return running_ > 0;
    }
    return true;
  }

  std::optional<Chunk> take() {
    Slot slot;
    while (!try_take(slot, false)) {
      const BlockingRegion region;
      if (try_take(slot, true)) break;
      interrupted_ = true;
      check_stop();
      interrupted_ = false;
      if (threads_halted) fail(ErrorKind::FailedPrecondition, "The program is shutting down.");
    }
    room_.notify_one();
    if (slot.error) std::rethrow_exception(slot.error);
    return std::move(slot.chunk);
  }

  void stop() {
    const BlockingRegion region;
    std::unique_lock lock(mutex_);
    stopping_ = true;
    room_.notify_all();
    const bool in_a_hurry = interrupted_ || std::uncaught_exceptions() > 0;
    // A worker may drop its own iterator, by collecting the host's garbage.
    const bool ended =
        worker_stop_flag != &stopping_ &&
        ready_.wait_for(lock, in_a_hurry ? kPatienceAfterInterrupt : kPatienceWithWorkers,
                        [&] { return running_ == 0; });
    lock.unlock();
    for (std::thread& worker : workers_) ended ? worker.join() : worker.detach();
  }

 private:
  /// Neither a chunk nor an error marks the end.
  struct Slot {
    std::optional<Chunk> chunk;
    std::exception_ptr error;
    bool ready = false;

    int64_t size() const { return chunk ? chunk->count : 1; }
  };

  bool try_take(Slot& slot, bool wait) {
    std::unique_lock lock(mutex_);
    const auto has_slot = [&] { return !slots_.empty() && slots_.front().ready; };
    if (!has_slot()) {
      if (tuned_ && std::exchange(was_full_, false)) {
        capacity_ = std::min(2 * capacity_, kLargestTunedCapacity);
      }
      if (!wait || !ready_.wait_for(lock, kStopCheckInterval, has_slot)) return false;
    }
    slot = std::move(slots_.front());
    slots_.pop_front();
    held_ -= slot.size();
    return true;
  }

  static void work(Ref<WorkQueue> queue) {
    worker_stop_flag = &queue->stopping_;
    const EagerScope not_eager(false);
    while (queue->work_once()) {
    }
    const BusyMark busy;  // the last owner of the queue destroys the host's values
    if (worker_clean_up && !threads_halted) worker_clean_up();
    {
      const std::lock_guard lock(queue->mutex_);
      --queue->running_;
    }
    queue->ready_.notify_all();
    worker_stop_flag = nullptr;
    if (threads_halted) queue->retain();
    queue = {};
  }

  /// Waits for room, and returns a new slot; null if there is no more to do.
  Slot* reserve_slot() {
    std::unique_lock lock(mutex_);
    was_full_ |= held_ >= capacity_;
    room_.wait(lock, [&] { return stopping_ || exhausted_ || held_ < capacity_; });
    if (stopping_ || exhausted_) return nullptr;
    ++held_;
    return &slots_.emplace_back();
  }

  bool work_once() {
    std::unique_lock in_order(claim_mutex_);
    Slot* slot = reserve_slot();
    const BusyMark busy;
    if (!slot || threads_halted) return false;
    Slot result;
    try {
      std::optional<WorkSource::Work> work = source_->claim();
      exhausted_ = !work;
      in_order.unlock();
      if (work) result.chunk = work->output ? std::move(*work->output) : source_->finish(*work);
    } catch (const WorkerStopped&) {
      return false;
    } catch (...) {
      result.error = std::current_exception();
    }
    result.ready = true;
    {
      const std::lock_guard lock(mutex_);
      held_ += result.size() - 1;
      *slot = std::move(result);
    }
    ready_.notify_all();
    return true;
  }

  std::unique_ptr<WorkSource> source_;
  std::vector<std::thread> workers_;
  std::atomic<bool> stopping_{false};
  /// The consumer's last wait was ended by an exception.
  bool interrupted_ = false;

  std::mutex claim_mutex_;  // guards the source's first half, and `exhausted_`
  bool exhausted_ = false;

  std::mutex mutex_;
  std::condition_variable ready_, room_;
  std::deque<Slot> slots_;
  bool tuned_;
  bool was_full_ = false;
  int64_t capacity_;
  int64_t held_ = 0;
  int running_ = 0;
};

class AheadStream final : public Stream {
 public:
  AheadStream(std::unique_ptr<WorkSource> source, AheadOptions options)
      : queue_(make_ref<WorkQueue>(std::move(source), options)), options_(options) {}
  AheadStream(const AheadStream&) = delete;
  AheadStream& operator=(const AheadStream&) = delete;

  ~AheadStream() override {
    if (!threaded_) return;
    if (generation_ != fork_generation || threads_halted) {
      queue_->retain();  // its state may be half changed, so it is never touched again
    } else {
      queue_->stop();
    }
  }

  std::optional<Chunk> next() override {
    if (threaded_) {
      if (generation_ != fork_generation) throw ThreadsLost();
      return queue_->take();
    }
    const int64_t start = now_nanoseconds();
    std::optional<Chunk> chunk = queue_->source().next();
    if (chunk && proves_slow(now_nanoseconds() - start) && !threads_halted) {
      generation_ = watch_for_forks();
      threaded_ = queue_->start(options_.threads);
    }
    return chunk;
  }

 private:
  /// One slow chunk may only have filled a buffer or traced a function, unless it was very slow.
  bool proves_slow(int64_t nanoseconds) {
    constexpr int64_t kVerySlow = 25;
    const bool slow = nanoseconds >= options_.worthwhile_nanoseconds;
    return (std::exchange(last_was_slow_, slow) && slow) ||
           nanoseconds >= kVerySlow * options_.worthwhile_nanoseconds;
  }

  Ref<WorkQueue> queue_;
  AheadOptions options_;
  bool threaded_ = false;
  bool last_was_slow_ = false;
  int generation_ = 0;
};

class ReaderWork final : public WorkSource {
 public:
  explicit ReaderWork(Reader reader) : reader_(std::move(reader)) {}
  std::optional<Work> claim() override {
    if (!reader_.fill()) return std::nullopt;
    return Work{reader_.next()};
  }
  Chunk finish(const Work& work) const override { return *work.output; }

 private:
  Reader reader_;
};

}  // namespace

std::optional<Chunk> WorkSource::next() {
  std::optional<Work> work = claim();
  if (!work) return std::nullopt;
  return work->output ? std::move(*work->output) : finish(*work);
}

StreamPtr run_ahead(std::unique_ptr<WorkSource> source, AheadOptions options) {
  return std::make_unique<AheadStream>(std::move(source), options);
}

StreamPtr prefetched(Reader reader, const Dataset& input, int64_t buffer_size) {
  // Waking a thread takes tens of microseconds, and takes a core from a step.
  constexpr int64_t kWorthPrefetching = 200'000;
  const bool can_be_noticed = buffer_size != kAutotune && input.node().has_effects;
  return run_ahead(std::make_unique<ReaderWork>(std::move(reader)),
                   {1, buffer_size, can_be_noticed ? 0 : kWorthPrefetching});
}

bool at_end_of_worker(void (*clean_up)()) {
  worker_clean_up = clean_up;
  return worker_stop_flag != nullptr;
}

void check_stop() {
  if (worker_stop_flag) {
    if (*worker_stop_flag || threads_halted) throw WorkerStopped();
    return;
  }
  allow_interrupt();
}

void halt_threads() {
  threads_halted = true;
  const BlockingRegion region;
  const auto deadline = std::chrono::steady_clock::now() + kPatienceWithWorkers;
  while (busy_workers > 0 && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

}  // namespace ef::pipeline
