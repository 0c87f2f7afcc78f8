#include "eagerflow/ops/indexed_slices.h"

#include <vector>

#include "eagerflow/core/attachment.h"
#include "eagerflow/ops/index.h"
#include "eagerflow/ops/math.h"
#include "eagerflow/ops/shape.h"
#include "ops/carry_slices.h"

namespace ef {
namespace {

/// One piece for each gather of the table. They are flattened and joined only when they are read.
struct SlicePieces final : Attachment {
  struct Piece {
    Tensor values, indices;
  };
  std::vector<Piece> pieces;
};

Ref<SlicePieces> slice_pieces_of(const Tensor& x) {
  const Ref<Attachment> attachment = attachment_of(x);
  if (!attachment) return {};
  auto* const pieces = dynamic_cast<SlicePieces*>(attachment.get());
  return pieces ? Ref<SlicePieces>::share(pieces) : Ref<SlicePieces>();
}

}  // namespace

Tensor carry_slices(Tensor sum, const Tensor& values, const Tensor& indices) {
  const auto carried = make_ref<SlicePieces>();
  // Without their own annotations, slices cannot keep a chain of earlier ones alive.
  carried->pieces.push_back({values.with_id(values.id()), indices});
  attach(sum, carried);
  return sum;
}

Tensor IndexedSlices::to_tensor() const {
  return carry_slices(unsorted_segment_sum(values, indices, rows), values, indices);
}

bool has_slices(const Tensor& x) { return !!slice_pieces_of(x); }

std::optional<IndexedSlices> slices_of(const Tensor& x) {
  const Ref<SlicePieces> carried = slice_pieces_of(x);
  if (!carried) return std::nullopt;
  std::vector<Tensor> values, indices;
  for (const SlicePieces::Piece& piece : carried->pieces) {
    Shape shape = x.shape();
    shape.set(0, piece.indices.shape().size());
    values.push_back(reshape(piece.values, shape));
    indices.push_back(reshape(piece.indices, {shape[0]}));
  }
  if (values.size() == 1) return IndexedSlices{values[0], indices[0], x.dim(0)};
  for (Tensor& piece : indices) piece = cast(piece, int64);
  return IndexedSlices{concat(values, 0), concat(indices, 0), x.dim(0)};
}

void drop_slices(Tensor& x) {
  if (has_slices(x)) attach(x, {});
}

Tensor slice_values(const Tensor& x) {
  const std::optional<IndexedSlices> slices = slices_of(x);
  return slices ? slices->values : x;
}

Tensor map_slices(const Tensor& x, FunctionRef<Tensor(const Tensor&)> change) {
  std::optional<IndexedSlices> slices = slices_of(x);
  if (!slices) return change(x);
  slices->values = change(slices->values);
  return slices->to_tensor();
}

Tensor cast_with_slices(const Tensor& x, DType dtype) {
  if (x.dtype() == dtype) return x;
  return map_slices(x, [dtype](const Tensor& values) { return cast(values, dtype); });
}

Tensor add_with_slices(Tensor a, Tensor b) {
  Ref<SlicePieces> all = slice_pieces_of(a);
  const Ref<SlicePieces> more = all ? slice_pieces_of(b) : Ref<SlicePieces>();
  if (!more) return add(std::move(a), std::move(b));
  attach(a, {});
  attach(b, {});
  Tensor sum = add(std::move(a), std::move(b));
  // A running total grows in place, or a loop of n gathers would copy n^2 pieces.
  if (all->use_count() > 1) {
    const Ref<SlicePieces> shared = std::exchange(all, make_ref<SlicePieces>());
    all->pieces = shared->pieces;
  }
  all->pieces.insert(all->pieces.end(), more->pieces.begin(), more->pieces.end());
  attach(sum, all);
  return sum;
}

Tensor gather_with_dense_gradient(const Tensor& params, const Tensor& indices) {
  return gather(reshape(params, params.shape()), indices);
}

}  // namespace ef
