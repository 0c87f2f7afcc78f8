#pragma once

#include <functional>

#include "eagerflow/nn/options.h"

namespace ef {

/// The untyped part of Hook.
class AnyHook {
 public:
  bool is_default() const { return state_ == State::Default; }
  bool is_none() const { return state_ == State::None; }
  /// The host's callable, or null.
  Object* host() const { return host_.object(); }

  void visit_handles(HandleVisitor visit) { visit(host_); }
  /// As an option, the default is the string "default".
  friend Value to_value(const AnyHook& field);
  friend void from_value(const Value& value, AnyHook& field);

 protected:
  enum class State : uint8_t { Default, None, Given };
  explicit AnyHook(State state) : state_(state) {}

 private:
  State state_;
  AnyHandle host_;
};

/// A layer's option that is a function: the layer's default (`{}`), none (`nullptr`), a C++
/// function, or a callable of the host.
template <class Signature>
class Hook : public AnyHook {
 public:
  Hook() : AnyHook(State::Default) {}
  Hook(std::nullptr_t) : AnyHook(State::None) {}
  template <class F>
  requires(!std::is_base_of_v<AnyHook, F> && std::is_constructible_v<std::function<Signature>, F>)
      Hook(F callable)
      : AnyHook(State::Given), function(std::move(callable)) {}

  /// It counts only if the hook is not the default, none or the host's.
  std::function<Signature> function;
};

}  // namespace ef
