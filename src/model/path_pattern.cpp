#include "model/path_pattern.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/fail.h"

namespace ef {

std::string filled_path(std::string_view pattern, const Logs& fields) try {
  std::string path;
  for (size_t open = 0; (open = pattern.find('{')) != std::string_view::npos;) {
    const size_t close = pattern.find('}', open);
    const std::string_view field = pattern.substr(open + 1, close - open - 1);
    const std::string_view name = field.substr(0, field.find(':'));
    const std::optional<double> number = fields.number(name);
    if (close == std::string_view::npos || !number) {
      fail(ErrorKind::Key, "ModelCheckpoint: `filepath` names '{}', but the logs hold only: {}.",
           name, fields.names());
    }
    const std::string format = fmt::format("{{{}}}", field.substr(name.size()));
    if (std::ranges::count_if(format, [](char c) { return c >= '0' && c <= '9'; }) > 5) {
      throw fmt::format_error("its width or precision is too large");
    }
    const auto count = static_cast<int64_t>(name == "epoch" || name == "batch" ? *number : 0);
    path += pattern.substr(0, open);
    path += count > 0 ? fmt::vformat(format, fmt::make_format_args(count))
                      : fmt::vformat(format, fmt::make_format_args(*number));
    pattern.remove_prefix(close + 1);
  }
  return path.append(pattern);
} catch (const fmt::format_error& error) {
  fail(ErrorKind::Value, "ModelCheckpoint: `filepath` has a bad format in '{}': {}.", pattern,
       error.what());
}

}  // namespace ef
