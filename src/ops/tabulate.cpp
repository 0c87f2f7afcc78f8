#include "eagerflow/ops/tabulate.h"

#include "eagerflow/ops/create.h"
#include "eagerflow/ops/index.h"
#include "eagerflow/ops/math.h"
#include "eagerflow/ops/reduce.h"
#include "eagerflow/ops/segments.h"
#include "eagerflow/ops/shape.h"
#include "ops/array_support.h"
#include "ops/shape_arithmetic.h"

namespace ef {
namespace {

/// `size`, or if that is None the greatest of `values`, and at least zero.
Dim size_or_greatest(const Dim& size, FunctionRef<Tensor()> values) {
  if (is_given(size)) return size;
  return max_dim(reduce_max(cast(values(), int64)).element_as_dim(), 0);
}

}  // namespace

std::vector<Tensor> meshgrid(Inputs vectors, GridIndexing indexing) {
  const auto count = static_cast<int>(vectors.size());
  const bool exchanged = indexing == GridIndexing::Cartesian && count > 1;
  const auto partner = [&](int i) { return exchanged && i < 2 ? 1 - i : i; };
  Shape grid;
  for (int axis = 0; axis < count; ++axis) grid.push_back(vectors[partner(axis)].shape().size());

  std::vector<Tensor> results;
  for (int i = 0; i < count; ++i) {
    Shape line;
    for (int axis = 0; axis < count; ++axis) line.push_back(axis == partner(i) ? grid[axis] : 1);
    results.push_back(broadcast_to(reshape(vectors[i], line), grid));
  }
  return results;
}

Tensor sequence_mask(const Tensor& lengths, const Dim& max_length, DType dtype) {
  const Tensor positions =
      range(0, size_or_greatest(max_length, [&] { return lengths; }), 1, int64);
  return cast(less(positions, expand_dims(cast(lengths, int64), -1)), dtype);
}

Tensor confusion_matrix(const Tensor& labels, const Tensor& predictions, const Dim& num_classes,
                        const Tensor& weights, DType dtype) {
  const auto flat = [](const Tensor& values, DType type) {
    return reshape(cast(values, type), {-1});
  };
  if (differ(labels.shape().size(), predictions.shape().size())) {
    fail(
        "confusion_matrix: there must be one prediction for each label, but the shapes are {} and "
        "{}.",
        predictions.shape(), labels.shape());
  }
  const Tensor cells = stack({flat(labels, int64), flat(predictions, int64)}, 1);
  const Dim classes = size_or_greatest(num_classes, [&] { return cells + 1; });
  return scatter_nd(cells, weights.defined() ? flat(weights, dtype) : ones({cells.dim(0)}, dtype),
                    {classes, classes});
}

Tensor unsorted_segment_mean(const Tensor& data, const Tensor& segment_ids,
                             const Dim& num_segments) {
  return unsorted_segment_reduce(SegmentOp::Mean, data, segment_ids, num_segments);
}

Tensor in_top_k(const Tensor& targets, const Tensor& predictions, const Dim& k) {
  check_rank("in_top_k", "predictions", predictions, 2);
  check_rank("in_top_k", "targets", targets, 1);
  check_floating("in_top_k", predictions);
  const Tensor classes = cast(as_indices("in_top_k", targets), int64);
  const Tensor scores = gather_unchecked(predictions, expand_dims(classes, 1), 1, 1);
  const Tensor higher = reduce_sum(cast(greater(predictions, scores), int64), 1);
  const Tensor exists = (classes >= 0) & (classes < dim_tensor(predictions.dim(1), int64));
  return (higher < dim_tensor(k, int64)) & exists & reduce_all(is_finite(predictions), 1);
}

}  // namespace ef
