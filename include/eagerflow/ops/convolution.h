// Convolutions over one, two or three spatial axes. As in all of deep learning, they are
// cross-correlations: the filters are not flipped.
#pragma once

#include "eagerflow/core/tensor.h"
#include "eagerflow/ops/window.h"

namespace ef {

struct ConvolutionOptions {
  /// One value for all spatial axes, or one for each.
  Shape strides = {1};
  Padding padding = Padding::Valid;
  /// One value for all spatial axes, or one for each.
  Shape dilations = {1};
  /// For Padding::Explicit: the amounts before and after each spatial axis in turn.
  Shape explicit_padding;
  DataFormat data_format = DataFormat::ChannelsLast;
};

/// `input` is (batch..., spatial..., channels) and `filters` is (window..., channels / groups,
/// outputs). The number of groups follows from the two.
Tensor convolution(const Tensor& input, const Tensor& filters,
                   const ConvolutionOptions& options = {});

/// The transpose of convolution(), which is its gradient with respect to an input of shape
/// `output_shape`. `filters` is (window..., outputs / groups, channels of `input`). `output_shape`
/// is whole, and in the options' data format; its batch size may be -1.
Tensor convolution_transpose(const Tensor& input, const Tensor& filters, const Shape& output_shape,
                             const ConvolutionOptions& options = {});

/// Convolves each channel on its own. `filters` is (window..., channels, multiplier), and the
/// result has channels * multiplier channels.
Tensor depthwise_convolution(const Tensor& input, const Tensor& filters,
                             const ConvolutionOptions& options = {});

/// A depthwise convolution, then one with a window of 1 that mixes the channels.
Tensor separable_convolution(const Tensor& input, const Tensor& depthwise_filters,
                             const Tensor& pointwise_filters,
                             const ConvolutionOptions& options = {});

}  // namespace ef
