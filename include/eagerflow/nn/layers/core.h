// Dense, Embedding and the layers that only pass tensors on.
#pragma once

#include <functional>

#include "eagerflow/nn/activation_function.h"
#include "eagerflow/nn/layer.h"

namespace ef {

struct DenseOptions {
  static constexpr int kRequired = 1;
  int64_t units = 0;
  ActivationFunction activation;
  bool use_bias = true;
  Handle<Initializer> kernel_initializer = "glorot_uniform";
  Handle<Initializer> bias_initializer = "zeros";
  Handle<Regularizer> kernel_regularizer;
  Handle<Regularizer> bias_regularizer;
  Handle<Constraint> kernel_constraint;
  Handle<Constraint> bias_constraint;
  EF_OPTIONS(units, activation, use_bias, kernel_initializer, bias_initializer, kernel_regularizer,
             bias_regularizer, kernel_constraint, bias_constraint)
};

/// activation(x @ kernel + bias), over the last axis.
class Dense : public Configured<DenseOptions, MaskPassingLayer> {
 public:
  using Configured::Configured;
  void configure() override;
  void build(const Shape& input_shape) override;
  Tensor forward(const Tensor& input) override;

  Variable kernel, bias;
  EF_ATTRIBUTES(Layer, kernel, bias)
};

struct EmbeddingOptions {
  static constexpr int kRequired = 2;
  int64_t input_dim = 0;
  int64_t output_dim = 0;
  Handle<Initializer> embeddings_initializer = "uniform";
  Handle<Regularizer> embeddings_regularizer;
  Handle<Constraint> embeddings_constraint;
  /// Whether index 0 is padding, which later layers skip.
  bool mask_zero = false;
  EF_OPTIONS(input_dim, output_dim, embeddings_initializer, embeddings_regularizer,
             embeddings_constraint, mask_zero)
};

/// Replaces each index in [0, input_dim) by a learned vector.
class Embedding : public Configured<EmbeddingOptions, Layer> {
 public:
  using Configured::Configured;
  void configure() override;
  void build(const Shape& input_shape) override;
  Tensor forward(const Tensor& input) override;
  Nest compute_mask(const Nest& inputs, const CallOptions& options) override;

  Variable embeddings;
  EF_ATTRIBUTES(Layer, embeddings)
};

struct InputLayerOptions {
  /// Of one example.
  Shape shape = Shape::unknown_rank();
  std::optional<int64_t> batch_size;
  EF_OPTIONS(shape, batch_size)
};

/// Where a functional model starts. Input() makes one.
class InputLayer : public Configured<InputLayerOptions, Layer> {
 public:
  using Configured::Configured;
  void configure() override;
  Tensor forward(const Tensor& input) override { return input; }
  /// Both are the layer's symbolic tensor.
  Nest input(int index = 0) const override { return output(index); }
  Nest output(int index = 0) const override;
};

struct InputOptions {
  std::optional<int64_t> batch_size;
  std::optional<DType> dtype;
  std::optional<std::string> name;
};

/// A symbolic batch of examples of `shape`, to call layers on.
Tensor Input(const Shape& shape, const InputOptions& options = {});

/// Returns its inputs.
class Identity : public MaskPassingLayer {
 public:
  using MaskPassingLayer::MaskPassingLayer;
  Nest call(const Nest& inputs, const CallOptions& /*options*/) override { return inputs; }
};

/// A function as a layer: `make<Lambda>([](const Tensor& x) { return x * x; })`.
class Lambda : public Layer {
 public:
  explicit Lambda(std::function<Nest(const Nest&)> function, LayerOptions options = {})
      : Layer(std::move(options)), function_(std::move(function)) {}
  Nest call(const Nest& inputs, const CallOptions& /*options*/) override {
    return function_(inputs);
  }

 private:
  std::function<Nest(const Nest&)> function_;
};

struct MaskingOptions {
  double mask_value = 0;
  EF_OPTIONS(mask_value)
};

/// Masks, and zeroes, each step whose features all equal `mask_value`.
class Masking : public Configured<MaskingOptions, MaskPassingLayer> {
 public:
  using Configured::Configured;
  Tensor forward(const Tensor& input) override;
  Nest compute_mask(const Nest& inputs, const CallOptions& options) override;
};

struct RescalingOptions {
  static constexpr int kRequired = 1;
  /// Each is a number, or one for each channel.
  Value scale = 1.0;
  Value offset = 0.0;
  EF_OPTIONS(scale, offset)
};

/// x * scale + offset, in the layer's dtype.
class Rescaling : public Configured<RescalingOptions, MaskPassingLayer> {
 public:
  using Configured::Configured;
  Tensor forward(const Tensor& input) override;
};

}  // namespace ef
