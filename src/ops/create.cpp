#include "eagerflow/ops/create.h"

#include <cmath>

#include "cpu/gather.h"
#include "eagerflow/ops/math.h"
#include "eagerflow/ops/shape.h"
#include "ops/array_support.h"

namespace ef {
namespace {

/// Fills with a scalar that is a constant. A small result is made at once: that is cheaper than
/// recording it, and reading it never flushes a step.
Tensor fill_constant(std::string_view op, const Shape& shape, const Tensor& value) {
  constexpr int64_t kSmall = 64;
  check_sizes(op, "the shape", shape);
  if (shape.rank() == 0) return value;
  if (!shape.all_known() || shape.size().value() > kSmall || value.dtype() == DType::String) {
    return broadcast_to(value, shape);
  }
  Tensor result = Tensor::empty(value.dtype(), shape);
  cpu::fill_elements(result.mutable_data(), value.view().data, item_size(value.dtype()),
                     result.size());
  return result;
}

Tensor one_scalar(std::string_view op, DType dtype) {
  if (dtype == DType::String) fail(ErrorKind::Type, "{}: no string stands for one.", op);
  return Tensor::scalar(1, dtype);
}

/// For a model of unknown rank. Inputs: the model and a scalar.
constexpr Primitive kFillLike{
    .name = "fill_like",
    .infer =
        [](Inputs inputs, const Attrs&, OutputTypes& outputs) {
          outputs.emplace_back(inputs[1].dtype(), inputs[0].shape());
        },
    .kernel =
        [](const KernelCall& call) {
          const View& out = call.outputs[0];
          cpu::fill_elements(out.data, call.inputs[1].data, item_size(out.dtype), out.count());
        },
};

Tensor fill_like(const Tensor& x, const Tensor& value) {
  return x.shape().has_rank() ? fill_constant("fill", x.shape(), value)
                              : dispatch(kFillLike, {x, value});
}

template <class T>
int64_t range_length(T start, T limit, T delta) {
  if (delta == 0) fail("range: delta must not be zero.");
  if (delta > 0 ? start > limit : start < limit) {
    fail("range: steps of {} lead away from the limit, {}, when they start at {}.", delta, limit,
         start);
  }
  constexpr double kTooLong = 0x1p62;
  if constexpr (std::is_integral_v<T>) {
    // Unsigned differences cannot overflow.
    const auto gap = [](uint64_t low, uint64_t high) { return high - low; };
    const uint64_t distance = delta > 0 ? gap(start, limit) : gap(limit, start);
    const uint64_t step = delta > 0 ? gap(0, delta) : gap(delta, 0);
    const uint64_t length = distance == 0 ? 0 : (distance - 1) / step + 1;
    if (static_cast<double>(length) < kTooLong) return static_cast<int64_t>(length);
  } else {
    const T length = std::ceil(std::abs((limit - start) / delta));
    if (length < kTooLong) return static_cast<int64_t>(length);
  }
  fail("range: there are too many steps of {} from {} to {}.", delta, start, limit);
}

/// Calls `visitor(start, limit, delta)` in the type that the range is computed in.
template <class Visitor>
auto visit_range(Inputs inputs, const Visitor& visitor) {
  const auto as = [&]<class T>(T) {
    return visitor(inputs[0].item<T>(), inputs[1].item<T>(), inputs[2].item<T>());
  };
  const DType dtype = inputs[0].dtype();
  return dtype == float64 ? as(double{}) : dtype == float32 ? as(float{}) : as(int64_t{});
}

void infer_range(Inputs inputs, const Attrs&, OutputTypes& outputs) {
  bool symbolic = false;
  for (const Tensor& input : inputs) {
    check_same_dtype("range", inputs[0], input);
    check_rank("range", "each argument", input, 0);
    symbolic = symbolic || input.is_symbolic();
  }
  const auto length = [](auto... numbers) { return range_length(numbers...); };
  outputs.emplace_back(inputs[0].dtype(), Shape{symbolic ? none : visit_range(inputs, length)});
}

Outputs evaluate_range(Inputs inputs, const Attrs&) {
  const DType dtype = inputs[0].dtype();
  return {visit_range(inputs, [&]<class T>(T start, T limit, T delta) {
    const int64_t length = range_length(start, limit, delta);
    Tensor result = Tensor::empty(dtype, {length});
    const auto write = [&]<class Out>(Out* out) {
      // Unsigned arithmetic wraps where a signed product would overflow on the way.
      using Number = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;
      for (int64_t i = 0; i < length; ++i) {
        out[i] = static_cast<Out>(Number(start) + Number(i) * Number(delta));
      }
    };
    if (dtype == int32) {
      write(result.mutable_data<int32_t>());
    } else {
      write(result.mutable_data<T>());
    }
    return result;
  })};
}

/// Inputs: start, limit and delta, of dtype int32, int64, float32 or float64.
constexpr Primitive kRange{.name = "range", .infer = infer_range, .evaluate = evaluate_range};

/// Inputs: the indices, the on value and the off value. Attrs: the depth and the axis.
void infer_one_hot(Inputs inputs, const Attrs& attrs, OutputTypes& outputs) {
  if (inputs[1].dtype() != inputs[2].dtype()) {
    fail(ErrorKind::Type, "one_hot: on_value is {} but off_value is {}.", inputs[1].dtype(),
         inputs[2].dtype());
  }
  check_rank("one_hot", "on_value", inputs[1], 0);
  check_rank("one_hot", "off_value", inputs[2], 0);
  if (attrs.at(0).value_or(0) < 0) fail("one_hot: the depth, {}, is negative.", attrs[0]);
  Shape shape = inputs[0].shape();
  if (shape.has_rank()) {
    const int axis = normalize_axis("one_hot", attrs[1], shape.rank() + 1);
    shape = replace_axes(shape, axis, axis, {attrs.at(0)});
  }
  outputs.emplace_back(inputs[1].dtype(), shape);
}

int one_hot_axis(const KernelCall& call) {
  const int axis = call.attrs.as<int>(1);
  return axis < 0 ? axis + call.outputs[0].rank() : axis;
}

void one_hot_kernel(const KernelCall& call) {
  const View &indices = call.inputs[0], &out = call.outputs[0];
  const size_t item = item_size(out.dtype);
  const int axis = one_hot_axis(call);
  const int64_t depth = out.dim(axis), inner = indices.count(axis, indices.rank());
  cpu::fill_elements(out.data, call.inputs[2].data, item, out.count());
  for (int64_t outer = 0, count = indices.count(0, axis); outer < count; ++outer) {
    for (int64_t i = 0; i < inner; ++i) {
      const int64_t hot = cpu::index_at(indices, outer * inner + i);
      if (hot < 0 || hot >= depth) continue;
      cpu::copy_run(out.as<std::byte>() + ((outer * depth + hot) * inner + i) * item,
                    call.inputs[1].as<std::byte>(), item);
    }
  }
}

constexpr Primitive kOneHot{
    .name = "one_hot",
    .infer = infer_one_hot,
    .kernel = one_hot_kernel,
    .split = [](const KernelCall& call) -> RowSplit {
      return {one_hot_axis(call) > 0, 0b110};
    },
};

}  // namespace

Tensor zeros(const Shape& shape, DType dtype) {
  return fill_constant("zeros", shape, zero_scalar(dtype));
}

Tensor ones(const Shape& shape, DType dtype) {
  return fill_constant("ones", shape, one_scalar("ones", dtype));
}

Tensor fill(const Shape& shape, const Tensor& value) {
  check_rank("fill", "the value", value, 0);
  check_sizes("fill", "the shape", shape);
  return broadcast_to(value, shape);
}

Tensor fill(const Shape& shape, double value, DType dtype) {
  return fill_constant("fill", shape, Tensor::scalar(value, dtype));
}

Tensor zeros_like(const Tensor& x) { return zeros_like(x, x.dtype()); }
Tensor zeros_like(const Tensor& x, DType dtype) { return fill_like(x, zero_scalar(dtype)); }
Tensor ones_like(const Tensor& x) { return ones_like(x, x.dtype()); }
Tensor ones_like(const Tensor& x, DType dtype) {
  return fill_like(x, one_scalar("ones_like", dtype));
}

Tensor range(const Dim& limit) { return range(0, limit); }

Tensor range(const Dim& start, const Dim& limit, int64_t delta, DType dtype) {
  const DType counted = dtype == int32 ? int32 : int64;
  return cast(
      range(dim_tensor(start, counted), dim_tensor(limit, counted), dim_tensor(delta, counted)),
      dtype);
}

Tensor range(const Tensor& start, const Tensor& limit, const Tensor& delta) {
  const DType dtype = start.dtype();
  check_numeric("range", start);
  check_same_dtype("range", start, limit);
  check_same_dtype("range", start, delta);
  const DType wide = is_half(dtype) ? float32 : is_integer(dtype) && dtype != int32 ? int64 : dtype;
  return cast(dispatch(kRange, {cast(start, wide), cast(limit, wide), cast(delta, wide)}), dtype);
}

Tensor linspace(const Tensor& start, const Tensor& stop, const Dim& num, int axis) {
  check_numeric("linspace", start);
  check_same_dtype("linspace", start, stop);
  if (num.value_or(0) < 0) fail("linspace: num, {}, is negative.", num);
  const DType dtype = is_floating(start.dtype()) ? start.dtype() : float64;
  const Tensor extent = cast(stop, dtype) - cast(start, dtype);
  const Shape& shape = extent.shape();
  axis = normalize_axis("linspace", axis, shape.rank() + 1);
  const Tensor first = expand_dims(broadcast_to(cast(start, dtype), shape), axis);
  const Tensor last = expand_dims(broadcast_to(cast(stop, dtype), shape), axis);

  Shape along_axis;
  for (int i = 0; i <= shape.rank(); ++i) along_axis.push_back(i == axis ? num : Dim(1));
  const Tensor steps = reshape(range(0, num, 1, int64), along_axis);
  const Tensor intervals = dim_tensor(max_dim(num - 1, 1), int64);
  const Tensor between =
      first + expand_dims(extent, axis) / cast(intervals, dtype) * cast(steps, dtype);
  // Both ends are exact, whatever the rounding of the step.
  return where(equal(steps, 0), first, where(equal(steps, intervals), last, between));
}

Tensor linspace(double start, double stop, const Dim& num, DType dtype) {
  return linspace(Tensor::scalar(start, dtype), Tensor::scalar(stop, dtype), num);
}

Tensor eye(const Dim& rows, DType dtype) { return eye(rows, rows, {}, dtype); }

Tensor eye(const Dim& rows, const Dim& columns, const Shape& batch_shape, DType dtype) {
  Shape shape = batch_shape;
  shape.append(Shape{rows, columns});
  check_sizes("eye", "the shape", shape);
  return broadcast_to(one_hot(range(0, rows, 1, int64), columns, dtype), shape);
}

Tensor one_hot(const Tensor& indices, const Dim& depth, DType dtype, int axis) {
  return one_hot(indices, depth, one_scalar("one_hot", dtype), zero_scalar(dtype), axis);
}

Tensor one_hot(const Tensor& indices, const Dim& depth, const Tensor& on_value,
               const Tensor& off_value, int axis) {
  return dispatch(kOneHot, {as_indices("one_hot", indices), on_value, off_value}, {depth, axis});
}

}  // namespace ef
