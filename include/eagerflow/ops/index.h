// Ops that pick out or replace some of a tensor's elements. An index that is out of range is an
// InvalidArgument error when the op is called.
#pragma once

#include <concepts>

#include "eagerflow/runtime/primitive.h"

namespace ef {

/// Python's `start:stop:step`. A bound of `none` is left open, so `Slice{}` is a whole axis.
struct Slice {
  Dim start = none;
  Dim stop = none;
  int64_t step = 1;
};

/// One item between the brackets of NumPy's `x[...]`.
struct Index {
  enum class Kind : uint8_t { At, Range, Block, NewAxis, Ellipsis };

  /// Picks one position and drops the axis.
  Index(const Dim& position) : kind(Kind::At), range{position} {}
  Index(std::integral auto position) : Index(Dim(static_cast<int64_t>(position))) {}
  Index(Slice slice) : kind(Kind::Range), range(std::move(slice)) {}
  explicit Index(Kind what, Slice numbers = Slice()) : kind(what), range(std::move(numbers)) {}
  /// `size` positions from `begin`, or with -1 all the rest. Unlike a Slice, it has to fit its
  /// axis.
  static Index block(const Dim& begin, const Dim& size) {
    return Index(Kind::Block, {begin, size});
  }

  Kind kind;
  /// For Kind::At, `range.start` is the position. For Kind::Block, `range.stop` is the size.
  Slice range;
};

inline const Index newaxis{Index::Kind::NewAxis};
inline const Index ellipsis{Index::Kind::Ellipsis};

using Indices = SmallVector<Index, 6>;

/// NumPy's basic indexing: `x[0, 1::2, ..., None]` is
/// `strided_slice(x, {0, Slice{1, none, 2}, ellipsis, newaxis})`.
Tensor strided_slice(const Tensor& x, const Indices& indices);
/// x with the elements that strided_slice would pick replaced by `value`, which is broadcast.
Tensor strided_slice_update(const Tensor& x, const Indices& indices, const Tensor& value);
/// The block of shape `size` that starts at `begin`. A size of -1 reaches to the end of its axis.
Tensor slice(const Tensor& x, const Shape& begin, const Shape& size);
/// `size` positions from `begin` along one axis, and all of the others.
Tensor slice_axis(const Tensor& x, int axis, const Dim& begin, const Dim& size);

/// The slices of `params` at `indices` along `axis`. The first `batch_dims` axes of both are
/// paired.
Tensor gather(const Tensor& params, const Tensor& indices, int axis = 0, int batch_dims = 0);
/// The slices of `params` at the coordinates that the last axis of `indices` holds.
Tensor gather_nd(const Tensor& params, const Tensor& indices, int batch_dims = 0);

/// Zeros of `shape`, with each update added at its coordinates: the adjoint of gather_nd.
Tensor scatter_nd(const Tensor& indices, const Tensor& updates, const Shape& shape);
/// x with slices replaced. Of several updates to one place, the last wins.
Tensor tensor_scatter_nd_update(const Tensor& x, const Tensor& indices, const Tensor& updates);
Tensor tensor_scatter_nd_add(const Tensor& x, const Tensor& indices, const Tensor& updates);
Tensor tensor_scatter_nd_sub(const Tensor& x, const Tensor& indices, const Tensor& updates);
/// Row i of the result is the sum of the slices of `data` whose id is i. Negative ids are dropped.
Tensor unsorted_segment_sum(const Tensor& data, const Tensor& segment_ids, const Dim& num_segments);

/// The int64 coordinates of the elements that are true or not zero, one row for each.
Tensor where(const Tensor& condition);
/// The slices of x where `mask`, which covers the axes from `axis` on, is true.
Tensor boolean_mask(const Tensor& x, const Tensor& mask, int axis = 0);

enum class Direction : uint8_t { Ascending, Descending };

/// Sorting is stable, and NaN counts as the largest value.
Tensor sort(const Tensor& x, int axis = -1, Direction direction = Direction::Ascending);
/// The int32 positions that would sort x.
Tensor argsort(const Tensor& x, int axis = -1, Direction direction = Direction::Ascending);

struct TopK {
  Tensor values;
  Tensor indices;
};
/// The `k` largest elements along the last axis, largest first, with their int32 positions.
TopK top_k(const Tensor& x, const Dim& k = 1);

/// Zeroes all of each matrix but `lower` diagonals below the main one and `upper` above it. A
/// negative count keeps that whole triangle.
Tensor band_part(const Tensor& x, const Dim& lower, const Dim& upper);
/// Matrices with the last axis of `diagonal` on their main diagonals.
Tensor diag(const Tensor& diagonal);
/// The main diagonal of each matrix.
Tensor diag_part(const Tensor& x);
/// x with the main diagonal of each matrix replaced.
Tensor set_diag(const Tensor& x, const Tensor& diagonal);

}  // namespace ef
