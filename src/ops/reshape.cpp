// Ops that change or read only a tensor's shape.
#include "eagerflow/ops/reduce.h"
#include "eagerflow/ops/shape.h"
#include "ops/array_support.h"

namespace ef {
namespace {

void reshape_back(Backward& backward) {
  backward.set(0, reshape(backward.grad(), backward.input_shape(0)));
}

constexpr Primitive reshaping(std::string_view name, decltype(Primitive::infer) infer) {
  return {.name = name,
          .infer = infer,
          .aliasing = Primitive::Aliasing::Reshape,
          .gradient = reshape_back};
}

/// The size that -1 stands for, among the other sizes in `rest`.
Dim leftover_size(const Shape& input, Shape rest) {
  if (!input.has_rank()) return none;
  // An unknown that is on both sides cancels: (batch, 4, 8) as (batch, -1) leaves 32.
  Dim total = 1;
  for (int axis = 0; axis < input.rank(); ++axis) {
    const Dim size = input.at(axis);
    int same = size.known() ? rest.rank() : 0;
    while (same < rest.rank() && !(rest.at(same) == size)) ++same;
    if (same < rest.rank()) {
      rest.set(same, 1);
    } else {
      total = total * size;
    }
  }
  if (!total.known() || !rest.all_known()) return none;
  if (rest.size().value() > 0) return total.value() / rest.size().value();

  // Zeros on both sides cancel too, so that an empty batch flattens like any other.
  const auto nonzero_product = [](const Shape& shape) {
    Dim product = 1;
    for (const int64_t size : shape.values()) product = product * (size > 0 ? size : 1);
    return product.value();
  };
  return nonzero_product(input) / nonzero_product(rest);
}

/// Attrs: the new shape.
void infer_reshape(Inputs inputs, const Attrs& attrs, OutputTypes& outputs) {
  const Shape& input = inputs[0].shape();
  Shape shape = attrs.shape(0, attrs.length());
  int open_axis = -1;
  for (int axis = 0; axis < attrs.length(); ++axis) {
    if (attrs[axis] >= 0 || attrs[axis] == Dim::kUnknown) continue;
    if (attrs[axis] != -1 || open_axis >= 0) {
      fail("reshape: one size may be -1 and no other negative, but the shape is {}.", shape);
    }
    open_axis = axis;
  }
  if (open_axis >= 0) {
    shape.set(open_axis, 1);
    shape.set(open_axis, leftover_size(input, shape));
  }
  if (input.fully_known() && shape.all_known() && differ(input.size(), shape.size())) {
    fail("reshape: a tensor of shape {} has {} elements, which do not fit the shape {}.", input,
         input.size(), attrs.shape(0, attrs.length()));
  }
  outputs.emplace_back(inputs[0].dtype(), shape);
}

/// Attrs: the axis.
void infer_expand_dims(Inputs inputs, const Attrs& attrs, OutputTypes& outputs) {
  Shape shape = inputs[0].shape();
  if (shape.has_rank()) {
    const int axis = normalize_axis("expand_dims", attrs[0], shape.rank() + 1);
    shape = replace_axes(shape, axis, axis, {1});
  }
  outputs.emplace_back(inputs[0].dtype(), shape);
}

Shape squeezed_shape(const Shape& input, const Attrs& axes) {
  if (!input.has_rank() || (axes.length() == 0 && !input.all_known())) return Shape::unknown_rank();
  uint32_t named = 0;
  for (const int64_t given : axes.values()) {
    const int axis = normalize_axis("squeeze", given, input.rank());
    if (differ(input[axis], 1)) fail("squeeze: axis {} of {} does not have size 1.", given, input);
    named |= 1U << axis;
  }
  Shape shape;
  for (int axis = 0; axis < input.rank(); ++axis) {
    const bool dropped = named ? (named >> axis & 1) : input.at(axis) == 1;
    if (!dropped) shape.push_back(input.at(axis));
  }
  return shape;
}

/// Attrs: the axes.
void infer_squeeze(Inputs inputs, const Attrs& attrs, OutputTypes& outputs) {
  outputs.emplace_back(inputs[0].dtype(), squeezed_shape(inputs[0].shape(), attrs));
}

/// Attrs: the shape, with -1 for any size.
void infer_ensure_shape(Inputs inputs, const Attrs& attrs, OutputTypes& outputs) {
  Shape expected;
  for (const int64_t size : attrs.values()) expected.push_back(size < 0 ? none : Dim(size));
  outputs.emplace_back(inputs[0].dtype(),
                       merge_shapes("ensure_shape", "the actual and the expected shape",
                                    inputs[0].shape(), expected));
}

constexpr Primitive kReshape = reshaping("reshape", infer_reshape);
constexpr Primitive kExpandDims = reshaping("expand_dims", infer_expand_dims);
constexpr Primitive kSqueeze = reshaping("squeeze", infer_squeeze);
constexpr Primitive kEnsureShape = reshaping("ensure_shape", infer_ensure_shape);

void write_sizes(std::span<const int64_t> sizes, DType dtype, void* out) {
  for (size_t i = 0; i < sizes.size(); ++i) {
    if (dtype == int32) {
      static_cast<int32_t*>(out)[i] = static_cast<int32_t>(sizes[i]);
    } else {
      static_cast<int64_t*>(out)[i] = sizes[i];
    }
  }
}

void check_sizes_fit(std::span<const int64_t> sizes, DType dtype) {
  check_dtype("shape", dtype, kIndexTypes);
  for (const int64_t size : sizes) {
    if (dtype == int32 && size != Dim::kUnknown && size != static_cast<int32_t>(size)) {
      fail("shape: the size {} does not fit in int32. Ask for int64.", size);
    }
  }
}

/// Attrs: the dtype, the rank (0 or 1), then the elements.
TensorType dims_type(const Attrs& attrs) {
  const auto dtype = attrs.as<DType>(0);
  check_sizes_fit(attrs.values().subspan(2), dtype);
  return {dtype, attrs[1] == 0 ? Shape() : Shape{attrs.length() - 2}};
}

Tensor known_dims(const Attrs& attrs) {
  const TensorType type = dims_type(attrs);
  Tensor result = Tensor::empty(type.dtype, type.shape);
  write_sizes(attrs.values().subspan(2), type.dtype, result.mutable_data());
  return result;
}

/// It is evaluated at once, so that reading a size from it never flushes a step.
constexpr Primitive kDims{
    .name = "dims",
    .infer = [](Inputs, const Attrs& attrs,
                OutputTypes& outputs) { outputs.push_back(dims_type(attrs)); },
    .evaluate = [](Inputs, const Attrs& attrs) { return Outputs{known_dims(attrs)}; },
};

Tensor dims_tensor(const Shape& sizes, DType dtype, int rank) {
  const Attrs attrs = attrs_of({enum_attr(dtype), rank}, sizes);
  return attrs.all_known() ? known_dims(attrs) : dispatch(kDims, Inputs(), attrs);
}

/// For a tensor of unknown rank. Attrs: the dtype.
constexpr Primitive kShapeOf{
    .name = "shape_of",
    .infer =
        [](Inputs inputs, const Attrs& attrs, OutputTypes& outputs) {
          const Shape& shape = inputs[0].shape();
          check_sizes_fit(shape.values(), attrs.as<DType>(0));
          outputs.emplace_back(attrs.as<DType>(0), Shape{shape.has_rank() ? shape.rank() : none});
        },
    .kernel =
        [](const KernelCall& call) {
          write_sizes(call.inputs[0].sizes, call.outputs[0].dtype, call.outputs[0].data);
        },
};

}  // namespace

Tensor reshape(const Tensor& x, const Shape& shape) {
  return dispatch(kReshape, Inputs(&x, 1), attrs_of({}, shape));
}

Tensor expand_dims(const Tensor& x, int axis) {
  return dispatch(kExpandDims, Inputs(&x, 1), {axis});
}

Tensor squeeze(const Tensor& x, const Shape& axes) {
  return dispatch(kSqueeze, Inputs(&x, 1), attrs_of({}, axes));
}

Tensor ensure_shape(const Tensor& x, const Shape& shape) {
  if (!shape.has_rank()) return identity(x);
  Attrs attrs;
  for (int axis = 0; axis < shape.rank(); ++axis) attrs.push_back(shape.at(axis).value_or(-1));
  return dispatch(kEnsureShape, Inputs(&x, 1), attrs);
}

Tensor dim_tensor(const Dim& dim, DType dtype) { return dims_tensor({dim}, dtype, 0); }

Tensor shape_tensor(const Shape& shape, DType dtype) { return dims_tensor(shape, dtype, 1); }

Tensor shape_of(const Tensor& x, DType dtype) {
  if (x.shape().has_rank()) return shape_tensor(x.shape(), dtype);
  return dispatch(kShapeOf, {x}, {enum_attr(dtype)});
}

Tensor size_of(const Tensor& x, DType dtype) {
  return x.shape().has_rank() ? dim_tensor(x.shape().size(), dtype)
                              : reduce_prod(shape_of(x, dtype));
}

Tensor rank_of(const Tensor& x) {
  return x.shape().has_rank() ? dim_tensor(x.rank()) : size_of(shape_of(x, int64));
}

}  // namespace ef
