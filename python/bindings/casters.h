// Convert<T> says how a parameter or a result of type T crosses to Python. def() uses it directly,
// and nanobind's own functions reach it through a type caster.
#pragma once

#include <tuple>
#include <type_traits>
#include <vector>

#include "convert.h"

namespace ef::python {

/// A type without a specialisation uses nanobind's caster.
template <class T, class = void>
struct Convert {
  static decltype(auto) from(nb::handle object) {
    if constexpr (std::is_same_v<T, nb::handle>) {
      return object;
    } else if constexpr (nb::detail::is_base_caster_v<nb::detail::make_caster<T>> &&
                         !std::is_pointer_v<T>) {
      return nb::cast<T&>(object);
    } else {
      return nb::cast<T>(object);
    }
  }
  static nb::object to(T value) { return nb::cast(std::move(value)); }
  static std::string annotation(bool /*parameter*/) {
    if constexpr (nb::detail::is_base_caster_v<nb::detail::make_caster<T>>) {
      return nb::type_name(nb::type<std::remove_pointer_t<T>>()).c_str();
    } else {
      return nb::detail::make_caster<T>::Name.text;
    }
  }
};

#define EF_ANNOTATION(as_parameter, as_result)       \
  static constexpr char kParameter[] = as_parameter; \
  static constexpr char kResult[] = as_result;       \
  static std::string annotation(bool parameter) { return parameter ? kParameter : kResult; }

template <>
struct Convert<void> {
  EF_ANNOTATION("None", "None")
};

/// None is an error, except for a parameter of def() whose default is None: that is undefined.
template <>
struct Convert<Tensor> {
  EF_ANNOTATION("eagerflow._typing.TensorLike", "eagerflow._core.Tensor")
  static Tensor from(nb::handle object) { return to_tensor(object); }
  static nb::object to(Tensor tensor) { return wrap(std::move(tensor)); }
};

template <>
struct Convert<Variable> {
  EF_ANNOTATION("eagerflow._core.Variable", "eagerflow._core.Variable")
  static const Variable& from(nb::handle object) { return to_variable(object); }
  static nb::object to(const Variable& variable) { return wrap(variable); }
};

template <>
struct Convert<DType> {
  EF_ANNOTATION("eagerflow._typing.DTypeLike", "eagerflow._dtype.DType")
  static DType from(nb::handle object) { return to_dtype(object); }
  static nb::object to(DType dtype) { return wrap(dtype); }
};

template <>
struct Convert<Dim> {
  EF_ANNOTATION("eagerflow._typing.DimLike", "int | None")
  static Dim from(nb::handle object) { return to_dim(object); }
  static nb::object to(const Dim& dim) {
    return dim.known() ? nb::object(nb::int_(dim.value())) : nb::object(nb::none());
  }
};

template <>
struct Convert<Shape> {
  EF_ANNOTATION("eagerflow._typing.ShapeLike", "eagerflow._core.TensorShape")
  static Shape from(nb::handle object) { return to_shape(object); }
  static nb::object to(const Shape& shape) { return wrap(shape); }
};

template <>
struct Convert<Nest> {
  EF_ANNOTATION("typing.Any", "typing.Any")
  static Nest from(nb::handle object) { return to_nest(object); }
  static nb::object to(const Nest& nest) { return wrap(nest); }
};

template <>
struct Convert<bool> {
  EF_ANNOTATION("bool", "bool")
  static bool from(nb::handle object) { return to_bool(object); }
  static nb::object to(bool value) { return nb::bool_(value); }
};

[[noreturn]] void fail_integer_out_of_range(int64_t value);

template <class T>
struct Convert<T, std::enable_if_t<std::is_integral_v<T>>> {
  EF_ANNOTATION("typing.SupportsIndex", "int")
  static T from(nb::handle object) {
    const int64_t value = to_integer(object);
    if (!std::in_range<T>(value)) fail_integer_out_of_range(value);
    return static_cast<T>(value);
  }
  static nb::object to(T value) { return nb::int_(value); }
};

template <class T>
struct Convert<T, std::enable_if_t<std::is_floating_point_v<T>>> {
  EF_ANNOTATION("typing.SupportsFloat", "float")
  static T from(nb::handle object) { return static_cast<T>(to_real(object)); }
  static nb::object to(T value) { return nb::float_(value); }
};

template <>
struct Convert<std::string_view> {
  EF_ANNOTATION("str", "str")
  static std::string_view from(nb::handle object) { return to_text(object); }
  static nb::object to(std::string_view text) { return nb::str(text.data(), text.size()); }
};

template <>
struct Convert<std::string> : Convert<std::string_view> {
  static std::string from(nb::handle object) { return std::string(to_text(object)); }
};

template <class T>
struct Convert<std::optional<T>> {
  static std::optional<T> from(nb::handle object) {
    if (object.is_none()) return std::nullopt;
    return Convert<T>::from(object);
  }
  static nb::object to(const std::optional<T>& value) {
    return value ? Convert<T>::to(*value) : nb::object(nb::none());
  }
  static std::string annotation(bool parameter) {
    return Convert<T>::annotation(parameter) + " | None";
  }
};

/// Tensors from any iterable. Python values take the dtype of the first tensor among them.
std::vector<Tensor> to_tensors(nb::handle values);

template <class T>
struct Convert<std::vector<T>> {
  static std::vector<T> from(nb::handle object) {
    if constexpr (std::is_same_v<T, Tensor>) {
      return to_tensors(object);
    } else {
      std::vector<T> values;
      for (nb::handle item : object) values.push_back(Convert<T>::from(item));
      return values;
    }
  }
  static nb::object to(std::span<const T> values) {
    nb::list list;
    for (const T& value : values) list.append(Convert<T>::to(value));
    return list;
  }
  static std::string annotation(bool parameter) {
    return (parameter ? "collections.abc.Iterable[" : "list[") + Convert<T>::annotation(parameter) +
           "]";
  }
};

template <class T>
struct Convert<std::span<const T>> : Convert<std::vector<T>> {};

/// For results only.
template <class T, size_t N>
struct Convert<SmallVector<T, N>> : Convert<std::vector<T>> {};

/// For results only.
template <class... Ts>
struct Convert<std::tuple<Ts...>> {
  static nb::object to(const std::tuple<Ts...>& values) {
    return std::apply([](const Ts&... items) { return nb::make_tuple(Convert<Ts>::to(items)...); },
                      values);
  }
  static std::string annotation(bool parameter) {
    return "tuple[" + ((Convert<Ts>::annotation(parameter) + ", ") + ...) + "]";
  }
};

template <class A, class B>
struct Convert<std::pair<A, B>> : Convert<std::tuple<A, B>> {};

/// Converts when the function is called, not while nanobind picks an overload, so that a bad value
/// raises its own error. Such a parameter therefore matches any argument.
template <class T>
class Caster {
 public:
  using Value = T;
  static constexpr auto Name = nb::detail::io_name(Convert<T>::kParameter, Convert<T>::kResult);
  template <class U>
  using Cast = T;

  bool from_python(nb::handle source, uint32_t /*flags*/,
                   nb::detail::cleanup_list* /*cleanup*/) noexcept {
    source_ = source;
    value_.reset();
    return true;
  }
  /// The casters of containers, which must not throw, ask this first.
  template <class U>
  bool can_cast() noexcept {
    try {
      value_.emplace(convert());
    } catch (const std::exception&) {
      return false;
    }
    return true;
  }
  explicit operator T() { return value_ ? std::move(*value_) : convert(); }

  static nb::handle from_cpp(const T& value, nb::rv_policy /*policy*/,
                             nb::detail::cleanup_list* /*cleanup*/) noexcept {
    try {
      return Convert<T>::to(value).release();
    } catch (...) {
      set_python_error();
      return {};
    }
  }

 private:
  T convert() const {
    if constexpr (std::is_same_v<T, Tensor> || std::is_same_v<T, Variable>) {
      if (source_.is_none()) return T();
    }
    return Convert<T>::from(source_);
  }

  nb::handle source_;
  std::optional<T> value_;
};

}  // namespace ef::python

/// Lets nanobind's own functions take and return a type that has a Convert.
#define EF_NANOBIND_CASTER(Type) \
  template <>                    \
  struct nanobind::detail::type_caster<Type> : ef::python::Caster<Type> {}

EF_NANOBIND_CASTER(ef::Tensor);
EF_NANOBIND_CASTER(ef::Variable);
EF_NANOBIND_CASTER(ef::DType);
EF_NANOBIND_CASTER(ef::Dim);
EF_NANOBIND_CASTER(ef::Shape);
EF_NANOBIND_CASTER(ef::Nest);
