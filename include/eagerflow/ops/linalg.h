// Decompositions and solvers, over the matrices in the last two axes.
#pragma once

#include "eagerflow/core/tensor.h"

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

}  // namespace ef
