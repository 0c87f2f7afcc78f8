#include "eagerflow/nn/activation_function.h"

#include "core/fail.h"
#include "core/text.h"
#include "eagerflow/nn/layer.h"
#include "eagerflow/nn/object_host.h"
#include "eagerflow/ops/activation.h"
#include "eagerflow/ops/softmax.h"

namespace ef {
namespace {

struct NamedActivation {
  std::string_view name;
  ActivationFunction::Function function;
};

constexpr NamedActivation kNamedActivations[] = {
    {"linear", nullptr},
    {"relu", relu},
    {"relu6", relu6},
    {"leaky_relu", [](const Tensor& x) { return leaky_relu(x); }},
    {"elu", [](const Tensor& x) { return elu(x); }},
    {"selu", selu},
    {"gelu", [](const Tensor& x) { return gelu(x); }},
    {"silu", silu},
    {"swish", silu},
    {"mish", mish},
    {"sigmoid", sigmoid},
    {"log_sigmoid", log_sigmoid},
    {"hard_sigmoid", hard_sigmoid},
    {"hard_silu", hard_silu},
    {"hard_swish", hard_silu},
    {"tanh", tanh},
    {"softplus", softplus},
    {"softsign", softsign},
    {"exponential", exp},
    {"softmax", [](const Tensor& x) { return softmax(x); }},
    {"log_softmax", [](const Tensor& x) { return log_softmax(x); }},
};

}  // namespace

ActivationFunction ActivationFunction::named(std::string_view name) {
  std::string known;
  for (const NamedActivation& entry : kNamedActivations) {
    if (entry.name == name) {
      ActivationFunction result(entry.function);
      result.name_ = entry.name;
      return result;
    }
    append_item(known, entry.name);
  }
  fail(ErrorKind::Value, "'{}' is not among the activations, which are: {}.", name, known);
}

Layer* ActivationFunction::layer() const { return dynamic_cast<Layer*>(object_.object()); }

Tensor ActivationFunction::operator()(Tensor x) const {
  if (function_) return function_(x);
  if (!object_) return x;
  if (Layer* activation = layer()) return (*activation)(x);
  return object_.object()->call_peer_for_tensors(kCallPeer, {x}).tensor();
}

Value to_value(const ActivationFunction& field) {
  if (field.object()) return field.object();
  return field.name().empty() ? "function" : field.name();
}

void from_value(const Value& value, ActivationFunction& field) {
  if (value.is_none() || value.is_text()) {
    field = value.is_none() ? ActivationFunction() : ActivationFunction::named(value.as_text());
    return;
  }
  Object* object = value.object().object();
  if (!object || !(dynamic_cast<Layer*>(object) || object->overridden(kCallPeer))) {
    fail(ErrorKind::Value, "expected a name, a function or a layer, but got {}.", to_string(value));
  }
  field = Handle<Object>(*object);
}

}  // namespace ef
