// What a file of bindings needs:
//
//   namespace ef::python {
//   EF_BINDINGS(matmul) {
//     def(m, "matmul(~a, ~b, transpose_a=False, transpose_b=False, name=None)",
//         "The matrix product of `a` and `b`.", &matmul);
//   }
//   }
#pragma once

#include "casters.h"

namespace ef::python {

/// Adds a function to those that fill the module, which run by `order` and then by name.
struct Registration {
  Registration(const char* family, int order, void (*fill)(nb::module_& m)) noexcept;

  const char* family;
  int order;
  void (*fill)(nb::module_& m);
  Registration* next;
};

#define EF_BINDINGS_IN_ORDER(family, order)                                    \
  static void bind_##family(nb::module_& m);                                   \
  static Registration registration_of_##family(#family, order, bind_##family); \
  static void bind_##family([[maybe_unused]] nb::module_& m)
#define EF_BINDINGS(family) EF_BINDINGS_IN_ORDER(family, 0)

/// Whether parameters of this type always share a dtype, as if each were marked with `~`.
template <class T>
inline constexpr bool kSharesDType = false;

/// All that depends on a bound function's C++ type, of which there are few.
struct FunctionType {
  using Erased = void (*)();
  using Annotation = std::string (*)(bool parameter);

  /// A null argument stands for an undefined Tensor.
  nb::object (*invoke)(Erased function, PyObject* const* arguments);
  /// Of the result, then of each parameter.
  const Annotation* annotations;
  int arity;
  /// Bit i stands for parameter i.
  uint32_t tensors, shared_dtype;
};

template <class T>
decltype(auto) argument_as(PyObject* argument) {
  if constexpr (std::is_same_v<T, Tensor>) {
    return argument ? to_tensor(argument) : Tensor();
  } else {
    return Convert<T>::from(argument);
  }
}

template <class Result, class... Args>
struct FunctionTypeOf {
  template <size_t... I>
  static nb::object call(Result (*function)(Args...), [[maybe_unused]] PyObject* const* arguments,
                         std::index_sequence<I...> /*positions*/) {
    if constexpr (std::is_void_v<Result>) {
      function(argument_as<std::remove_cvref_t<Args>>(arguments[I])...);
      return nb::none();
    } else {
      return Convert<std::remove_cvref_t<Result>>::to(
          function(argument_as<std::remove_cvref_t<Args>>(arguments[I])...));
    }
  }
  static nb::object invoke(FunctionType::Erased function, PyObject* const* arguments) {
    return call(reinterpret_cast<Result (*)(Args...)>(function), arguments,
                std::index_sequence_for<Args...>());
  }
  static constexpr uint32_t bits(std::initializer_list<bool> flags) {
    uint32_t mask = 0;
    int position = 0;
    for (bool flag : flags) mask |= static_cast<uint32_t>(flag) << position++;
    return mask;
  }

  static constexpr FunctionType::Annotation kAnnotations[] = {
      Convert<std::remove_cvref_t<Result>>::annotation,
      Convert<std::remove_cvref_t<Args>>::annotation...};
  static constexpr FunctionType kType{invoke, kAnnotations, sizeof...(Args),
                                      bits({std::is_same_v<std::remove_cvref_t<Args>, Tensor>...}),
                                      bits({kSharesDType<std::remove_cvref_t<Args>>...})};
};

nb::object make_function(const char* signature, const char* doc, const FunctionType& type,
                         FunctionType::Erased function);
void add_function(nb::handle scope, const char* signature, const char* doc,
                  const FunctionType& type, FunctionType::Erased function);
void add_property(nb::handle type, const char* name, nb::handle getter, nb::handle setter);

template <class Result, class... Args>
const FunctionType& type_of_function(Result (* /*function*/)(Args...)) {
  return FunctionTypeOf<Result, Args...>::kType;
}

/// Binds a function pointer, or a lambda without captures, in a module or as a method of a class.
/// `signature` is Python's, without annotations; its defaults may name dtypes and `inf`. Its
/// parameters go to the C++ parameters in order (`*args` as a tuple, `**kwargs` as a dict), except:
///   ~x      shares a dtype with the others so marked: that of the first tensor among them;
///   ?x=...  cannot change a result, and is dropped, like a `name` that C++ has no parameter for;
///   !x=...  is not implemented: it is dropped, and any value but the default raises.
/// Both strings must be literals. They are not looked at before the first call.
template <class Function>
void def(nb::handle scope, const char* signature, const char* doc, Function function) {
  add_function(scope, signature, doc, type_of_function(+function),
               reinterpret_cast<FunctionType::Erased>(+function));
}

/// A read-only attribute of a class.
template <class Getter>
void def_property(nb::handle type, const char* name, const char* doc, Getter getter) {
  add_property(type, name,
               make_function("get(self)", doc, type_of_function(+getter),
                             reinterpret_cast<FunctionType::Erased>(+getter)),
               nb::none());
}

template <class Getter, class Setter>
void def_property(nb::handle type, const char* name, const char* doc, Getter getter,
                  Setter setter) {
  add_property(type, name,
               make_function("get(self)", doc, type_of_function(+getter),
                             reinterpret_cast<FunctionType::Erased>(+getter)),
               make_function("set(self, value)", doc, type_of_function(+setter),
                             reinterpret_cast<FunctionType::Erased>(+setter)));
}

}  // namespace ef::python
