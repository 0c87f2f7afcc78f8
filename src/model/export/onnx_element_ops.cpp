// Element-wise ops in ONNX.
#include <numbers>

#include "eagerflow/ops/activation.h"
#include "eagerflow/ops/math.h"
#include "model/export/onnx_translation.h"

namespace ef::onnx {
namespace {

/// Ops that ONNX has under another name, with the same inputs.
constexpr std::pair<std::string_view, std::string_view> kRenamedOps[] = {
    {"abs", "Abs"},
    {"acos", "Acos"},
    {"acosh", "Acosh"},
    {"add", "Add"},
    {"asin", "Asin"},
    {"asinh", "Asinh"},
    {"atan", "Atan"},
    {"atanh", "Atanh"},
    {"ceil", "Ceil"},
    {"cos", "Cos"},
    {"cosh", "Cosh"},
    {"divide", "Div"},
    {"equal", "Equal"},
    {"erf", "Erf"},
    {"exp", "Exp"},
    {"floor", "Floor"},
    {"less", "Less"},
    {"less_equal", "LessOrEqual"},
    {"log", "Log"},
    {"log_softmax", "LogSoftmax"},
    {"maximum", "Max"},
    {"minimum", "Min"},
    {"multiply", "Mul"},
    {"negative", "Neg"},
    {"pow", "Pow"},
    {"range", "Range"},
    {"reciprocal", "Reciprocal"},
    {"relu", "Relu"},
    {"reverse_axes", "Transpose"},
    {"round", "Round"},
    {"sigmoid", "Sigmoid"},
    {"sign", "Sign"},
    {"sin", "Sin"},
    {"sinh", "Sinh"},
    {"softmax", "Softmax"},
    {"softplus", "Softplus"},
    {"sqrt", "Sqrt"},
    {"subtract", "Sub"},
    {"tan", "Tan"},
    {"tanh", "Tanh"},
};

/// Opset 17 has these for bools only.
constexpr std::pair<std::string_view, std::string_view> kLogicalOps[] = {
    {"bitwise_and", "And"}, {"bitwise_or", "Or"}, {"bitwise_xor", "Xor"}};

Tensor composed_gelu_tanh(const Tensor& x, const Tensor& /*unused*/) {
  constexpr double kScale = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return 0.5 * x * (1 + tanh(kScale * (x + 0.044715 * x * x * x)));
}

Tensor composed_floor_divide(const Tensor& x, const Tensor& y) {
  return is_floating(x.dtype()) ? floor(x / y) : truncate_divide(x - floor_mod(x, y), y);
}

using Arg = const Tensor&;

/// A unary op gets its input twice.
constexpr std::pair<std::string_view, Tensor (*)(Arg, Arg)> kComposedOps[] = {
    {"divide_no_nan", [](Arg x, Arg y) { return where(equal(y, 0), 0, x / y); }},
    {"erfc", [](Arg x, Arg) { return 1 - erf(x); }},
    {"expm1", [](Arg x, Arg) { return exp(x) - 1; }},
    {"floor_divide", composed_floor_divide},
    {"gelu", [](Arg x, Arg) { return x * (erf(x / std::numbers::sqrt2) + 1) * 0.5; }},
    {"gelu_tanh", composed_gelu_tanh},
    {"log1p", [](Arg x, Arg) { return log(x + 1); }},
    {"multiply_no_nan", [](Arg x, Arg y) { return where(equal(y, 0), 0, x * y); }},
    {"relu6", [](Arg x, Arg) { return minimum(relu(x), 6); }},
    {"rsqrt", [](Arg x, Arg) { return reciprocal(sqrt(x)); }},
    {"silu", [](Arg x, Arg) { return x * sigmoid(x); }},
    {"square", [](Arg x, Arg) { return x * x; }},
    {"squared_difference", [](Arg x, Arg y) { return square(x - y); }},
};

Name translate_where(const Site& s) {
  // ONNX Runtime has no Where for bools.
  if (s.type(1).dtype != bool_) return s.out.add("Where", s.inputs);
  return s.out.cast(s.out.add("Where", {s[0], s.out.cast(s[1], int32), s.out.cast(s[2], int32)}),
                    bool_);
}

/// Empty if the op is none of these.
Name translate_irregular_op(const Site& s, std::string_view op) {
  Translator& out = s.out;
  if (op == "identity" || op == "stop_gradient" || op == "ensure_shape" || op == "check_sizes")
    return s[0];
  if (op == "cast") return out.cast(s[0], s.call.dtype());
  if (op == "where") return translate_where(s);
  if (op == "not_equal") return out.add("Not", {out.add("Equal", s.inputs)});
  if (op == "leaky_relu" || op == "elu") {
    return out.add(op == "elu" ? "Elu" : "LeakyRelu", s.inputs,
                   {Attribute::real("alpha", s.call.real("alpha"))});
  }
  if (op == "truncate_mod") return out.add("Mod", s.inputs, {Attribute::integer("fmod", 1)});
  if (op == "truncate_divide" && is_integer(s.type().dtype)) return out.add("Div", s.inputs);
  if (op != "floor_mod") return {};
  if (is_integer(s.type().dtype)) return out.add("Mod", s.inputs);
  const Name quotient = out.add("Floor", {out.add("Div", s.inputs)});
  return out.add("Sub", {s[0], out.add("Mul", {quotient, s[1]})});
}

}  // namespace

std::optional<Names> translate_element_op(const Site& s) {
  const std::string_view op = s.call.op.kind->name;
  if (Name name = translate_irregular_op(s, op); !name.empty()) return Names{std::move(name)};
  if (!s.inputs.empty() && s.type().dtype == DType::String) s.refuse(" on strings");
  for (const auto& [ours, theirs] : kRenamedOps) {
    if (ours == op) return Names{s.out.add(theirs, s.inputs)};
  }
  for (const auto& [ours, theirs] : kLogicalOps) {
    if (ours == op && s.type().dtype == bool_) return Names{s.out.add(theirs, s.inputs)};
  }
  for (const auto& composed : kComposedOps) {
    if (composed.first != op) continue;
    return s.compose(
        [&](const stored::Call& c) -> Outputs { return {composed.second(c[0], c.inputs.back())}; });
  }
  return std::nullopt;
}

}  // namespace ef::onnx
