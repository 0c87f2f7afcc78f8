// Layers that rearrange each example.
#pragma once

#include "eagerflow/nn/layer.h"

namespace ef {

struct FlattenOptions {
  /// With "channels_first", the channels are moved last before flattening.
  std::optional<std::string> data_format;
  EF_OPTIONS(data_format)
};

class Flatten : public Configured<FlattenOptions, Layer> {
 public:
  using Configured::Configured;
  void configure() override;
  Tensor forward(const Tensor& input) override;

 private:
  bool channels_first_ = false;
};

struct ReshapeOptions {
  static constexpr int kRequired = 1;
  /// Of one example. One size may be -1: whatever is left.
  Ints target_shape;
  EF_OPTIONS(target_shape)
};

class Reshape : public Configured<ReshapeOptions, Layer> {
 public:
  using Configured::Configured;
  void configure() override;
  Tensor forward(const Tensor& input) override;
};

struct PermuteOptions {
  static constexpr int kRequired = 1;
  /// The new order of the axes after the batch, which are numbered from 1.
  Ints dims;
  EF_OPTIONS(dims)
};

class Permute : public Configured<PermuteOptions, Layer> {
 public:
  using Configured::Configured;
  void configure() override;
  Tensor forward(const Tensor& input) override;
};

struct RepeatVectorOptions {
  static constexpr int kRequired = 1;
  int64_t n = 0;
  EF_OPTIONS(n)
};

/// (batch, features) to (batch, n, features).
class RepeatVector : public Configured<RepeatVectorOptions, Layer> {
 public:
  using Configured::Configured;
  void configure() override;
  Tensor forward(const Tensor& input) override;
};

}  // namespace ef
