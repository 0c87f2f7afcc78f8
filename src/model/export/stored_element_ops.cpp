// The stored ops that have no arguments. Each has the name and the inputs of its primitive.
#include "eagerflow/ops/activation.h"
#include "eagerflow/ops/index.h"
#include "eagerflow/ops/linalg.h"
#include "eagerflow/ops/math.h"
#include "eagerflow/ops/random.h"
#include "eagerflow/ops/softmax.h"
#include "eagerflow/ops/special.h"
#include "model/export/stored_graph.h"
#include "probability/flip_signs.h"

namespace ef::stored {
namespace {

// These take the function as an ordinary argument, so that all the ops share a little code.
[[gnu::noinline]] Outputs apply(Tensor (*function)(const Tensor&), const Call& call) {
  return {function(call[0])};
}
[[gnu::noinline]] Outputs apply(Tensor (*function)(Operand, Operand), const Call& call) {
  return {function(call[0], call[1])};
}
[[gnu::noinline]] Outputs apply(Tensor (*function)(const Tensor&, const Tensor&),
                                const Call& call) {
  return {function(call[0], call[1])};
}

template <Tensor (*Function)(const Tensor&)>
constexpr OpKind unary(std::string_view name) {
  return {name, 1, 1, [](const Call& call) { return apply(Function, call); }};
}

template <auto Function>
constexpr OpKind binary(std::string_view name) {
  return {name, 2, 2, [](const Call& call) { return apply(Function, call); }};
}

Tensor exact_gelu(const Tensor& x) { return gelu(x); }
Tensor approximate_gelu(const Tensor& x) { return gelu(x, true); }
Tensor last_axis_softmax(const Tensor& x) { return softmax(x); }
Tensor last_axis_log_softmax(const Tensor& x) { return log_softmax(x); }
Tensor fold_tensor_in(const Tensor& key, const Tensor& data) { return fold_in(key, data); }
Tensor draw_gamma(const Tensor& key, const Tensor& alpha) { return random_gamma(alpha, key); }
Tensor solve_system(const Tensor& matrix, const Tensor& rhs) { return solve(matrix, rhs); }
Tensor dense_entropy(const Tensor& logits, const Tensor& labels) {
  return softmax_cross_entropy_with_logits(labels, logits);
}
Tensor sparse_entropy(const Tensor& logits, const Tensor& labels) {
  return sparse_softmax_cross_entropy_with_logits(labels, logits);
}
Tensor binary_entropy(const Tensor& logits, const Tensor& labels) {
  return sigmoid_cross_entropy_with_logits(labels, logits);
}

constexpr OpKind kElementOpKinds[] = {
    unary<abs>("abs"),
    unary<acos>("acos"),
    unary<acosh>("acosh"),
    unary<asin>("asin"),
    unary<asinh>("asinh"),
    unary<atan>("atan"),
    unary<atanh>("atanh"),
    unary<ceil>("ceil"),
    unary<cholesky>("cholesky"),
    unary<cos>("cos"),
    unary<cosh>("cosh"),
    unary<erf>("erf"),
    unary<erfc>("erfc"),
    unary<erfinv>("erfinv"),
    unary<exp>("exp"),
    unary<expm1>("expm1"),
    unary<floor>("floor"),
    unary<exact_gelu>("gelu"),
    unary<approximate_gelu>("gelu_tanh"),
    unary<identity>("identity"),
    unary<lgamma>("lgamma"),
    unary<log>("log"),
    unary<log1p>("log1p"),
    unary<last_axis_log_softmax>("log_softmax"),
    unary<ndtri>("ndtri"),
    unary<negative>("negative"),
    unary<reciprocal>("reciprocal"),
    unary<relu>("relu"),
    unary<relu6>("relu6"),
    unary<round>("round"),
    unary<rsqrt>("rsqrt"),
    unary<sigmoid>("sigmoid"),
    unary<sign>("sign"),
    unary<silu>("silu"),
    unary<sin>("sin"),
    unary<sinh>("sinh"),
    unary<last_axis_softmax>("softmax"),
    unary<softplus>("softplus"),
    unary<sqrt>("sqrt"),
    unary<square>("square"),
    unary<stop_gradient>("stop_gradient"),
    unary<tan>("tan"),
    unary<tanh>("tanh"),
    unary<where>("true_coordinates"),

    binary<add>("add"),
    binary<atan2>("atan2"),
    binary<bitwise_and>("bitwise_and"),
    binary<bitwise_or>("bitwise_or"),
    binary<bitwise_xor>("bitwise_xor"),
    binary<divide>("divide"),
    binary<divide_no_nan>("divide_no_nan"),
    binary<equal>("equal"),
    binary<flip_signs>("flip_signs"),
    binary<floor_divide>("floor_divide"),
    binary<floor_mod>("floor_mod"),
    binary<fold_tensor_in>("fold_in"),
    binary<igamma>("igamma"),
    binary<igammac>("igammac"),
    binary<left_shift>("left_shift"),
    binary<less>("less"),
    binary<less_equal>("less_equal"),
    binary<maximum>("maximum"),
    binary<minimum>("minimum"),
    binary<multiply>("multiply"),
    binary<multiply_no_nan>("multiply_no_nan"),
    binary<not_equal>("not_equal"),
    binary<polygamma>("polygamma"),
    binary<pow>("pow"),
    binary<draw_gamma>("random_gamma"),
    binary<right_shift>("right_shift"),
    binary<solve_system>("solve"),
    binary<binary_entropy>("sigmoid_cross_entropy"),
    binary<dense_entropy>("softmax_cross_entropy"),
    binary<sparse_entropy>("sparse_softmax_cross_entropy"),
    binary<squared_difference>("squared_difference"),
    binary<subtract>("subtract"),
    binary<truncate_divide>("truncate_divide"),
    binary<truncate_mod>("truncate_mod"),

    {"where", 3, 3, [](const Call& c) -> Outputs { return {where(c[0], c[1], c[2])}; }},
};

}  // namespace

std::span<const OpKind> element_op_kinds() { return kElementOpKinds; }

}  // namespace ef::stored
