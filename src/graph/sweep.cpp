// map_fn, scan and the folds: one pass over the rows of some tensors, which carries a state and
// stacks what each row gives.

#include <algorithm>

#include "core/fail.h"
#include "eagerflow/core/host.h"
#include "eagerflow/graph/control_flow.h"
#include "eagerflow/ops/create.h"
#include "eagerflow/ops/index.h"
#include "eagerflow/ops/shape.h"
#include "graph/internal.h"
#include "ops/shape_arithmetic.h"

namespace ef {
namespace {

/// Maps the state and one row of each tensor to the next state and the results to be stacked.
using SweepStep = FunctionRef<Outputs(Outputs)>;

Dim row_count(std::string_view op, Inputs elements) {
  if (elements.empty()) fail(ErrorKind::Value, "{}: there is no tensor to go over.", op);
  Dim count;
  for (const Tensor& tensor : elements) {
    if (!tensor.shape().has_rank()) continue;
    if (tensor.rank() == 0) fail(ErrorKind::Value, "{}: a scalar has no rows to go over.", op);
    if (differ(count, tensor.dim(0))) {
      fail(ErrorKind::Value,
           "{}: the tensors have to have the same number of rows, but one has {} "
           "and another {}.",
           op, count, tensor.dim(0));
    }
    if (tensor.dim(0).known()) count = tensor.dim(0);
  }
  return count;
}

/// Returns the last state, then the stacked results; if there are no rows, only the state.
Outputs sweep_rows(std::string_view op, Outputs state, Inputs elements, bool reverse,
                   SweepStep step) {
  const int64_t count = row_count(op, elements).value();
  if (count == 0) return state;
  std::vector<std::vector<Tensor>> rows;
  for (const Tensor& tensor : elements) rows.push_back(unstack(tensor));
  const size_t carried = state.size();
  std::vector<std::vector<Tensor>> results;
  for (int64_t i = 0; i < count; ++i) {
    const int64_t position = reverse ? count - 1 - i : i;
    for (auto& of_tensor : rows) state.push_back(std::move(of_tensor[position]));
    state = step(std::move(state));
    if (i == 0) results.assign(state.size() - carried, std::vector<Tensor>(count));
    for (size_t k = 0; k < results.size(); ++k)
      results[k][position] = std::move(state[carried + k]);
    state.resize(carried);
    host().check_interrupt();
  }
  for (const std::vector<Tensor>& parts : results) state.push_back(stack(parts));
  return state;
}

/// Its arguments are the first state, then the tensors to go over.
class SweepCall final : public ProgramCall {
 public:
  SweepCall(Ref<Program> step, std::string_view op, size_t carried, bool reverse)
      : ProgramCall({std::move(step)}), op_(op), carried_(carried), reverse_(reverse) {}

  std::string_view name() const override { return op_; }
  std::vector<int64_t> settings() const override {
    return {static_cast<int64_t>(carried_), reverse_};
  }

  Outputs run(Inputs inputs) override {
    Outputs results =
        sweep_rows(op_, inputs.first(carried_), arguments(inputs).subspan(carried_), reverse_,
                   [&](Outputs values) { return run_program(0, std::move(values), inputs); });
    for (const Tensor& row : programs()[0]->outputs().subspan(results.size())) {
      results.push_back(empty_stack(row.type()));
    }
    return results;
  }

 private:
  std::string_view op_;
  size_t carried_;
  bool reverse_;
};

struct Swept {
  Nest state;
  Nest stacked;
};

class Sweep {
 public:
  using Step = FunctionRef<Swept(const Nest& state, const Nest& row)>;

  Sweep(std::string_view op, const Nest& elements, const Nest& state, bool reverse, Step step)
      : op_(op), elements_(elements), state_(state), reverse_(reverse), step_(step) {
    const auto add = [&](const Tensor& tensor) {
      arguments_.push_back(SymbolicBindings::resolve(tensor));
    };
    state.for_each(add);
    carried_ = arguments_.size();
    elements.for_each(add);
  }

  /// `stacked` is None if there were no rows and the step was not traced.
  Swept run() {
    const Outputs results =
        builds_nodes(arguments_)
            ? add_node()
            : sweep_rows(op_, Inputs(arguments_).first(carried_), rows_of(arguments_), reverse_,
                         [&](const Outputs& values) { return flat_step(values); });
    return {state_.pack(Inputs(results).first(carried_)),
            result_.pack(Inputs(results).subspan(carried_, result_.flatten().size()))};
  }

 private:
  Inputs rows_of(Inputs values) const { return values.subspan(carried_); }

  Outputs flat_step(Inputs values) {
    const Swept next = step_(state_.pack(values.first(carried_)), elements_.pack(rows_of(values)));
    if (!stepped_) result_ = next.stacked;
    stepped_ = true;
    check_structure(state_, next.state);
    check_structure(result_, next.stacked);
    Outputs flat;
    const auto add = [&](const Tensor& tensor) { flat.push_back(tensor); };
    next.state.for_each(add);
    next.stacked.for_each(add);
    return flat;
  }

  void check_structure(const Nest& expected, const Nest& actual) const {
    if (expected.same_structure(actual)) return;
    fail(ErrorKind::Value, "{}: the function has to return the structure {}, but returns {}.", op_,
         to_string(expected), to_string(actual));
  }

  Outputs add_node() {
    const Dim count = row_count(op_, rows_of(arguments_));
    OutputTypes parameters = types_of(arguments_);
    for (size_t i = carried_; i < parameters.size(); ++i) {
      parameters[i].shape = without_leading(parameters[i].shape);
    }
    const Traced traced = trace(parameters, [&](Inputs values) {
      const Outputs flat = flat_step(values);
      return Nest(std::vector<Tensor>(flat.begin(), flat.end()));
    });
    OutputTypes types = types_of(traced.program->outputs());
    for (size_t i = 0; i < types.size(); ++i) {
      if (i < carried_) {
        check_state_type(parameters[i], types[i]);
        types[i] = parameters[i];
      } else {
        types[i].shape = with_leading(count, types[i].shape);
      }
    }
    return make_ref<SweepCall>(traced.program, op_, carried_, reverse_)->add(arguments_, types);
  }

  void check_state_type(const TensorType& before, const TensorType& after) const {
    if (before.dtype == after.dtype && compatible(before.shape, after.shape)) return;
    fail(before.dtype == after.dtype ? ErrorKind::Value : ErrorKind::Type,
         "{}: in a graph the accumulator has to stay {} with shape {}, but becomes {} with shape "
         "{}.",
         op_, before.dtype, before.shape, after.dtype, after.shape);
  }

  std::string_view op_;
  const Nest& elements_;
  const Nest& state_;
  bool reverse_;
  Step step_;
  Outputs arguments_;
  size_t carried_ = 0;
  Nest result_;
  bool stepped_ = false;
};

/// With no initial value, the accumulator is the first row to be visited.
struct Accumulation {
  Accumulation(std::string_view op, const Nest& elements, const Nest& initial, bool reverse)
      : start(initial), rows(elements) {
    if (!initial.is_none()) return;
    if (row_count(op, elements.flatten()) == 0) {
      fail("{}: there are no rows, so an initial value has to be given.", op);
    }
    const Slice rest = reverse ? Slice{none, -1} : Slice{1, none};
    start = elements.map([&](const Tensor& x) { return strided_slice(x, {reverse ? -1 : 0}); });
    rows = elements.map([&](const Tensor& x) { return strided_slice(x, {rest}); });
  }

  Nest start, rows;
};

Nest fold(std::string_view op, Accumulate accumulate, const Nest& elements, const Nest& initial,
          bool reverse) {
  const Accumulation accumulation(op, elements, initial, reverse);
  const auto step = [&](const Nest& state, const Nest& row) {
    return Swept{accumulate(state, row), {}};
  };
  return Sweep(op, accumulation.rows, accumulation.start, reverse, step).run().state;
}

}  // namespace

Outputs sweep(Inputs arguments, size_t carried, bool reverse, FunctionRef<Outputs(Inputs)> step) {
  const auto as_list = [](Inputs tensors) {
    return Nest(std::vector(tensors.begin(), tensors.end()));
  };
  const auto flat = [](const Nest& first, const Nest& second) {
    return Nest::list({first, second}).flatten();
  };
  const auto nested_step = [&](const Nest& state, const Nest& row) {
    const Outputs results = step(flat(state, row));
    return Swept{as_list(Inputs(results).first(carried)),
                 as_list(Inputs(results).subspan(carried))};
  };
  const Swept last = Sweep("scan", as_list(arguments.subspan(carried)),
                           as_list(arguments.first(carried)), reverse, nested_step)
                         .run();
  return Inputs(flat(last.state, last.stacked));
}

Tensor empty_stack(const TensorType& row) {
  Shape shape{0};
  for (int64_t size : row.shape.values()) shape.push_back(size == Dim::kUnknown ? 0 : size);
  return zeros(shape, row.dtype);
}

Nest map_fn(FunctionRef<Nest(const Nest&)> transform, const Nest& elements) {
  const auto step = [&](const Nest&, const Nest& row) { return Swept{{}, transform(row)}; };
  const Nest stacked = Sweep("map_fn", elements, Nest(), false, step).run().stacked;
  const bool no_rows = stacked.is_none() && row_count("map_fn", elements.flatten()) == 0;
  return no_rows ? elements : stacked;
}

Nest scan(Accumulate accumulate, const Nest& elements, const Nest& initial, bool reverse) {
  const Accumulation accumulation("scan", elements, initial, reverse);
  const auto step = [&](const Nest& state, const Nest& row) {
    const Nest next = accumulate(state, row);
    return Swept{next, next};
  };
  Nest stacked = Sweep("scan", accumulation.rows, accumulation.start, reverse, step).run().stacked;
  if (stacked.is_none()) {
    stacked = accumulation.start.map([](const Tensor& x) { return empty_stack(x.type()); });
  }
  if (!initial.is_none()) return stacked;

  const std::vector<Tensor> first = accumulation.start.flatten();
  size_t position = 0;
  return stacked.map([&](const Tensor& rest) {
    const Tensor row = expand_dims(first[position++], 0);
    return reverse ? concat({rest, row}, 0) : concat({row, rest}, 0);
  });
}

Nest foldl(Accumulate accumulate, const Nest& elements, const Nest& initial) {
  return fold("foldl", accumulate, elements, initial, false);
}

Nest foldr(Accumulate accumulate, const Nest& elements, const Nest& initial) {
  return fold("foldr", accumulate, elements, initial, true);
}

}  // namespace ef
