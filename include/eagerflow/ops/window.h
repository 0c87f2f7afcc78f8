// The arithmetic of sliding windows, which convolution and pooling share.
#pragma once

#include <cstdint>
#include <string_view>

#include "eagerflow/core/tensor.h"

namespace ef {

enum class Padding : uint8_t {
  Valid,     // none
  Same,      // enough for ceil(input / stride) outputs; an odd element goes after
  Causal,    // a window's span less one, all before: no output sees a later input
  Explicit,  // as the caller says
};

enum class DataFormat : uint8_t { ChannelsLast, ChannelsFirst };

/// "valid", "same", "causal" or "explicit", in either case. Errors open with `op`.
Padding padding_named(std::string_view op, std::string_view name);
/// "channels_last", "NWC", "NHWC", "NDHWC", "channels_first", "NCW", "NCHW" or "NCDHW".
DataFormat data_format_named(std::string_view op, std::string_view name);

/// A window along one axis.
struct Window {
  Dim size = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  Padding padding = Padding::Valid;
  /// Read only if the padding is Explicit.
  int64_t before = 0;
  int64_t after = 0;
};

/// Output i reads the inputs `i * stride - before + j * dilation`, for j below the window's size.
struct WindowPlacement {
  Dim outputs;
  Dim before;
  Dim after;
};

/// Slides a window along an axis of `inputs` elements. Throws InvalidArgument if a size, stride or
/// dilation is not positive, padding is negative, or the number of outputs would be.
WindowPlacement place_window(std::string_view op, const Dim& inputs, const Window& window);

/// Expands one value for all axes, or one for each, to `axes` values. `what` names the argument.
Shape per_axis(std::string_view op, std::string_view what, const Shape& values, int axes);

/// Moves the channels from where `format` has them to the last axis; `x` itself if they are there.
Tensor to_channels_last(const Tensor& x, DataFormat format);
/// The inverse of to_channels_last.
Tensor from_channels_last(const Tensor& x, DataFormat format);

}  // namespace ef
