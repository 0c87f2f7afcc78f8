#pragma once

#include <functional>

#include "eagerflow/nn/options.h"

namespace ef {

/// The untyped part of FunctionOption.
class AnyFunctionOption {
 public:
  bool is_default() const { return state_ == State::Default; }
  bool is_none() const { return state_ == State::None; }
  /// The host's callable, or null.
  Object* host() const { return host_.object(); }

  void visit_handles(HandleVisitor visit) { visit(host_); }
  /// As an option, the default is the string "default".
  friend Value to_value(const AnyFunctionOption& field);
  friend void from_value(const Value& value, AnyFunctionOption& field);

 protected:
  enum class State : uint8_t { Default, None, Given };
  explicit AnyFunctionOption(State state) : state_(state) {}

 private:
  State state_;
  AnyHandle host_;
};

/// A layer's option that is a function: the layer's default (`{}`), none (`nullptr`), a C++
/// function, or a callable of the host.
template <class Signature>
class FunctionOption : public AnyFunctionOption {
 public:
  FunctionOption() : AnyFunctionOption(State::Default) {}
  FunctionOption(std::nullptr_t) : AnyFunctionOption(State::None) {}
  template <class F>
  requires(!std::is_base_of_v<AnyFunctionOption, F> &&
           std::is_constructible_v<std::function<Signature>, F>) FunctionOption(F callable)
      : AnyFunctionOption(State::Given), function(std::move(callable)) {}

  /// It counts only if the option is not the default, none or the host's.
  std::function<Signature> function;
};

}  // namespace ef
