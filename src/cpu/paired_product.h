// float32 matrix products with fewer multiplications, for processors whose adders would otherwise
// stand idle beside their multipliers. Two terms of a sum take one multiplication, by the identity
//
//   a0 b0 + a1 b1 = (a0 + b1) (a1 + b0) - a0 a1 - b0 b1
//
// whose last two products are shared by a whole row and a whole column (Winograd, 1968). Pairing
// two terms in three loads the adders and the multipliers equally.
//
// The identity is accurate only if a and b are of one size, so each row of a and each column of b
// is copied and scaled by a power of two to a norm near 1. An element's error is then proportional
// to the product of those two norms. No other row or column affects it, and one of zeros gives
// zeros. Infinities and NaNs would spread, so operands that have any are left to gemm().
//
// A small element beside a large one in the same row loses digits, and a sum that is exactly zero
// comes out as noise. So this is only for operands known to be of one scale, never for a user's.
#pragma once

#include "cpu/gemm.h"
#include "cpu/lookahead.h"

namespace ef::cpu {

/// Whether this processor gains from pairing, if m rows in all meet the same b. The rest of this
/// file requires it.
bool pairing_pays(GemmSize size);

/// Rows of a left operand or columns of a right one, scaled, with the depth padded to triples.
struct PairedOperand {
  float* values;
  /// For each row or column: minus the sum of its pairs' products, and what undoes its scaling.
  float* corrections;
  float* norms;
};

/// A right operand that is prepared once, for many products. `b` must outlive it.
class PairedMatrix {
 public:
  /// `b` is k by n.
  PairedMatrix(int64_t k, int64_t n, Matrix<float> b);

  /// c = a * b, on this thread, where a is m by k with contiguous rows.
  void multiply(int64_t m, Matrix<float> a, Product<float> c, Lookahead* lookahead = nullptr) const;

 private:
  int64_t k_, n_;
  Matrix<float> b_;
  Scratch<float> memory_;
  PairedOperand columns_;
  bool finite_ = true;
};

/// gemm(), where a has contiguous columns and b has contiguous rows: a weight's gradient.
void paired_gemm(GemmSize size, Matrix<float> a, Matrix<float> b, Product<float> c);

}  // namespace ef::cpu
