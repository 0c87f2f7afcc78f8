// Pooling over one, two or three spatial axes.
#pragma once

#include "eagerflow/nn/layer.h"
#include "eagerflow/ops/pooling.h"

namespace ef {

struct PoolingOptions {
  Ints pool_size = 2;
  /// The default is `pool_size`.
  Ints strides;
  /// "valid" or "same".
  std::string padding = "valid";
  /// "channels_last" or "channels_first". The default is image_data_format().
  std::optional<std::string> data_format;
  EF_OPTIONS(pool_size, strides, padding, data_format)
};

class Pooling : public Configured<PoolingOptions, Layer> {
 public:
  using Configured::Configured;
  void configure() override;

 protected:
  virtual int spatial_rank() const = 0;
  /// The input. Throws if it is smaller than the window.
  Tensor poolable(const Tensor& input) const;

  PoolOptions pool_;
};

class MaxPooling : public Pooling {
 public:
  using Pooling::Pooling;
  Tensor forward(const Tensor& input) override { return max_pool(poolable(input), pool_); }
};

class AveragePooling : public Pooling {
 public:
  using Pooling::Pooling;
  Tensor forward(const Tensor& input) override { return avg_pool(poolable(input), pool_); }
};

using MaxPooling1D = WithRank<MaxPooling, 1>;
using MaxPooling2D = WithRank<MaxPooling, 2>;
using MaxPooling3D = WithRank<MaxPooling, 3>;
using AveragePooling1D = WithRank<AveragePooling, 1>;
using AveragePooling2D = WithRank<AveragePooling, 2>;
using AveragePooling3D = WithRank<AveragePooling, 3>;

struct GlobalPoolingOptions {
  std::optional<std::string> data_format;
  bool keepdims = false;
  EF_OPTIONS(data_format, keepdims)
};

class GlobalPooling : public Configured<GlobalPoolingOptions, Layer> {
 public:
  using Configured::Configured;
  void configure() override;

 protected:
  virtual int spatial_rank() const = 0;

  DataFormat format_ = DataFormat::ChannelsLast;
};

class GlobalMaxPooling : public GlobalPooling {
 public:
  using GlobalPooling::GlobalPooling;
  Tensor forward(const Tensor& input) override;
};

/// Over one axis, it leaves masked steps out of the mean.
class GlobalAveragePooling : public GlobalPooling {
 public:
  using GlobalPooling::GlobalPooling;
  Nest call(const Nest& inputs, const CallOptions& options) override;
  std::string_view call_parameters() const override { return "inputs mask training"; }
};

using GlobalMaxPooling1D = WithRank<GlobalMaxPooling, 1>;
using GlobalMaxPooling2D = WithRank<GlobalMaxPooling, 2>;
using GlobalMaxPooling3D = WithRank<GlobalMaxPooling, 3>;
using GlobalAveragePooling1D = WithRank<GlobalAveragePooling, 1>;
using GlobalAveragePooling2D = WithRank<GlobalAveragePooling, 2>;
using GlobalAveragePooling3D = WithRank<GlobalAveragePooling, 3>;

}  // namespace ef
