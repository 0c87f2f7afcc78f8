#include "eagerflow/nn/layers/merging.h"

#include <cmath>

#include "eagerflow/ops/create.h"
#include "eagerflow/ops/matmul.h"
#include "eagerflow/ops/reduce.h"
#include "nn/layers/support.h"

namespace ef {
namespace {

/// The inputs, in the layer's dtype if theirs differ. `count` is 0 for any number but none.
Outputs merged_inputs(const Layer& layer, const Nest& inputs, size_t count = 0) {
  if (!inputs.is_sequence() || inputs.size() == 0 || (count > 0 && inputs.size() != count)) {
    fail(ErrorKind::Value, "Expected a list of {}tensors, but got {}.",
         count > 0 ? fmt::format("{} ", count) : "", to_string(inputs));
  }
  Outputs tensors;
  bool mixed = false;
  for (const Nest& item : inputs.items()) {
    tensors.push_back(item.tensor());
    mixed = mixed || tensors.back().dtype() != tensors[0].dtype();
  }
  for (size_t i = 0; mixed && i < tensors.size(); ++i) tensors[i] = cast(tensors[i], layer.dtype());
  return tensors;
}

bool every_input_has_mask(const Nest& inputs, const Nest& masks) {
  return masks.is_sequence() && masks.flatten().size() == inputs.size();
}

}  // namespace

Nest Merge::call(const Nest& inputs, const CallOptions& /*options*/) {
  const Outputs tensors = merged_inputs(*this, inputs);
  Tensor result = tensors[0];
  for (size_t i = 1; i < tensors.size(); ++i) {
    Tensor next = tensors[i];
    while (next.rank() > 0 && next.rank() < result.rank()) next = expand_dims(next, 1);
    while (result.rank() > 0 && result.rank() < next.rank()) result = expand_dims(result, 1);
    for (int axis = 0; axis < result.rank() && axis < next.rank(); ++axis) {
      const Dim a = result.dim(axis);
      const Dim b = next.dim(axis);
      if (differ(a, b) && differ(a, 1) && differ(b, 1)) {
        fail(ErrorKind::Value, "The inputs' shapes do not broadcast: {}.", to_string(inputs));
      }
    }
    result = combine(result, next);
  }
  return result;
}

Nest Merge::compute_mask(const Nest& inputs, const CallOptions& options) {
  if (!every_input_has_mask(inputs, options.mask)) return {};
  Tensor any;
  options.mask.for_each([&](const Tensor& mask) { any = any.defined() ? any | mask : mask; });
  return any;
}

Tensor Add::combine(const Tensor& a, const Tensor& b) const { return a + b; }
Tensor Subtract::combine(const Tensor& a, const Tensor& b) const { return a - b; }
Tensor Multiply::combine(const Tensor& a, const Tensor& b) const { return a * b; }
Tensor Maximum::combine(const Tensor& a, const Tensor& b) const { return maximum(a, b); }
Tensor Minimum::combine(const Tensor& a, const Tensor& b) const { return minimum(a, b); }

Nest Average::call(const Nest& inputs, const CallOptions& options) {
  return Add::call(inputs, options).tensor() / inputs.size();
}

Nest Subtract::call(const Nest& inputs, const CallOptions& options) {
  merged_inputs(*this, inputs, 2);
  return Merge::call(inputs, options);
}

Tensor Merge::combine_unmasked(const Nest& inputs, const CallOptions& options, double neutral,
                               Operand otherwise) {
  const Nest& masks = options.mask;
  if (!masks.is_sequence() || masks.size() != inputs.size()) return Merge::call(inputs, options);
  const auto unless_masked = [](const Tensor& x, const Nest& mask, Operand replacement) {
    if (mask.is_none() || !is_floating(x.dtype())) return x;
    return where(expand_mask(mask, x.rank(), bool_), x, std::move(replacement));
  };
  std::vector<Tensor> operands;
  for (size_t i = 0; i < inputs.size(); ++i) {
    operands.push_back(unless_masked(inputs[i], masks[i], neutral));
  }
  return unless_masked(Merge::call(operands, options), compute_mask(inputs, options),
                       std::move(otherwise));
}

Nest Multiply::call(const Nest& inputs, const CallOptions& options) {
  return combine_unmasked(inputs, options, 1, 0);
}

Nest Maximum::call(const Nest& inputs, const CallOptions& options) {
  return combine_unmasked(inputs, options, -INFINITY, merged_inputs(*this, inputs)[0]);
}

Nest Minimum::call(const Nest& inputs, const CallOptions& options) {
  return combine_unmasked(inputs, options, INFINITY, merged_inputs(*this, inputs)[0]);
}

Nest Concatenate::call(const Nest& inputs, const CallOptions& /*options*/) {
  const Outputs tensors = merged_inputs(*this, inputs);
  const int rank = tensors[0].rank();
  const int joined = normalize_axis("Concatenate", options_.axis, rank);
  for (const Tensor& tensor : tensors) {
    bool matches = tensor.rank() == rank;
    for (int axis = 0; matches && axis < rank; ++axis) {
      matches = axis == joined || !differ(tensor.dim(axis), tensors[0].dim(axis));
    }
    if (!matches) {
      fail(ErrorKind::Value, "The inputs' shapes may differ only on axis {}, but they are {}.",
           options_.axis, to_string(inputs));
    }
  }
  return concat(tensors, joined);
}

Nest Concatenate::compute_mask(const Nest& inputs, const CallOptions& options) {
  if (!options.mask.is_sequence() || options.mask.size() != inputs.size()) return {};
  std::vector<Tensor> masks;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Shape& shape = inputs[i].tensor().shape();
    const Nest& mask = options.mask[i];
    masks.push_back(mask.is_none() ? ones(shape, bool_)
                                   : broadcast_to(expand_mask(mask, shape.rank(), bool_), shape));
  }
  return reduce_any(concat(masks, options_.axis), -1);
}

void Dot::configure() {
  Layer::configure();
  const size_t count = options_.axes.size();
  check_option(*this, count == 1 || count == 2, "axes", "one axis or two", to_value(options_.axes));
}

Nest Dot::call(const Nest& inputs, const CallOptions& /*options*/) {
  Outputs operands = merged_inputs(*this, inputs, 2);
  const AxisList& axes = options_.axes;
  Shape result_shape{operands[0].dim(0)};
  for (size_t i = 0; i < 2; ++i) {
    Tensor& x = operands[i];
    const int axis = normalize_axis("Dot", axes.at(i < axes.size() ? i : 0), x.rank());
    check_option(*this, axis > 0, "axes", "axes after the batch axis", to_value(axes));
    x = move_axis(x, axis, -1);
    if (options_.normalize) x = l2_normalize(x, Axes(-1));
    const Shape others = x.shape().subshape(1, x.rank() - 1);
    result_shape.append(others);
    x = reshape(x, {x.dim(0), others.size(), x.dim(-1)});
  }
  if (differ(operands[0].dim(-1), operands[1].dim(-1))) {
    fail(ErrorKind::Value, "The inputs, {}, differ in size on axes {}.", to_string(inputs),
         to_string(to_value(axes)));
  }
  if (result_shape.rank() == 1) result_shape.push_back(1);
  return reshape(matmul(operands[0], operands[1], false, true), result_shape);
}

void register_merging_layers() {
  register_class<Add>("Add");
  register_class<Subtract>("Subtract");
  register_class<Multiply>("Multiply");
  register_class<Average>("Average");
  register_class<Maximum>("Maximum");
  register_class<Minimum>("Minimum");
  register_class<Concatenate>("Concatenate");
  register_class<Dot>("Dot");
}

}  // namespace ef
