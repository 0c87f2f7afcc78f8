// Control flow that also works on symbolic tensors. Outside a graph these are plain branches and
// loops. In a graph each body is traced once, and the node decides when the graph runs.
#pragma once

#include <vector>

#include "eagerflow/core/nest.h"
#include "eagerflow/runtime/primitive.h"

namespace ef {

/// `predicate` has one element. In a graph, both branches have to return the same structure.
Nest cond(const Tensor& predicate, FunctionRef<Nest()> if_true, FunctionRef<Nest()> if_false);
/// Runs `branch(index)`, or `branch(count - 1)` if the index is not in [0, count).
Nest switch_case(const Tensor& index, int count, FunctionRef<Nest(int)> branch);

struct LoopOptions {
  /// An integer scalar; undefined for no limit.
  Tensor maximum_iterations;
  /// Empty, or for each tensor of the state a shape that it keeps in a graph. By default, the one
  /// that it starts with.
  std::vector<Shape> shape_invariants;
};

/// `while (condition(state)) state = body(state);`
Nest while_loop(FunctionRef<Tensor(const Nest&)> condition, FunctionRef<Nest(const Nest&)> body,
                const Nest& state, const LoopOptions& options = {});

/// Stacks the results of `transform` on each row of `elements`.
Nest map_fn(FunctionRef<Nest(const Nest&)> transform, const Nest& elements);

using Accumulate = FunctionRef<Nest(const Nest& accumulator, const Nest& row)>;
/// Stacks each value of the accumulator. With no `initial` value, it starts as the first row.
Nest scan(Accumulate accumulate, const Nest& elements, const Nest& initial = {},
          bool reverse = false);
/// The last value of the accumulator.
Nest foldl(Accumulate accumulate, const Nest& elements, const Nest& initial = {});
Nest foldr(Accumulate accumulate, const Nest& elements, const Nest& initial = {});

}  // namespace ef
