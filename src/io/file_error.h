#pragma once

#include <string_view>

namespace ef {

/// Raises the error that `errno` stands for: "cannot ACTION 'PATH': reason."
[[noreturn]] void fail_on_file(std::string_view action, std::string_view path);

}  // namespace ef
