// The functions that map(), filter() and their kin take.
#pragma once

#include <exception>
#include <functional>
#include <string>
#include <type_traits>

#include "eagerflow/core/nest.h"

namespace ef {

/// A function of one element. It is made from any callable that takes the element (a Nest, or a
/// Tensor) or its two or three parts, and returns a Tensor, a Nest, a Dataset or a number.
struct ElementFunction {
  ElementFunction() = default;
  template <class F>
  requires(!std::is_same_v<F, ElementFunction>) ElementFunction(F function)
      : call([function = std::move(function)](const Nest& element) mutable -> Nest {
          if constexpr (std::is_invocable_v<F&, const Nest&>) {
            return as_nest(function(element));
          } else if constexpr (std::is_invocable_v<F&, const Nest&, const Nest&>) {
            require_parts(element, 2);
            return as_nest(function(element[0], element[1]));
          } else {
            require_parts(element, 3);
            return as_nest(function(element[0], element[1], element[2]));
          }
        }) {}

  std::function<Nest(const Nest& element)> call;
  /// Its result depends on nothing but the element and random ops, and its only effects are ops. So
  /// a graph traced from it may stand in for it.
  bool pure = false;
  /// It may look at its arguments' sizes, so that a trace holds for one shape only.
  bool reads_sizes = true;
  /// Whether kAutotune may call it from several threads at once although it is not pure.
  bool concurrent = false;

  // For Dataset::explain().
  std::string name = "the function";
  std::string why_impure = "it was not declared with ef::pure";
  /// One line on what `call` threw. It rethrows an exception that must not be put aside.
  std::string (*describe_failure)(const std::exception&) = nullptr;

 private:
  /// Throws a Type error unless the element has this many.
  static void require_parts(const Nest& element, size_t count);
  template <class Result>
  static Nest as_nest(const Result& result) {
    if constexpr (std::is_arithmetic_v<Result>) {
      return constant(result);
    } else if constexpr (requires { result.as_element(); }) {
      return result.as_element();
    } else {
      return result;
    }
  }
};

/// Declares a function pure. It is then traced, and element-wise ops run on many elements at once.
inline ElementFunction pure(ElementFunction function) {
  function.pure = true;
  return function;
}

}  // namespace ef
