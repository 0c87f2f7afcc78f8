// Convolution as matrix products over the tensors where they lie: any window, stride or grouping.
#pragma once

#include "cpu/convolution.h"
#include "eagerflow/core/function_ref.h"

namespace ef::cpu {

/// A layout's rows are padded to this, the widest vector of any target.
inline constexpr int64_t kRowMultiple = 16;

inline bool is_depthwise(const ConvolutionShape& shape) {
  return shape.groups > 1 && shape.groups == shape.channels && shape.groups == shape.filters;
}

template <class T>
void direct_forward(const ConvolutionShape& shape, const T* input, const T* filters, T* output);

/// `layout` is Plain or Transposed.
template <class T>
void direct_input_gradient(const ConvolutionShape& shape, const T* output_gradient,
                           const T* filters, FilterLayout layout, T* input_gradient);

template <class T>
void direct_filter_gradient(const ConvolutionShape& shape, const T* input, const T* output_gradient,
                            T* filter_gradient);

/// Runs `body(part, sum)` for each part, on the pool. Each fills a `sum` of `size` elements, and
/// `total` gets them added up in order.
template <class T>
void sum_parts(int parts, int64_t size, T* total, FunctionRef<void(int part, T* sum)> body);

}  // namespace ef::cpu
