// Layers that add noise while training, and otherwise return their input.
#pragma once

#include "eagerflow/nn/layer.h"
#include "eagerflow/nn/regularizers.h"
#include "eagerflow/ops/random.h"

namespace ef {

/// A layer's own random stream: its draws depend on no other layer's.
class LayerStream {
 public:
  /// The stream is saved with its owner: declare it as `LayerStream stream_{*this};`.
  explicit LayerStream(Module& owner);

  /// Starts the stream, unless it was started with this seed. With none it draws one.
  void seed(std::optional<int64_t> seed);
  Tensor next_key();

 private:
  std::optional<int64_t> seed_;
  bool started_ = false;
  RandomStream stream_{0};
};

struct DropoutOptions {
  static constexpr int kRequired = 1;
  double rate = 0;
  /// The shape of the mask, which broadcasts to the input's. `none` stands for the input's size.
  Shape noise_shape = Shape::unknown_rank();
  std::optional<int64_t> seed;
  EF_OPTIONS(rate, noise_shape, seed)
};

/// Zeroes a share `rate` of the elements, and scales up the rest.
class Dropout : public Configured<DropoutOptions, MaskPassingLayer> {
 public:
  using Configured::Configured;
  void configure() override;
  Tensor forward(const Tensor& input) override;

 protected:
  LayerStream stream_{*this};
};

/// Dropout that keeps the mean and the variance of SELU activations.
class AlphaDropout : public Dropout {
 public:
  using Dropout::Dropout;
  Tensor forward(const Tensor& input) override;
};

/// Multiplies by normal noise with the mean and the variance of dropout's.
class GaussianDropout : public Dropout {
 public:
  using Dropout::Dropout;
  void list_options(FieldList& fields) override;
  Tensor forward(const Tensor& input) override;
};

/// Dropout of whole channels.
class SpatialDropout : public Dropout {
 public:
  using Dropout::Dropout;
  void configure() override;
  void list_options(FieldList& fields) override;

 protected:
  virtual int spatial_rank() const = 0;

 private:
  std::optional<std::string> data_format_;
};

using SpatialDropout1D = WithRank<SpatialDropout, 1>;
using SpatialDropout2D = WithRank<SpatialDropout, 2>;
using SpatialDropout3D = WithRank<SpatialDropout, 3>;

struct GaussianNoiseOptions {
  static constexpr int kRequired = 1;
  double stddev = 0;
  std::optional<int64_t> seed;
  EF_OPTIONS(stddev, seed)
};

class GaussianNoise : public Configured<GaussianNoiseOptions, MaskPassingLayer> {
 public:
  using Configured::Configured;
  void configure() override;
  Tensor forward(const Tensor& input) override;

 private:
  LayerStream stream_{*this};
};

/// Adds a penalty on its input, for each example, to the loss.
class ActivityRegularization : public Configured<L1L2Options, MaskPassingLayer> {
 public:
  using Configured::Configured;
  void configure() override;
  Tensor forward(const Tensor& input) override { return input; }
};

}  // namespace ef
