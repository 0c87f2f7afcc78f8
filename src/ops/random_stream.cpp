// Where keys come from. A key is a seed and a count of earlier draws; the generator is a cipher, so
// neighbouring keys give unrelated numbers.
#include <algorithm>
#include <atomic>
#include <mutex>
#include <random>
#include <unordered_map>

#include "eagerflow/core/host.h"
#include "eagerflow/ops/random.h"
#include "eagerflow/ops/shape.h"
#include "eagerflow/runtime/step.h"
#include "ops/described_call.h"
#include "ops/draw_variant.h"
#include "ops/fresh_key.h"

namespace ef {

struct detail::StreamState final : RefCounted {
  std::atomic<int64_t> seed{0};
  std::atomic<int64_t> counter{0};
};

namespace {

thread_local RandomRollback* innermost_rollback = nullptr;
thread_local bool keeping_draws = false;
thread_local uint64_t draw_variant = 0;
thread_local ElementRandomScope* innermost_element_scope = nullptr;

/// SplitMix64's finaliser over both numbers.
uint64_t mix_seeds(uint64_t first, uint64_t second) {
  const auto scramble = [](uint64_t z) {
    z += 0x9E3779B97F4A7C15;
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9;
    z = (z ^ (z >> 27)) * 0x94D049BB133111EB;
    return z ^ (z >> 31);
  };
  return scramble(scramble(first) + second);
}

int64_t unpredictable_seed() {
  std::random_device device;
  return static_cast<int64_t>(uint64_t{device()} << 32 | device());
}

Tensor key_tensor(uint64_t seed, uint64_t counter) {
  const uint64_t words[] = {seed, counter};
  return Tensor::copy_of(int64, {2}, words);
}

/// The streams of ops that have a seed of their own.
class SeededStreams {
 public:
  static SeededStreams& instance() {
    static auto* const streams = new SeededStreams;  // threads may draw during exit
    return *streams;
  }

  /// The stream's seed does not depend on `path`, so two ops with one seed agree.
  RandomStream find(int64_t seed, uint64_t path) {
    const std::lock_guard lock(mutex_);
    const auto stream_seed = static_cast<int64_t>(mix_seeds(global_seed_, seed));
    return streams_.try_emplace(mix_seeds(seed, path), stream_seed).first->second;
  }
  void restart(int64_t global_seed) {
    const std::lock_guard lock(mutex_);
    global_seed_ = global_seed;
    streams_.clear();
  }
  int64_t global_seed() const { return global_seed_; }

 private:
  std::mutex mutex_;
  std::atomic<int64_t> global_seed_{0};
  std::unordered_map<uint64_t, RandomStream> streams_;
};

Tensor draw_key(std::optional<int64_t> seed, uint64_t path) {
  if (innermost_element_scope) return innermost_element_scope->next_key(seed, path);
  if (!seed) return RandomStream::global().next_key();
  return SeededStreams::instance().find(*seed, path).next_key();
}

/// A graph's node that takes a key on each run: from a stream, or else as an op with `seed` does.
class KeyNode final : public DescribedCall {
 public:
  KeyNode(std::optional<RandomStream> stream, std::optional<int64_t> seed)
      : stream_(std::move(stream)), seed_(seed) {}

  static Tensor add(std::optional<RandomStream> stream, std::optional<int64_t> seed) {
    return current_graph()->add_call(make_ref<KeyNode>(std::move(stream), seed), {},
                                     {TensorType{int64, {2}}})[0];
  }
  std::string_view name() const override { return "random_key"; }
  CallSettings settings() const override {
    return {.numbers = seed_ ? std::vector{*seed_} : std::vector<int64_t>(), .stream = stream_};
  }
  Outputs run(Inputs /*inputs*/) override {
    return {stream_ ? stream_->next_key() : draw_key(seed_, path_)};
  }

 private:
  std::optional<RandomStream> stream_;
  std::optional<int64_t> seed_;
  // A mapped function draws the same numbers whether it is called or its graph runs.
  uint64_t path_ = innermost_element_scope ? host().call_path() : Tensor::new_id();
};

/// The last key that this thread drew outside a step, and where it came from.
struct FreshKey {
  Tensor key;
  std::optional<RandomStream> stream;
  std::optional<int64_t> seed;
};
thread_local FreshKey fresh_key;

}  // namespace

Tensor redrawn_if_fresh_key(const Tensor& operand, GraphBuilder& graph) {
  if (!operand.defined() || operand.storage() != fresh_key.key.storage()) return operand;
  const GraphScope scope(&graph);
  return KeyNode::add(fresh_key.stream, fresh_key.seed);
}

uint64_t exchange_draw_variant(uint64_t variant) { return std::exchange(draw_variant, variant); }

RandomStream::RandomStream(int64_t seed) : state_(make_ref<detail::StreamState>()) { reset(seed); }

RandomStream RandomStream::from_global() {
  const KeptDraws kept;
  return RandomStream(static_cast<int64_t>(mix_seeds(global().seed(), global().advance())));
}

const RandomStream& RandomStream::global() {
  static const auto* const stream = new RandomStream(unpredictable_seed());
  return *stream;
}

int64_t RandomStream::advance() const {
  const int64_t counter = state_->counter.fetch_add(1, std::memory_order_relaxed);
  const auto is_mine = [&](const RandomRollback::Mark& mark) { return mark.stream == state_; };
  if (keeping_draws) {
    for (RandomRollback* scope = innermost_rollback; scope; scope = scope->outer_) {
      std::erase_if(scope->marks_, is_mine);
    }
  } else if (innermost_rollback && std::ranges::none_of(innermost_rollback->marks_, is_mine)) {
    innermost_rollback->marks_.push_back({state_, counter});
  }
  return counter;
}

Tensor RandomStream::next_key() const {
  if (current_graph()) return KeyNode::add(*this, std::nullopt);
  Tensor key = key_tensor(draw_variant ? mix_seeds(seed(), draw_variant) : seed(), advance());
  if (!inside_step()) fresh_key = {key, *this, std::nullopt};
  return key;
}

int64_t RandomStream::seed() const { return state_->seed; }
int64_t RandomStream::counter() const { return state_->counter; }

void RandomStream::reset(int64_t seed, int64_t counter) const {
  state_->seed = seed;
  state_->counter = counter;
}

void set_seed(std::optional<int64_t> seed) {
  // Scrambled, so that the global stream differs from a RandomStream with the same seed.
  RandomStream::global().reset(seed ? static_cast<int64_t>(mix_seeds(*seed, ~0ULL))
                                    : unpredictable_seed());
  SeededStreams::instance().restart(seed ? RandomStream::global().seed() : 0);
}

Tensor next_random_key(std::optional<int64_t> seed) {
  if (current_graph()) return KeyNode::add(std::nullopt, seed);
  const bool by_path = seed && (inside_step() || innermost_element_scope);
  Tensor key = draw_key(seed, by_path ? host().call_path() : 0);
  if (!inside_step()) fresh_key = {key, std::nullopt, seed};
  return key;
}

Tensor next_random_key(std::optional<int64_t> seed, std::initializer_list<Tensor> operands,
                       const Shape& shape) {
  GraphBuilder* builder = builder_for({operands.begin(), operands.size()});
  if (!builder && shape.is_symbolic()) {
    const Tensor sizes = shape_tensor(shape);
    builder = builder_for({&sizes, 1});
  }
  const GraphScope scope(builder);
  return next_random_key(seed);
}

RandomRollback::RandomRollback() : outer_(std::exchange(innermost_rollback, this)) {}

RandomRollback::~RandomRollback() {
  innermost_rollback = outer_;
  for (const Mark& mark : marks_) mark.stream->counter = mark.counter;
}

KeptDraws::KeptDraws() : was_keeping_(std::exchange(keeping_draws, true)) {}
KeptDraws::~KeptDraws() { keeping_draws = was_keeping_; }

ElementRandomScope::ElementRandomScope(int64_t key, int64_t pass, int64_t element)
    : key_(key),
      pass_(pass),
      element_(element),
      outer_(std::exchange(innermost_element_scope, this)) {}

ElementRandomScope::~ElementRandomScope() { innermost_element_scope = outer_; }

Tensor ElementRandomScope::next_key(std::optional<int64_t> seed, uint64_t call_path) {
  const uint64_t site = seed ? mix_seeds(*seed, call_path) : 0;
  const auto earlier = std::ranges::count(earlier_draws_, site);
  earlier_draws_.push_back(site);
  const uint64_t source = seed ? mix_seeds(SeededStreams::instance().global_seed(), *seed) : key_;
  return key_tensor(mix_seeds(mix_seeds(source, pass_), earlier), element_);
}

}  // namespace ef
