// Attention for float32 and float64, on (batch, time, heads, depth) tensors where they lie.
#pragma once

#include "cpu/dropout.h"

namespace ef::cpu {

struct AttentionCall {
  View query, key, value;
  View output;
  /// (batch, heads, queries, 2): each query's greatest score, and the inverse of its softmax's sum.
  View statistics;
  /// Bool, of rank 4; each size is 1 or that of (batch, heads, queries, keys).
  std::span<const View> masks;
  double scale;
  bool causal;
  bool average_if_all_masked;
  /// Over (batch, heads, queries, keys), where this call's batch starts at `first_row`.
  DropoutMask dropout;
  int64_t first_row;
};

struct AttentionGradients {
  View output;  // given
  View query, key, value;
};

/// Writes the output and the statistics.
void attention_forward(const AttentionCall& call);
/// Reads them.
void attention_backward(const AttentionCall& call, const AttentionGradients& gradients);

}  // namespace ef::cpu
