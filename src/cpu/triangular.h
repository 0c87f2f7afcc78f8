// Triangular factors and solves of one row-major matrix. T is float or double.
#pragma once

#include <cstdint>

namespace ef::cpu {

/// `factor` gets the lower-triangular root of `matrix`, or NaNs there if it has none.
template <class T>
void cholesky(const T* matrix, int64_t size, T* factor);

/// Overwrites `rhs`, of `size` rows, with the solution for one triangle of `matrix`, or for the
/// transpose of that.
template <class T>
void triangular_solve(const T* matrix, int64_t size, bool lower, bool transposed, T* rhs,
                      int64_t columns);

/// Solves the (n, n) system for `columns` right-hand sides. False if it is singular.
bool solve(const double* matrix, int64_t n, const double* rhs, int64_t columns, double* out);
void log_determinant(const double* matrix, int64_t n, double& sign, double& log_magnitude);

}  // namespace ef::cpu
