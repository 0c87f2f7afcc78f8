// Layers that turn numbers and categories into features. Training does not change them.
#pragma once

#include "eagerflow/data/batch_source.h"
#include "eagerflow/nn/layer.h"

namespace ef {

/// A layer whose state comes from a pass over data.
class AdaptableLayer : public Layer {
 public:
  using Layer::Layer;

  /// Forgets any earlier data. Of batches that have labels, it takes the inputs.
  void adapt(BatchSource& batches, std::optional<int64_t> steps = std::nullopt);
  void adapt(const Tensor& data);

  /// The parts of adapt().
  virtual void reset_state() = 0;
  virtual void update_state(const Nest& batch) = 0;
  virtual void finalize_state() = 0;
};

struct NormalizationOptions {
  /// The axes along which the statistics differ. With none, all elements share them.
  std::optional<AxisList> axis = AxisList(-1);
  /// Numbers that broadcast to those axes. Without them, the layer has weights, which adapt() sets.
  Value mean, variance;
  /// Maps normalised values back.
  bool invert = false;
  EF_OPTIONS(axis, mean, variance, invert)
};

/// (x - mean) / sqrt(variance).
class Normalization : public Configured<NormalizationOptions, AdaptableLayer> {
 public:
  using Configured::Configured;
  void configure() override;
  void build(const Shape& input_shape) override;
  Tensor forward(const Tensor& input) override;
  void reset_state() override { seen_ = 0; }
  void update_state(const Nest& batch) override;
  void finalize_state() override;

  Variable adapt_mean, adapt_variance, count;
  /// That of the first input, with 1 for each axis along which the statistics are shared.
  Shape broadcast_shape;
  EF_ATTRIBUTES(Layer, adapt_mean, adapt_variance, count, broadcast_shape)

 private:
  Ints axes() const { return options_.axis.value_or(AxisList()); }

  Tensor given_mean_, given_variance_;
  /// Of the data so far, in float64.
  Tensor mean_so_far_, variance_so_far_;
  int64_t seen_ = 0;
};

/// How a layer gives the categories that it has found.
enum class CategoryMode : uint8_t {
  Index,     // "int"
  OneHot,    // "one_hot": a new last axis, which replaces one of size 1
  MultiHot,  // "multi_hot": whether each category occurs along the last axis
  Count,     // "count": how often it does
  TfIdf,     // "tf_idf": that count times the category's weight
};

struct DiscretizationOptions {
  /// In ascending order. A bin includes its lower boundary.
  std::optional<std::vector<double>> bin_boundaries;
  /// For adapt(), which makes bins that are equally full.
  std::optional<int64_t> num_bins;
  /// The error that is tolerated in those shares. They are exact, so any value is met.
  double epsilon = 0.01;
  std::string output_mode = "int";
  EF_OPTIONS(bin_boundaries, num_bins, epsilon, output_mode)
};

/// The int32 number of the bin that each value falls in.
class Discretization : public Configured<DiscretizationOptions, AdaptableLayer> {
 public:
  using Configured::Configured;
  void configure() override;
  Tensor forward(const Tensor& input) override;
  void reset_state() override;
  void update_state(const Nest& batch) override;
  void finalize_state() override;

 private:
  CategoryMode mode_ = CategoryMode::Index;
  std::vector<double> seen_;
};

struct CategoryEncodingOptions {
  static constexpr int kRequired = 1;
  int64_t num_tokens = 0;
  std::string output_mode = "multi_hot";
  EF_OPTIONS(num_tokens, output_mode)
};

/// Encodes integers in [0, num_tokens). Any other counts for no category.
class CategoryEncoding : public Configured<CategoryEncodingOptions, Layer> {
 public:
  using Configured::Configured;
  void configure() override;
  Nest call(const Nest& inputs, const CallOptions& options) override;
  std::string_view call_parameters() const override { return "inputs count_weights"; }

 private:
  CategoryMode mode_ = CategoryMode::MultiHot;
};

struct HashingOptions {
  static constexpr int kRequired = 1;
  int64_t num_bins = 0;
  /// A string or an integer that has bin 0 to itself.
  Value mask_value;
  std::string output_mode = "int";
  EF_OPTIONS(num_bins, mask_value, output_mode)
};

/// Puts strings or integers in bins by a hash that is the same everywhere.
class Hashing : public Configured<HashingOptions, Layer> {
 public:
  using Configured::Configured;
  void configure() override;
  Nest call(const Nest& inputs, const CallOptions& options) override;

 private:
  CategoryMode mode_ = CategoryMode::Index;
};

}  // namespace ef
