// Matrix products.
#pragma once

#include <span>
#include <string_view>

#include "eagerflow/core/tensor.h"

namespace ef {

/// The product of the matrices in the last two axes. The other axes broadcast, so a (batch, time,
/// in) tensor times an (in, out) matrix is one product, with no reshaping.
Tensor matmul(const Tensor& a, const Tensor& b, bool transpose_a = false, bool transpose_b = false);

/// The product of the matrices in the last two axes of `a` and the vectors in the last axis of `b`.
Tensor matvec(const Tensor& a, const Tensor& b, bool transpose_a = false);

/// Sums products over axis `a_axes[i]` of `a` and axis `b_axes[i]` of `b`, for every i. The result
/// has the other axes of `a`, then the other axes of `b`.
Tensor tensordot(const Tensor& a, const Tensor& b, const Shape& a_axes, const Shape& b_axes);
/// Sums over the last `axes` axes of `a` and the first `axes` axes of `b`.
Tensor tensordot(const Tensor& a, const Tensor& b, int64_t axes);

/// Einstein's summation, as in `einsum("bij,bjk->bik", {a, b})`. Operands are multiplied from left
/// to right. "..." stands for any axes that are left, which broadcast.
Tensor einsum(std::string_view equation, std::span<const Tensor> operands);
inline Tensor einsum(std::string_view equation, std::initializer_list<Tensor> operands) {
  return einsum(equation, std::span(operands.begin(), operands.size()));
}

}  // namespace ef
