// Float convolutions of stride 1 with too few filters to fill a vector. Each channel is copied to a
// plane of its own, and vectors run along the pixels instead.
#pragma once

#include "cpu/convolution.h"

namespace ef::cpu {

bool planar_applies(const ConvolutionShape& shape);
/// For one image, in the time of one multiply-add of vectors of `lanes`.
double planar_forward_cost(const ConvolutionShape& shape, int64_t lanes);
double planar_filter_gradient_cost(const ConvolutionShape& shape, int64_t lanes);

void planar_forward(const ConvolutionShape& shape, const float* input, const float* filters,
                    float* output);
void planar_filter_gradient(const ConvolutionShape& shape, const float* input,
                            const float* output_gradient, float* filter_gradient, bool accumulate);

}  // namespace ef::cpu
