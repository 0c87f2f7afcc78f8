// The transformations that apply a function to each element.
#include <algorithm>

#include "core/fail.h"
#include "data/elements.h"
#include "data/mapper.h"
#include "eagerflow/core/threads.h"

namespace ef {
namespace pipeline {
namespace {

AheadOptions parallel_map_options(const ElementFunction& function, int64_t calls) {
  constexpr int64_t kMostCalls = 256;
  constexpr int64_t kWorthMapping = 50'000;
  // Parallel calls of a function with state would make its results depend on timing. So unless
  // that is asked for, it only runs ahead.
  const int64_t tuned = function.pure || function.concurrent ? thread_count() : 1;
  const int64_t threads = calls == kAutotune ? tuned : std::min(calls, kMostCalls);
  const bool as_asked = calls != kAutotune && !function.pure;
  return {static_cast<int>(threads), as_asked ? threads : 4 * threads,
          as_asked ? 0 : kWorthMapping};
}

void check_is_verdict(std::string_view op, const Nest& result) {
  if (result.is_tensor() && result.tensor().dtype() == bool_ &&
      compatible(result.tensor().shape(), Shape())) {
    return;
  }
  fail(ErrorKind::Value, "{}: the predicate must return a bool scalar, but it returns {}.", op,
       to_string(result));
}

std::span<const bool> verdicts_in(std::string_view op, const Chunk& results) {
  check_is_verdict(op, results.element(0));
  return results.values.tensor().values<bool>();
}

/// A stage that keeps some of its input's elements.
Stage selecting_stage(const Ref<Mapper>& mapper, const Dataset& input) {
  if (mapper->prepare(input)) {
    check_is_verdict(mapper->op(), mapper->result_spec(input.element_spec()).value_or(Nest()));
  }
  return mapping_stage(mapper, input, true);
}

void check_scan_result(const Nest& state, const Nest& result) {
  if (!result.is_sequence() || result.size() != 2) {
    fail(ErrorKind::Type, "scan: the function must return (new state, result), but it returns {}.",
         to_string(result));
  }
  check_same_state("scan", state, result[0]);
}

/// The spec of scan's results, which has to hold for every shape that the state takes.
std::optional<Nest> scan_spec(const ElementFunction& function, Nest state, const Nest& element) {
  for (;;) {
    const std::optional<Nest> result =
        make_ref<Mapper>("scan", function)->result_spec(Nest::tuple({state, element}));
    if (!result) return std::nullopt;
    check_scan_result(state, *result);
    const Nest wider = common_spec("scan", state, (*result)[0]);
    if (to_string(wider) == to_string(state)) return (*result)[1];
    state = wider;
  }
}

}  // namespace
}  // namespace pipeline

void ElementFunction::require_parts(const Nest& element, size_t count) {
  if (element.size() == count) return;
  fail(ErrorKind::Type, "A dataset's function takes {} arguments, but the element is {}.", count,
       to_string(element));
}

Dataset Dataset::map(ElementFunction function, std::optional<int64_t> parallel_calls) const {
  using namespace pipeline;
  if (parallel_calls && parallel_calls != kAutotune) {
    check_at_least("map", "num_parallel_calls", *parallel_calls, 1);
  }
  const auto mapper = make_ref<Mapper>("map", std::move(function));
  Stage stage = mapping_stage(mapper, *this, mapper->prepare(*this));
  stage.open = [=](const Pass& pass) {
    auto calls = std::make_unique<Application>(mapper, pass);
    if (parallel_calls && !pass.is_probe()) {
      return run_ahead(std::move(calls), parallel_map_options(mapper->function(), *parallel_calls));
    }
    return stream_of([calls = std::move(calls)] { return calls->next(); });
  };
  stage.spec = [mapper, input = *this] { return mapper->result_spec(input.element_spec()); };
  stage.extent = extent_of(*this);
  return make_dataset(std::move(stage));
}

Dataset Dataset::filter(ElementFunction predicate) const {
  using namespace pipeline;
  const auto mapper = make_ref<Mapper>("filter", std::move(predicate));
  Stage stage = selecting_stage(mapper, *this);
  stage.open = [=](const Pass& pass) {
    return stream_of([calls = Application(mapper, pass)]() mutable -> std::optional<Chunk> {
      while (const std::optional<Application::Pair> pair = calls.next_pair()) {
        const std::span<const bool> verdicts = verdicts_in("filter", pair->results);
        std::vector<int64_t> kept;
        for (int64_t i = 0; i < pair->elements.count; ++i) {
          if (verdicts[i]) kept.push_back(i);
        }
        if (!kept.empty()) return pick_elements(pair->elements, kept);
      }
      return std::nullopt;
    });
  };
  return make_dataset(std::move(stage));
}

Dataset Dataset::take_while(ElementFunction predicate) const {
  using namespace pipeline;
  const auto mapper = make_ref<Mapper>("take_while", std::move(predicate));
  Stage stage = selecting_stage(mapper, *this);
  stage.open = [=](const Pass& pass) {
    return stream_of(
        [calls = Application(mapper, pass), ended = false]() mutable -> std::optional<Chunk> {
          const std::optional<Application::Pair> pair = ended ? std::nullopt : calls.next_pair();
          if (!pair) return std::nullopt;
          const std::span<const bool> verdicts = verdicts_in("take_while", pair->results);
          const int64_t count = std::ranges::find(verdicts, false) - verdicts.begin();
          ended = count < pair->elements.count;
          if (count == 0) return std::nullopt;
          return pair->elements.slice(0, count);
        });
  };
  return make_dataset(std::move(stage));
}

Dataset Dataset::scan(const Nest& initial_state, ElementFunction function) const {
  using namespace pipeline;
  const auto mapper = make_ref<Mapper>("scan", std::move(function));
  const bool prepared = mapper->function().pure && !node_->spec_is_costly &&
                        mapper->prepare(Nest::tuple({spec_of(initial_state), element_spec()}));
  Stage stage = mapping_stage(mapper, *this, prepared);
  stage.open = [=](const Pass& pass) {
    Nest start = initial_state.map([&](const Tensor& x) { return pass.value_of(x); });
    return stream_of([mapper, state = std::move(start), input = pass.input(), draws = pass.draws(),
                      number = int64_t{0}]() mutable -> std::optional<Chunk> {
      const std::optional<Nest> element = input.next_element();
      if (!element) return std::nullopt;
      const Nest result = mapper->apply(Nest::tuple({state, *element}), draws, number++);
      check_scan_result(state, result);
      state = result[0];
      return Chunk::of(checked_element("scan", result[1]));
    });
  };
  stage.spec = [=, input = *this] {
    return scan_spec(mapper->function(), spec_of(initial_state), input.element_spec());
  };
  stage.extent = extent_of(*this);
  stage.tensors = initial_state.flatten();
  return with_checked_spec(make_dataset(std::move(stage)));
}

}  // namespace ef
