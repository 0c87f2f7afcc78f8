#pragma once

#include <cstdint>

namespace ef {

/// Gives this thread's keys another variant, and returns the previous one. Streams advance as ever,
/// but each variant has its own numbers, which is how replicas get their own noise. The usual is 0.
uint64_t exchange_draw_variant(uint64_t variant);

}  // namespace ef
