// Householder reflections, and their products.
#pragma once

#include "cpu/row_loops.h"

namespace ef::cpu {

/// A sum of squares below this has lost digits to underflow. Matrices are scaled so that it is
/// negligible.
inline constexpr double kLeastSquare = 1e-290;

/// Reflection i is I - tau v v^T, where v has `length` elements: zero before element i, and one
/// there.
class Reflectors {
 public:
  /// How many are best applied at once.
  static constexpr int64_t kGroup = 32;

  Reflectors(int64_t count, int64_t length)
      : count_(count), length_(length), vectors_(count, length), taus_(count) {}

  /// Chooses reflection i to take the `length - i` numbers at `x` to a multiple of the first
  /// unit vector, and returns that multiple.
  double choose(int64_t i, const double* x);
  /// From element i on.
  const double* vector(int64_t i) const { return vectors_[i] + i; }
  double tau(int64_t i) const { return taus_[i]; }

  /// Reflects each of the rows by the reflections [first, end) in turn, or with `backwards` by the
  /// last of them first. The rows begin at their element `first`.
  void apply(int64_t first, int64_t end, bool backwards, RowBlock<double> rows,
             int64_t row_count) const;
  /// Applies all the reflections backwards. `are_units` says that row i is unit vector i.
  void undo(RowBlock<double> rows, int64_t row_count, bool are_units) const;

 private:
  int64_t count_, length_;
  ScratchRows<double> vectors_;
  Scratch<double> taus_;
};

}  // namespace ef::cpu
