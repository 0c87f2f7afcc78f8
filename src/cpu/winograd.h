// 3x3 float convolutions of stride 1 with a quarter of the multiplications. Errors are a few times
// those of a direct sum, and a NaN or an infinity spreads as NaN over the tiles that read it.
#pragma once

#include "cpu/convolution.h"

namespace ef::cpu {

bool winograd_applies(const ConvolutionShape& shape);
/// For one image, in the time of one multiply-add of the widest vectors.
double winograd_cost(const ConvolutionShape& shape);

/// The size of transformed filters, which multiply `terms` channels into `columns`.
int64_t winograd_filter_size(int64_t terms, int64_t columns);
void winograd_filters(FilterShape shape, const float* plain, bool transposed, float* transformed);

void winograd_forward(const ConvolutionShape& shape, const float* input, const float* transformed,
                      float* output);
void winograd_input_gradient(const ConvolutionShape& shape, const float* output_gradient,
                             const float* transformed, float* input_gradient);
void winograd_filter_gradient(const ConvolutionShape& shape, const float* input,
                              const float* output_gradient, float* filter_gradient,
                              bool accumulate);

}  // namespace ef::cpu
