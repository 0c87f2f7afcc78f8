#include "eagerflow/ops/matmul.h"

#include "cpu/matmul.h"
#include "eagerflow/ops/math.h"
#include "eagerflow/ops/reduce.h"
#include "eagerflow/ops/shape.h"
#include "ops/support.h"

namespace ef {
namespace {

// matmul. Attrs: transpose_a, transpose_b.

Shape matmul_batch_shape(const Shape& a, const Shape& b) {
  if (b.rank() == 2) return a.rank() == 2 ? Shape() : a.subshape(0, a.rank() - 2);
  return broadcast_shapes("matmul (batch axes)", a.subshape(0, a.rank() - 2),
                          b.subshape(0, b.rank() - 2));
}

void infer_matmul(Inputs inputs, const Attrs& attrs, OutputTypes& outputs) {
  check_same_dtype("matmul", inputs[0], inputs[1]);
  check_numeric("matmul", inputs[0]);
  const Shape& a = inputs[0].shape();
  const Shape& b = inputs[1].shape();
  if ((a.has_rank() && a.rank() < 2) || (b.has_rank() && b.rank() < 2)) {
    fail(
        "matmul: both operands need at least two axes: a is {} and b is {}. For a vector, use "
        "matvec.",
        a, b);
  }
  if (!a.has_rank() || !b.has_rank()) {
    outputs.emplace_back(inputs[0].dtype(), Shape::unknown_rank());
    return;
  }
  const bool transpose_a = attrs[0] != 0;
  const bool transpose_b = attrs[1] != 0;
  if (differ(a[transpose_a ? -2 : -1], b[transpose_b ? -1 : -2])) {
    fail("matmul: the inner sizes differ: a is {}{} and b is {}{}.", a,
         transpose_a ? ", to be transposed," : "", b, transpose_b ? ", to be transposed" : "");
  }
  Shape& shape = outputs.emplace_back(inputs[0].dtype(), matmul_batch_shape(a, b)).shape;
  shape.push_back(a[transpose_a ? -1 : -2]);
  shape.push_back(b[transpose_b ? -2 : -1]);
}

void matmul_kernel(const KernelCall& call) {
  cpu::batched_matmul(call.inputs[0], call.inputs[1], call.outputs[0], call.attrs[0] != 0,
                      call.attrs[1] != 0);
}

RowSplit split_matmul(const KernelCall& call) {
  const View& result = call.outputs[0];
  const bool transpose_a = call.attrs[0] != 0;
  if (result.rank() == 2) {
    if (!transpose_a) return {.possible = true, .shared_inputs = 0b10};
    return {.possible = call.attrs[1] == 0 && is_floating(result.dtype), .summed_outputs = 1};
  }
  const auto broadcasts = [&](const View& operand) -> uint32_t {
    return operand.rank() < result.rank() || operand.dim(0) != result.dim(0) ? 1 : 0;
  };
  return {.possible = true,
          .shared_inputs = broadcasts(call.inputs[0]) | broadcasts(call.inputs[1]) << 1};
}

Tensor sum_of_outer_products(const Tensor& a, const Tensor& b);

void matmul_gradient(Backward& backward) {
  const bool transpose_a = backward.attrs()[0] != 0;
  const bool transpose_b = backward.attrs()[1] != 0;
  const Tensor& a = backward.input(0);
  const Tensor& b = backward.input(1);
  const Tensor& grad = backward.grad();
  if (backward.needs(0)) {
    const Tensor full =
        transpose_a ? matmul(b, grad, transpose_b, true) : matmul(grad, b, false, !transpose_b);
    backward.set(0, sum_to(full, a.shape()));
  }
  if (!backward.needs(1)) return;
  if (b.rank() == 2 && !transpose_a) {
    backward.set(1, transpose_b ? sum_of_outer_products(grad, a) : sum_of_outer_products(a, grad));
  } else {
    const Tensor full =
        transpose_b ? matmul(grad, a, true, transpose_a) : matmul(a, grad, !transpose_a, false);
    backward.set(1, sum_to(full, b.shape()));
  }
}

constexpr Primitive kMatmul{.name = "matmul",
                            .infer = infer_matmul,
                            .kernel = matmul_kernel,
                            .gradient = matmul_gradient,
                            .saved_inputs = 0b11,
                            .split = split_matmul};

// A weight's gradient: the outer products of the vectors in two tensors' last axes, summed over all
// the other axes, which are the same in both. With no reshaping, a plan can split it along axis 0.

void infer_outer_sum(Inputs inputs, const Attrs& /*attrs*/, OutputTypes& outputs) {
  outputs.emplace_back(inputs[0].dtype(), Shape{inputs[0].dim(-1), inputs[1].dim(-1)});
}

void outer_sum_kernel(const KernelCall& call) {
  const View& a = call.inputs[0];
  const View& b = call.inputs[1];
  const int64_t rows = a.count(0, a.rank() - 1);
  const int64_t a_sizes[] = {rows, a.dim(-1)};
  const int64_t b_sizes[] = {rows, b.dim(-1)};
  cpu::batched_matmul({a.data, a.dtype, a_sizes}, {b.data, b.dtype, b_sizes}, call.outputs[0], true,
                      false);
}

void outer_sum_gradient(Backward& backward) {
  if (backward.needs(0)) backward.set(0, matmul(backward.input(1), backward.grad(), false, true));
  if (backward.needs(1)) backward.set(1, matmul(backward.input(0), backward.grad()));
}

constexpr Primitive kOuterSum{.name = "matmul_weight_gradient",
                              .infer = infer_outer_sum,
                              .kernel = outer_sum_kernel,
                              .gradient = outer_sum_gradient,
                              .saved_inputs = 0b11,
                              .split = split_by_rows<0, 1>};

Tensor sum_of_outer_products(const Tensor& a, const Tensor& b) {
  return dispatch(kOuterSum, {a, b});
}

/// The axes of one operand of tensordot.
struct DotAxes {
  DotAxes(const Tensor& x, const Shape& axes) {
    uint32_t seen = 0;
    for (int i = 0; i < axes.length(); ++i) {
      const int axis = normalize_axis("tensordot", axes.at(i).value(), x.rank());
      if ((seen >> axis & 1) != 0) fail("tensordot: the axes {} name axis {} twice.", axes, axis);
      seen |= 1U << axis;
      summed.push_back(axis);
      summed_sizes.push_back(x.dim(axis));
    }
    for (int axis = 0; axis < x.rank(); ++axis) {
      if ((seen >> axis & 1) != 0) continue;
      kept.push_back(axis);
      kept_sizes.push_back(x.dim(axis));
    }
  }
  Shape summed, summed_sizes, kept, kept_sizes;
};

Shape joined_axes(Shape first, const Shape& second) {
  first.append(second);
  return first;
}

bool is_identity_order(const Shape& order) {
  for (int i = 0; i < order.length(); ++i) {
    if (order.values()[i] != i) return false;
  }
  return true;
}

Tensor in_axis_order(const Tensor& x, const Shape& order) {
  return is_identity_order(order) ? x : transpose(x, order);
}

Tensor reshape_if_needed(const Tensor& x, const Shape& shape) {
  return x.shape().fully_known() && x.shape() == shape ? x : reshape(x, shape);
}

}  // namespace

Tensor matmul(const Tensor& a, const Tensor& b, bool transpose_a, bool transpose_b) {
  const DType dtype = a.dtype();
  if (item_size(dtype) < 4 && is_numeric(dtype) && b.dtype() == dtype) {
    const DType wide = is_floating(dtype) ? float32 : int32;
    return cast(matmul(cast(a, wide), cast(b, wide), transpose_a, transpose_b), dtype);
  }
  return dispatch(kMatmul, {a, b}, {int64_t{transpose_a}, int64_t{transpose_b}});
}

Tensor matvec(const Tensor& a, const Tensor& b, bool transpose_a) {
  return squeeze(matmul(a, expand_dims(b, -1), transpose_a), {-1});
}

Tensor tensordot(const Tensor& a, const Tensor& b, const Shape& a_axes, const Shape& b_axes) {
  if (a_axes.length() != b_axes.length()) {
    fail(ErrorKind::Value, "tensordot: the lists of axes differ in length: {} and {}.", a_axes,
         b_axes);
  }
  const DotAxes left(a, a_axes);
  const DotAxes right(b, b_axes);
  if (!compatible(left.summed_sizes, right.summed_sizes)) {
    fail("tensordot: axes {} of a {} and axes {} of b {} differ in size.", a_axes, a.shape(),
         b_axes, b.shape());
  }
  const Dim terms = left.summed_sizes.size();
  const Dim columns = right.kept_sizes.size();
  // The kept axes of `a` stay apart, so that a plan can still split the product by rows.
  const Shape rows = left.kept.length() > 0 ? left.kept_sizes : Shape{1};
  const Tensor left_matrix = reshape_if_needed(
      in_axis_order(a, joined_axes(left.kept, left.summed)),
      rows.length() < kMaxRank ? joined_axes(rows, {terms}) : Shape{rows.size(), terms});
  const bool transposed = is_identity_order(joined_axes(right.kept, right.summed));
  const Tensor right_matrix =
      transposed ? reshape_if_needed(b, {columns, terms})
                 : reshape_if_needed(in_axis_order(b, joined_axes(right.summed, right.kept)),
                                     {terms, columns});
  return reshape_if_needed(matmul(left_matrix, right_matrix, false, transposed),
                           joined_axes(left.kept_sizes, right.kept_sizes));
}

Tensor tensordot(const Tensor& a, const Tensor& b, int64_t axes) {
  if (axes < 0 || axes > a.rank() || axes > b.rank()) {
    fail(ErrorKind::Value, "tensordot: cannot sum over {} axes of a {} and b {}.", axes, a.shape(),
         b.shape());
  }
  Shape a_axes;
  Shape b_axes;
  for (int64_t i = 0; i < axes; ++i) {
    a_axes.push_back(i - axes);
    b_axes.push_back(i);
  }
  return tensordot(a, b, a_axes, b_axes);
}

}  // namespace ef
