#include "runtime/plan/plan_cache.h"

#include <pthread.h>

#include <algorithm>
#include <mutex>

#include "eagerflow/core/threads.h"

namespace ef {
namespace {

/// Ops this large take longer than compiling them, and a plan needs less memory.
constexpr size_t kBytesPerOpWorthCompiling = size_t{512} << 10;
/// A function's first few traces are compiled at once if they may be tiled, so that its first call
/// and its later ones agree bit for bit. No smaller trace is tiled.
constexpr size_t kEarlyTraces = 8;
constexpr size_t kBytesThatMayBeTiled = size_t{96} << 10;
/// Fewer than the cache holds, so a cycle of traces that is too long for it compiles nothing.
constexpr size_t kRememberedTraces = 100;

bool deserves_plan(const Trace& trace, uint64_t hash, TraceHistory& history) {
  if (std::ranges::find(history.hashes, hash) != history.hashes.end()) return true;
  if (history.hashes.size() < kRememberedTraces) history.hashes.emplace_back();
  history.hashes[history.new_traces++ % kRememberedTraces] = hash;
  const size_t bytes = trace.bytes();
  return bytes > kBytesPerOpWorthCompiling * trace.ops().size() ||
         (history.new_traces <= kEarlyTraces && bytes >= kBytesThatMayBeTiled);
}

uint64_t hash_of_key(std::span<const int64_t> key, int threads) {
  uint64_t hash = threads;
  for (int64_t word : key) {
    hash = (hash ^ static_cast<uint64_t>(word)) * 0x9e3779b97f4a7c15;
    hash ^= hash >> 29;
  }
  return hash;
}

class PlanCache {
 public:
  static PlanCache& instance() {
    static PlanCache* const cache = new PlanCache();  // other threads may outlive main()
    return *cache;
  }

  /// The plan, or null.
  Ref<const Plan> find(uint64_t hash, std::span<const int64_t> key, int threads) {
    const std::lock_guard lock(mutex_);
    for (Entry& entry : entries_) {
      if (entry.hash != hash || entry.plan->threads != threads ||
          !std::ranges::equal(entry.plan->key, key))
        continue;
      entry.last_use = ++clock_;
      return entry.plan;
    }
    return {};
  }

  void insert(uint64_t hash, const Ref<const Plan>& plan) {
    const std::lock_guard lock(mutex_);
    key_words_ += plan->key.size();
    while (!entries_.empty() && (entries_.size() >= kMostPlans || key_words_ > kMostKeyWords)) {
      const auto oldest =
          std::min_element(entries_.begin(), entries_.end(),
                           [](const Entry& a, const Entry& b) { return a.last_use < b.last_use; });
      key_words_ -= oldest->plan->key.size();
      entries_.erase(oldest);
    }
    entries_.push_back({hash, ++clock_, plan});
  }

 private:
  struct Entry {
    uint64_t hash;
    uint64_t last_use;
    Ref<const Plan> plan;
  };
  static constexpr size_t kMostPlans = 128;
  static constexpr size_t kMostKeyWords = 256 << 10;  // a plan takes about 150 bytes for each

  PlanCache() {
    const auto unlock = [] { instance().mutex_.unlock(); };
    pthread_atfork([] { instance().mutex_.lock(); }, unlock, unlock);
  }

  std::mutex mutex_;
  std::vector<Entry> entries_;
  size_t key_words_ = 0;
  uint64_t clock_ = 0;
};

/// Made at load time, so that fork() takes its lock after those of the recorders.
[[maybe_unused]] const PlanCache& early_plan_cache = PlanCache::instance();

}  // namespace

Ref<const Plan> find_plan(const Trace& trace, TraceHistory& history, bool& compiled) {
  const int threads = available_threads();
  const uint64_t hash = hash_of_key(trace.key(), threads);
  if (!deserves_plan(trace, hash, history)) return {};
  Ref<const Plan> plan = PlanCache::instance().find(hash, trace.key(), threads);
  if (!plan) {
    plan = compile(trace);
    PlanCache::instance().insert(hash, plan);
    compiled = true;
  }
  return plan;
}

}  // namespace ef
