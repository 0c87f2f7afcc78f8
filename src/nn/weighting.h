// How losses and metrics line up labels, predictions, weights and masks.
#pragma once

#include <string_view>

#include "eagerflow/core/nest.h"
#include "ops/shape_arithmetic.h"

namespace ef {

/// cast() that keeps the tensor's annotations.
Tensor cast_annotated(const Tensor& x, DType dtype);
/// The same for each numeric or bool tensor of a nest.
Nest cast_annotated(const Nest& nest, DType dtype);

/// If one has an extra last axis of size 1, gives both the same rank.
void match_ranks(Tensor& y_true, Tensor& y_pred);
/// The same, where only `x` may change.
Tensor in_rank_of(const Tensor& x, const Tensor& other);

/// The mask of a nest that is a single tensor; undefined if there is none.
Tensor mask_of(const Nest& nest);
/// Where both are true. Either may be undefined.
Tensor combine_masks(const Tensor& a, const Tensor& b);

/// `weights` as `values`' dtype, with at most `values`' rank, and checked to broadcast against its
/// leading axes. `values` gains an axis if only the weights have one. The error opens with `op`.
Tensor align_weights(std::string_view op, Tensor& values, const Tensor& weights);
/// The weights, if any, times the mask, if any, as `dtype`.
Tensor masked_weights(const Tensor& weights, const Tensor& mask, DType dtype);
/// The weights, if any, times the mask, if any, for each element of `values` and in its dtype.
Tensor element_weights(std::string_view op, const Tensor& values, const Tensor& weights,
                       const Tensor& mask);

/// Class numbers as int32 or int64, shaped like `y_pred` without its last axis. Throws a Value
/// error that opens with `op` if they cannot be.
Tensor class_numbers(std::string_view op, const Tensor& y_true, const Tensor& y_pred);
/// y_true. Throws a Value error that opens with `op`, and ends with `remedy`, if the shapes differ.
[[nodiscard]] Tensor with_same_shape(std::string_view op, const Tensor& y_true,
                                     const Tensor& y_pred, std::string_view remedy = {});

}  // namespace ef
