// The vector loops of the eigenvalue and singular value decompositions.
#pragma once

#include "cpu/row_loops.h"

namespace ef::cpu {

/// The numbers in a cache line.
inline constexpr int64_t kLine = kAlignment / sizeof(double);
inline int64_t whole_lines(int64_t count) { return (count + kLine - 1) / kLine * kLine; }

/// A matrix lacks its last update, which is to subtract v w^T + w v^T. Its product with u is
/// wanted.
struct SymmetricStep {
  const double *v, *w, *u;
};

/// Each row i lacks its last update, which is to subtract weights[i] * pending. It is then to be
/// reflected by I - tau u u^T.
struct ReflectionStep {
  const double *weights, *pending, *u;
  double tau;
  /// The dot product of `pending` and u.
  double overlap;
  /// Where u starts.
  int64_t first;
};

struct PoleSums {
  double value, slope;
};

struct DecompositionLoops {
  /// For the kLine rows from `top`, a multiple of kLine, of a symmetric matrix of which the upper
  /// triangle and whole blocks on the diagonal are kept: updates them, and adds their share of the
  /// product to `product`. `size` is whole lines.
  void (*symmetric_rows)(RowBlock<double> a, int64_t top, int64_t size, const SymmetricStep& step,
                         double* product);
  /// Updates and reflects the rows [top, end), of `width` (whole lines). Sets firsts[i] to row i's
  /// new element at `step.first`, and adds firsts[i] times the row to `sum`.
  void (*reflect_rows)(RowBlock<double> a, int64_t top, int64_t end, int64_t width,
                       const ReflectionStep& step, double* firsts, double* sum);
  /// The sum of weights[i] / (poles[i] - x), and its derivative.
  PoleSums (*pole_sums)(const double* weights, const double* poles, double x, int64_t n);
  /// out = (x - origin) * (x + origin) - offset.
  void (*squares_less)(const double* x, double origin, double offset, double* out, int64_t n);
  /// out = x * y / z. `out` may be any of them.
  void (*times_ratio)(const double* x, const double* y, const double* z, double* out, int64_t n);
};

const DecompositionLoops& decomposition_loops();

}  // namespace ef::cpu
