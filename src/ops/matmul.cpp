#include "eagerflow/ops/matmul.h"

#include <algorithm>
#include <cstring>

#include "cpu/gemm.h"
#include "cpu/matmul.h"
#include "eagerflow/ops/math.h"
#include "eagerflow/ops/normalization.h"
#include "eagerflow/ops/reduce.h"
#include "eagerflow/ops/shape.h"
#include "eagerflow/runtime/context.h"
#include "ops/affine.h"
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

/// Splitting such a product's operands divides its sum.
bool sums_over_rows(const KernelCall& call) {
  return call.outputs[0].rank() == 2 && call.attrs[0] != 0;
}

void matmul_kernel(const KernelCall& call) {
  cpu::batched_matmul(call.inputs[0], call.inputs[1], call.outputs[0],
                      {.transpose_a = call.attrs[0] != 0,
                       .transpose_b = call.attrs[1] != 0,
                       .accumulate = call.continues && sums_over_rows(call),
                       .kept_b = call.memo,
                       .has_kept_b = call.continues});
}

/// How many indices of axis 0 hold `wanted` rows of matrices.
int64_t leading_rows_for(const View& matrices, int64_t wanted) {
  const int64_t rows_each = matrices.count(1, matrices.rank() - 1);
  return rows_each > 0 ? (wanted + rows_each - 1) / rows_each : 1;
}

/// A few tiles' worth. A part that transposes its weights, or sums a gradient of their size, needs
/// more rows to make up for that.
constexpr int64_t kFewestRows = 24;
constexpr int64_t kFewestRowsWithSetUp = 64;

RowSplit split_outer_sum(const KernelCall& call) {
  return {.possible = is_floating(call.outputs[0].dtype),
          .summed_outputs = 1,
          .min_rows = leading_rows_for(call.inputs[0], kFewestRowsWithSetUp),
          .adds_to_sums = true};
}

int64_t bytes_of_kept_weights(const KernelCall& call) {
  const View& weights = call.inputs[1];
  if (call.attrs[0] != 0 || weights.rank() != 2 || !is_floating(weights.dtype)) return 0;
  return cpu::kept_copy_size(call.inputs[0].dim(-1), call.outputs[0].dim(-1)) *
         item_size(weights.dtype);
}

RowSplit split_matmul(const KernelCall& call) {
  const View& result = call.outputs[0];
  const bool transpose_b = call.attrs[1] != 0;
  if (sums_over_rows(call)) {
    return transpose_b ? RowSplit() : split_outer_sum(call);
  }
  const auto is_shared = [&](const View& operand) {
    return operand.rank() < result.rank() || operand.dim(0) != result.dim(0);
  };
  const bool a_shared = is_shared(call.inputs[0]);
  const bool b_shared = result.rank() == 2 || is_shared(call.inputs[1]);
  const int64_t wanted = transpose_b ? kFewestRowsWithSetUp : kFewestRows;
  return {.possible = true,
          .shared_inputs = (a_shared ? 0b01U : 0U) | (b_shared ? 0b10U : 0U),
          .min_rows = b_shared ? leading_rows_for(result, wanted) : 1,
          .memo_bytes = bytes_of_kept_weights(call)};
}

Tensor sum_of_outer_products(const Tensor& a, const Tensor& b);

void matmul_gradient(Backward& backward) {
  const bool transpose_a = backward.attrs()[0] != 0;
  const bool transpose_b = backward.attrs()[1] != 0;
  const Tensor& a = backward.input(0);
  const Tensor& b = backward.input(1);
  const Tensor& grad = backward.grad();
  if (backward.needs(0)) {
    Tensor full =
        transpose_a ? matmul(b, grad, transpose_b, true) : matmul(grad, b, false, !transpose_b);
    backward.set(0, full.shape() == a.shape() ? std::move(full) : sum_to(full, a.shape()));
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
  cpu::batched_matmul({a.data, a.dtype, a_sizes}, {b.data, b.dtype, b_sizes}, call.outputs[0],
                      {.transpose_a = true, .accumulate = call.continues});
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
                              .split = split_outer_sum};

Tensor sum_of_outer_products(const Tensor& a, const Tensor& b) {
  return dispatch(kOuterSum, {a, b});
}

// A small product of two matrices, and its bias. Recording an op costs more than such arithmetic,
// so they are one. Large ones stay apart, since a plan fuses the addition with what follows it.

bool is_small_affine(const Tensor& x, const Tensor& weights, const Tensor& bias) {
  constexpr int64_t kMostElements = 2048;
  if (current_graph() || x.is_symbolic() || weights.is_symbolic() || bias.is_symbolic())
    return false;
  const DType dtype = x.dtype();
  const auto in = x.shape().values();
  const auto by = weights.shape().values();
  const auto plus = bias.shape().values();
  return (dtype == float32 || dtype == float64) && weights.dtype() == dtype &&
         bias.dtype() == dtype && in.size() == 2 && by.size() == 2 && plus.size() == 1 &&
         in[1] == by[0] && by[1] == plus[0] && in[1] > 0 && in[1] <= kMostElements &&
         std::max({in[0], by[1]}) <= kMostElements &&
         std::max({in[0] * in[1], in[0] * by[1], by[0] * by[1] / 2}) <= kMostElements;
}

void affine_kernel(const KernelCall& call) {
  const View& result = call.outputs[0];
  const cpu::GemmSize size{result.dim(0), result.dim(1), call.inputs[0].dim(1)};
  visit_float(result.dtype, [&]<class T>(T) {
    T* sums = result.as<T>();
    std::memcpy(sums, call.inputs[2].data, size.n * sizeof(T));
    for (int64_t rows = 1; rows < size.m; rows *= 2) {
      std::memcpy(sums + rows * size.n, sums, std::min(rows, size.m - rows) * size.n * sizeof(T));
    }
    cpu::gemm<T>(size, {call.inputs[0].as<T>(), size.k}, {call.inputs[1].as<T>(), size.n},
                 {sums, size.n, true});
  });
}

void affine_gradient(Backward& backward) {
  if (backward.needs(2)) backward.set(2, sum_to(backward.grad(), backward.input_shape(2)));
  matmul_gradient(backward);
}

/// Its attrs are matmul's, and zero.
constexpr Primitive kAffine{
    .name = "matmul_and_bias",
    .infer =
        [](Inputs inputs, const Attrs& /*attrs*/, OutputTypes& outputs) {
          const int64_t sizes[] = {inputs[0].shape().values()[0], inputs[2].shape().values()[0]};
          outputs.emplace_back(inputs[0].dtype(), Shape(sizes));
        },
    .kernel = affine_kernel,
    .gradient = affine_gradient,
    .saved_inputs = 0b011,
    .split = split_by_rows<0b110>};

}  // namespace

Tensor affine(const Tensor& x, const Tensor& weights, const Tensor& bias) {
  if (!is_small_affine(x, weights, bias)) return bias_add(matmul(x, weights), bias);
  return dispatch(kAffine, {x, weights, bias}, {0, 0});
}

Tensor matmul(const Tensor& a, const Tensor& b, bool transpose_a, bool transpose_b) {
  const DType dtype = a.dtype();
  if (item_size(dtype) < 4 && is_numeric(dtype) && b.dtype() == dtype) {
    const DType wide = is_floating(dtype) ? float32 : int32;
    return cast(matmul(cast(a, wide), cast(b, wide), transpose_a, transpose_b), dtype);
  }
  return dispatch(kMatmul, {a, b}, {int64_t{transpose_a}, int64_t{transpose_b}});
}

Tensor matvec(const Tensor& a, const Tensor& b, bool transpose_a) {
  if (b.shape() == Shape()) fail("matvec: b needs at least one axis, but is a scalar.");
  return squeeze(matmul(a, expand_dims(b, -1), transpose_a), {-1});
}

}  // namespace ef
