// Ops that group the slices of a tensor by integer ids.
#pragma once

#include <vector>

#include "eagerflow/runtime/primitive.h"

namespace ef {

enum class SegmentOp : uint8_t {
  Sum,
  Mean,
  SqrtN,  // the sum, divided by the square root of the count
  Prod,
  Max,
  Min,
};

/// Row i combines the slices of `data` whose id is i. Negative ids are dropped. For an empty
/// segment, Max gives the dtype's lowest finite value and Min its highest.
Tensor unsorted_segment_reduce(SegmentOp op, const Tensor& data, const Tensor& segment_ids,
                               const Dim& num_segments);
/// The same up to the greatest id, except that an empty segment's Max and Min are zero.
Tensor segment_reduce(SegmentOp op, const Tensor& data, const Tensor& segment_ids);

/// Element i counts, or sums the weights of, the values that are i. With `by_row`, each row of a
/// matrix is counted on its own.
Tensor bincount(const Tensor& values, const Tensor& weights = Tensor(), const Dim& min_length = 0,
                const Dim& max_length = none, bool by_row = false, DType dtype = int32);
/// Which of `bins` equal parts of `value_range` each value is in. The outer two are open.
Tensor histogram_bins(const Tensor& values, const Tensor& value_range, const Dim& bins);

/// Result i has the slices of `data` whose entry in `partitions` is i, in their order.
std::vector<Tensor> dynamic_partition(const Tensor& data, const Tensor& partitions, int64_t count);
/// The inverse: row `indices[m][i]` of the result is `data[m][i]`. Of several, the last wins.
Tensor dynamic_stitch(Inputs indices, Inputs data);

/// Reverses the first `lengths[i]` positions along `sequence_axis` of each slice i of `batch_axis`.
Tensor reverse_sequence(const Tensor& x, const Tensor& lengths, int sequence_axis,
                        int batch_axis = 0);

}  // namespace ef
