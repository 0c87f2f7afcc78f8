#include "eagerflow/ops/matmul.h"

#include "bindings.h"
#include "core/fail.h"
#include "eagerflow/ops/math.h"

namespace ef::python {
namespace {

/// With no complex dtypes, an adjoint is a transpose.
bool transposed_or_adjoint(std::string_view op, char operand, bool transpose, bool adjoint) {
  if (transpose && adjoint) {
    fail(ErrorKind::Value, "{0}: give only one of transpose_{1} and adjoint_{1}.", op, operand);
  }
  return transpose || adjoint;
}

Tensor matmul_as_tensorflow(const Tensor& a, const Tensor& b, bool transpose_a, bool transpose_b,
                            bool adjoint_a, bool adjoint_b, std::optional<DType> output_type) {
  transpose_a = transposed_or_adjoint("matmul", 'a', transpose_a, adjoint_a);
  transpose_b = transposed_or_adjoint("matmul", 'b', transpose_b, adjoint_b);
  if (!output_type) return matmul(a, b, transpose_a, transpose_b);
  return matmul(cast(a, *output_type), cast(b, *output_type), transpose_a, transpose_b);
}

Tensor matvec_as_tensorflow(const Tensor& a, const Tensor& b, bool transpose_a, bool adjoint_a) {
  return matvec(a, b, transposed_or_adjoint("matvec", 'a', transpose_a, adjoint_a));
}

Tensor tensordot_as_tensorflow(const Tensor& a, const Tensor& b, nb::handle axes) {
  if (!PyList_Check(axes.ptr()) && !PyTuple_Check(axes.ptr())) {
    const Tensor count = to_tensor(axes);
    if (count.rank() == 0) return tensordot(a, b, count.element_as_dim().value());
  }
  const std::vector<Shape> lists = Convert<std::vector<Shape>>::from(axes);
  if (lists.size() != 2) {
    fail(ErrorKind::Value, "tensordot: axes must be an integer or a pair of lists, but is {}.",
         nb::repr(axes).c_str());
  }
  return tensordot(a, b, lists[0], lists[1]);
}

}  // namespace

EF_BINDINGS(matmul) {
  def(m,
      "matmul(~a, ~b, transpose_a=False, transpose_b=False, adjoint_a=False, adjoint_b=False, "
      "?a_is_sparse=False, ?b_is_sparse=False, output_type=None, ?grad_a=False, ?grad_b=False, "
      "name=None)",
      "The product of the matrices in the last two axes. The other axes broadcast.",
      &matmul_as_tensorflow);
  def(m,
      "matvec(~a, ~b, transpose_a=False, adjoint_a=False, ?a_is_sparse=False, ?b_is_sparse=False, "
      "name=None)",
      "The product of the matrices in `a` and the vectors in `b`. The other axes broadcast.",
      &matvec_as_tensorflow);
  def(m, "tensordot(~a, ~b, axes, name=None)",
      "Sums products over a pair of lists of axes, or over the last `axes` axes of `a` and the "
      "first of `b`.",
      &tensordot_as_tensorflow);
  def(m, "einsum(equation, *inputs, ?optimize='greedy', name=None)",
      "Einstein's summation, as in `einsum('bij,bjk->bik', a, b)`.",
      [](std::string_view equation, std::span<const Tensor> inputs) {
        return einsum(equation, inputs);
      });
}

}  // namespace ef::python
