#pragma once

#include <charconv>
#include <cstdlib>
#include <string>
#include <string_view>
#include "core/text.h"

namespace ef {

/// Reads all of `text`, which may have white space around it. A real that is out of range becomes
/// an infinity or zero.
template <class T>
bool parse_number(std::string_view text, T& number) {
  text = stripped(text);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if constexpr (std::is_floating_point_v<T>) {
    if (error == std::errc::result_out_of_range) {
      number = static_cast<T>(std::strtod(std::string(text).c_str(), nullptr));
      error = std::errc();
    }
  }
  return error == std::errc() && end == text.data() + text.size();
}

}  // namespace ef
