#include "nn/layers/support.h"

namespace ef {

int64_t known_size(const Shape& input_shape, int axis) {
  const int rank = input_shape.length();
  if (axis < -rank || axis >= rank || !input_shape[axis].known()) {
    fail(ErrorKind::Value, "The size of the input's axis {} must be known, but its shape is {}.",
         axis, input_shape);
  }
  return input_shape[axis].value();
}

void check_input_rank(const Shape& input_shape, int rank) {
  if (input_shape.has_rank() && input_shape.rank() == rank) return;
  fail(ErrorKind::Value, "The input must have {} axes, the batch included, but its shape is {}.",
       rank, input_shape);
}

Tensor expand_mask(const Tensor& mask, int rank, DType dtype) {
  Shape shape = mask.shape();
  while (shape.rank() < rank) shape.push_back(1);
  return reshape(cast(mask, dtype), shape);
}

}  // namespace ef
