// Scaled dot-product attention.
#pragma once

#include <optional>
#include <vector>

#include "eagerflow/core/tensor.h"

namespace ef {

struct AttentionOptions {
  /// Bool tensors that broadcast to (batch, heads, queries, keys). A query sees the keys that all
  /// of them allow. A mask of queries and one of keys take less memory than their product.
  std::vector<Tensor> masks;
  /// Query i sees no key after key i.
  bool causal = false;
  /// A positive factor for the scores. The default is 1 / sqrt(depth).
  std::optional<double> scale;
  /// A query that sees no key gives zeros or, with this, the mean of all the values.
  bool average_if_all_masked = false;
  /// The rate at which attention weights are dropped, and the key for it: see dropout().
  double dropout = 0;
  Tensor dropout_key;
};

/// `query` is (batch, queries, heads, depth), `key` is (batch, keys, heads, depth) and `value` is
/// (batch, keys, heads, value depth). The result is (batch, queries, heads, value depth). Neither
/// it nor its gradient stores the attention weights, so memory is linear in the lengths.
Tensor attention(const Tensor& query, const Tensor& key, const Tensor& value,
                 const AttentionOptions& options = {});

/// The weights that attention() gives the values before any dropout: (batch, heads, queries, keys).
/// Any `bias` is added to the scaled scores.
Tensor attention_weights(const Tensor& query, const Tensor& key,
                         const AttentionOptions& options = {}, const Tensor& bias = Tensor());
/// The rest of attention(), given those weights.
Tensor apply_attention_weights(const Tensor& weights, const Tensor& value,
                               const AttentionOptions& options = {});

}  // namespace ef
