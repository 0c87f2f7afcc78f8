// A convolution and its two gradients are the three partial derivatives of one trilinear form, so
// the gradients of each are the other two. Tensors are float32 or float64, with one batch axis and
// their channels last.
#pragma once

#include "eagerflow/ops/convolution.h"
#include "eagerflow/runtime/primitive.h"

namespace ef {

/// The attributes that the three share.
Attrs convolution_window(std::string_view op, const ConvolutionOptions& options, int spatial_axes);

Tensor convolution_forward(const Tensor& input, const Tensor& filters, const Attrs& window);
/// The batch size in `input_shape` is not used.
Tensor convolution_input_gradient(const Tensor& output_gradient, const Tensor& filters,
                                  const Shape& input_shape, const Attrs& window);
Tensor convolution_filter_gradient(const Tensor& input, const Tensor& output_gradient,
                                   const Shape& filter_shape, const Attrs& window);

}  // namespace ef
