// Defining and calling element-wise primitives.
#pragma once

#include "cpu/element_op.h"
#include "eagerflow/ops/math.h"
#include "ops/support.h"

namespace ef {

/// What a gradient rule reads: bit i for input i, and kReadsOutput.
inline constexpr uint32_t kReadsInputs = 0b0111;
inline constexpr uint32_t kReadsOutput = 0b1000;

/// The inputs share one of the `allowed` dtypes. Appends their broadcast type.
void infer_element_op(const Primitive& primitive, DTypeSet allowed, Inputs inputs,
                      OutputTypes& outputs);
void run_element_op(int element_op, const KernelCall& call);

/// `constexpr Primitive kExp = element_primitive<kExp, kFloatTypes>("exp", ElementOp::Exp, ...)`.
template <const Primitive& Self, DTypeSet Allowed>
constexpr Primitive element_primitive(std::string_view name, cpu::ElementOp op, uint32_t reads = 0,
                                      void (*gradient)(Backward&) = nullptr,
                                      void (*check_values)(Inputs, const Attrs&) = nullptr) {
  return {
      .name = name,
      .infer = [](Inputs inputs, const Attrs&,
                  OutputTypes& outputs) { infer_element_op(Self, Allowed, inputs, outputs); },
      .kernel = [](const KernelCall& call) { run_element_op(Self.element_op, call); },
      .check_values = check_values,
      .gradient = gradient,
      .saved_inputs = reads & kReadsInputs,
      .saved_outputs = (reads & kReadsOutput) != 0,
      .element_op = static_cast<int>(op),
  };
}

/// The dtype that numbers take: that of the first tensor, else of the widest number.
DType operand_dtype(const Operand& x, const Operand& y);

Tensor dispatch_unary(const Primitive& primitive, const Tensor& x);
Tensor dispatch_binary(const Primitive& primitive, Operand&& x, Operand&& y);

/// Gives input `index` the gradient, summed over the axes along which that input was broadcast.
void set_unbroadcast(Backward& backward, int index, const Tensor& gradient);

}  // namespace ef
