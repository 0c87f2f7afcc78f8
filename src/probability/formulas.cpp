#include "probability/formulas.h"

namespace ef {

Shape joint_shape(std::string_view op, const Shape& a, const Shape& b) {
  Shape shape = broadcast_shapes(op, a, b);
  for (int axis = -1; axis >= -a.length() && axis >= -b.length(); --axis) {
    if (a[axis].known() || b[axis].known()) continue;
    shape.set(shape.length() + axis, a[axis] == b[axis] ? a[axis] : max_dim(a[axis], b[axis]));
  }
  return shape;
}

Tensor widened_to(const Tensor& x, const Shape& shape) {
  if (!shape.has_rank() || !x.shape().has_rank() || x.shape() == shape) return x;
  return broadcast_to(x, shape);
}

const Parameter& one_of(const Object& owner, const Parameter& a, const Parameter& b,
                        std::string_view names) {
  if (a.defined() != b.defined()) return a.defined() ? a : b;
  fail(ErrorKind::Value, "{} takes exactly one of {}.", owner.class_name(), names);
}

}  // namespace ef
