// A dataset's stage, with what follows from its inputs and what it remembers.
#pragma once

#include <atomic>

#include "eagerflow/data/stage.h"

namespace ef::pipeline {

/// A value that is set once, without a lock, which a fork could leave held.
template <class T>
class SetOnce {
 public:
  SetOnce() = default;
  SetOnce(const SetOnce&) = delete;
  SetOnce& operator=(const SetOnce&) = delete;
  ~SetOnce() { delete get(); }

  const T* get() const { return value_.load(std::memory_order_acquire); }
  /// Returns the value that came first.
  const T& set(T value) const {
    auto fresh = std::make_unique<const T>(std::move(value));
    const T* earlier = nullptr;
    return value_.compare_exchange_strong(earlier, fresh.get()) ? *fresh.release() : *earlier;
  }

 private:
  mutable std::atomic<const T*> value_{nullptr};
};

class Node final : public HostValue {
 public:
  explicit Node(Stage description);

  const Stage stage;
  // These cover the inputs too.
  bool has_effects;
  bool spec_is_costly;
  int64_t random_stages;
  int depth = 1;

  mutable std::atomic<int64_t> passes_begun{0};
  SetOnce<Nest> spec;
};

/// What all stages of one iterator share. The draws are fixed when it is made, so they do not
/// depend on how far any thread has run ahead.
struct Run final : RefCounted {
  /// For each random stage, each before its inputs.
  std::vector<Draws> draws;
  DatasetIterator::Feeds feeds;
  bool is_probe = false;
};

Ref<Run> begin_run(const Dataset& dataset, bool is_probe);

/// A number in which every bit depends on both.
inline uint64_t scramble_pair(uint64_t first, uint64_t second) {
  uint64_t z = first + (second + 1) * 0x9E3779B97F4A7C15;
  z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9;
  z = (z ^ (z >> 27)) * 0x94D049BB133111EB;
  return z ^ (z >> 31);
}

/// The sequence of random numbers of a stage that takes a seed. It depends on nothing but its
/// arguments, so that two stages with one seed choose alike.
class Choices {
 public:
  Choices(const Pass& pass, std::optional<int64_t> seed, bool differs_by_pass)
      : key_(scramble_pair(scramble_pair(seed.value_or(pass.draws().key), 0),
                           differs_by_pass ? pass.draws().pass : 0)) {}

  uint64_t bits(int64_t draw) const { return scramble_pair(key_, draw); }
  int64_t below(int64_t limit, int64_t draw) const {
    return static_cast<int64_t>(static_cast<__uint128_t>(bits(draw)) * limit >> 64);
  }
  double fraction(int64_t draw) const { return static_cast<double>(bits(draw) >> 11) * 0x1p-53; }

 private:
  uint64_t key_;
};

/// For Stage::random_key. A seed leaves the global stream alone.
inline int64_t key_unless_seeded(std::optional<int64_t> seed) {
  return seed ? 0 : new_random_key();
}

/// Throws InvalidArgument.
void check_at_least(std::string_view op, std::string_view argument, int64_t value, int64_t least);
/// Raises the errors of a dataset's spec now, if that is cheap.
Dataset with_checked_spec(Dataset dataset);

}  // namespace ef::pipeline
