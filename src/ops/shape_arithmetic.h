// Putting shapes together and taking them apart. An unknown rank stays unknown.
#pragma once

#include "eagerflow/ops/shape.h"

namespace ef {

/// False for the None that leaves an optional size out. A size that a graph computes is given.
inline bool is_given(const Dim& size) { return size.known() || size.expression(); }

inline Shape joined(Shape first, const Shape& second) {
  if (!first.has_rank() || !second.has_rank()) return Shape::unknown_rank();
  first.append(second);
  return first;
}

inline Shape with_leading(const Dim& size, const Shape& shape) { return joined({size}, shape); }

inline Shape without_leading(const Shape& shape) {
  return shape.has_rank() ? shape.subshape(1, shape.rank()) : shape;
}

/// The most that can be said of a tensor that has one shape or the other.
inline Shape common_shape(const Shape& a, const Shape& b) {
  if (!a.has_rank() || !b.has_rank() || a.rank() != b.rank()) return Shape::unknown_rank();
  Shape common;
  for (int i = 0; i < a.rank(); ++i) common.push_back(a[i].known() && a[i] == b[i] ? a[i] : none);
  return common;
}

/// x with axes of size 1 appended, up to `rank`.
inline Tensor pad_rank(Tensor x, int rank) {
  while (x.rank() < rank) x = expand_dims(x, -1);
  return x;
}

}  // namespace ef
