#pragma once

#include <optional>
#include <string>

namespace ef {

/// If this thread has failed to read a symbolic tensor's value since the last call, where it did:
/// " at file:line", or "". The error itself may have been rewrapped by the host's code.
std::optional<std::string> take_failed_read();

}  // namespace ef
