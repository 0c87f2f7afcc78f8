// Counter-based random numbers. Element i of a key's sequence depends on nothing but the key and i,
// so any range can be made on any thread, and on every instruction set it has the same bits.
// These functions fill elements [first, first + count) on the calling thread. A kernel that needs
// random numbers asks for a tile of them at a time; ranges that are multiples of kRandomBlock waste
// nothing.
#pragma once

#include <cstdint>

#include "eagerflow/core/view.h"

namespace ef::cpu {

inline constexpr int64_t kRandomBlock = 64;

struct RandomKey {
  /// From a key tensor: int64, of shape (2,).
  static RandomKey of(const View& key) {
    return {key.as<const uint64_t>()[0], key.as<const uint64_t>()[1]};
  }
  /// An unrelated key for each `index`.
  RandomKey child(uint64_t index) const;

  uint64_t seed;
  uint64_t counter;
};

void fill_random_bits(RandomKey key, int64_t first, int64_t count, uint32_t* out);
void fill_random_bits(RandomKey key, int64_t first, int64_t count, uint64_t* out);
/// In [0, 1).
void fill_uniform(RandomKey key, int64_t first, int64_t count, float* out);
void fill_uniform(RandomKey key, int64_t first, int64_t count, double* out);
/// With mean 0 and standard deviation 1.
void fill_normal(RandomKey key, int64_t first, int64_t count, float* out);
void fill_normal(RandomKey key, int64_t first, int64_t count, double* out);
/// -1 or 1.
void fill_signs(RandomKey key, int64_t first, int64_t count, float* out);

}  // namespace ef::cpu
