// Where elements leave a pipeline.
#include <chrono>
#include <thread>

#include "core/fail.h"
#include "data/elements.h"
#include "data/run_ahead.h"
#include "eagerflow/core/host.h"
#include "eagerflow/graph/function.h"
#include "eagerflow/ops/random.h"

namespace ef {
namespace {

/// Keeps a pipeline's ops out of the consumer's step, tapes and graph.
class PipelineScope {
 public:
  PipelineScope() {
    if (inside_step()) at_once_.emplace(nullptr, Step::Mode::Immediate);
  }

 private:
  GraphScope no_graph_{nullptr};
  UnobservedScope unobserved_;
  EagerScope not_eager_{false};
  std::optional<Step> at_once_;
};

/// One thread's use of an iterator. Its holder may need the host's lock, so others wait without it.
class IteratorTurn {
 public:
  explicit IteratorTurn(std::atomic<const void*>& holder) : holder_(holder) {
    static thread_local const char this_thread = 0;
    for (const void* other = nullptr; !holder.compare_exchange_strong(other, &this_thread);
         other = nullptr) {
      if (other == &this_thread) {
        fail(ErrorKind::FailedPrecondition,
             "A dataset's function reads the iterator that runs it.");
      }
      const BlockingRegion region;
      pipeline::check_stop();
      std::this_thread::sleep_for(std::chrono::microseconds(50));
    }
  }
  IteratorTurn(const IteratorTurn&) = delete;
  IteratorTurn& operator=(const IteratorTurn&) = delete;
  ~IteratorTurn() { holder_.store(nullptr, std::memory_order_release); }

 private:
  std::atomic<const void*>& holder_;
};

Nest spec_of_first_elements(const Dataset& dataset) {
  constexpr int kElementsLookedAt = 8;
  const PipelineScope scope;
  const RandomRollback rollback;
  pipeline::Reader reader = pipeline::Pass(dataset, pipeline::begin_run(dataset, true)).open();
  std::optional<Nest> spec;
  for (int i = 0; i < kElementsLookedAt && reader.fill(); ++i) {
    const Nest own = pipeline::spec_of(*reader.next_element());
    spec = spec ? pipeline::common_spec("element_spec", *spec, own) : own;
  }
  if (!spec) {
    fail(ErrorKind::Value,
         "element_spec: the function of {} cannot be traced, and the dataset has no elements.",
         dataset.node().stage.name);
  }
  return *spec;
}

}  // namespace

struct DatasetIterator::State {
  State(Dataset source, Ref<pipeline::Run> shared)
      : dataset(std::move(source)), run(std::move(shared)) {
    reopen();
  }

  void reopen() {
    reader = pipeline::Pass(dataset, run).open();
    to_skip = delivered;
  }

  bool fill() {
    const PipelineScope scope;
    try {
      while (to_skip > 0 && reader.fill()) {
        to_skip -= reader.skip(std::min(to_skip, reader.available()));
      }
      return reader.fill();
    } catch (const pipeline::ThreadsLost&) {
      reopen();
      return fill();
    }
  }

  Dataset dataset;
  Ref<pipeline::Run> run;
  pipeline::Reader reader;
  int64_t delivered = 0;
  int64_t to_skip = 0;
  std::atomic<const void*> holder{nullptr};
};

DatasetIterator::DatasetIterator(const Dataset& dataset, Feeds feeds)
    : state_(std::make_unique<State>(dataset, pipeline::begin_run(dataset, false))) {
  state_->run->feeds = std::move(feeds);
}

DatasetIterator::DatasetIterator(DatasetIterator&&) noexcept = default;
DatasetIterator& DatasetIterator::operator=(DatasetIterator&&) noexcept = default;
DatasetIterator::~DatasetIterator() = default;

std::optional<Nest> DatasetIterator::next() {
  State& state = *state_;
  const IteratorTurn turn(state.holder);
  if (state.reader.available() == 0 && !state.fill()) return std::nullopt;
  ++state.delivered;
  return state.reader.next_element();
}

DatasetIterator::Position DatasetIterator::position() const {
  const IteratorTurn turn(state_->holder);
  Position position{state_->delivered};
  for (const pipeline::Draws& draws : state_->run->draws) {
    position.insert(position.end(), {draws.key, draws.pass});
  }
  return position;
}

void DatasetIterator::restore(const Position& position) {
  const IteratorTurn turn(state_->holder);
  if (position.size() != 1 + 2 * state_->run->draws.size() || position[0] < 0) {
    fail("The position was not saved from an iterator over this pipeline.");
  }
  auto run = make_ref<pipeline::Run>();
  run->feeds = state_->run->feeds;
  for (size_t i = 1; i < position.size(); i += 2)
    run->draws.push_back({position[i], position[i + 1]});
  state_->run = std::move(run);
  state_->delivered = position[0];
  state_->reopen();
}

Nest Dataset::element_spec() const {
  if (const Nest* known = node_->spec.get()) return *known;
  const pipeline::Stage& stage = node_->stage;
  const std::optional<Nest> spec = stage.spec ? stage.spec() : stage.inputs[0].element_spec();
  return node_->spec.set(spec ? *spec : spec_of_first_elements(*this));
}

Nest Dataset::reduce(const Nest& initial_state, const ElementFunction& function) const {
  const EagerScope not_eager(false);
  Nest state = initial_state;
  for (const Nest& element : *this) {
    Nest next = function.call(Nest::tuple({state, element}));
    pipeline::check_same_state("reduce", state, next);
    state = std::move(next);
  }
  return state;
}

Nest Dataset::get_single_element() const {
  DatasetIterator iterator(*this);
  const std::optional<Nest> element = iterator.next();
  if (!element) fail("get_single_element: the dataset is empty.");
  if (iterator.next()) fail("get_single_element: the dataset has more than one element.");
  return *element;
}

}  // namespace ef
