// Float convolutions of stride 1 with too few filters to fill a vector. Each channel is copied to a
// plane of its own, and vectors run along the pixels instead.
#pragma once

#include "cpu/convolution.h"

namespace ef::cpu {

/// Whether it applies, and is expected to be faster than the direct sum with vectors of `lanes`.
bool suits_planar(const ConvolutionShape& shape, int64_t lanes);
/// For one image, in the time of one vector multiply-add.
double planar_cost(const ConvolutionShape& shape, int64_t lanes);

void planar_forward(const ConvolutionShape& shape, const float* input, const float* filters,
                    float* output);
void planar_filter_gradient(const ConvolutionShape& shape, const float* input,
                            const float* output_gradient, float* filter_gradient);

}  // namespace ef::cpu
