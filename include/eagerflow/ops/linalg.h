// Decompositions and solvers, over the matrices in the last two axes.
#pragma once

#include "eagerflow/ops/reduce.h"

namespace ef {

/// The lower-triangular L with L L^T = x. Only the lower triangle of `x` is read. For a matrix that
/// is not positive definite, L's triangle is NaN.
Tensor cholesky(const Tensor& x);

/// Solves `matrix @ result = rhs`, or with `adjoint` the same for the matrix's transpose. Only one
/// triangle of `matrix` is read, and a zero on its diagonal gives Inf or NaN. Batch axes broadcast.
Tensor triangular_solve(const Tensor& matrix, const Tensor& rhs, bool lower = true,
                        bool adjoint = false);

/// Solves `L L^T result = rhs`, given the L that cholesky() made.
Tensor cholesky_solve(const Tensor& factor, const Tensor& rhs);

/// Solves `matrix @ result = rhs`. A singular matrix throws InvalidArgument. Batch axes broadcast.
Tensor solve(const Tensor& matrix, const Tensor& rhs, bool adjoint = false);
Tensor inv(const Tensor& x, bool adjoint = false);
/// The `result` that minimises |matrix @ result - rhs|^2 + l2_regularizer |result|^2, by the normal
/// equations. For a matrix that lacks full rank, multiply by its pinv() instead.
Tensor lstsq(const Tensor& matrix, const Tensor& rhs, double l2_regularizer = 0);
/// Singular values up to `cutoff` times the greatest count as zero.
Tensor pinv(const Tensor& x, const Tensor& cutoff = Tensor());
/// How many singular values exceed `tolerance`, as int32.
Tensor matrix_rank(const Tensor& x, const Tensor& tolerance = Tensor());

struct LogDeterminant {
  Tensor sign;
  Tensor log_magnitude;
};
LogDeterminant slogdet(const Tensor& x);
Tensor det(const Tensor& x);
/// The logarithm of the determinant of each positive definite matrix.
Tensor logdet(const Tensor& x);
/// The sum of each matrix's main diagonal.
Tensor trace(const Tensor& x);

struct Eigenpairs {
  /// In ascending order.
  Tensor values;
  /// One in each column.
  Tensor vectors;
};
/// Of symmetric matrices, of which only the lower triangle is read.
Eigenpairs eigh(const Tensor& x);
Tensor eigvalsh(const Tensor& x);

struct Qr {
  Tensor q;
  Tensor r;
};
/// With `full_matrices`, q is square.
Qr qr(const Tensor& x, bool full_matrices = false);

/// x = u diag(s) v^T, where s descends.
struct Svd {
  Tensor s;
  Tensor u;
  Tensor v;
};
/// With `full_matrices`, u and v are square.
Svd svd(const Tensor& x, bool full_matrices = false);
Tensor singular_values(const Tensor& x);

/// The p-norm, for a positive or infinite `order`, of the elements along `axes` as one vector.
Tensor norm(const Tensor& x, double order = 2, const Axes& axes = {}, bool keepdims = false);
/// The norm that the vector norm of order 1, 2 or infinity induces.
Tensor matrix_norm(const Tensor& x, double order, int row_axis = -2, int column_axis = -1,
                   bool keepdims = false);
/// Of the three-element vectors in the last axis.
Tensor cross(const Tensor& a, const Tensor& b);

}  // namespace ef
