// Raising errors. A message opens with the op and gives the actual values:
//   fail("matmul: the inner sizes differ: a is {} and b is {}.", a.shape(), b.shape());
#pragma once

#include <fmt/core.h>

#include "eagerflow/core/error.h"
#include "eagerflow/core/shape.h"

template <>
struct fmt::formatter<ef::DType> : fmt::formatter<fmt::string_view> {
  auto format(ef::DType dtype, format_context& context) const -> format_context::iterator;
};
template <>
struct fmt::formatter<ef::Dim> : fmt::formatter<fmt::string_view> {
  auto format(const ef::Dim& dim, format_context& context) const -> format_context::iterator;
};
template <>
struct fmt::formatter<ef::Shape> : fmt::formatter<fmt::string_view> {
  auto format(const ef::Shape& shape, format_context& context) const -> format_context::iterator;
};

namespace ef {

[[noreturn]] void throw_formatted(ErrorKind kind, fmt::string_view format, fmt::format_args args);

template <class... Args>
[[noreturn, gnu::cold, gnu::noinline]] void fail(ErrorKind kind,
                                                 fmt::format_string<const Args&...> format,
                                                 const Args&... args) {
  throw_formatted(kind, format, fmt::make_format_args(args...));
}

/// Raises InvalidArgument, as TensorFlow's ops do.
template <class... Args>
[[noreturn]] void fail(fmt::format_string<const Args&...> format, const Args&... args) {
  fail<Args...>(ErrorKind::InvalidArgument, format, args...);
}

}  // namespace ef
