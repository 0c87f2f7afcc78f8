// Softmax and the cross-entropies that are computed from logits.
#pragma once

#include "eagerflow/core/tensor.h"

namespace ef {

/// Over the last axis, the result carries its logits as Annotation::SoftmaxLogits.
Tensor softmax(const Tensor& logits, int axis = -1);
Tensor log_softmax(const Tensor& logits, int axis = -1);

/// -sum(labels * log_softmax(logits)) over `axis`, which the result lacks. The labels broadcast
/// against the logits, need not sum to one, and are cast to the logits' dtype.
Tensor softmax_cross_entropy_with_logits(const Tensor& labels, const Tensor& logits, int axis = -1);

/// The same for int32 or int64 class numbers, shaped like the logits without their last axis. A
/// label outside [0, classes) raises InvalidArgument at the call.
Tensor sparse_softmax_cross_entropy_with_logits(const Tensor& labels, const Tensor& logits);

/// The cross-entropy of each element's sigmoid. Labels and logits have one shape and dtype.
Tensor sigmoid_cross_entropy_with_logits(const Tensor& labels, const Tensor& logits);
/// The same, with the term of the positive class times `positive_weight`, which broadcasts.
Tensor weighted_cross_entropy_with_logits(const Tensor& labels, const Tensor& logits,
                                          const Tensor& positive_weight);

}  // namespace ef
