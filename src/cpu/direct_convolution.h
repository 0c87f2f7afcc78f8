// Convolution as matrix products over the tensors where they lie: any window, stride or grouping.
#pragma once

#include "cpu/convolution.h"

namespace ef::cpu {

inline bool is_depthwise(const ConvolutionShape& shape) {
  return shape.groups > 1 && shape.groups == shape.channels && shape.groups == shape.filters;
}

/// Or one-dimensional.
inline bool is_two_dimensional(const ConvolutionShape& shape) {
  const ConvolutionAxis& depth = shape.axes[0];
  return depth.inputs == 1 && depth.outputs == 1 && depth.taps == 1 && depth.before == 0;
}

/// For one image, in the time of one multiply-add of vectors of `lanes`.
double direct_cost(const ConvolutionShape& shape, int64_t lanes);

template <class T>
void direct_forward(const ConvolutionShape& shape, const T* input, const T* filters, T* output);

/// `layout` is Plain or Transposed.
template <class T>
void direct_input_gradient(const ConvolutionShape& shape, const T* output_gradient,
                           const T* filters, FilterLayout layout, T* input_gradient);

template <class T>
void direct_filter_gradient(const ConvolutionShape& shape, const T* input, const T* output_gradient,
                            T* filter_gradient, bool accumulate);

}  // namespace ef::cpu
