// The matrix products of a recurrent sequence, each by the kernel that suits its sizes.
#pragma once

#include <optional>
#include <type_traits>

#include "cpu/gemm.h"
#include "cpu/paired_product.h"
#include "cpu/recurrent_cells.h"

namespace ef::cpu {

/// A right operand, in the form that suits the rows that it will meet.
template <class T>
class ReusedMatrix {
 public:
  /// `size.m` counts the rows of all products.
  ReusedMatrix(GemmSize size, Matrix<T> b, bool may_pair) : k_(size.k), n_(size.n), b_(b) {
    if constexpr (std::is_same_v<T, float>) {
      if (may_pair && pairing_pays(size)) paired_.emplace(k_, n_, b);
    }
    if (!paired_ && size.m >= kRowsWorthPacking) packed_.emplace(k_, n_, b);
  }

  /// Whether multiply() works through a Lookahead.
  bool looks_ahead() const { return paired_.has_value(); }

  void multiply(int64_t m, PitchedRows<T> a, PitchedRows<T> c, bool accumulate = false,
                Lookahead* lookahead = nullptr) const {
    const Product<T> product{c.data, c.pitch, accumulate};
    if constexpr (std::is_same_v<T, float>) {
      if (paired_) return paired_->multiply(m, {a.data, a.pitch}, product, lookahead);
    }
    if (packed_) return packed_->multiply(m, {a.data, a.pitch}, product);
    gemm<T>({m, n_, k_}, {a.data, a.pitch}, b_, product);
  }

 private:
  static constexpr int64_t kRowsWorthPacking = 8;

  int64_t k_, n_;
  Matrix<T> b_;
  std::optional<PairedMatrix> paired_;
  std::optional<PackedMatrix<T>> packed_;
};

/// The product that gives a weight's gradient: `sources` are transposed.
template <class T>
void multiply_transposed(GemmSize size, PitchedRows<T> sources, PitchedRows<T> gradients,
                         Product<T> sum, bool may_pair) {
  const Matrix<T> a{sources.data, 1, sources.pitch};
  const Matrix<T> b{gradients.data, gradients.pitch};
  if constexpr (std::is_same_v<T, float>) {
    if (may_pair && pairing_pays(size)) return paired_gemm(size, a, b, sum);
  }
  gemm<T>(size, a, b, sum);
}

}  // namespace ef::cpu
