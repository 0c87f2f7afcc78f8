// Finds the types of a layer's outputs by running it: on symbolic tensors if it allows that, and
// on zeros if it reads a value.
#include <algorithm>

#include "core/fail.h"
#include "eagerflow/graph/function.h"
#include "eagerflow/graph/graph.h"
#include "eagerflow/ops/create.h"
#include "eagerflow/ops/random.h"
#include "graph/failed_read.h"
#include "nn/layer_call.h"
#include "nn/layer_state.h"
#include "ops/shape_arithmetic.h"

namespace ef {
namespace {

/// Undoes, when it ends, the writes to variables that this thread made while it lived.
class VariableRollback final : Observer {
 public:
  VariableRollback() { add_observer(this); }
  VariableRollback(const VariableRollback&) = delete;
  VariableRollback& operator=(const VariableRollback&) = delete;
  ~VariableRollback() {
    remove_observer(this);
    for (auto write = writes_.rbegin(); write != writes_.rend(); ++write) {
      write->first.restore(write->second);
    }
  }

 private:
  void on_op(const Primitive&, Inputs, const Attrs&, Inputs) override {}
  void on_custom_op(Inputs, Inputs, const Ref<GradientRule>&) override {}
  void on_variable_write(const Variable& variable) override {
    if (variable.initialized()) writes_.emplace_back(variable, variable.snapshot());
  }

  std::vector<std::pair<Variable, Tensor>> writes_;
};

using MakeStandIn = FunctionRef<Tensor(const TensorType& type, bool is_mask)>;

Nest run_on_stand_ins(Layer& layer, const Nest& inputs, const CallOptions& options,
                      MakeStandIn make) {
  const auto replace = [&](const Tensor& tensor) {
    if (!tensor.is_symbolic()) return tensor;
    Tensor stand_in = make(tensor.type(), false);
    const Tensor mask = tensor.annotation(Annotation::Mask);
    if (mask.defined()) stand_in.annotate(Annotation::Mask, make(mask.type(), true));
    attach(stand_in, attachment_of(tensor));
    return stand_in;
  };
  return LayerRunner::run(layer, inputs.map(replace), map_tensors(options, replace));
}

Nest run_on_placeholders(Layer& layer, const Nest& inputs, const CallOptions& options) {
  Graph scratch(Graph::Role::Function);
  const GraphScope scope(&scratch);
  return run_on_stand_ins(layer, inputs, options, [](const TensorType& type, bool /*is_mask*/) {
    return placeholder({type.dtype, without_expressions(type.shape)});
  });
}

/// Unknown sizes get values that depend on `variant`, which is 0 or 1.
Shape shape_of_zeros(const Shape& given, int variant) {
  Shape shape;
  for (int axis = 0; axis < given.rank(); ++axis) {
    shape.push_back(given[axis].value_or((axis == 0 ? 1 : 32) * (2 + variant)));
  }
  return shape;
}

/// A damaged file may claim any shape for a layer's input.
double most_zeros_needed(const Nest& inputs) {
  double most = 0;
  for (const Tensor& input : inputs.flatten()) {
    if (!input.defined()) continue;
    const Shape shape = shape_of_zeros(input.shape(), 1);
    double elements = 1;
    for (const int64_t size : shape.values()) elements *= static_cast<double>(size);
    most = std::max(most, elements);
  }
  return most;
}

Nest run_on_zeros(Layer& layer, const Nest& inputs, const CallOptions& options, int variant) {
  const GraphScope no_graph(nullptr);
  const VariableRollback variables;
  const RandomRollback streams;
  return run_on_stand_ins(layer, inputs, options, [&](const TensorType& type, bool is_mask) {
    const Shape shape = shape_of_zeros(type.shape, variant);
    return is_mask ? ones(shape, type.dtype) : zeros(shape, type.dtype);
  });
}

/// A tensor with the sizes that `a` and `b` share, and unknown ones elsewhere.
Tensor generalize(const Tensor& a, const Tensor& b) {
  Tensor result = placeholder({a.dtype(), common_shape(a.shape(), b.shape())});
  const Tensor masks[] = {a.annotation(Annotation::Mask), b.annotation(Annotation::Mask)};
  if (masks[0].defined() && masks[1].defined()) {
    result.annotate(Annotation::Mask, generalize(masks[0], masks[1]));
  }
  attach(result, attachment_of(a));
  return result;
}

}  // namespace

Nest probe_layer(Layer& layer, const Nest& inputs, const CallOptions& options) {
  const ProbeScope probing;
  const UnobservedScope no_tapes;
  const EagerScope eager(true);
  take_failed_read();
  try {
    return run_on_placeholders(layer, inputs, options);
  } catch (const std::exception&) {
    // A fault that has nothing to do with reading a value comes again on zeros.
    if (!layer.built() || (!take_failed_read() && most_zeros_needed(inputs) > 0x1p26)) throw;
  }
  if (most_zeros_needed(inputs) > 0x1p30) {
    fail(ErrorKind::Value,
         "'{}' reads values, so its outputs' shapes are found by running it on zeros, but its "
         "inputs "
         "{} have more than 2^30 elements. Leave large sizes as None.",
         layer.name(), to_string(inputs));
  }
  const Nest first = run_on_zeros(layer, inputs, options, 0);
  const std::vector<Tensor> second = run_on_zeros(layer, inputs, options, 1).flatten();
  size_t index = 0;
  return first.map([&](const Tensor& x) { return generalize(x, second.at(index++)); });
}

}  // namespace ef
