// The reductions that are primitives. Their kernels take float32, float64, int32 and int64.
#include "eagerflow/ops/reduce.h"

#include <bit>
#include <limits>

#include "cpu/reduce.h"
#include "eagerflow/ops/math.h"
#include "eagerflow/ops/shape.h"
#include "ops/support.h"

namespace ef {
namespace {

using cpu::Reducer;

// A reduction's attrs are: the axes; the number of leading axes that vanish if they are reduced,
// while later ones stay with size 1; and for a mean, the size of axis 0, which a split would hide.
// So that they do not depend on the rank, axis a is bit a of the first, or bit kFromEnd + a if it
// is negative.
constexpr int kFromEnd = 2 * kMaxRank;
constexpr int64_t kEveryAxis = -1;

void check_reduced_axis(std::string_view op, int64_t axis, int rank) {
  if (axis >= -rank && axis < rank) return;
  fail("{}: axis {} is out of range for a tensor of rank {}.", op, axis, rank);
}

int64_t encode_axes(std::string_view op, const Axes& axes, const Shape& shape) {
  if (shape.has_rank()) return axes.mask(op, shape.rank());
  if (axes.is_all()) return kEveryAxis;
  int64_t bits = 0;
  for (int64_t axis : axes.list()) {
    check_reduced_axis(op, axis, kMaxRank);
    bits |= int64_t{1} << (axis < 0 ? kFromEnd + axis : axis);
  }
  return bits;
}

uint32_t reduced_axes(const Attrs& attrs, int rank) {
  const int64_t bits = attrs[0];
  if (bits == kEveryAxis) return (1U << rank) - 1;
  if (bits >> rank == 0) return bits;
  Shape list;
  for (int bit = 0; bit < kFromEnd; ++bit) {
    if ((bits >> bit) & 1) list.push_back(bit < kMaxRank ? bit : bit - kFromEnd);
  }
  return Axes(list.values()).mask("reduce", rank);
}

Shape reduced_shape(const Shape& shape, uint32_t mask, int64_t vanishing) {
  Shape result;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (!((mask >> axis) & 1)) {
      result.push_back(shape.at(axis));
    } else if (axis >= vanishing) {
      result.push_back(1);
    }
  }
  return result;
}

void infer_reduction(Inputs inputs, const Attrs& attrs, OutputTypes& outputs) {
  const Tensor& x = inputs[0];
  if (x.shape().has_rank()) {
    outputs.emplace_back(x.dtype(),
                         reduced_shape(x.shape(), reduced_axes(attrs, x.rank()), attrs[1]));
  } else {
    const bool scalar = attrs[0] == kEveryAxis && attrs[1] > 0;
    outputs.emplace_back(x.dtype(), scalar ? Shape() : Shape::unknown_rank());
  }
}

template <Reducer R>
void run_reduction(const KernelCall& call) {
  const View& x = call.inputs[0];
  cpu::reduce(R, x, reduced_axes(call.attrs, x.rank()), call.outputs[0].data);
}

int64_t reduced_count(std::span<const int64_t> sizes, uint32_t mask) {
  int64_t count = 1;
  for (; mask != 0; mask &= mask - 1) count *= sizes[std::countr_zero(mask)];
  return count;
}

void run_mean(const KernelCall& call) {
  run_reduction<Reducer::Sum>(call);
  const View& x = call.inputs[0];
  const View& out = call.outputs[0];
  const uint32_t mask = reduced_axes(call.attrs, x.rank());
  int64_t count = reduced_count(x.sizes, mask & ~1U);
  if (mask & 1) count *= call.attrs.length() > 2 ? call.attrs[2] : x.dim(0);
  cpu::visit_reducible(x.dtype, [&]<class T>(T) {
    if (std::is_integral_v<T> && count == 0) return;
    for (T& total : std::span(out.as<T>(), out.count())) total /= static_cast<T>(count);
  });
}

/// `Additive`: the parts' results add up to the whole's, so even axis 0 may be both split and
/// reduced.
template <bool Additive>
RowSplit split_reduction(const KernelCall& call) {
  const View& x = call.inputs[0];
  if (x.rank() == 0) return {};
  const uint32_t mask = reduced_axes(call.attrs, x.rank());
  if (!(mask & 1)) return {.possible = true};
  // Tiles are added up one after another, which rounds more than the kernel's tree of blocks.
  constexpr int64_t kLongestTiledSum = 1 << 23;
  const bool is_short = reduced_count(x.sizes, mask) <= kLongestTiledSum;
  return {.possible = Additive && is_floating(x.dtype) && is_short, .summed_outputs = 1};
}

RowSplit split_mean(const KernelCall& call) {
  return call.attrs.length() > 2 ? split_reduction<true>(call) : split_reduction<false>(call);
}

/// What the gradient rules share.
struct ReducedAxes {
  explicit ReducedAxes(const Backward& b)
      : shape(b.input_shape(0)), mask(reduced_axes(b.attrs(), shape.rank())) {}

  /// A tensor of the output's shape, made to broadcast against the input.
  Tensor aligned(const Tensor& y) const {
    const bool only_leading = (mask & (mask + 1)) == 0;
    return only_leading || y.rank() == shape.rank() ? y : reshape(y, reduced_shape(shape, mask, 0));
  }
  Tensor total(const Tensor& x) const { return sum_to(x, reduced_shape(shape, mask, 0)); }

  const Shape& shape;
  uint32_t mask;
};

void sum_gradient(Backward& b) {
  const ReducedAxes axes(b);
  b.set(0, broadcast_to(axes.aligned(b.grad()), axes.shape));
}

void mean_gradient(Backward& b) {
  const ReducedAxes axes(b);
  const double share = 1.0 / static_cast<double>(reduced_count(axes.shape.values(), axes.mask));
  b.set(0, broadcast_to(axes.aligned(b.grad()) * share, axes.shape));
}

/// Elements that tie share the gradient equally.
void extreme_gradient(Backward& b) {
  const ReducedAxes axes(b);
  const Tensor chosen = cast(equal(b.input(0), axes.aligned(b.output())), b.grad().dtype());
  b.set(0, chosen * (axes.aligned(b.grad()) / axes.total(chosen)));
}

/// The product of all the other elements, formed without dividing, since elements may be zero.
void product_gradient(Backward& b) {
  const ReducedAxes axes(b);
  Tensor others = axes.aligned(b.grad());
  Tensor partial = b.input(0);
  for (int axis = 0; axis < axes.shape.rank(); ++axis) {
    if (!((axes.mask >> axis) & 1)) continue;
    others = others * cumprod(partial, axis, true) * cumprod(partial, axis, true, true);
    partial = reduce_prod(partial, axis, true);
  }
  b.set(0, others);
}

constexpr Primitive kReduceSum{
    .name = "reduce_sum",
    .infer = infer_reduction,
    .kernel = run_reduction<Reducer::Sum>,
    .gradient = sum_gradient,
    .split = split_reduction<true>,
};

constexpr Primitive kReduceMean{
    .name = "reduce_mean",
    .infer = infer_reduction,
    .kernel = run_mean,
    .gradient = mean_gradient,
    .split = split_mean,
};

template <Reducer R>
constexpr Primitive nonlinear_reduction(std::string_view name) {
  return {
      .name = name,
      .infer = infer_reduction,
      .kernel = run_reduction<R>,
      .gradient = R == Reducer::Product ? product_gradient : extreme_gradient,
      .saved_inputs = 1,
      .saved_outputs = R != Reducer::Product,
      .split = split_reduction<false>,
  };
}
constexpr Primitive kReduceProd = nonlinear_reduction<Reducer::Product>("reduce_prod");
constexpr Primitive kReduceMax = nonlinear_reduction<Reducer::Max>("reduce_max");
constexpr Primitive kReduceMin = nonlinear_reduction<Reducer::Min>("reduce_min");

/// For ops along the axis attrs[0].
RowSplit split_across_axis(const KernelCall& call) {
  return {.possible = call.attrs[0] != 0 && call.attrs[0] != -call.inputs[0].rank()};
}

int axis_of_call(const KernelCall& call) {
  return static_cast<int>(call.attrs[0] < 0 ? call.attrs[0] + call.inputs[0].rank()
                                            : call.attrs[0]);
}

/// attrs: the axis, and Reducer::Max or Min.
constexpr Primitive kFindExtreme{
    .name = "find_extreme",
    .infer =
        [](Inputs inputs, const Attrs& attrs, OutputTypes& outputs) {
          const std::string_view op = attrs.as<Reducer>(1) == Reducer::Max ? "argmax" : "argmin";
          const Shape& shape = inputs[0].shape();
          if (!shape.has_rank()) return outputs.push_back({int64, shape});
          const uint32_t mask = Axes(attrs[0]).mask(op, shape.rank());
          if (shape.at(std::countr_zero(mask)) == 0) {
            fail("{}: axis {} of the shape {} is empty.", op, attrs[0], shape);
          }
          outputs.emplace_back(int64, reduced_shape(shape, mask, kMaxRank));
        },
    .kernel =
        [](const KernelCall& call) {
          cpu::find_extreme(call.attrs.as<Reducer>(1), call.inputs[0], axis_of_call(call),
                            call.outputs[0].as<int64_t>());
        },
    .split = split_across_axis,
};

void cumsum_gradient(Backward& b) {
  b.set(0, cumsum(b.grad(), b.attrs()[0], b.attrs()[1] != 0, b.attrs()[2] == 0));
}

/// Dividing an element out of the products fails for a zero. Only a line's first zero has a
/// gradient, and that comes from the products with a one in its place.
void cumprod_gradient(Backward& b) {
  const int64_t axis = b.attrs()[0];
  const bool exclusive = b.attrs()[1] != 0;
  const bool reverse = b.attrs()[2] != 0;
  const Tensor& x = b.input(0);
  const auto pulled_back = [&](const Tensor& products) {
    return cumsum(b.grad() * products, axis, exclusive, !reverse);
  };
  const Tensor zero = equal(x, 0);
  const Tensor first_zero = zero & equal(cumsum(cast(zero, int32), axis, true, reverse), 0);
  const Tensor without = cumprod(where(first_zero, 1, x), axis, exclusive, reverse);
  b.set(0, where(first_zero, pulled_back(without), divide_no_nan(pulled_back(b.output()), x)));
}

/// attrs: the axis, exclusive, reverse.
template <Reducer R>
constexpr Primitive kScan{
    .name = R == Reducer::Sum ? "cumsum" : "cumprod",
    .infer =
        [](Inputs inputs, const Attrs& attrs, OutputTypes& outputs) {
          const Tensor& x = inputs[0];
          const std::string_view op = R == Reducer::Sum ? "cumsum" : "cumprod";
          if (x.shape().has_rank()) check_reduced_axis(op, attrs[0], x.rank());
          outputs.push_back(x.type());
        },
    .kernel =
        [](const KernelCall& call) {
          cpu::scan(R, call.inputs[0], axis_of_call(call), call.attrs[1] != 0, call.attrs[2] != 0,
                    call.outputs[0].data);
        },
    .gradient = R == Reducer::Sum ? cumsum_gradient : cumprod_gradient,
    .saved_inputs = R == Reducer::Product,
    .saved_outputs = R == Reducer::Product,
    .split = split_across_axis,
};

/// The kernels' dtype that holds the values of `dtype`, or for uint64 their bits.
DType reducible_dtype(DType dtype) {
  if (is_floating(dtype)) return dtype == float64 ? float64 : float32;
  return item_size(dtype) < 4 || dtype == int32 ? int32 : int64;
}

Tensor dispatch_reduction(const Primitive& primitive, const Tensor& x, const Attrs& attrs) {
  check_numeric(primitive.name, x);
  const DType wide = reducible_dtype(x.dtype());
  if (wide == x.dtype()) return dispatch(primitive, Inputs(&x, 1), attrs);
  return cast(dispatch(primitive, {cast(x, wide)}, attrs), x.dtype());
}

Attrs reduction_attrs(std::string_view op, const Tensor& x, const Axes& axes, bool keepdims) {
  return {encode_axes(op, axes, x.shape()), keepdims ? 0 : kMaxRank};
}

/// Flipping the top bit turns the order of uint64 into that of int64, and back.
Tensor flip_top_bit(const Tensor& bits) { return bits ^ std::numeric_limits<int64_t>::min(); }

Tensor in_reducible_order(const Tensor& x) {
  const Tensor wide = cast(x, reducible_dtype(x.dtype()));
  return x.dtype() == uint64 ? flip_top_bit(wide) : wide;
}

Tensor reduce_extreme(const Primitive& primitive, const Tensor& x, const Axes& axes,
                      bool keepdims) {
  check_numeric(primitive.name, x);
  const Tensor result = dispatch(primitive, {in_reducible_order(x)},
                                 reduction_attrs(primitive.name, x, axes, keepdims));
  if (x.dtype() == uint64) return cast(flip_top_bit(result), uint64);
  // The extreme of no elements is the wide dtype's, which has to become the narrow one's.
  return is_integer(x.dtype()) ? saturate_cast(result, x.dtype()) : cast(result, x.dtype());
}

Tensor extreme_position(std::string_view op, Reducer reducer, const Tensor& x, int64_t axis,
                        DType output_type) {
  check_dtype(op, x.dtype(), kNumericTypes | kBoolType);
  check_dtype(op, output_type, kIndexTypes | dtype_bit(int16) | dtype_bit(uint16));
  const Tensor positions =
      dispatch(kFindExtreme, {in_reducible_order(x)}, {axis, enum_attr(reducer)});
  const int bits = 8 * static_cast<int>(item_size(output_type)) - (output_type == uint16 ? 0 : 1);
  if (x.shape().has_rank() && (x.dim(static_cast<int>(axis)).value_or(1) - 1) >> bits > 0) {
    fail("{}: positions along axis {} of {} do not fit in {}. Ask for int64.", op, axis, x.shape(),
         output_type);
  }
  return cast(positions, output_type);
}

}  // namespace

Axes Axes::range(int begin, int end) {
  Shape list;
  for (int axis = begin; axis < end; ++axis) list.push_back(axis);
  return list.values();
}

uint32_t Axes::mask(std::string_view op, int rank) const {
  if (all_) return (1U << rank) - 1;
  uint32_t bits = 0;
  for (int64_t axis : list()) {
    check_reduced_axis(op, axis, rank);
    const uint32_t bit = 1U << (axis < 0 ? axis + rank : axis);
    if (bits & bit) fail("{}: the axes {} name one axis twice.", op, list_);
    bits |= bit;
  }
  return bits;
}

Tensor reduce_sum(const Tensor& x, const Axes& axes, bool keepdims) {
  return dispatch_reduction(kReduceSum, x, reduction_attrs("reduce_sum", x, axes, keepdims));
}

Tensor reduce_mean(const Tensor& x, const Axes& axes, bool keepdims) {
  Attrs attrs = reduction_attrs("reduce_mean", x, axes, keepdims);
  if (x.shape().has_rank() && (attrs[0] & 1)) attrs.push_back(x.dim(0));
  if (!is_integer(x.dtype())) return dispatch_reduction(kReduceMean, x, attrs);
  return cast(dispatch(kReduceMean, {cast(x, int64)}, attrs), x.dtype());
}

Tensor reduce_prod(const Tensor& x, const Axes& axes, bool keepdims) {
  return dispatch_reduction(kReduceProd, x, reduction_attrs("reduce_prod", x, axes, keepdims));
}

Tensor reduce_max(const Tensor& x, const Axes& axes, bool keepdims) {
  return reduce_extreme(kReduceMax, x, axes, keepdims);
}

Tensor reduce_min(const Tensor& x, const Axes& axes, bool keepdims) {
  return reduce_extreme(kReduceMin, x, axes, keepdims);
}

Tensor sum_to(const Tensor& x, const Shape& shape) {
  const Shape& from = x.shape();
  const int leading = from.rank() - shape.rank();
  if (leading < 0) fail("sum_to: the shape {} does not broadcast to {}.", shape, from);
  int64_t mask = (int64_t{1} << leading) - 1;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const int64_t size = shape.values()[axis];
    if (size == from.values()[leading + axis]) continue;
    if (size == 1) {
      mask |= int64_t{1} << (leading + axis);
    } else if (differ(shape.at(axis), from.at(leading + axis))) {
      fail("sum_to: the shape {} does not broadcast to {}.", shape, from);
    }
  }
  return mask == 0 ? x : dispatch_reduction(kReduceSum, x, {mask, leading});
}

Tensor argmax(const Tensor& x, int64_t axis, DType output_type) {
  return extreme_position("argmax", Reducer::Max, x, axis, output_type);
}

Tensor argmin(const Tensor& x, int64_t axis, DType output_type) {
  return extreme_position("argmin", Reducer::Min, x, axis, output_type);
}

Tensor cumsum(const Tensor& x, int64_t axis, bool exclusive, bool reverse) {
  return dispatch_reduction(kScan<Reducer::Sum>, x, {axis, exclusive, reverse});
}

Tensor cumprod(const Tensor& x, int64_t axis, bool exclusive, bool reverse) {
  return dispatch_reduction(kScan<Reducer::Product>, x, {axis, exclusive, reverse});
}

}  // namespace ef
