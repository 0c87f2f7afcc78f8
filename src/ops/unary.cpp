// Mathematics on one operand.
#include <cmath>
#include <numbers>

#include "eagerflow/ops/create.h"
#include "ops/element_primitive.h"

namespace ef {
namespace {

using cpu::ElementOp;

Tensor erf_slope(const Tensor& x) { return 2 * std::numbers::inv_sqrtpi * exp(-square(x)); }

constexpr Primitive kNegative = element_primitive<kNegative, kNumericTypes>(
    "negative", ElementOp::Negative, 0, [](Backward& b) { b.set(0, -b.grad()); });

constexpr Primitive kAbs = element_primitive<kAbs, kNumericTypes>(
    "abs", ElementOp::Abs, kReadsInputs,
    [](Backward& b) { b.set(0, b.grad() * sign(b.input(0))); });

constexpr Primitive kSign = element_primitive<kSign, kNumericTypes>(
    "sign", ElementOp::Sign, 0, [](Backward& b) { b.set(0, zeros_like(b.grad())); });

constexpr Primitive kSquare = element_primitive<kSquare, kNumericTypes>(
    "square", ElementOp::Square, kReadsInputs,
    [](Backward& b) { b.set(0, b.grad() * (b.input(0) + b.input(0))); });

constexpr Primitive kReciprocal = element_primitive<kReciprocal, kFloatTypes>(
    "reciprocal", ElementOp::Reciprocal, kReadsOutput,
    [](Backward& b) { b.set(0, -b.grad() * square(b.output())); });

constexpr Primitive kSqrt = element_primitive<kSqrt, kFloatTypes>(
    "sqrt", ElementOp::Sqrt, kReadsOutput,
    [](Backward& b) { b.set(0, b.grad() / (b.output() + b.output())); });

constexpr Primitive kRsqrt = element_primitive<kRsqrt, kFloatTypes>(
    "rsqrt", ElementOp::Rsqrt, kReadsOutput,
    [](Backward& b) { b.set(0, -0.5 * b.grad() * b.output() * square(b.output())); });

constexpr Primitive kExp = element_primitive<kExp, kFloatTypes>(
    "exp", ElementOp::Exp, kReadsOutput, [](Backward& b) { b.set(0, b.grad() * b.output()); });

constexpr Primitive kExpm1 = element_primitive<kExpm1, kFloatTypes>(
    "expm1", ElementOp::Expm1, kReadsInputs,
    [](Backward& b) { b.set(0, b.grad() * exp(b.input(0))); });

constexpr Primitive kLog = element_primitive<kLog, kFloatTypes>(
    "log", ElementOp::Log, kReadsInputs, [](Backward& b) { b.set(0, b.grad() / b.input(0)); });

constexpr Primitive kLog1p = element_primitive<kLog1p, kFloatTypes>(
    "log1p", ElementOp::Log1p, kReadsInputs,
    [](Backward& b) { b.set(0, b.grad() / (1 + b.input(0))); });

constexpr Primitive kSin = element_primitive<kSin, kFloatTypes>(
    "sin", ElementOp::Sin, kReadsInputs, [](Backward& b) { b.set(0, b.grad() * cos(b.input(0))); });

constexpr Primitive kCos = element_primitive<kCos, kFloatTypes>(
    "cos", ElementOp::Cos, kReadsInputs,
    [](Backward& b) { b.set(0, -b.grad() * sin(b.input(0))); });

constexpr Primitive kTan = element_primitive<kTan, kFloatTypes>(
    "tan", ElementOp::Tan, kReadsOutput,
    [](Backward& b) { b.set(0, b.grad() * (1 + square(b.output()))); });

constexpr Primitive kAsin = element_primitive<kAsin, kFloatTypes>(
    "asin", ElementOp::Asin, kReadsInputs,
    [](Backward& b) { b.set(0, b.grad() * rsqrt(1 - square(b.input(0)))); });

constexpr Primitive kAcos = element_primitive<kAcos, kFloatTypes>(
    "acos", ElementOp::Acos, kReadsInputs,
    [](Backward& b) { b.set(0, -b.grad() * rsqrt(1 - square(b.input(0)))); });

constexpr Primitive kAtan = element_primitive<kAtan, kFloatTypes>(
    "atan", ElementOp::Atan, kReadsInputs,
    [](Backward& b) { b.set(0, b.grad() / (1 + square(b.input(0)))); });

constexpr Primitive kSinh = element_primitive<kSinh, kFloatTypes>(
    "sinh", ElementOp::Sinh, kReadsInputs,
    [](Backward& b) { b.set(0, b.grad() * cosh(b.input(0))); });

constexpr Primitive kCosh = element_primitive<kCosh, kFloatTypes>(
    "cosh", ElementOp::Cosh, kReadsInputs,
    [](Backward& b) { b.set(0, b.grad() * sinh(b.input(0))); });

constexpr Primitive kAsinh = element_primitive<kAsinh, kFloatTypes>(
    "asinh", ElementOp::Asinh, kReadsOutput,
    [](Backward& b) { b.set(0, b.grad() / cosh(b.output())); });

constexpr Primitive kAcosh = element_primitive<kAcosh, kFloatTypes>(
    "acosh", ElementOp::Acosh, kReadsOutput,
    [](Backward& b) { b.set(0, b.grad() / sinh(b.output())); });

constexpr Primitive kAtanh = element_primitive<kAtanh, kFloatTypes>(
    "atanh", ElementOp::Atanh, kReadsInputs,
    [](Backward& b) { b.set(0, b.grad() / (1 - square(b.input(0)))); });

constexpr Primitive kErf = element_primitive<kErf, kFloatTypes>(
    "erf", ElementOp::Erf, kReadsInputs,
    [](Backward& b) { b.set(0, b.grad() * erf_slope(b.input(0))); });

constexpr Primitive kErfc = element_primitive<kErfc, kFloatTypes>(
    "erfc", ElementOp::Erfc, kReadsInputs,
    [](Backward& b) { b.set(0, -b.grad() * erf_slope(b.input(0))); });

constexpr Primitive kErfinv = element_primitive<kErfinv, kFloatTypes>(
    "erfinv", ElementOp::Erfinv, kReadsOutput,
    [](Backward& b) { b.set(0, b.grad() / erf_slope(b.output())); });

constexpr Primitive kNdtri = element_primitive<kNdtri, kFloatTypes>(
    "ndtri", ElementOp::Ndtri, kReadsOutput, [](Backward& b) {
      b.set(0, b.grad() * std::sqrt(2 * std::numbers::pi) * exp(0.5 * square(b.output())));
    });

constexpr Primitive kLgamma = element_primitive<kLgamma, kFloatTypes>(
    "lgamma", ElementOp::Lgamma, kReadsInputs,
    [](Backward& b) { b.set(0, b.grad() * digamma(b.input(0))); });

constexpr Primitive kFloor = element_primitive<kFloor, kFloatTypes>("floor", ElementOp::Floor);
constexpr Primitive kCeil = element_primitive<kCeil, kFloatTypes>("ceil", ElementOp::Ceil);
constexpr Primitive kRound = element_primitive<kRound, kFloatTypes>("round", ElementOp::Round);

}  // namespace

Tensor negative(const Tensor& x) { return dispatch_unary(kNegative, x); }
Tensor abs(const Tensor& x) { return dispatch_unary(kAbs, x); }
Tensor sign(const Tensor& x) { return dispatch_unary(kSign, x); }
Tensor square(const Tensor& x) { return dispatch_unary(kSquare, x); }
Tensor reciprocal(const Tensor& x) { return dispatch_unary(kReciprocal, x); }
Tensor sqrt(const Tensor& x) { return dispatch_unary(kSqrt, x); }
Tensor rsqrt(const Tensor& x) { return dispatch_unary(kRsqrt, x); }
Tensor exp(const Tensor& x) { return dispatch_unary(kExp, x); }
Tensor expm1(const Tensor& x) { return dispatch_unary(kExpm1, x); }
Tensor log(const Tensor& x) { return dispatch_unary(kLog, x); }
Tensor log1p(const Tensor& x) { return dispatch_unary(kLog1p, x); }
Tensor sin(const Tensor& x) { return dispatch_unary(kSin, x); }
Tensor cos(const Tensor& x) { return dispatch_unary(kCos, x); }
Tensor tan(const Tensor& x) { return dispatch_unary(kTan, x); }
Tensor asin(const Tensor& x) { return dispatch_unary(kAsin, x); }
Tensor acos(const Tensor& x) { return dispatch_unary(kAcos, x); }
Tensor atan(const Tensor& x) { return dispatch_unary(kAtan, x); }
Tensor sinh(const Tensor& x) { return dispatch_unary(kSinh, x); }
Tensor cosh(const Tensor& x) { return dispatch_unary(kCosh, x); }
Tensor asinh(const Tensor& x) { return dispatch_unary(kAsinh, x); }
Tensor acosh(const Tensor& x) { return dispatch_unary(kAcosh, x); }
Tensor atanh(const Tensor& x) { return dispatch_unary(kAtanh, x); }
Tensor erf(const Tensor& x) { return dispatch_unary(kErf, x); }
Tensor erfc(const Tensor& x) { return dispatch_unary(kErfc, x); }
Tensor erfinv(const Tensor& x) { return dispatch_unary(kErfinv, x); }
Tensor ndtri(const Tensor& p) { return dispatch_unary(kNdtri, p); }
Tensor lgamma(const Tensor& x) { return dispatch_unary(kLgamma, x); }
Tensor floor(const Tensor& x) { return dispatch_unary(kFloor, x); }
Tensor ceil(const Tensor& x) { return dispatch_unary(kCeil, x); }
Tensor round(const Tensor& x) { return is_integer(x.dtype()) ? x : dispatch_unary(kRound, x); }
Tensor digamma(const Tensor& x) { return polygamma(0, x); }

}  // namespace ef
