// Joining the datasets that a function returns.
#include "core/fail.h"
#include "data/elements.h"
#include "data/mapper.h"
#include "eagerflow/core/threads.h"

namespace ef {
namespace pipeline {
namespace {

struct Weave {
  int64_t cycle_length = 1;
  int64_t block_length = INT64_MAX;
  std::optional<int64_t> parallel_calls;
};

Dataset returned_dataset(std::string_view op, const Nest& result) {
  if (Dataset::is_nested(result)) return Dataset::nested(result);
  fail(ErrorKind::Type, "{}: the function must return a dataset, but it returns {}.", op,
       to_string(result));
}

class InterleaveStream final : public Stream {
 public:
  InterleaveStream(Ref<Mapper> mapper, const Pass& pass, Weave weave)
      : mapper_(std::move(mapper)), pass_(pass), input_(pass.input()), weave_(weave) {}

  std::optional<Chunk> next() override {
    while (!input_.ended() || open_count_ > 0) {
      if (turn_ == cycle_.size()) cycle_.emplace_back();
      Reader& current = cycle_[turn_];
      if (current.ended() && !open_next(current)) {
        next_turn();
        continue;
      }
      std::optional<Chunk> chunk = current.next(weave_.block_length - taken_);
      if (chunk) {
        taken_ += chunk->count;
        if (taken_ == weave_.block_length) next_turn();
        return chunk;
      }
      --open_count_;
      next_turn();
    }
    return std::nullopt;
  }

 private:
  bool open_next(Reader& place) {
    const std::optional<Nest> element = input_.next_element();
    if (!element) return false;
    const int64_t number = opened_++;
    const Dataset inner =
        returned_dataset(mapper_->op(), mapper_->apply(*element, pass_.draws(), number));
    place = pass_.nested(inner, number);
    if (weave_.parallel_calls && !pass_.is_probe()) {
      const int64_t ahead = weave_.parallel_calls == kAutotune ? kAutotune : weave_.block_length;
      place = Reader(prefetched(std::move(place), inner, ahead));
    }
    ++open_count_;
    return true;
  }

  void next_turn() {
    taken_ = 0;
    const size_t length = input_.ended() ? cycle_.size() : weave_.cycle_length;
    turn_ = (turn_ + 1) % length;
  }

  Ref<Mapper> mapper_;
  Pass pass_;
  Reader input_;
  Weave weave_;
  std::vector<Reader> cycle_;
  size_t turn_ = 0;
  int64_t taken_ = 0;
  int64_t open_count_ = 0;
  int64_t opened_ = 0;
};

Dataset woven(std::string op, const Dataset& input, ElementFunction function, Weave weave) {
  function.pure = false;
  function.why_impure = "it returns a dataset";
  const auto mapper = make_ref<Mapper>(std::move(op), std::move(function));
  Stage stage = mapping_stage(mapper, input, false);
  stage.open = [=](const Pass& pass) -> StreamPtr {
    return std::make_unique<InterleaveStream>(mapper, pass, weave);
  };
  stage.spec = [=]() -> std::optional<Nest> {
    const std::optional<Nest> result = mapper->result_spec(input.element_spec());
    if (!result) return std::nullopt;
    return returned_dataset(mapper->op(), *result).element_spec();
  };
  return make_dataset(std::move(stage));
}

}  // namespace
}  // namespace pipeline

Dataset Dataset::flat_map(ElementFunction function) const {
  return pipeline::woven("flat_map", *this, std::move(function), {});
}

Dataset Dataset::interleave(ElementFunction function, int64_t cycle_length, int64_t block_length,
                            std::optional<int64_t> parallel_calls) const {
  if (cycle_length == kAutotune) cycle_length = thread_count();
  pipeline::check_at_least("interleave", "cycle_length", cycle_length, 1);
  pipeline::check_at_least("interleave", "block_length", block_length, 1);
  if (parallel_calls && parallel_calls != kAutotune) {
    pipeline::check_at_least("interleave", "num_parallel_calls", *parallel_calls, 1);
  }
  return pipeline::woven("interleave", *this, std::move(function),
                         {cycle_length, block_length, parallel_calls});
}

}  // namespace ef
