#include "core/fail.h"
#include "eagerflow/graph/function.h"
#include "graph/internal.h"

namespace ef {
namespace {

Attrs with_actual_sizes(const Attrs& attrs, Inputs sources, Inputs values) {
  const auto actual_size = [&](const SizeExpression& leaf) {
    size_t position = 0;
    while (sources[position].symbolic_value() != leaf.source.get()) ++position;
    const Tensor& value = values[position];
    return leaf.kind == SizeExpression::Kind::Axis ? value.dim(static_cast<int>(leaf.index))
                                                   : value.element_as_dim(leaf.index);
  };
  Attrs actual;
  for (int i = 0; i < attrs.length(); ++i) {
    const Dim dim = attrs.at(i);
    actual.push_back(dim.expression() ? substitute(dim, actual_size) : dim);
  }
  return actual;
}

void check_call_results(const HostCall& call, Inputs results, std::span<const TensorType> types) {
  if (results.size() != types.size()) {
    fail("{}: expected {} results, but the function returned {}.", call.name(), types.size(),
         results.size());
  }
  for (size_t i = 0; i < types.size(); ++i) {
    if (!results[i].defined()) fail("{}: result {} is not a tensor.", call.name(), i);
    if (results[i].dtype() != types[i].dtype || !compatible(results[i].shape(), types[i].shape)) {
      fail("{}: result {} has to be {} with shape {}, but is {} with shape {}.", call.name(), i,
           types[i].dtype, types[i].shape, results[i].dtype(), results[i].shape());
    }
  }
}

/// A node with no outputs still needs a value to be fetched by.
Outputs or_completion_token(Outputs results) {
  if (results.empty()) results.push_back(constant(true));
  return results;
}

}  // namespace

Outputs run_host_call(HostCall& call, Inputs inputs, std::span<const TensorType> types) {
  const GraphScope hidden(nullptr);
  const EagerScope eager(true);
  Outputs results = call.run(inputs);
  check_call_results(call, results, types);
  return results;
}

Outputs run_node(const Node& node, Inputs operands, Inputs sources) {
  switch (node.kind) {
    case Node::Kind::Primitive: {
      if (sources.empty()) return dispatch_all(*node.primitive, operands, node.attrs);
      const size_t count = node.inputs.size();
      return dispatch_all(*node.primitive, operands.first(count),
                          with_actual_sizes(node.attrs, sources, operands.subspan(count)));
    }
    case Node::Kind::Layer:
      return or_completion_token(node.call->run(operands));
    case Node::Kind::Call:
      if (builds_nodes(operands)) {
        return add_call_node(node.call, operands, OutputTypes(node.output_types), node.has_effect,
                             node.variables);
      }
      return or_completion_token(run_host_call(*node.call, operands, node.output_types));
    case Node::Kind::Read:
      return {node.variables[0].value()};
    case Node::Kind::Assign:
      return {node.variables[0].assign(operands[0])};
    case Node::Kind::Placeholder:
      return {operands[0]};
    case Node::Kind::Gradient:
      break;
  }
  fail(ErrorKind::Internal, "A gradient node cannot run outside its program.");
}

}  // namespace ef
