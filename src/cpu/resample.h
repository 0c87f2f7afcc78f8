// Separable resampling of images (batch, height, width, channels).
#pragma once

#include <vector>

#include "eagerflow/core/view.h"

namespace ef::cpu {

/// A sparse matrix: output i is the weighted sum of the inputs that taps [ends[i], ends[i + 1])
/// name.
struct Taps {
  struct Tap {
    int32_t input;
    float weight;
  };
  std::vector<int64_t> ends = {0};
  std::vector<Tap> taps;

  std::span<const Tap> of(int64_t output) const {
    return {taps.data() + ends[output], taps.data() + ends[output + 1]};
  }
  Taps transposed(int64_t inputs) const;
};

/// `images` is uint8, float32 or float64, and `out` is float32.
void resample(const View& images, const Taps& rows, const Taps& columns, const View& out);

}  // namespace ef::cpu
