// Decompositions of one row-major float64 matrix that is not empty. Results that cannot be found,
// because an element is not finite, are NaN.
#pragma once

#include <cstdint>

namespace ef::cpu {

/// Reads the lower triangle. The values ascend. `vectors` may be null.
void symmetric_eigen(const double* matrix, int64_t n, double* values, double* vectors);
/// `q` is (rows, inner) and `r` is (inner, columns), where `inner` is `rows` or the lesser size.
void qr(const double* matrix, int64_t rows, int64_t columns, int64_t inner, double* q, double* r);
/// The values descend. `u` and `v` are square if `full`, and may both be null.
void svd(const double* matrix, int64_t rows, int64_t columns, bool full, double* values, double* u,
         double* v);

}  // namespace ef::cpu
