// The operations of element-wise programs, and the precompiled loops that carry them out.
#pragma once

#include <cstddef>
#include <cstdint>

#include "eagerflow/core/dtype.h"

namespace ef::cpu {

/// An op's operands share one dtype, except for Select's first. An op named XGrad takes the
/// gradient of X's result, then what the comment says, and gives the gradient of X's operand.
// clang-format off
enum class ElementOp : uint8_t {
  Cast, Select,
  Add, Subtract, Multiply, Divide, DivideNoNan, MultiplyNoNan, FloorDivide, FloorMod,
  TruncateDivide, TruncateMod, Pow, Maximum, Minimum, SquaredDifference, Atan2, Polygamma,
  Negative, Abs, Sign, Square, Reciprocal, Sqrt, Rsqrt, Exp, Expm1, Log, Log1p,
  Sin, Cos, Tan, Asin, Acos, Atan, Sinh, Cosh, Tanh, Asinh, Acosh, Atanh,
  Erf, Erfc, Erfinv, Ndtri, Lgamma, Floor, Ceil, Round,
  Equal, NotEqual, Less, LessEqual,
  And, Or, Xor, LeftShift, RightShift,
  Relu, Relu6, Sigmoid, Softplus, Silu, Gelu, GeluTanh,
  LeakyRelu, Elu,                                   // x, alpha
  ReluGrad, Relu6Grad, SigmoidGrad, TanhGrad,       // the result
  LeakyReluGrad, EluGrad,                           // the result, alpha
  SoftplusGrad, SiluGrad, GeluGrad, GeluTanhGrad,   // the operand
  Count,
};

/// Whether the op's loop spends its time on one or two polynomials.
constexpr bool evaluates_polynomial(ElementOp op) {
  using enum ElementOp;
  switch (op) {
    case Exp: case Expm1: case Log: case Log1p: case Sin: case Cos: case Tanh: case Erf: case Elu:
    case Sigmoid: case Softplus: case Silu: case Gelu: case GeluTanh:
    case SoftplusGrad: case SiluGrad: case GeluGrad: case GeluTanhGrad:
      return true;
    default:
      return false;
  }
}
// clang-format on

// (1 + tanh(z)) / 2 is sigmoid(2 * z), so approximate GELU's gate is the sigmoid of a cubic.
inline constexpr double kGeluLinear = 2 * 0.7978845608028654;
inline constexpr double kGeluCubic = kGeluLinear * 0.044715;

inline constexpr size_t kMaxVectorBytes = 64;

/// Element i of the operand is at index `i & index_mask`. The mask is all ones for an array, and
/// zero for a scalar, which is repeated over kMaxVectorBytes. So one loop serves both.
struct LoopOperand {
  template <class T>
  const T* at(size_t index) const {
    return static_cast<const T*>(data) + (index & index_mask);
  }

  const void* data;
  size_t index_mask;
};

/// An op's operands, picked from a program's values.
struct LoopOperands {
  static constexpr uint8_t kInOrder[] = {0, 1, 2};

  LoopOperands(const LoopOperand* all, const uint8_t* picks = kInOrder)
      : values(all), order(picks) {}
  const LoopOperand& operator[](int index) const { return values[order[index]]; }

  const LoopOperand* values;
  const uint8_t* order;
};

/// `out` may be one of the operands, if their elements have the same size.
using ElementLoop = void (*)(LoopOperands operands, void* out, size_t count);

/// Writes `rows` rows of `width` items, and perhaps up to kMaxVectorBytes beyond them.
using RowFiller = void (*)(const void* from, void* to, size_t rows, size_t width);

struct ElementLoops {
  ElementLoop& of(ElementOp op, DType dtype) { return ops[int(op)][int(dtype)]; }
  ElementLoop of(ElementOp op, DType dtype) const { return ops[int(op)][int(dtype)]; }
  ElementLoop& cast(DType from, DType to) { return casts[int(from)][int(to)]; }
  ElementLoop cast(DType from, DType to) const { return casts[int(from)][int(to)]; }

  /// By the operands' dtype. Null where the op runs in a wider dtype.
  ElementLoop ops[int(ElementOp::Count)][kDTypeCount];
  ElementLoop casts[kDTypeCount][kDTypeCount];
  /// By the base-2 logarithm of the item size. Each row is a copy of the one row at `from`.
  RowFiller repeat_row[4];
  /// Row i is item i of `from`, repeated.
  RowFiller repeat_items[4];
};

/// For the instruction set in use.
const ElementLoops& element_loops();
const ElementLoops& baseline_element_loops();
/// The loops that are compiled once, in plain C++: all casts, integer ops and rare functions.
void add_scalar_loops(ElementLoops& loops);

}  // namespace ef::cpu
