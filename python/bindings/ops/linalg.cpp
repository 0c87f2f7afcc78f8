#include "eagerflow/ops/linalg.h"

#include "eagerflow/ops/special.h"
#include "operands.h"

namespace ef::python {

EF_BINDINGS(linalg) {
  def(m, "cholesky(input, name=None)",
      "The lower-triangular root of each positive definite matrix, and NaNs for any other.",
      &cholesky);
  def(m, "triangular_solve(~matrix, ~rhs, lower=True, adjoint=False, name=None)",
      "Solves `matrix @ result = rhs`, reading one triangle of `matrix`.", &triangular_solve);
  def(m, "cholesky_solve(~chol, ~rhs, name=None)",
      "Solves a positive definite system, given the `cholesky` of its matrix.", &cholesky_solve);
  def(m, "solve(~matrix, ~rhs, adjoint=False, name=None)", "Solves `matrix @ result = rhs`.",
      &solve);
  def(m, "inv(input, adjoint=False, name=None)", "The inverse of each matrix.", &inv);
  def(m, "det(input, name=None)", "The determinant of each matrix.", &det);
  def(m, "logdet(matrix, name=None)",
      "The logarithm of the determinant of each positive definite matrix.", &logdet);
  def(m, "trace(x, name=None)", "The sum of the main diagonal of each matrix.", &trace);
  def(m, "eigvalsh(tensor, name=None)", "The ascending eigenvalues of each symmetric matrix.",
      &eigvalsh);
  def(m, "eigh(tensor, name=None)",
      "The ascending eigenvalues of each symmetric matrix, and its eigenvectors as columns.",
      [](const Tensor& x) {
        const Eigenpairs pairs = eigh(x);
        return std::pair(pairs.values, pairs.vectors);
      });
  def(m, "svd(tensor, full_matrices=False, compute_uv=True, name=None)",
      "`s, u, v` with `tensor = u @ diag(s) @ transpose(v)`, or without `compute_uv` only `s`.",
      [](const Tensor& x, bool full_matrices, bool with_vectors) {
        if (!with_vectors) return Nest(singular_values(x));
        const Svd parts = svd(x, full_matrices);
        return Nest::tuple({parts.s, parts.u, parts.v});
      });
  def(m, "_qr(input, full_matrices)", "The factors of tf.linalg.qr.",
      [](const Tensor& x, bool full) {
        const Qr parts = qr(x, full);
        return std::pair(parts.q, parts.r);
      });
  def(m, "_slogdet(input)", "The results of tf.linalg.slogdet.", [](const Tensor& x) {
    const LogDeterminant parts = slogdet(x);
    return std::pair(parts.sign, parts.log_magnitude);
  });
  def(m, "_lstsq(~matrix, ~rhs, l2_regularizer)", "Least squares, by the normal equations.",
      &lstsq);
  def(m, "pinv(~a, ~rcond=None, ?validate_args=False, name=None)",
      "The pseudo-inverse. Singular values up to `rcond` times the greatest count as zero.", &pinv);
  def(m, "matrix_rank(~a, ~tol=None, ?validate_args=False, name=None)",
      "How many singular values exceed `tol`.", &matrix_rank);
  def(m, "vector_norm(x, order, axes, keepdims)", "The p-norm along some axes.", &norm);
  def(m, "matrix_norm(x, order, row_axis, column_axis, keepdims)", "An induced norm.",
      &matrix_norm);
  def(m, "cross(~a, ~b, name=None)", "The cross product along the last axis.", &cross);
}

EF_BINDINGS(special) {
  def(m, "igamma(~a, ~x, name=None)", "The lower regularised incomplete gamma function.", &igamma);
  def(m, "igammac(~a, ~x, name=None)", "The upper regularised incomplete gamma function.",
      &igammac);
  def(m, "lbeta(x, name=None)", "The logarithm of the beta function of the last axis.", &lbeta);
}

}  // namespace ef::python
