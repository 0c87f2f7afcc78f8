#pragma once

#include <cstdint>
#include <string_view>

namespace ef::io {

/// The checksum with Castagnoli's polynomial, which zlib lacks.
uint32_t crc32c(std::string_view bytes);

}  // namespace ef::io
