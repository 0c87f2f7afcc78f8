// Grids, masks and tallies that are built from coordinates and labels.
#pragma once

#include <vector>

#include "eagerflow/runtime/primitive.h"

namespace ef {

enum class GridIndexing : uint8_t {
  Cartesian,  // "xy": the first two axes are exchanged
  Matrix,     // "ij"
};

/// Each vector, repeated over the grid that all of them span.
std::vector<Tensor> meshgrid(Inputs vectors, GridIndexing indexing = GridIndexing::Cartesian);

/// Adds a last axis of size `max_length` that is true in its first `lengths[...]` places. The
/// default is the greatest of the lengths.
Tensor sequence_mask(const Tensor& lengths, const Dim& max_length = none, DType dtype = bool_);

/// Element [i, j] counts, or sums the weights of, the examples with label i and prediction j. The
/// default number of classes is one more than the greatest label or prediction.
Tensor confusion_matrix(const Tensor& labels, const Tensor& predictions,
                        const Dim& num_classes = none, const Tensor& weights = Tensor(),
                        DType dtype = int32);

/// Like unsorted_segment_sum, divided by each segment's size. An empty segment gives zero.
Tensor unsorted_segment_mean(const Tensor& data, const Tensor& segment_ids,
                             const Dim& num_segments);

/// For each row of `predictions`, whether fewer than `k` classes score higher than its target.
/// False if the target is out of range, or if the row is not finite.
Tensor in_top_k(const Tensor& targets, const Tensor& predictions, const Dim& k);

}  // namespace ef
