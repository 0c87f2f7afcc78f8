#include "eagerflow/nn/layers/spatial.h"

#include "eagerflow/ops/index.h"
#include "nn/layers/support.h"
#include "ops/late_sizes.h"

namespace ef {
Value to_value(const Margins& field) {
  std::vector<Value> pairs;
  for (const Ints& axis : field.axes) pairs.push_back(to_value(axis));
  return pairs.size() == 1 ? pairs[0] : Value::tuple(std::move(pairs));
}

void from_value(const Value& value, Margins& field) { from_value(value, field.axes); }

void SpatialLayer::configure_format(std::optional<std::string>& data_format) {
  Layer::configure();
  first_axis_ = first_spatial_axis(check_data_format(*this, data_format));
  set_input_spec({{.min_rank = spatial_rank() + 2, .max_rank = spatial_rank() + 2}});
}

void SpatialLayer::configure_margins(std::string_view option, Margins& margins) {
  const size_t rank = spatial_rank();
  std::vector<Ints> axes = margins.axes;
  if (rank == 1 && axes.size() == 2 && axes[0].size() == 1 && axes[1].size() == 1) {
    axes = {Ints{axes[0][0], axes[1][0]}};
  }
  if (axes.size() == 1 && axes[0].size() == 1) axes.resize(rank, Ints(axes[0]));
  bool valid = axes.size() == rank;
  for (Ints& pair : axes) {
    if (pair.size() == 1) pair.push_back(int64_t{pair[0]});
    valid = valid && pair.size() == 2 && pair[0] >= 0 && pair[1] >= 0;
  }
  check_option(
      *this, valid, option,
      fmt::format("a count that is not negative, or a count or a pair for each of {} axes", rank),
      to_value(margins));
  before_ = after_ = Shape();
  for (size_t axis = 0; axis < rank + 2; ++axis) {
    const size_t spatial = axis - first_axis_;
    before_.push_back(spatial < rank ? axes[spatial][0] : 0);
    after_.push_back(spatial < rank ? axes[spatial][1] : 0);
  }
  margins.axes = std::move(axes);
}

void ZeroPadding::configure() {
  configure_format(options_.data_format);
  configure_margins("padding", options_.padding);
}

Tensor ZeroPadding::forward(const Tensor& input) { return pad(input, before_, after_); }

void Cropping::configure() {
  configure_format(options_.data_format);
  if (!options_.cropping) options_.cropping = spatial_rank() == 2 ? 0 : 1;
  configure_margins("cropping", *options_.cropping);
}

Tensor Cropping::forward(const Tensor& input) {
  Shape sizes;
  Shape least;
  for (int axis = 0; axis < before_.rank(); ++axis) {
    const Dim cropped = before_[axis] + after_[axis];
    sizes.push_back(input.dim(axis) - cropped);
    least.push_back(cropped.value() > 0 ? cropped + 1 : 0);
    if (cropped.value() > 0 && sizes[axis].value_or(1) <= 0) {
      fail(ErrorKind::Value, "Cropping by {} leaves nothing of an input of shape {}.",
           to_string(to_value(options_.cropping)), input.shape());
    }
  }
  return slice(with_late_least_sizes(input, least), before_, sizes);
}

void UpSampling::configure() {
  configure_format(options_.data_format);
  check_sizes(*this, "size", options_.size, spatial_rank());
  method_ = image::resize_method_named(options_.interpolation);
  check_option(*this, method_ == image::ResizeMethod::Nearest || spatial_rank() == 2,
               "interpolation", "'nearest' for anything but images", options_.interpolation);
}

Tensor UpSampling::forward(const Tensor& input) {
  if (method_ != image::ResizeMethod::Nearest) {
    const DataFormat format =
        first_axis_ == 1 ? DataFormat::ChannelsLast : DataFormat::ChannelsFirst;
    const Tensor x = to_channels_last(input, format);
    const Tensor resized =
        image::resize(x, x.dim(1) * options_.size[0], x.dim(2) * options_.size[1], {method_});
    return from_channels_last(cast(resized, dtype()), format);
  }
  // The last axis goes first, while there is least to copy in short runs.
  Tensor x = input;
  for (int i = options_.size.size(); i-- > 0;)
    x = repeat(x, Dim(options_.size[i]), first_axis_ + i);
  return x;
}

void register_spatial_layers() {
  register_class<ZeroPadding1D>("ZeroPadding1D");
  register_class<ZeroPadding2D>("ZeroPadding2D");
  register_class<ZeroPadding3D>("ZeroPadding3D");
  register_class<Cropping1D>("Cropping1D");
  register_class<Cropping2D>("Cropping2D");
  register_class<Cropping3D>("Cropping3D");
  register_class<UpSampling1D>("UpSampling1D");
  register_class<UpSampling2D>("UpSampling2D");
  register_class<UpSampling3D>("UpSampling3D");
}

}  // namespace ef
