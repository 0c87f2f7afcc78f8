// Each hot activation has a backward primitive, which multiplies a gradient by the activation's
// slope in one instruction. The gradient of that primitive needs only the slope's own derivative.
#include "eagerflow/ops/activation.h"

#include <numbers>

#include "ops/element_primitive.h"

namespace ef {
namespace {

using cpu::ElementOp;

/// For a backward primitive of (grad, saved, parameters...), which is linear in `grad`.
/// `SlopeDerivative` maps `saved` to the derivative of the slope; null if that is zero.
template <const Primitive& Self, auto SlopeDerivative>
void backward_op_gradient(Backward& b) {
  if (b.needs(0)) {
    SmallVector<Tensor, 3> inputs{b.grad()};
    for (int i = 1; i < b.input_count(); ++i) inputs.push_back(b.input(i));
    b.set(0, dispatch(Self, inputs));
  }
  if constexpr (!std::is_null_pointer_v<decltype(SlopeDerivative)>) {
    if (b.needs(1)) b.set(1, b.grad() * b.input(0) * SlopeDerivative(b.input(1)));
  }
}

template <const Primitive& Self, auto SlopeDerivative = nullptr>
constexpr Primitive backward_primitive(std::string_view name, ElementOp op) {
  return element_primitive<Self, kFloatTypes>(name, op, kReadsInputs,
                                              backward_op_gradient<Self, SlopeDerivative>);
}

/// An activation whose gradient is `Back` of its input or, with kReadsOutput, of its output.
template <const Primitive& Self, const Primitive& Back, uint32_t Reads>
constexpr Primitive activation_primitive(std::string_view name, ElementOp op) {
  return element_primitive<Self, kFloatTypes>(name, op, Reads, [](Backward& b) {
    const Tensor& saved = (Reads & kReadsOutput) != 0 ? b.output() : b.input(0);
    b.set(0, b.input_count() == 1 ? dispatch(Back, {b.grad(), saved})
                                  : dispatch(Back, {b.grad(), saved, b.input(1)}));
  });
}

Tensor sigmoid_slope_derivative(const Tensor& y) { return 1 - 2 * y; }
Tensor tanh_slope_derivative(const Tensor& y) { return -2 * y; }
Tensor elu_slope_derivative(const Tensor& y) { return cast(y < 0, y.dtype()); }
Tensor softplus_slope_derivative(const Tensor& x) { return sigmoid(x) * sigmoid(-x); }
Tensor silu_slope_derivative(const Tensor& x) {
  const Tensor gate = sigmoid(x);
  return gate * (1 - gate) * (2 + x * (1 - 2 * gate));
}
Tensor gelu_slope_derivative(const Tensor& x) {
  constexpr double kPeak = std::numbers::inv_sqrtpi / std::numbers::sqrt2;
  return kPeak * exp(-0.5 * square(x)) * (2 - square(x));
}
Tensor gelu_tanh_slope_derivative(const Tensor& x) {
  using cpu::kGeluCubic;
  using cpu::kGeluLinear;
  const Tensor gate = sigmoid(x * (kGeluLinear + kGeluCubic * square(x)));
  const Tensor rate = kGeluLinear + 3 * kGeluCubic * square(x);
  return gate * (1 - gate) * (2 * rate + x * (square(rate) * (1 - 2 * gate) + 6 * kGeluCubic * x));
}

constexpr Primitive kReluGrad = backward_primitive<kReluGrad>("relu_grad", ElementOp::ReluGrad);
constexpr Primitive kRelu =
    activation_primitive<kRelu, kReluGrad, kReadsOutput>("relu", ElementOp::Relu);

constexpr Primitive kRelu6Grad = backward_primitive<kRelu6Grad>("relu6_grad", ElementOp::Relu6Grad);
constexpr Primitive kRelu6 =
    activation_primitive<kRelu6, kRelu6Grad, kReadsOutput>("relu6", ElementOp::Relu6);

constexpr Primitive kLeakyReluGrad =
    backward_primitive<kLeakyReluGrad>("leaky_relu_grad", ElementOp::LeakyReluGrad);
constexpr Primitive kLeakyRelu =
    activation_primitive<kLeakyRelu, kLeakyReluGrad, 0b10 | kReadsOutput>("leaky_relu",
                                                                          ElementOp::LeakyRelu);

constexpr Primitive kEluGrad =
    backward_primitive<kEluGrad, elu_slope_derivative>("elu_grad", ElementOp::EluGrad);
constexpr Primitive kElu =
    activation_primitive<kElu, kEluGrad, 0b10 | kReadsOutput>("elu", ElementOp::Elu);

constexpr Primitive kSigmoidGrad = backward_primitive<kSigmoidGrad, sigmoid_slope_derivative>(
    "sigmoid_grad", ElementOp::SigmoidGrad);
constexpr Primitive kSigmoid =
    activation_primitive<kSigmoid, kSigmoidGrad, kReadsOutput>("sigmoid", ElementOp::Sigmoid);

constexpr Primitive kTanhGrad =
    backward_primitive<kTanhGrad, tanh_slope_derivative>("tanh_grad", ElementOp::TanhGrad);
constexpr Primitive kTanh =
    activation_primitive<kTanh, kTanhGrad, kReadsOutput>("tanh", ElementOp::Tanh);

constexpr Primitive kSoftplusGrad = backward_primitive<kSoftplusGrad, softplus_slope_derivative>(
    "softplus_grad", ElementOp::SoftplusGrad);
constexpr Primitive kSoftplus =
    activation_primitive<kSoftplus, kSoftplusGrad, kReadsInputs>("softplus", ElementOp::Softplus);

constexpr Primitive kSiluGrad =
    backward_primitive<kSiluGrad, silu_slope_derivative>("silu_grad", ElementOp::SiluGrad);
constexpr Primitive kSilu =
    activation_primitive<kSilu, kSiluGrad, kReadsInputs>("silu", ElementOp::Silu);

constexpr Primitive kGeluGrad =
    backward_primitive<kGeluGrad, gelu_slope_derivative>("gelu_grad", ElementOp::GeluGrad);
constexpr Primitive kGelu =
    activation_primitive<kGelu, kGeluGrad, kReadsInputs>("gelu", ElementOp::Gelu);

constexpr Primitive kGeluTanhGrad = backward_primitive<kGeluTanhGrad, gelu_tanh_slope_derivative>(
    "gelu_tanh_grad", ElementOp::GeluTanhGrad);
constexpr Primitive kGeluTanh =
    activation_primitive<kGeluTanh, kGeluTanhGrad, kReadsInputs>("gelu_tanh", ElementOp::GeluTanh);

/// The backward primitives tell the two sides apart by the output's sign, so alpha is not negative.
Tensor dispatch_with_alpha(const Primitive& primitive, const Tensor& x, double alpha) {
  check_floating(primitive.name, x);
  return dispatch_binary(primitive, x, alpha);
}

}  // namespace

Tensor relu(const Tensor& x) {
  return is_integer(x.dtype()) ? maximum(x, 0) : dispatch_unary(kRelu, x);
}
Tensor relu6(const Tensor& x) {
  return is_integer(x.dtype()) ? clip_by_value(x, 0, 6) : dispatch_unary(kRelu6, x);
}
Tensor leaky_relu(const Tensor& x, double alpha) {
  if (is_integer(x.dtype())) return leaky_relu(cast(x, float32), alpha);
  return alpha < 0 ? where(x > 0, x, alpha * x) : dispatch_with_alpha(kLeakyRelu, x, alpha);
}
Tensor elu(const Tensor& x, double alpha) {
  return alpha > 0 ? dispatch_with_alpha(kElu, x, alpha) : where(x > 0, x, alpha * elu(x));
}
Tensor selu(const Tensor& x) { return 1.0507009873554805 * elu(x, 1.6732632423543772); }
Tensor gelu(const Tensor& x, bool approximate) {
  return dispatch_unary(approximate ? kGeluTanh : kGelu, x);
}
Tensor silu(const Tensor& x) { return dispatch_unary(kSilu, x); }
Tensor tanh(const Tensor& x) { return dispatch_unary(kTanh, x); }
Tensor sigmoid(const Tensor& x) {
  Tensor y = dispatch_unary(kSigmoid, x);
  y.annotate(Annotation::SigmoidLogits, x);
  return y;
}
Tensor log_sigmoid(const Tensor& x) { return -softplus(-x); }
Tensor softplus(const Tensor& x) { return dispatch_unary(kSoftplus, x); }
Tensor softsign(const Tensor& x) {
  check_floating("softsign", x);
  return x / (1 + abs(x));
}
Tensor hard_sigmoid(const Tensor& x) {
  check_floating("hard_sigmoid", x);
  return relu6(x + 3) / 6;
}
Tensor hard_silu(const Tensor& x) { return x * hard_sigmoid(x); }
Tensor mish(const Tensor& x) { return x * tanh(softplus(x)); }

}  // namespace ef
