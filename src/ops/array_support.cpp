#include "ops/array_support.h"

#include "eagerflow/ops/math.h"
#include "eagerflow/ops/shape.h"

namespace ef {

CopyAxes dense_copy_axes(std::span<const int64_t> sizes) {
  CopyAxes axes(sizes.size());
  int64_t stride = 1;
  for (size_t axis = sizes.size(); axis-- > 0;) {
    axes[axis] = {sizes[axis], stride, stride};
    stride *= sizes[axis];
  }
  return axes;
}

void broadcast_source(CopyAxes& axes, std::span<const int64_t> source_sizes) {
  int64_t stride = 1;
  for (size_t back = 1; back <= axes.size(); ++back) {
    const int64_t size = back <= source_sizes.size() ? source_sizes[source_sizes.size() - back] : 1;
    axes[axes.size() - back].source_stride = size == 1 ? 0 : stride;
    stride *= size;
  }
}

Shape replace_axes(const Shape& shape, int begin, int end, const Shape& middle) {
  Shape result;
  for (int axis = 0; axis < begin; ++axis) result.push_back(shape.at(axis));
  result.append(middle);
  for (int axis = end; axis < shape.length(); ++axis) result.push_back(shape.at(axis));
  return result;
}

void check_no_none(const Shape& sizes) {
  for (int axis = 0; axis < sizes.rank(); ++axis) {
    if (sizes.values()[axis] != Dim::kUnknown || sizes.at(axis).expression()) continue;
    fail(ErrorKind::Value,
         "the sizes {} hold None where a number is needed. For a size that is not known yet, use "
         "tf.shape(x)[i] in place of x.shape[i].",
         sizes);
  }
}

Attrs attrs_of(Attrs head, const Shape& sizes) {
  check_no_none(sizes);
  head.append(sizes);
  return head;
}

Shape shape_of_rank(std::string_view op, std::string_view argument, const Tensor& x, int rank) {
  if (!x.shape().has_rank()) {
    Shape shape;
    for (int axis = 0; axis < rank; ++axis) shape.push_back(none);
    return shape;
  }
  if (x.rank() != rank) {
    fail("{}: {} must have an entry for each axis of {}, but has {}.", op, argument, x.shape(),
         rank);
  }
  return x.shape();
}

void check_sizes(std::string_view op, std::string_view argument, const Shape& sizes) {
  for (const int64_t size : sizes.values()) {
    if (size < 0 && size != Dim::kUnknown) {
      fail("{}: {} must not hold a negative number, but is {}.", op, argument, sizes);
    }
  }
}

void check_broadcasts_to(std::string_view op, const Shape& x, const Shape& shape) {
  if (!x.has_rank() || !shape.has_rank()) return;
  bool fits = x.rank() <= shape.rank();
  for (int back = 1; fits && back <= x.rank(); ++back) {
    fits = x[-back] == 1 || !differ(x[-back], shape[-back]);
  }
  if (!fits) fail("{}: the shape {} does not broadcast to {}.", op, x, shape);
}

Shape merge_shapes(std::string_view op, std::string_view what, const Shape& a, const Shape& b) {
  if (!a.has_rank()) return b;
  if (!b.has_rank()) return a;
  if (!compatible(a, b)) fail("{}: {} must be equal, but are {} and {}.", op, what, a, b);
  if (a.all_known()) return a;
  Shape merged;
  for (int axis = 0; axis < a.rank(); ++axis) merged.push_back(merge(a.at(axis), b.at(axis)));
  return merged;
}

Tensor zero_scalar(DType dtype) {
  return dtype == DType::String ? constant(std::string_view()) : Tensor::scalar(0, dtype);
}

Tensor as_indices(std::string_view op, const Tensor& indices) {
  if (!is_integer(indices.dtype())) {
    fail("{}: the indices must be integers, but are {}. Cast them to int32.", op, indices.dtype());
  }
  return indices.dtype() == int32 ? indices : cast(indices, int64);
}

bool lists_sizes(const Tensor& x) {
  if (!x.is_symbolic() || (dtype_bit(x.dtype()) & kIndexTypes) == 0) return false;
  if (!x.shape().fully_known() || x.rank() > 1 || x.size() == 0 || x.size() > kMaxRank)
    return false;
  const Dim first = x.element_as_dim(0);
  return !first.expression() || first.expression()->source.get() != x.symbolic_value();
}

}  // namespace ef
