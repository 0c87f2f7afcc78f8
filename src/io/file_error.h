#pragma once

#include <string>
#include <string_view>

namespace ef {

/// Throws if the path has a zero byte, at which the system would take it to end.
const char* system_path(const std::string& path);
/// Raises the error that `errno` stands for: "cannot ACTION 'PATH': reason."
[[noreturn]] void fail_on_file(std::string_view action, std::string_view path);

}  // namespace ef
