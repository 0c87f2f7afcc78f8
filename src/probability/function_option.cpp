#include "eagerflow/probability/function_option.h"

#include "core/fail.h"
#include "eagerflow/nn/object_host.h"

namespace ef {

Value to_value(const AnyFunctionOption& field) {
  return field.is_default() ? "default" : Value(field.host_);
}

void from_value(const Value& value, AnyFunctionOption& field) {
  using State = AnyFunctionOption::State;
  const bool is_default = value.is_text() && value.as_text() == "default";
  const bool callable = value.object() && value.object().object()->overridden(kCallPeer);
  if (!is_default && !callable && !value.is_none()) {
    fail(ErrorKind::Value,
         "expected a function, but got {}. For a config, pass the function in `custom_objects`.",
         to_string(value));
  }
  field.state_ = is_default ? State::Default : callable ? State::Given : State::None;
  field.host_ = value.object();
}

}  // namespace ef
