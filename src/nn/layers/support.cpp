#include "nn/layers/support.h"

#include "eagerflow/nn/initializers.h"
#include "eagerflow/ops/reduce.h"

namespace ef {
namespace {

class MatrixShaped final : public Initializer {
 public:
  MatrixShaped(Initializer& initializer, const Shape& matrix)
      : initializer_(initializer), matrix_(matrix) {}
  Tensor generate(const Shape& shape, DType dtype) override {
    return reshape(initializer_(matrix_, dtype), shape);
  }

 private:
  Initializer& initializer_;
  Shape matrix_;
};

}  // namespace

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

int64_t accept_features(Layer& layer, const Shape& input_shape) {
  const int64_t features = known_size(input_shape, -1);
  if (input_shape.rank() < 2) check_input_rank(input_shape, 2);
  layer.set_input_spec({{.min_rank = 2, .axes = {{-1, features}}}});
  return features;
}

Shape fix_axes(Layer& layer, const Shape& input_shape, const Ints& axes) {
  const uint32_t chosen = Axes(axes).mask(layer.class_name(), input_shape.rank());
  InputSpec spec;
  for (int64_t axis : axes) {
    spec.axes.emplace_back(axis, known_size(input_shape, static_cast<int>(axis)));
  }
  layer.set_input_spec({spec});
  Shape shape;
  for (int axis = 0; axis < input_shape.rank(); ++axis) {
    if (chosen >> axis & 1) shape.push_back(input_shape[axis]);
  }
  return shape;
}

Shape shape_along_axes(const Shape& input_shape, const Ints& axes) {
  const uint32_t chosen = Axes(axes).mask("axis", input_shape.rank());
  Shape shape = input_shape;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if ((chosen >> axis & 1) == 0) shape.set(axis, 1);
  }
  return shape;
}

Tensor expand_mask(const Tensor& mask, int rank, DType dtype) {
  Shape shape = mask.shape();
  while (shape.rank() < rank) shape.push_back(1);
  return reshape(cast(mask, dtype), shape);
}

Handle<Initializer> with_fans(const Handle<Initializer>& initializer, const Dim& fan_in,
                              const Dim& fan_out) {
  if (!dynamic_cast<VarianceScaling*>(initializer.get())) return initializer;
  return make<MatrixShaped>(*initializer, Shape{fan_in, fan_out});
}

}  // namespace ef
