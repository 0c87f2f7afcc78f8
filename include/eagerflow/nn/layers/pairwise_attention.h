// Attention with one head and no projections: `layer({query, value})` or `{query, value, key}`.
#pragma once

#include "eagerflow/nn/layer.h"
#include "eagerflow/nn/layers/regularization.h"

namespace ef {

/// Scores each pair of a query and a key, and averages the values by the softmax of the scores.
class PairwiseAttention : public MaskPassingLayer {
 public:
  using MaskPassingLayer::MaskPassingLayer;

  Nest call(const Nest& inputs, const CallOptions& options) override;
  Nest compute_mask(const Nest& inputs, const CallOptions& options) override;
  std::string_view call_parameters() const override {
    return "inputs mask training return_attention_scores use_causal_mask";
  }

  Variable scale;

 protected:
  void configure_dropout(double rate, std::optional<int64_t> seed);
  /// (batch, ..., queries, keys).
  virtual Tensor scores(const Tensor& query, const Tensor& key) const = 0;

 private:
  double dropout_ = 0;
  LayerStream stream_{*this};
};

struct AttentionLayerOptions {
  /// Whether a learned number scales the scores.
  bool use_scale = false;
  /// "dot", or "concat" for a learned multiple of the sum of tanh(query + key).
  std::string score_mode = "dot";
  double dropout = 0;
  std::optional<int64_t> seed;
  EF_OPTIONS(use_scale, score_mode, dropout, seed)
};

/// Luong's attention.
class Attention : public Configured<AttentionLayerOptions, PairwiseAttention> {
 public:
  using Configured::Configured;
  void configure() override;
  void build_for(const Value& shapes, const CallOptions& options) override;

  Variable concat_score_weight;
  EF_ATTRIBUTES(Layer, scale, concat_score_weight)

 protected:
  Tensor scores(const Tensor& query, const Tensor& key) const override;
};

struct AdditiveAttentionOptions {
  /// Whether each feature's term has a learned weight.
  bool use_scale = true;
  double dropout = 0;
  std::optional<int64_t> seed;
  EF_OPTIONS(use_scale, dropout, seed)
};

/// Bahdanau's attention: a score is the sum of tanh(query + key) over the features.
class AdditiveAttention : public Configured<AdditiveAttentionOptions, PairwiseAttention> {
 public:
  using Configured::Configured;
  void configure() override;
  void build_for(const Value& shapes, const CallOptions& options) override;
  EF_ATTRIBUTES(Layer, scale)

 protected:
  Tensor scores(const Tensor& query, const Tensor& key) const override;
};

}  // namespace ef
