#include "eagerflow/core/shape.h"

#include <algorithm>

#include "core/fail.h"

namespace ef {

Shape Shape::unknown_rank() {
  Shape shape;
  shape.has_rank_ = false;
  return shape;
}

void Shape::fail_unknown_rank() {
  fail(ErrorKind::Value,
       "the rank of a tensor is needed, but it is unknown while the graph is built. Give the input "
       "a shape, or use tf.ensure_shape.");
}

Dim Shape::missing_axis(int axis) const {
  if (!has_rank_) return {};
  fail(ErrorKind::Index, "there is no axis {} in the shape {}.", axis, *this);
}

Dim Shape::size() const {
  if (!has_rank_) return {};
  int64_t product = 1;
  bool plain = true;
  for (int64_t size : values()) {
    plain &= size != Dim::kUnknown && !__builtin_mul_overflow(product, size, &product);
  }
  if (plain) return product;
  Dim result = 1;
  for (int axis = 0; axis < length(); ++axis) result = result * at(axis);
  return result;
}

Shape Shape::subshape(int begin, int end) const {
  Shape result;
  for (int axis = std::max(begin, 0); axis < std::min(end, rank()); ++axis) {
    result.push_back(at(axis));
  }
  return result;
}

std::string to_string(const Shape& shape) {
  if (!shape.has_rank()) return "<unknown>";
  std::string text = "(";
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (axis > 0) text += ", ";
    text += to_string(shape[axis]);
  }
  return text + (shape.rank() == 1 ? ",)" : ")");
}

bool compatible(const Shape& a, const Shape& b) {
  if (a == b || !a.has_rank() || !b.has_rank()) return true;
  if (a.rank() != b.rank()) return false;
  for (int axis = 0; axis < a.rank(); ++axis) {
    if (differ(a.at(axis), b.at(axis))) return false;
  }
  return true;
}

Shape broadcast_shapes(std::string_view op, const Shape& a, const Shape& b) {
  if (!a.has_rank() || !b.has_rank()) return Shape::unknown_rank();
  const Shape& shorter = a.rank() < b.rank() ? a : b;
  Shape result = a.rank() < b.rank() ? b : a;
  const int offset = result.rank() - shorter.rank();
  for (int axis = 0; axis < shorter.rank(); ++axis) {
    const int64_t mine = result.values()[offset + axis];
    const int64_t other = shorter.values()[axis];
    if (other == 1) continue;
    if (mine == Dim::kUnknown && other == Dim::kUnknown) {
      // Either may turn out to be 1.
      if (!(result.at(offset + axis) == shorter.at(axis))) result.set(offset + axis, none);
    } else if (mine == 1 || mine == Dim::kUnknown) {
      result.set(offset + axis, shorter.at(axis));
    } else if (other != mine && other != Dim::kUnknown) {
      fail("{}: incompatible shapes: {} and {} do not broadcast.", op, a, b);
    }
  }
  return result;
}

int normalize_axis(std::string_view op, int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) {
    fail("{}: axis {} is out of range for a tensor of rank {}.", op, axis, rank);
  }
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

}  // namespace ef
