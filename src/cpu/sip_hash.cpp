#include "cpu/sip_hash.h"

#include <bit>

namespace ef::cpu {

uint64_t sip_hash(std::string_view text, uint64_t key_low, uint64_t key_high) {
  uint64_t a = key_low ^ 0x736f6d6570736575, b = key_high ^ 0x646f72616e646f6d;
  uint64_t c = key_low ^ 0x6c7967656e657261, d = key_high ^ 0x7465646279746573;
  const auto mix = [](uint64_t& sum, uint64_t& turned, int bits) {
    sum += turned;
    turned = std::rotl(turned, bits) ^ sum;
  };
  const auto run_rounds = [&](int count) {
    for (int round = 0; round < count; ++round) {
      mix(a, b, 13);
      mix(c, d, 16);
      a = std::rotl(a, 32);
      mix(a, d, 21);
      mix(c, b, 17);
      c = std::rotl(c, 32);
    }
  };
  for (size_t begin = 0; begin <= text.size(); begin += 8) {
    const std::string_view bytes = text.substr(begin, 8);
    // The last word is never full, and ends in the length.
    uint64_t word = bytes.size() < 8 ? uint64_t{text.size()} << 56 : 0;
    for (size_t i = 0; i < bytes.size(); ++i)
      word |= uint64_t{static_cast<uint8_t>(bytes[i])} << 8 * i;
    d ^= word;
    run_rounds(2);
    a ^= word;
  }
  c ^= 0xff;
  run_rounds(4);
  return a ^ b ^ c ^ d;
}

}  // namespace ef::cpu
