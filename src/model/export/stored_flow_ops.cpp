// The stored ops for state, effects and control flow.
#include "core/fail.h"
#include "eagerflow/graph/control_flow.h"
#include "eagerflow/graph/host_call.h"
#include "eagerflow/graph/tensor_array.h"
#include "eagerflow/ops/math.h"
#include "eagerflow/ops/shape.h"
#include "graph/internal.h"
#include "model/export/stored_graph.h"

namespace ef::stored {
namespace {

Nest run_body(const Call& c, int index, Inputs inputs) {
  const Outputs results = run_graph(c.op.bodies[index], inputs, c.resources);
  return std::vector<Tensor>(results.begin(), results.end());
}

Outputs run_switch(const Call& c) {
  const Tensor index = c[0].dtype() == bool_ ? cast(c[0], int32) : c[0];
  const auto branch = [&](int chosen) { return run_body(c, chosen, c.inputs.subspan(1)); };
  return Inputs(switch_case(index, static_cast<int>(c.op.bodies.size()), branch).flatten());
}

/// The inputs are the most iterations, the state, and what the condition and the body only read.
Outputs run_while_loop(const Call& c) {
  if (c.op.bodies.size() != 2 || c.op.output_count >= std::ssize(c.inputs)) {
    fail(ErrorKind::DataLoss, "a loop needs a condition, a body, and an input for each output.");
  }
  LoopOptions options{.maximum_iterations = c[0]};
  for (const Json& shape : c.argument("shapes").items()) {
    options.shape_invariants.push_back(shape_from_json(shape));
  }
  const Inputs first = c.inputs.subspan(1, c.op.output_count);
  const auto run_on = [&](int index, const Nest& state) {
    std::vector<Tensor> inputs = state.flatten();
    inputs.insert(inputs.end(), c.inputs.begin() + 1 + first.size(), c.inputs.end());
    return run_body(c, index, inputs);
  };
  const Nest last = while_loop([&](const Nest& state) { return run_on(0, state)[0].tensor(); },
                               [&](const Nest& state) { return run_on(1, state); },
                               std::vector<Tensor>(first.begin(), first.end()), options);
  return Inputs(last.flatten());
}

/// The inputs are the state, the tensors to go over, and what the body only reads. The outputs are
/// the last state, then the stacks of the body's other results.
Outputs run_sweep(const Call& c) {
  const size_t carried = position_below(c.inputs.size(), c.argument("carried"));
  const size_t own = carried + position_below(c.inputs.size() - carried + 1, c.argument("swept"));
  const std::vector<Json>& rows = c.argument("rows").items();
  if (c.op.bodies.size() != 1 || c.op.bodies[0].outputs.size() != carried + rows.size()) {
    fail(ErrorKind::DataLoss, "'sweep' needs one body, with a result for each output.");
  }
  Outputs results = sweep(c.inputs.first(own), carried, c.flag("reverse"), [&](Inputs values) {
    Outputs inputs(values);
    for (const Tensor& shared : c.inputs.subspan(own)) inputs.push_back(shared);
    return run_graph(c.op.bodies[0], inputs, c.resources);
  });
  for (size_t i = results.size() - carried; i < rows.size(); ++i) {
    const DType dtype = dtype_named(rows[i].at("dtype").as_text());
    results.push_back(empty_stack({dtype, shape_from_json(rows[i].at("shape"))}));
  }
  return results;
}

struct UnsavedGradient final : GradientRule {
  std::vector<Tensor> backward(Inputs /*output_gradients*/) override {
    fail(ErrorKind::Lookup,
         "This function of a saved model has a custom_gradient, which is not saved, so it cannot "
         "be differentiated.");
  }
};

/// The inputs are those of the original function, then its results.
Outputs run_custom_gradient(const Call& c) {
  if (c.op.output_count > std::ssize(c.inputs)) {
    fail(ErrorKind::DataLoss, "'custom_gradient' needs an input for each output.");
  }
  return attach_gradient(c.inputs.first(c.inputs.size() - c.op.output_count),
                         c.inputs.last(c.op.output_count), make_ref<UnsavedGradient>());
}

Outputs run_print(const Call& c) {
  std::vector<std::string> pieces;
  for (const Json& piece : c.argument("pieces").items()) pieces.push_back(piece.as_text());
  print(std::move(pieces), c.inputs,
        {c.integer("summarize"), c.flag("to_error_stream"), c.flag("quote_strings")});
  return {};
}

Outputs run_assert(const Call& c) {
  assert_that(c[0], c.inputs.subspan(1), c.integer("summarize"));
  return {};
}

TensorArray new_array(const Call& c, const Dim& size, bool dynamic_size) {
  return {c.dtype(), size, {dynamic_size, false, shape_from_json(c.argument("element_shape"))}};
}

/// The array whose contents are input 0.
TensorArray array_to_write(const Call& c) {
  return new_array(c, 0, c.flag("dynamic_size")).with_flow(c[0]);
}

/// Only an array that may grow takes its size from its contents.
TensorArray array_to_read(const Call& c) { return new_array(c, 0, true).with_flow(c[0]); }

Outputs with_stored_shape(const Call& c, const Tensor& result) {
  return {ensure_shape(result, shape_from_json(c.argument("shape")))};
}

constexpr OpKind kFlowOpKinds[] = {
    {"constant", 0, 0,
     [](const Call& c) -> Outputs { return {resource(c.resources.constants, c)}; }},
    {"read_variable", 0, 0,
     [](const Call& c) -> Outputs { return {resource(c.resources.variables, c).value()}; }},
    {"assign_variable", 1, 1,
     [](const Call& c) -> Outputs { return {resource(c.resources.variables, c).assign(c[0])}; }},
    {"random_key", 0, 0,
     [](const Call& c) { return resource(c.resources.key_sources, c).program()->run({}); }},
    {"switch", 1, OpKind::kMany, run_switch},
    {"while_loop", 1, OpKind::kMany, run_while_loop},
    {"sweep", 1, OpKind::kMany, run_sweep},
    {"custom_gradient", 0, OpKind::kMany, run_custom_gradient},
    {"print", 0, OpKind::kMany, run_print},
    {"assert", 1, OpKind::kMany, run_assert},

    {"tensor_array", 1, 1,
     [](const Call& c) -> Outputs { return {new_array(c, c[0].element_as_dim(), true).flow()}; }},
    {"tensor_array_write", 3, 3,
     [](const Call& c) -> Outputs { return {array_to_write(c).write(c[1], c[2]).flow()}; }},
    {"tensor_array_scatter", 3, 3,
     [](const Call& c) -> Outputs { return {array_to_write(c).scatter(c[1], c[2]).flow()}; }},
    {"tensor_array_unstack", 2, 2,
     [](const Call& c) -> Outputs { return {array_to_write(c).unstack(c[1]).flow()}; }},
    {"tensor_array_split", 3, 3,
     [](const Call& c) -> Outputs { return {array_to_write(c).split(c[1], c[2]).flow()}; }},
    {"tensor_array_size", 1, 1, [](const Call& c) -> Outputs { return {array_to_read(c).size()}; }},
    {"tensor_array_read", 2, 2,
     [](const Call& c) { return with_stored_shape(c, array_to_read(c).read(c[1])); }},
    {"tensor_array_gather", 2, 2,
     [](const Call& c) { return with_stored_shape(c, array_to_read(c).gather(c[1])); }},
    {"tensor_array_stack", 1, 1,
     [](const Call& c) { return with_stored_shape(c, array_to_read(c).stack()); }},
    {"tensor_array_concat", 1, 1,
     [](const Call& c) { return with_stored_shape(c, array_to_read(c).concat()); }},
};

}  // namespace

std::span<const OpKind> flow_op_kinds() { return kFlowOpKinds; }

}  // namespace ef::stored
