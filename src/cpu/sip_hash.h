#pragma once

#include <cstdint>
#include <string_view>

namespace ef::cpu {

/// Aumasson and Bernstein's SipHash-2-4, under a key of two words.
uint64_t sip_hash(std::string_view text, uint64_t key_low, uint64_t key_high);

}  // namespace ef::cpu
