#pragma once

#include "eagerflow/nn/layer.h"
#include "eagerflow/nn/layers/regularization.h"

namespace ef {

struct MultiHeadAttentionOptions {
  int64_t num_heads = 0;
  int64_t key_dim = 0;
  /// The default is `key_dim`.
  std::optional<int64_t> value_dim;
  /// The rate at which attention weights are dropped.
  double dropout = 0;
  bool use_bias = true;
  /// The result's last axes. The default is the query's last axis.
  std::optional<Ints> output_shape;
  /// The default is all but the batch and the features.
  std::optional<Ints> attention_axes;
  /// A query sees only the keys that are nearer than this.
  std::optional<int64_t> sliding_window;
  Handle<Initializer> kernel_initializer = "glorot_uniform";
  Handle<Initializer> bias_initializer = "zeros";
  Handle<Regularizer> kernel_regularizer;
  Handle<Regularizer> bias_regularizer;
  Handle<Constraint> kernel_constraint;
  Handle<Constraint> bias_constraint;
  /// Multiplies each head's result by the sigmoid of another projection of the query.
  bool use_gate = false;
  std::optional<int64_t> seed;

  static constexpr int kRequired = 2;
  EF_OPTIONS(num_heads, key_dim, value_dim, dropout, use_bias, output_shape, attention_axes,
             sliding_window, kernel_initializer, bias_initializer, kernel_regularizer,
             bias_regularizer, kernel_constraint, bias_constraint, use_gate, seed)
};

/// `layer(query, {.arguments = {{"value", value}, {"use_causal_mask", true}}})`. The masks that the
/// query, the value and the key carry apply, as does `attention_mask`: (batch, queries, keys).
class MultiHeadAttention : public Configured<MultiHeadAttentionOptions, MaskPassingLayer> {
 public:
  using Configured::Configured;

  void configure() override;
  /// `shapes` is the query's, or a list of the query's, the value's and perhaps the key's.
  void build_for(const Value& shapes, const CallOptions& options) override;
  Nest call(const Nest& inputs, const CallOptions& options) override;
  std::string_view call_parameters() const override {
    return "query value key query_mask value_mask key_mask attention_mask return_attention_scores "
           "training use_causal_mask";
  }

  Handle<Layer> query_dense, key_dense, gate_dense, value_dense, output_dense;
  EF_ATTRIBUTES(MaskPassingLayer, query_dense, key_dense, gate_dense, value_dense, output_dense)

 private:
  Handle<Layer> add_projection(const char* name, const Shape& inputs, const Shape& outputs);

  LayerStream stream_{*this};
};

}  // namespace ef
