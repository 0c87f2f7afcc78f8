// Element-wise computation. A single op and a fused chain both run as a short program over
// L1-sized tiles of precompiled vector loops, so they agree and need no compiler at run time.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "eagerflow/core/view.h"

namespace ef::cpu {

enum class ElementOp : uint8_t;  // listed in cpu/element_op.h

/// Values are numbered: first the program's inputs, then each instruction's result in turn.
struct ElementInstruction {
  ElementOp op;
  DType result_type;
  uint8_t operand_count;
  std::array<uint8_t, 3> operands;
};

/// The most values, inputs and results together, that a program may have.
inline constexpr int kMaxElementValues = 64;

/// Runs `program` over the shape that all outputs have; the inputs broadcast to it. Output i gets
/// value `output_values[i]`, which is an instruction's result; no value goes to two outputs. No
/// output overlaps an input.
void run_elementwise(std::span<const ElementInstruction> program, std::span<const View> inputs,
                     std::span<const View> outputs, std::span<const uint8_t> output_values);

/// total[i] = op(terms[i], total[i]), on this thread, for a dtype that has a loop of its own.
void combine_into(ElementOp op, DType dtype, void* total, const void* terms, int64_t count);
/// total[i] += addend[i], on this thread, for float32 or float64.
void accumulate(DType dtype, void* total, const void* addend, int64_t count);

}  // namespace ef::cpu
