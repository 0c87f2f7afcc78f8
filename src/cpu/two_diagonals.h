// Decompositions of a matrix that has only its diagonal and the one above it, or that and its
// mirror image. Elements are finite and of moderate size.
#pragma once

#include "cpu/row_loops.h"

namespace ef::cpu {

/// Vectors, as rows that are padded with zeros to whole cache lines. They start as unit vectors.
/// Null `data` means that they are not wanted.
using Basis = RowBlock<double>;

/// Each method leaves its values in d, in no order, and their vectors in the same order. False if
/// it does not converge.
struct TwoDiagonals {
  bool symmetric_eigen(Basis vectors) const;
  bool svd(Basis left, Basis right) const;

  int64_t n;
  double *d, *e;
};

/// svd() by divide and conquer. Elements up to `negligible` may be taken for zero.
void divide_and_conquer(const TwoDiagonals& matrix, double negligible, Basis left, Basis right);

}  // namespace ef::cpu
