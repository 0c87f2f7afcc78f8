#include "eagerflow/ops/convolution.h"

#include "eagerflow/ops/math.h"
#include "eagerflow/ops/shape.h"
#include "ops/convolution_primitives.h"
#include "ops/late_sizes.h"
#include "ops/support.h"

namespace ef {
namespace {

int spatial_axes_of_filters(std::string_view op, const Tensor& filters) {
  if (filters.rank() < 3 || filters.rank() > 5) {
    fail("{}: filters need one to three window axes and two of channels, but are {}.", op,
         filters.shape());
  }
  return filters.rank() - 2;
}

void check_image_rank(std::string_view op, const Tensor& input, const Tensor& filters) {
  if (input.shape().has_rank() && input.rank() < filters.rank()) {
    fail(
        "{}: with filters {}, the input needs a batch axis, {} spatial axes and channels, but is "
        "{}.",
        op, filters.shape(), filters.rank() - 2, input.shape());
  }
}

/// Calls `apply` with channels last, in a dtype that has kernels.
template <class Apply>
Tensor in_kernel_form(std::string_view op, const Tensor& input, const Tensor& filters,
                      DataFormat format, const Apply& apply) {
  check_same_dtype(op, input, filters);
  const DType dtype = input.dtype();
  check_dtype(op, dtype, kFloatTypes | dtype_bit(int32));
  const Tensor images = to_channels_last(input, format);
  if (dtype == float32 || dtype == float64) {
    return from_channels_last(apply(images, filters), format);
  }
  const DType wide = dtype == int32 ? float64 : float32;
  return from_channels_last(cast(apply(cast(images, wide), cast(filters, wide)), dtype), format);
}

}  // namespace

Tensor convolution(const Tensor& input, const Tensor& filters, const ConvolutionOptions& options) {
  constexpr std::string_view kOp = "convolution";
  const Attrs window = convolution_window(kOp, options, spatial_axes_of_filters(kOp, filters));
  check_image_rank(kOp, input, filters);
  if (input.shape().has_rank() && input.rank() > filters.rank()) {
    const int batch_axes = input.rank() - filters.rank() + 1;
    Shape shape = input.shape().subshape(0, batch_axes);
    Shape flat{shape.size()};
    flat.append(input.shape().subshape(batch_axes, input.rank()));
    const Tensor output = convolution(reshape(input, flat), filters, options);
    shape.append(output.shape().subshape(1, output.rank()));
    return reshape(output, shape);
  }
  return in_kernel_form(kOp, input, filters, options.data_format,
                        [&](const Tensor& images, const Tensor& weights) {
                          return convolution_forward(images, weights, window);
                        });
}

Tensor convolution_transpose(const Tensor& input, const Tensor& filters, const Shape& output_shape,
                             const ConvolutionOptions& options) {
  constexpr std::string_view kOp = "convolution_transpose";
  const int axes = spatial_axes_of_filters(kOp, filters);
  const Attrs window = convolution_window(kOp, options, axes);
  check_rank(kOp, "input", input, axes + 2);
  if (output_shape.length() != axes + 2 ||
      (output_shape[0].value_or(-1) != -1 && differ(output_shape[0], input.dim(0)))) {
    fail("{}: the output shape {} needs the rank and the batch size of the input {}.", kOp,
         output_shape, input.shape());
  }
  Shape input_sizes = input.shape();
  if (input_sizes.has_rank()) input_sizes.set(0, output_shape[0]);
  Shape shape = output_shape;
  if (options.data_format == DataFormat::ChannelsFirst) {
    for (int axis = 1; axis <= axes; ++axis) shape.set(axis, output_shape[axis + 1]);
    shape.set(axes + 1, output_shape[1]);
  }
  return in_kernel_form(kOp, with_late_size_checks(input, input_sizes), filters,
                        options.data_format, [&](const Tensor& images, const Tensor& weights) {
                          return convolution_input_gradient(images, weights, shape, window);
                        });
}

Tensor depthwise_convolution(const Tensor& input, const Tensor& filters,
                             const ConvolutionOptions& options) {
  constexpr std::string_view kOp = "depthwise_convolution";
  const int axes = spatial_axes_of_filters(kOp, filters);
  check_image_rank(kOp, input, filters);
  const int channel_axis = options.data_format == DataFormat::ChannelsLast ? -1 : -axes - 1;
  if (differ(input.dim(channel_axis), filters.dim(-2))) {
    fail("{}: the input {} has {} channels, but the filters {} are for {}.", kOp, input.shape(),
         input.dim(channel_axis), filters.shape(), filters.dim(-2));
  }
  Shape grouped = filters.shape();
  grouped.set(axes, 1);
  grouped.set(axes + 1, filters.dim(-2) * filters.dim(-1));
  // One input channel for each output fills the vectors of the depthwise kernel.
  const bool multiplies = !(filters.dim(-1) == 1);
  const Tensor checked = with_late_size_checks(filters, {input.dim(channel_axis), none});
  return convolution(multiplies ? repeat(input, filters.dim(-1), channel_axis) : input,
                     reshape(checked, grouped), options);
}

Tensor separable_convolution(const Tensor& input, const Tensor& depthwise_filters,
                             const Tensor& pointwise_filters, const ConvolutionOptions& options) {
  return convolution(depthwise_convolution(input, depthwise_filters, options), pointwise_filters,
                     {.data_format = options.data_format});
}

}  // namespace ef
