// Copies whose innermost loops are so short that one vector holds several rounds of them.
#pragma once

#include "cpu/copy.h"

namespace ef::cpu {

/// Runs loops whose strides count bytes, if that can be done by loading vectors, rearranging their
/// 32-bit lanes and storing them. Otherwise it returns false, having done nothing.
bool copy_by_lanes(std::byte* target, const std::byte* source, size_t item_bytes,
                   std::span<const CopyAxis> axes);

}  // namespace ef::cpu
