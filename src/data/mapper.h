// Applying the user's function to elements: as a graph if it is pure, else by calling it.
#pragma once

#include "data/run_ahead.h"
#include "eagerflow/graph/program.h"

namespace ef::pipeline {

/// How many stacked elements a graph should take at once; 0 if it cannot take several.
int64_t rows_per_run(const Program& program);
/// Runs such a graph on `count` elements, which are stacked in its inputs and its results.
Outputs run_on_rows(const Program& program, Inputs rows, int64_t count);

/// A function's trace for the elements that meet one spec.
struct ElementGraph {
  Nest spec;
  /// Null if the trace failed.
  Ref<Program> program;
  Nest outputs;
  int64_t rows = 0;
  std::string failure;
  /// If the trace failed because it read a value, where: see take_failed_read().
  std::optional<std::string> read;
};

/// Any number of threads and passes may use one.
class Mapper final : public RefCounted {
 public:
  Mapper(std::string op, ElementFunction function)
      : op_(std::move(op)), function_(std::move(function)) {}

  /// Traces a pure function, and throws what it would throw for any element. Returns whether
  /// result_spec() will be cheap.
  bool prepare(const Nest& spec) const;
  /// The same, if the input's spec is cheap.
  bool prepare(const Dataset& input) const;
  /// Nothing if the function cannot be traced.
  std::optional<Nest> result_spec(const Nest& spec) const;

  Nest apply(const Nest& element, Draws draws, int64_t number) const;
  /// Null if the function has to be called for this element.
  const ElementGraph* graph_for(const Nest& element) const;

  const std::string& op() const { return op_; }
  const ElementFunction& function() const { return function_; }
  std::string describe(std::string_view language) const;

 private:
  static constexpr int kMostGraphs = 32;

  Nest call(const Nest& element) const;
  ElementGraph trace(const Nest& spec) const;
  std::string describe_failure(const std::exception& error) const;

  std::string op_;
  ElementFunction function_;
  /// For the input's spec.
  SetOnce<ElementGraph> prepared_;
  /// Filled from the front.
  SetOnce<ElementGraph> graphs_[kMostGraphs];
};

/// A stage that applies `mapper` to the elements of `input`, with all that follows from that.
Stage mapping_stage(const Ref<Mapper>& mapper, const Dataset& input, bool prepared);

/// A function's results for one pass, on many elements at once where it can.
class Application final : public WorkSource {
 public:
  Application(Ref<Mapper> mapper, const Pass& pass)
      : mapper_(std::move(mapper)), input_(pass.input()), draws_(pass.draws()) {}

  /// If the work has an output, its input is the stacked elements.
  std::optional<Work> claim() override;
  Chunk finish(const Work& work) const override;

  struct Pair {
    Chunk elements, results;
  };
  std::optional<Pair> next_pair();

 private:
  std::optional<Work> claim_rows();

  Ref<Mapper> mapper_;
  Reader input_;
  Draws draws_;
  int64_t number_ = 0;
  int64_t one_by_one_until_ = 0;
};

}  // namespace ef::pipeline
