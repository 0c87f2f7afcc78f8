// The one path of every op: to a graph, to the step's trace, or straight to its kernel.
#include "core/fail.h"
#include "core/float_mode.h"
#include "core/storage.h"
#include "eagerflow/core/host.h"
#include "eagerflow/runtime/primitive.h"
#include "runtime/interrupts.h"
#include "runtime/kernel_call.h"
#include "runtime/thread_context.h"
#include "runtime/variable_results.h"

namespace ef {
namespace {

GraphBuilder* builder_of_size(const Dim& dim) {
  if (!dim.expression()) return nullptr;
  const SizeExpression& expression = *dim.expression();
  if (expression.source) return &expression.source->builder();
  GraphBuilder* left = builder_of_size(expression.left);
  return left ? left : builder_of_size(expression.right);
}

GraphBuilder* builder_of_call(const ThreadContext& context, const Primitive& primitive,
                              Inputs inputs, const Attrs& attrs) {
  GraphBuilder* builder = context.graph;
  for (const Tensor& input : inputs) {
    if (!input.defined()) fail(ErrorKind::Value, "{}: an operand is None.", primitive.name);
    if (input.is_symbolic() && !builder) builder = &input.symbolic_value()->builder();
  }
  for (int i = 0; attrs.is_symbolic() && !builder && i < attrs.length(); ++i) {
    builder = builder_of_size(attrs.at(i));
  }
  if (!builder && !attrs.all_known()) {
    fail(ErrorKind::Value, "{}: a size is None. Use -1 or tf.shape(x) for a size that may vary.",
         primitive.name);
  }
  return builder;
}

bool any_pending(Inputs inputs) {
  for (const Tensor& input : inputs) {
    if (input.is_pending()) return true;
  }
  return false;
}

/// Whether an op inside a step joins the trace. Integer results that need nothing pending are
/// computed at once: they are sizes, indices and labels, which the next op is likely to read. So is
/// a reshape, unless its second hold on a variable's memory would prevent an update in place.
bool worth_recording(const Primitive& primitive, Inputs inputs, Inputs outputs, size_t bytes) {
  for (const Tensor& input : inputs) {
    if (input.dtype() == DType::String) return false;
  }
  bool floating = false;
  for (const Tensor& output : outputs) {
    if (output.dtype() == DType::String) return false;
    floating |= is_floating(output.dtype());
  }
  if (primitive.aliasing == Primitive::Aliasing::Reshape) {
    return any_pending(inputs) ||
           (floating && inputs[0].storage()->in_variable.load(std::memory_order_relaxed));
  }
  return bytes <= kLargestPendingBytes && (floating || any_pending(inputs));
}

void run_at_once(const Primitive& primitive, Inputs inputs, const Attrs& attrs, Inputs outputs) {
  if (primitive.aliasing == Primitive::Aliasing::Reshape) {
    void* data = inputs[0].view().data;
    return attach_buffer(*outputs[0].storage(), inputs[0].storage()->buffer, data);
  }
  SmallVector<View, 12> views;
  size_t bytes = 0;
  for (const Tensor& input : inputs) bytes += views.emplace_back(input.view()).bytes();
  for (const Tensor& output : outputs) {
    Storage& storage = *output.storage();
    const size_t output_bytes = view_of(storage).bytes();
    allocate_elements(storage, output_bytes);
    if (storage.dtype == DType::String) std::memset(storage.data, 0, output_bytes);
    views.push_back(view_of(storage));
    bytes += output_bytes;
  }
  if (bytes > kBytesWorthUnblocking) allow_interrupt();
  {
    const BlockingRegion region(bytes > kBytesWorthUnblocking);
    const KernelFloatMode mode;
    call_kernel(primitive, views, inputs.size(), attrs);
  }
  for (const Tensor& output : outputs) {
    if (output.dtype() == DType::String) own_strings(*output.storage());
  }
}

[[gnu::noinline]] void evaluate_at_once(ThreadContext& context, const Primitive& primitive,
                                        Inputs inputs, const Attrs& attrs, Outputs& outputs) {
  for (const Tensor& input : inputs) input.view();
  outputs = primitive.evaluate(inputs, attrs);
  for (Tensor& output : outputs) output = std::move(output).with_id(Tensor::new_id());
  if (context.recording) context.recorder.note_unrecorded_op(primitive, inputs, attrs, outputs);
}

void compute(ThreadContext& context, const Primitive& primitive, Inputs inputs, const Attrs& attrs,
             Outputs& outputs) {
  context.fresh_reads.clear();
  OutputTypes types;
  primitive.infer(inputs, attrs, types);
  if (primitive.check_values) primitive.check_values(inputs, attrs);
  if (primitive.evaluate) return evaluate_at_once(context, primitive, inputs, attrs, outputs);
  if (primitive.aliasing == Primitive::Aliasing::Identity) {
    outputs.push_back(inputs[0].with_id(Tensor::new_id()));
    if (context.recording) context.recorder.note_unrecorded_op(primitive, inputs, attrs, outputs);
    return;
  }
  size_t bytes = 0;
  for (const TensorType& type : types) {
    bytes += checked_bytes(type.dtype, type.shape);
    outputs.emplace_back(make_ref<Storage>(type.dtype, type.shape));
  }
  if (context.recording && worth_recording(primitive, inputs, outputs, bytes)) {
    context.recorder.record(primitive, inputs, attrs, outputs);
  } else {
    run_at_once(primitive, inputs, attrs, outputs);
    if (context.recording) context.recorder.note_unrecorded_op(primitive, inputs, attrs, outputs);
    note_variable_results(context, primitive, inputs, outputs);
  }
}

void infer_same_type(Inputs inputs, const Attrs& /*attrs*/, OutputTypes& outputs) {
  outputs.push_back(inputs[0].type());
}

constexpr Primitive kStopGradientPrimitive{
    .name = "stop_gradient",
    .infer = infer_same_type,
    .aliasing = Primitive::Aliasing::Identity,
};

}  // namespace

constinit const Primitive kIdentityPrimitive{
    .name = "identity",
    .infer = infer_same_type,
    .aliasing = Primitive::Aliasing::Identity,
    .gradient = [](Backward& backward) { backward.set(0, backward.grad()); },
};

Shape Attrs::shape(int begin, int count) const {
  Shape result;
  for (int i = begin; i < begin + count; ++i) result.push_back(at(i));
  return result;
}

Outputs dispatch_all(const Primitive& primitive, Inputs inputs, const Attrs& attrs) {
  ThreadContext& context = thread_context();
  GraphBuilder* builder = builder_of_call(context, primitive, inputs, attrs);
  Outputs outputs;
  if (builder) [[unlikely]] {
    outputs = builder->add_op(primitive, inputs, attrs);
    // A builder that knew its operands' values has dispatched the op on them, in full view.
    if (!outputs.empty() && !outputs[0].is_symbolic()) return outputs;
  } else {
    compute(context, primitive, inputs, attrs, outputs);
  }
  for (Observer* observer : context.observers) observer->on_op(primitive, inputs, attrs, outputs);
  return outputs;
}

Tensor dispatch(const Primitive& primitive, Inputs inputs, const Attrs& attrs) {
  return std::move(dispatch_all(primitive, inputs, attrs)[0]);
}

Tensor identity(const Tensor& x) { return dispatch(kIdentityPrimitive, Inputs(&x, 1)); }

Tensor stop_gradient(const Tensor& x) { return dispatch(kStopGradientPrimitive, Inputs(&x, 1)); }

}  // namespace ef
