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

/// With a stride of 1, the input's gradient is a convolution of this shape over the output's, by
/// mirrored filters. It has a negative `before` if the padding exceeds the window.
ConvolutionShape mirrored(const ConvolutionShape& shape);
/// `filters` are in the Transposed layout, and planar_applies() to the mirrored shape.
void planar_input_gradient(const ConvolutionShape& shape, const float* output_gradient,
                           const float* filters, float* input_gradient);

}  // namespace ef::cpu
