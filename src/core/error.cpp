#include "eagerflow/core/error.h"

#include <fmt/format.h>

#include "core/fail.h"
#include "eagerflow/core/name_scope.h"

namespace ef {
namespace {

std::string with_layer_path(const std::string& message) {
  const std::string path = NameScope::path();
  const std::string suffix = path.empty() ? "" : fmt::format(" In layer '{}'.", path);
  return message.ends_with(suffix) ? message : message + suffix;
}

}  // namespace

Error::Error(ErrorKind kind, const std::string& message)
    : std::runtime_error(with_layer_path(message)), kind_(kind) {}

void throw_formatted(ErrorKind kind, fmt::string_view format, fmt::format_args args) {
  throw Error(kind, fmt::vformat(format, args));
}

}  // namespace ef

auto fmt::formatter<ef::DType>::format(ef::DType dtype, format_context& context) const
    -> format_context::iterator {
  return formatter<string_view>::format(ef::name_of(dtype), context);
}

auto fmt::formatter<ef::Dim>::format(const ef::Dim& dim, format_context& context) const
    -> format_context::iterator {
  return formatter<string_view>::format(ef::to_string(dim), context);
}

auto fmt::formatter<ef::Shape>::format(const ef::Shape& shape, format_context& context) const
    -> format_context::iterator {
  return formatter<string_view>::format(ef::to_string(shape), context);
}
