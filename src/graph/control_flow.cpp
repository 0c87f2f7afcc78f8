#include "eagerflow/graph/control_flow.h"

#include "core/fail.h"
#include "eagerflow/core/host.h"
#include "eagerflow/ops/math.h"
#include "graph/internal.h"
#include "ops/shape_arithmetic.h"

namespace ef {
namespace {

void check_single_element(std::string_view op, std::string_view what, const Tensor& tensor) {
  if (!tensor.defined()) fail(ErrorKind::Type, "{}: {} is not a tensor.", op, what);
  if (tensor.dtype() == DType::String || (tensor.shape().fully_known() && tensor.size() != 1)) {
    fail(ErrorKind::Value, "{}: {} has to be one bool or number, but is {} with shape {}.", op,
         what, tensor.dtype(), tensor.shape());
  }
}

bool truth_of(std::string_view op, const Tensor& predicate) {
  check_single_element(op, "the condition", predicate);
  return predicate.item<bool>();
}

int chosen_branch(const Tensor& index, int count) {
  check_single_element("switch_case", "the index", index);
  const auto value = index.item<int64_t>();
  return value >= 0 && value < count ? static_cast<int>(value) : count - 1;
}

/// Its one argument is the index of the program to run.
class BranchCall final : public ProgramCall {
 public:
  using ProgramCall::ProgramCall;
  std::string_view name() const override { return "cond"; }
  Outputs run(Inputs inputs) override {
    return run_program(chosen_branch(inputs[0], static_cast<int>(programs().size())), {}, inputs);
  }
};

Nest add_branches(std::string_view op, const Tensor& index, int count,
                  FunctionRef<Nest(int)> branch) {
  std::vector<Ref<Program>> programs;
  Nest first;
  OutputTypes types;
  for (int i = 0; i < count; ++i) {
    const Traced traced = trace({}, [&](Inputs) { return branch(i); });
    programs.push_back(traced.program);
    const Inputs outputs = traced.program->outputs();
    if (i == 0) {
      first = traced.outputs;
      types = types_of(outputs);
    }
    if (!first.same_structure(traced.outputs)) {
      fail(ErrorKind::Value,
           "{}: the branches have to return the same structure, but one returns "
           "{} and another {}.",
           op, to_string(first), to_string(traced.outputs));
    }
    for (size_t k = 0; k < types.size(); ++k) {
      if (outputs[k].dtype() != types[k].dtype) {
        fail(ErrorKind::Type,
             "{}: the branches have to return the same dtypes, but one returns {} "
             "and another {}.",
             op, to_string(first), to_string(traced.outputs));
      }
      types[k].shape = common_shape(types[k].shape, outputs[k].shape());
    }
  }
  const Outputs results = make_ref<BranchCall>(std::move(programs))->add(Inputs(&index, 1), types);
  return first.pack(Inputs(results).first(types.size()));
}

/// Its programs are the condition and the body. Its arguments are the limit, then the state.
class WhileCall final : public ProgramCall {
 public:
  using ProgramCall::ProgramCall;
  std::string_view name() const override { return "while_loop"; }

  Outputs run(Inputs inputs) override {
    Outputs state(arguments(inputs).subspan(1));
    for (auto left = inputs[0].item<int64_t>(); left > 0; --left) {
      if (!truth_of("while_loop", run_program(0, state, inputs)[0])) break;
      state = run_program(1, std::move(state), inputs);
      host().check_interrupt();
    }
    return state;
  }
};

void check_loop_structure(const Nest& state, const Nest& next) {
  if (state.same_structure(next)) return;
  fail(ErrorKind::Value,
       "while_loop: the body has to return the structure that it is given, {}, "
       "but returns {}.",
       to_string(state), to_string(next));
}

/// Whether every tensor of shape `shape` also has the shape `invariant`.
bool keeps_invariant(const Shape& shape, const Shape& invariant) {
  return common_shape(shape, invariant) == invariant;
}

void check_loop_types(Inputs state, const OutputTypes& types, std::string_view when) {
  for (size_t i = 0; i < types.size(); ++i) {
    if (state[i].dtype() != types[i].dtype) {
      fail(ErrorKind::Type, "while_loop: loop variable {} starts as {}, but is {} {}.", i,
           types[i].dtype, state[i].dtype(), when);
    }
    if (!keeps_invariant(state[i].shape(), types[i].shape)) {
      fail(ErrorKind::Value,
           "while_loop: loop variable {} has to keep the shape {}, but has shape "
           "{} {}. Give a less specific shape in `shape_invariants`.",
           i, types[i].shape, state[i].shape(), when);
    }
  }
}

Nest add_loop(FunctionRef<Tensor(const Nest&)> condition, FunctionRef<Nest(const Nest&)> body,
              const Nest& state, const Tensor& limit, const std::vector<Shape>& invariants) {
  const std::vector<Tensor> initial = state.flatten();
  OutputTypes types = types_of(initial);
  if (!invariants.empty() && invariants.size() != types.size()) {
    fail(ErrorKind::Value, "while_loop: there are {} loop variables but {} shape invariants.",
         types.size(), invariants.size());
  }
  for (size_t i = 0; i < invariants.size(); ++i)
    types[i].shape = without_expressions(invariants[i]);
  check_loop_types(initial, types, "at the start");

  const std::vector<std::string> names(types.size(), "loop variable");
  const Traced test = trace(
      types,
      [&](Inputs values) {
        Tensor predicate = condition(state.pack(values));
        check_single_element("while_loop", "the condition", predicate);
        return predicate;
      },
      names);
  const Traced step = trace(
      types, [&](Inputs values) { return body(state.pack(values)); }, names);
  check_loop_structure(state, step.outputs);
  check_loop_types(step.program->outputs(), types, "after one iteration");

  Outputs arguments{limit};
  for (const Tensor& tensor : initial) arguments.push_back(tensor);
  const Outputs results =
      make_ref<WhileCall>(std::vector{test.program, step.program})->add(arguments, types);
  return state.pack(Inputs(results).first(types.size()));
}

}  // namespace

Nest cond(const Tensor& predicate, FunctionRef<Nest()> if_true, FunctionRef<Nest()> if_false) {
  check_single_element("cond", "the condition", predicate);
  const Tensor value = SymbolicBindings::resolve(predicate);
  if (!value.is_symbolic()) return truth_of("cond", value) ? if_true() : if_false();
  return add_branches("cond", logical_not(cast(value, bool_)), 2,
                      [&](int index) { return index == 0 ? if_true() : if_false(); });
}

Nest switch_case(const Tensor& index, int count, FunctionRef<Nest(int)> branch) {
  if (count < 1) fail(ErrorKind::Value, "switch_case: there has to be at least one branch.");
  check_single_element("switch_case", "the index", index);
  if (!is_integer(index.dtype())) {
    fail(ErrorKind::Type, "switch_case: the index has to be an integer, not {}.", index.dtype());
  }
  const Tensor value = SymbolicBindings::resolve(index);
  if (!value.is_symbolic()) return branch(chosen_branch(value, count));
  return add_branches("switch_case", value, count, branch);
}

Nest while_loop(FunctionRef<Tensor(const Nest&)> condition, FunctionRef<Nest(const Nest&)> body,
                const Nest& state, const LoopOptions& options) {
  const Tensor limit = options.maximum_iterations.defined()
                           ? SymbolicBindings::resolve(options.maximum_iterations)
                           : Tensor::integer(std::numeric_limits<int64_t>::max(), int64);
  check_single_element("while_loop", "maximum_iterations", limit);
  if (builds_nodes(Inputs(&limit, 1))) {
    return add_loop(condition, body, state, limit, options.shape_invariants);
  }
  Nest current = state;
  for (auto left = limit.item<int64_t>(); left > 0; --left) {
    const Tensor predicate = SymbolicBindings::resolve(condition(current));
    if (node_of(predicate)) {
      return add_loop(condition, body, current, Tensor::integer(left, int64),
                      options.shape_invariants);
    }
    if (!truth_of("while_loop", predicate)) break;
    Nest next = body(current);
    check_loop_structure(current, next);
    current = std::move(next);
    host().check_interrupt();
  }
  return current;
}

}  // namespace ef
