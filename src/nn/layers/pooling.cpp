#include "eagerflow/nn/layers/pooling.h"

#include "eagerflow/ops/reduce.h"
#include "nn/layers/support.h"
#include "ops/late_sizes.h"

namespace ef {
namespace {

Axes pooled_axes(DataFormat format, int spatial_rank) {
  return Axes::range(first_spatial_axis(format), first_spatial_axis(format) + spatial_rank);
}

}  // namespace

void Pooling::configure() {
  Layer::configure();
  const int rank = spatial_rank();
  pool_.window = check_sizes(*this, "pool_size", options_.pool_size, rank);
  if (options_.strides.empty()) options_.strides = options_.pool_size;
  pool_.strides = check_sizes(*this, "strides", options_.strides, rank);
  pool_.padding =
      static_cast<Padding>(check_choice(*this, "padding", options_.padding, {"valid", "same"}));
  pool_.data_format = check_data_format(*this, options_.data_format);
  set_input_spec({{.min_rank = rank + 2, .max_rank = rank + 2}});
}

Tensor Pooling::poolable(const Tensor& input) const {
  for (int i = 0; i < pool_.window.length() && pool_.padding == Padding::Valid; ++i) {
    const Dim size = input.dim(first_spatial_axis(pool_.data_format) + i);
    if (size.value_or(INT64_MAX) >= pool_.window.values()[i]) continue;
    fail(ErrorKind::Value,
         "The input, of shape {}, is smaller than the window, {}. Use padding='same', a smaller "
         "pool_size, or less downsampling before this layer.",
         input.shape(), pool_.window);
  }
  if (input.shape().fully_known() || pool_.padding != Padding::Valid) return input;
  Shape least = pool_.window;
  if (pool_.data_format == DataFormat::ChannelsLast) least.push_back(0);
  return with_late_least_sizes(input, least);
}

void GlobalPooling::configure() {
  Layer::configure();
  format_ = check_data_format(*this, options_.data_format);
  set_input_spec({{.min_rank = spatial_rank() + 2, .max_rank = spatial_rank() + 2}});
}

Tensor GlobalMaxPooling::forward(const Tensor& input) {
  return reduce_max(input, pooled_axes(format_, spatial_rank()), options_.keepdims);
}

Nest GlobalAveragePooling::call(const Nest& inputs, const CallOptions& options) {
  const Tensor& input = only_tensor(inputs);
  const Axes axes = pooled_axes(format_, spatial_rank());
  const bool keep = options_.keepdims;
  if (options.mask.is_none() || spatial_rank() > 1) return reduce_mean(input, axes, keep);
  const Tensor weights =
      expand_dims(cast(only_tensor(options.mask), input.dtype()), channel_axis(format_));
  return reduce_sum(input * weights, axes, keep) / reduce_sum(weights, axes, keep);
}

void register_pooling_layers() {
  register_class<MaxPooling1D>("MaxPooling1D", "MaxPool1D");
  register_class<MaxPooling2D>("MaxPooling2D", "MaxPool2D");
  register_class<MaxPooling3D>("MaxPooling3D", "MaxPool3D");
  register_class<AveragePooling1D>("AveragePooling1D", "AvgPool1D");
  register_class<AveragePooling2D>("AveragePooling2D", "AvgPool2D");
  register_class<AveragePooling3D>("AveragePooling3D", "AvgPool3D");
  register_class<GlobalMaxPooling1D>("GlobalMaxPooling1D", "GlobalMaxPool1D");
  register_class<GlobalMaxPooling2D>("GlobalMaxPooling2D", "GlobalMaxPool2D");
  register_class<GlobalMaxPooling3D>("GlobalMaxPooling3D", "GlobalMaxPool3D");
  register_class<GlobalAveragePooling1D>("GlobalAveragePooling1D", "GlobalAvgPool1D");
  register_class<GlobalAveragePooling2D>("GlobalAveragePooling2D", "GlobalAvgPool2D");
  register_class<GlobalAveragePooling3D>("GlobalAveragePooling3D", "GlobalAvgPool3D");
}

}  // namespace ef
