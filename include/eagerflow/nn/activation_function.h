#pragma once

#include "eagerflow/nn/options.h"

namespace ef {

class Layer;

/// A layer's `activation` option: a Keras name, a function, a layer, or a callable of the host.
class ActivationFunction {
 public:
  using Function = Tensor (*)(const Tensor&);

  /// The identity, "linear".
  ActivationFunction() = default;
  ActivationFunction(const char* name) : ActivationFunction(named(name)) {}
  template <class F>
  requires std::is_convertible_v<F, Function> ActivationFunction(F function)
      : name_(), function_(function) {}
  template <class T>
  ActivationFunction(Handle<T> layer) : name_(), object_(std::move(layer)) {}
  /// Throws a Value error that lists the names.
  static ActivationFunction named(std::string_view name);

  Tensor operator()(Tensor x) const;
  /// The Keras name; empty for a function, a layer or a callable.
  std::string_view name() const { return name_; }
  bool is_linear() const { return !function_ && !object_; }
  const AnyHandle& object() const { return object_; }
  /// Null unless it is a layer.
  Layer* layer() const;
  void visit_handles(HandleVisitor visit) { visit(object_); }

 private:
  std::string_view name_ = "linear";
  Function function_ = nullptr;
  AnyHandle object_;
};

Value to_value(const ActivationFunction& field);
void from_value(const Value& value, ActivationFunction& field);

}  // namespace ef
