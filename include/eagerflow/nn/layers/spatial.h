// Layers that pad, crop or enlarge the spatial axes.
#pragma once

#include "eagerflow/nn/layer.h"
#include "eagerflow/ops/image.h"

namespace ef {

/// A number of elements at each end of each spatial axis: one for all, one for both ends of each
/// axis, or a pair for each axis. For a single axis, two numbers are its pair.
struct Margins {
  Margins(int64_t all = 0) : axes{all} {}
  Margins(std::initializer_list<Ints> each) : axes(each) {}

  std::vector<Ints> axes;
};
Value to_value(const Margins& field);
void from_value(const Value& value, Margins& field);

/// What these layers share.
class SpatialLayer : public Layer {
 public:
  using Layer::Layer;

 protected:
  virtual int spatial_rank() const = 0;
  void configure_format(std::optional<std::string>& data_format);
  /// Expands `margins` to a pair for each axis.
  void configure_margins(std::string_view option, Margins& margins);

  int first_axis_ = 1;
  /// For every axis of the input.
  Shape before_, after_;
};

struct ZeroPaddingOptions {
  Margins padding = 1;
  std::optional<std::string> data_format;
  EF_OPTIONS(padding, data_format)
};

class ZeroPadding : public Configured<ZeroPaddingOptions, SpatialLayer> {
 public:
  using Configured::Configured;
  void configure() override;
  Tensor forward(const Tensor& input) override;
};

using ZeroPadding1D = WithRank<ZeroPadding, 1>;
using ZeroPadding2D = WithRank<ZeroPadding, 2>;
using ZeroPadding3D = WithRank<ZeroPadding, 3>;

struct CroppingOptions {
  /// Without it, as in Keras, images lose nothing, and sequences and volumes 1 at each end.
  std::optional<Margins> cropping;
  std::optional<std::string> data_format;
  EF_OPTIONS(cropping, data_format)
};

class Cropping : public Configured<CroppingOptions, SpatialLayer> {
 public:
  using Configured::Configured;
  void configure() override;
  Tensor forward(const Tensor& input) override;
};

using Cropping1D = WithRank<Cropping, 1>;
using Cropping2D = WithRank<Cropping, 2>;
using Cropping3D = WithRank<Cropping, 3>;

struct UpSamplingOptions {
  Ints size = 2;
  std::optional<std::string> data_format;
  /// For images, also any other method of image::resize.
  std::string interpolation = "nearest";
  EF_OPTIONS(size, data_format, interpolation)
};

/// Makes each spatial axis `size` times as long.
class UpSampling : public Configured<UpSamplingOptions, SpatialLayer> {
 public:
  using Configured::Configured;
  void configure() override;
  Tensor forward(const Tensor& input) override;

 private:
  image::ResizeMethod method_ = image::ResizeMethod::Nearest;
};

using UpSampling1D = WithRank<UpSampling, 1>;
using UpSampling2D = WithRank<UpSampling, 2>;
using UpSampling3D = WithRank<UpSampling, 3>;

}  // namespace ef
