#include "data/mapper.h"

#include <algorithm>

#include "core/fail.h"
#include "data/composites.h"
#include "data/elements.h"
#include "eagerflow/core/threads.h"
#include "eagerflow/graph/function.h"
#include "eagerflow/ops/create.h"
#include "eagerflow/ops/random.h"
#include "graph/failed_read.h"
#include "graph/internal.h"

namespace ef::pipeline {
namespace {

/// After this many shapes, a function that does not look at sizes is traced with unknown ones.
constexpr int kMostExactGraphs = 8;

Outputs tensors_in(const Nest& element) {
  Outputs tensors;
  element.for_each([&](const Tensor& tensor) { tensors.push_back(tensor); });
  return tensors;
}

bool meets_spec(const Nest& element, const Nest& spec) {
  if (element.is_tensor() && spec.is_tensor()) {
    return element.tensor().dtype() == spec.tensor().dtype() &&
           compatible(element.tensor().shape(), spec.tensor().shape());
  }
  if (element.kind() != spec.kind() || element.size() != spec.size()) return false;
  return std::ranges::equal(element.keys(), spec.keys()) &&
         std::ranges::equal(element.items(), spec.items(), meets_spec);
}

bool is_exact(const Nest& spec) {
  bool exact = true;
  spec.for_each([&](const Tensor& tensor) { exact &= tensor.shape().fully_known(); });
  return exact;
}

Shape with_unknown_sizes(const Shape& shape) {
  Shape general;
  for (int axis = 0; axis < shape.rank(); ++axis) general.push_back(none);
  return general;
}

std::string reason_from_failure(const ElementGraph& graph) {
  return graph.read ? "it reads a value" + *graph.read
                    : "it cannot be traced (" + graph.failure + ")";
}

Shape with_sizes_of_one(const Shape& shape) {
  Shape known;
  for (const int64_t size : shape.values()) known.push_back(size == Dim::kUnknown ? 1 : size);
  return known;
}

}  // namespace

Nest Mapper::call(const Nest& element) const {
  return checked_element(op_, function_.call(element));
}

std::string Mapper::describe_failure(const std::exception& error) const {
  return function_.describe_failure ? function_.describe_failure(error) : error.what();
}

ElementGraph Mapper::trace(const Nest& spec) const {
  ElementGraph graph{spec};
  const ElementRandomScope as_in_a_map(0, 0, 0);
  take_failed_read();
  try {
    Traced traced = ef::trace(types_of(spec.flatten()),
                              [&](Inputs placeholders) { return call(spec.pack(placeholders)); });
    graph.outputs = std::move(traced.outputs);
    if (std::ranges::any_of(traced.program->captures(), &Tensor::is_symbolic) ||
        has_nested_dataset(graph.outputs)) {
      graph.failure = "it uses a dataset or a tensor of another graph";
    } else {
      graph.program = std::move(traced.program);
      graph.rows = has_composite(graph.outputs) ? 0 : rows_per_run(*graph.program);
    }
  } catch (const std::exception& error) {
    graph.read = take_failed_read();
    graph.failure = describe_failure(error);
  }
  return graph;
}

bool Mapper::prepare(const Dataset& input) const {
  return function_.pure && !input.node().spec_is_costly && prepare(input.element_spec());
}

bool Mapper::prepare(const Nest& spec) const {
  if (!function_.pure || has_nested_dataset(spec)) return false;
  const ElementGraph& graph = prepared_.set(trace(spec));
  if (is_exact(spec)) graphs_[0].set(graph);
  if (graph.program) return true;

  // If known sizes and then real values fail in the same words, every element would. A function
  // that reads values is never tried on made-up ones, on which it might print or not end.
  const Nest sized = spec.map([](const Tensor& x) {
    return spec_tensor({x.dtype(), with_sizes_of_one(x.shape())});
  });
  if (graph.read || trace(sized).failure != graph.failure) return false;
  const GraphScope no_graph(nullptr);
  const UnobservedScope unobserved;
  const EagerScope not_eager(false);
  const ElementRandomScope own_draws(0, 0, 0);
  try {
    call(sized.map([](const Tensor& x) { return zeros(x.shape(), x.dtype()); }));
  } catch (const std::exception& error) {
    if (describe_failure(error) == graph.failure) throw;
  }
  return false;
}

std::optional<Nest> Mapper::result_spec(const Nest& spec) const {
  const Nest outputs = prepared_.get() ? prepared_.get()->outputs : trace(spec).outputs;
  if (outputs.is_none()) return std::nullopt;
  return spec_of(outputs);
}

const ElementGraph* Mapper::graph_for(const Nest& element) const {
  if (!function_.pure || has_nested_dataset(element)) return nullptr;
  for (int i = 0; i < kMostGraphs; ++i) {
    const ElementGraph* graph = graphs_[i].get();
    if (!graph) {
      const bool exact = i < kMostExactGraphs || function_.reads_sizes;
      graph = &graphs_[i].set(trace(element.map([&](const Tensor& x) {
        return spec_tensor({x.dtype(), exact ? x.shape() : with_unknown_sizes(x.shape())});
      })));
    }
    if (meets_spec(element, graph->spec)) return graph->program ? graph : nullptr;
  }
  return nullptr;
}

Nest Mapper::apply(const Nest& element, Draws draws, int64_t number) const {
  const ElementGraph* graph = graph_for(element);
  const ElementRandomScope scope(draws.key, draws.pass, number);
  if (!graph) return call(element).map([](const Tensor& x) { return x.computed(); });
  Outputs values = tensors_in(element);
  for (const Tensor& constant : graph->program->captures()) values.push_back(constant);
  return graph->outputs.pack(graph->program->run(values));
}

std::string Mapper::describe(std::string_view language) const {
  const auto called = [&](const std::string& reason) {
    return fmt::format("{} runs as {} for each element, because {}.", function_.name, language,
                       reason);
  };
  if (!function_.pure) return called(function_.why_impure);
  if (graphs_[kMostGraphs - 1].get()) return called("its elements have too many shapes to trace");
  const ElementGraph* graph = graphs_[0].get() ? graphs_[0].get() : prepared_.get();
  if (!graph) return function_.name + " is pure, and is traced when its first element arrives.";
  if (!graph->program) return called(reason_from_failure(*graph));
  return fmt::format("{} runs as a graph, {}.", function_.name,
                     graph->rows > 1 ? "on many elements at once" : "once for each element");
}

Stage mapping_stage(const Ref<Mapper>& mapper, const Dataset& input, bool prepared) {
  return {
      .name = mapper->op(),
      .inputs = {input},
      .random_key = new_random_key(),
      .has_effects = !mapper->function().pure,
      .spec_is_costly = !prepared,
      .detail = [mapper](std::string_view language) { return mapper->describe(language); },
  };
}

std::optional<WorkSource::Work> Application::claim_rows() {
  const ElementGraph* graph = mapper_->graph_for(input_.peek(1).element(0));
  int64_t count = input_.available();
  if (graph && graph->rows > 1) {
    count = std::min(count, graph->rows);
    const Nest rows = input_.peek(count).values;
    try {
      // As one task it leaves the thread pool to training: a chunk fits one core's cache.
      Outputs results;
      run_tasks(1, [&](int) { results = run_on_rows(*graph->program, tensors_in(rows), count); });
      input_.skip(count);
      number_ += count;
      return Work{Chunk::of_rows(graph->outputs.pack(results), count), rows};
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it recurs at the element that has it
    }
  }
  one_by_one_until_ = number_ + count;
  return std::nullopt;
}

std::optional<WorkSource::Work> Application::claim() {
  if (!input_.fill()) return std::nullopt;
  if (input_.stacked() && number_ >= one_by_one_until_) {
    if (std::optional<Work> work = claim_rows()) return work;
  }
  return Work{std::nullopt, *input_.next_element(), number_++};
}

Chunk Application::finish(const Work& work) const {
  return Chunk::of(mapper_->apply(work.input, draws_, work.number));
}

std::optional<Application::Pair> Application::next_pair() {
  const std::optional<Work> work = claim();
  if (!work) return std::nullopt;
  if (work->output) return Pair{Chunk::of_rows(work->input, work->output->count), *work->output};
  return Pair{Chunk::of(work->input), finish(*work)};
}

}  // namespace ef::pipeline
