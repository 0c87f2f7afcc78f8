#include "eagerflow/ops/recurrent.h"

#include "cpu/recurrent.h"
#include "eagerflow/ops/activation.h"
#include "eagerflow/ops/create.h"
#include "eagerflow/ops/index.h"
#include "eagerflow/ops/matmul.h"
#include "eagerflow/ops/shape.h"
#include "ops/composed_gradient.h"
#include "ops/support.h"

namespace ef {
namespace {

/// The forward primitive's inputs, which the mask and the state masks follow if the attrs say so.
/// Without c, or without the sequence among the outputs, an empty tensor stands in.
enum RecurrentOperand {
  kCellInput,
  kCellKernel,
  kRecurrentKernel,
  kCellBias,
  kFirstH,
  kFirstC,
  kCellOperands
};
/// Its outputs are the sequence, h and c, then the three of cpu::RecurrentRecord. The backward
/// primitive takes the forward one's operands, the first three outputs' gradients, and the record.
constexpr int kCellResults = 3;
constexpr int kCellRecordAt = kCellOperands + kCellResults;
constexpr int kCellGradientOperands = kCellRecordAt + 3;
enum RecurrentAttr {
  kCellKind,
  kCellActivation,
  kKeepsSequence,
  kIsProjected,  // the input has been multiplied by the kernel, and an empty one stands in
  kHasStepMask,
  kHasStateMasks,
  kNeedsInputGradient,  // only the backward primitive has it
};

static_assert(static_cast<int>(CellKind::Gru) == static_cast<int>(cpu::RecurrentKind::Gru));

Shape cell_bias_shape(CellKind kind, const Dim& width) {
  return kind == CellKind::Gru ? Shape{2, width} : Shape{width};
}

void infer_recurrent(Inputs in, const Attrs& attrs, OutputTypes& outputs) {
  const auto kind = attrs.as<CellKind>(kCellKind);
  const DType dtype = in[kCellInput].dtype();
  const Dim batch = in[kCellInput].dim(0);
  const Dim steps = in[kCellInput].dim(1);
  const Dim units = in[kRecurrentKernel].dim(0);
  if (units == 0)
    fail("recurrent: the recurrent kernel has no units: it is {}.", in[kRecurrentKernel].shape());
  const Dim width = units * gate_count(kind);
  const Shape c{batch, kind == CellKind::Lstm ? units : 0};
  const auto expect = [&](int index, std::string_view what, DType type, const Shape& shape) {
    if (in[index].dtype() == type && compatible(in[index].shape(), shape)) return;
    fail("recurrent: for {} units, {} must be {} {}, but it is {} {}.", units, what, type, shape,
         in[index].dtype(), in[index].shape());
  };
  expect(kRecurrentKernel, "the recurrent kernel", dtype, {units, width});
  const bool projected = attrs[kIsProjected] != 0;
  if (projected) expect(kCellInput, "the input times the kernel", dtype, {batch, steps, width});
  expect(kCellKernel, "the kernel", dtype, {projected ? 0 : in[kCellInput].dim(2), width});
  expect(kCellBias, "the bias", dtype, cell_bias_shape(kind, width));
  expect(kFirstH, "the state h", dtype, {batch, units});
  expect(kFirstC, "the state c", dtype, c);
  if (attrs[kHasStepMask] != 0) expect(kCellOperands, "the mask", bool_, {batch, steps});
  if (attrs[kHasStateMasks] != 0) {
    expect(static_cast<int>(in.size()) - 1, "the state masks", dtype,
           {gate_count(kind), batch, units});
  }
  outputs.push_back({dtype, {batch, attrs[kKeepsSequence] != 0 ? steps : 0, units}});
  outputs.push_back({dtype, {batch, units}});
  outputs.push_back({dtype, c});
  // An odd length spreads the rows of one step over the cache's sets.
  const Dim length = floor_div(steps, 2) * 2 + 1;
  outputs.push_back({dtype, {batch, length, units}});
  outputs.push_back({dtype, {batch, length, width}});
  outputs.push_back({dtype, {batch, length, kind == CellKind::Simple ? 0 : units}});
}

cpu::RecurrentOperands recurrent_operands(std::span<const View> views) {
  return {views[kCellInput],
          views[kCellKernel],
          views[kRecurrentKernel],
          views[kCellBias],
          {views[kFirstH], views[kFirstC]}};
}

cpu::RecurrentCall recurrent_call(const KernelCall& call, int operands, const View* record) {
  return {.kind = call.attrs.as<cpu::RecurrentKind>(kCellKind),
          .relu = call.attrs.as<CellActivation>(kCellActivation) == CellActivation::Relu,
          .projected = call.attrs[kIsProjected] != 0,
          .operands = recurrent_operands(call.inputs),
          .mask = call.attrs[kHasStepMask] != 0 ? call.inputs[operands].as<const bool>() : nullptr,
          .state_masks = call.attrs[kHasStateMasks] != 0 ? call.inputs.back().data : nullptr,
          .record = {record[0], record[1], record[2]}};
}

/// The forward primitive's first three outputs, in ordinary ops.
Outputs composed_recurrent(Inputs in, const Attrs& attrs, const Tensor& mask, Inputs state_masks) {
  const auto kind = attrs.as<CellKind>(kCellKind);
  const auto activation = [&](const Tensor& x) {
    return attrs.as<CellActivation>(kCellActivation) == CellActivation::Relu ? relu(x) : tanh(x);
  };
  const CellWeights weights{{}, in[kRecurrentKernel], in[kCellBias]};
  Outputs states(in.subspan(kFirstH, state_count(kind)));
  std::vector<Tensor> sequence;
  const std::vector<Tensor> steps = unstack(
      attrs[kIsProjected] != 0 ? in[kCellInput] : matmul(in[kCellInput], in[kCellKernel]), 1);
  for (int64_t step = 0; step < steps.size(); ++step) {
    const Outputs next =
        recurrent_step(kind, steps[step], states, weights, {activation, &sigmoid}, state_masks);
    for (int i = 0; i < states.size(); ++i) {
      states[i] =
          mask.defined() ? where(slice_axis(mask, 1, step, 1), next[i], states[i]) : next[i];
    }
    if (attrs[kKeepsSequence] != 0) sequence.push_back(states[0]);
  }
  const Tensor& h = states[0];
  return {sequence.empty() ? zeros({h.dim(0), 0, h.dim(1)}, h.dtype()) : stack(sequence, 1), h,
          kind == CellKind::Lstm ? states[1] : in[kFirstC]};
}

void recurrent_second_gradient(Backward& b) {
  const bool masked = b.attrs()[kHasStepMask] != 0;
  const Tensor mask = masked ? b.input(kCellGradientOperands) : Tensor();
  std::vector<Tensor> state_masks;
  if (b.attrs()[kHasStateMasks] != 0) state_masks = unstack(b.input(b.input_count() - 1));
  differentiate_as(b, kCellRecordAt, [&](Inputs in) {
    return pull_back(in.first(kCellOperands), in.last(kCellResults), [&](Inputs operands) {
      return composed_recurrent(operands, b.attrs(), mask, state_masks);
    });
  });
}

constexpr Primitive kRecurrentGradient{
    .name = "recurrent_gradient",
    .infer =
        [](Inputs inputs, const Attrs& attrs, OutputTypes& outputs) {
          infer_like_first_inputs<kCellOperands>(inputs, attrs, outputs);
          if (attrs[kNeedsInputGradient] == 0) outputs[kCellInput].shape.set(1, 0);
        },
    .kernel =
        [](const KernelCall& call) {
          const View* given = &call.inputs[kCellOperands];
          cpu::recurrent_backward(
              recurrent_call(call, kCellGradientOperands, &call.inputs[kCellRecordAt]),
              {.h = given[1], .c = given[2], .sequence = given[0]},
              recurrent_operands(call.outputs));
        },
    .gradient = recurrent_second_gradient,
    .saved_inputs = kAllOperands,
};

void recurrent_gradient(Backward& b) {
  SmallVector<Tensor, kCellGradientOperands + 2> inputs;
  for (int i = 0; i < kCellOperands; ++i) inputs.push_back(b.input(i));
  const Tensor& h = b.input(kFirstH);
  const Shape unused[] = {{h.dim(0), 0, h.dim(1)}, h.shape(), b.input_shape(kFirstC)};
  for (int i = 0; i < kCellResults; ++i) {
    inputs.push_back(b.grad(i).defined() ? b.grad(i) : zeros(unused[i], h.dtype()));
  }
  for (int i = 0; i < 3; ++i) inputs.push_back(b.output(kCellResults + i));
  for (int i = kCellOperands; i < b.input_count(); ++i) inputs.push_back(b.input(i));
  Attrs attrs = b.attrs();
  attrs.set(kKeepsSequence, b.grad(0).defined());
  attrs.push_back(b.needs(kCellInput));
  set_needed(b, dispatch_all(kRecurrentGradient, inputs, attrs));
}

// It has no `split`: a few rows at a time would read the whole recurrent kernel for little work.
constexpr Primitive kRecurrent{
    .name = "recurrent",
    .infer = infer_recurrent,
    .kernel =
        [](const KernelCall& call) {
          const std::span<const View> out = call.outputs;
          cpu::recurrent_forward(recurrent_call(call, kCellOperands, &out[kCellResults]),
                                 {.h = out[1], .c = out[2], .sequence = out[0]});
        },
    .gradient = recurrent_gradient,
    .saved_inputs = kAllOperands,
    .saved_outputs = 0b111000,
};

void check_cell_states(CellKind kind, Inputs states) {
  if (states.size() == state_count(kind)) return;
  fail(ErrorKind::Value, "recurrent: this cell has {} states, but {} were given.",
       state_count(kind), states.size());
}

Tensor plus_bias(const Tensor& x, const Tensor& bias) { return bias.defined() ? x + bias : x; }

Tensor gru_step(CellKind kind, const Tensor& projected, const Tensor& h, const CellWeights& weights,
                const CellFunctions& functions, Inputs masks) {
  const Dim units = weights.recurrent_kernel.dim(0);
  std::vector<Tensor> input;
  Tensor gates;
  Tensor recurrent;
  if (kind == CellKind::Gru) {
    const std::vector<Tensor> biases =
        weights.bias.defined() ? unstack(weights.bias) : std::vector<Tensor>(2);
    input = split_sizes(plus_bias(projected, biases[0]), {2 * units, units}, -1);
    const std::vector<Tensor> products =
        split_sizes(plus_bias(project_gates(h, weights.recurrent_kernel, masks), biases[1]),
                    {2 * units, units}, -1);
    gates = functions.gate(input[0] + products[0]);
    recurrent = slice_axis(gates, -1, units, units) * products[1];
  } else {
    input = split_sizes(plus_bias(projected, weights.bias), {2 * units, units}, -1);
    const std::vector<Tensor> kernels =
        split_sizes(weights.recurrent_kernel, {2 * units, units}, -1);
    gates =
        functions.gate(input[0] + project_gates(h, kernels[0], masks.first(masks.size() / 3 * 2)));
    recurrent = project_gates(slice_axis(gates, -1, units, units) * h, kernels[1],
                              masks.last(masks.size() / 3));
  }
  const Tensor update = slice_axis(gates, -1, 0, units);
  return update * h + (1 - update) * functions.activation(input[1] + recurrent);
}

}  // namespace

RecurrentResult recurrent(const Tensor& x, const CellWeights& weights, Inputs initial_states,
                          const RecurrentOptions& options) {
  check_floating("recurrent", x);
  check_rank("recurrent", "the input", x, 3);
  check_rank("recurrent", "the kernel", weights.kernel, 2);
  check_rank("recurrent", "the recurrent kernel", weights.recurrent_kernel, 2);
  const CellKind kind = options.kind;
  if (kind == CellKind::GruResetBefore) {
    fail(ErrorKind::Unimplemented,
         "recurrent: a GRU that resets before its product runs through recurrent_step.");
  }
  if (!initial_states.empty()) check_cell_states(kind, initial_states);

  Tensor input = widened(x);
  Tensor kernel = widened(weights.kernel);
  const DType dtype = input.dtype();
  const Dim units = weights.recurrent_kernel.dim(0);
  const Dim width = kernel.dim(1);
  std::vector<Tensor> masks;
  if (options.input_masks.defined()) masks = unstack(expand_dims(widened(options.input_masks), 2));
  const bool projected = masks.size() > 1;
  if (masks.size() == 1) input *= masks[0];
  if (projected)
    input = project_gates(input, std::exchange(kernel, zeros({0, width}, dtype)), masks);

  SmallVector<Tensor, kCellOperands + 2> inputs{input, kernel, widened(weights.recurrent_kernel)};
  inputs.push_back(weights.bias.defined() ? widened(weights.bias)
                                          : zeros(cell_bias_shape(kind, width), dtype));
  for (int i = 0; i < 2; ++i) {
    inputs.push_back(i < initial_states.size()
                         ? widened(initial_states[i])
                         : zeros({x.dim(0), i < state_count(kind) ? units : 0}, dtype));
  }
  if (options.mask.defined()) inputs.push_back(options.mask);
  if (options.state_masks.defined()) inputs.push_back(widened(stop_gradient(options.state_masks)));
  const Outputs outputs =
      dispatch_all(kRecurrent, inputs,
                   {enum_attr(kind), enum_attr(options.activation), options.return_sequences,
                    projected, options.mask.defined(), options.state_masks.defined()});

  RecurrentResult result;
  if (options.return_sequences) result.sequence = cast(outputs[0], x.dtype());
  for (int i = 0; i < state_count(kind); ++i)
    result.states.push_back(cast(outputs[1 + i], x.dtype()));
  return result;
}

Tensor project_gates(const Tensor& x, const Tensor& kernel, Inputs masks) {
  if (masks.empty()) return matmul(x, kernel);
  if (masks.size() == 1) return matmul(x * masks[0], kernel);
  std::vector<Tensor> gates = split(kernel, static_cast<int64_t>(masks.size()), -1);
  for (size_t i = 0; i < gates.size(); ++i) gates[i] = matmul(x * masks[i], gates[i]);
  return concat(gates, -1);
}

Outputs recurrent_step(CellKind kind, const Tensor& projected, Inputs states,
                       const CellWeights& weights, const CellFunctions& functions,
                       Inputs recurrent_masks) {
  check_cell_states(kind, states);
  if (gate_count(kind) == 3) {
    return {gru_step(kind, projected, states[0], weights, functions, recurrent_masks)};
  }
  const Tensor sums = plus_bias(projected, weights.bias) +
                      project_gates(states[0], weights.recurrent_kernel, recurrent_masks);
  if (kind == CellKind::Simple) return {functions.activation(sums)};
  const std::vector<Tensor> gates = split(sums, 4, -1);
  const Tensor c = functions.gate(gates[1]) * states[1] +
                   functions.gate(gates[0]) * functions.activation(gates[2]);
  return {functions.gate(gates[3]) * functions.activation(c), c};
}

}  // namespace ef
