// Small matrices lose their second diagonal to sweeps of rotations (Golub and Van Loan, Matrix
// Computations, 8.3 and 8.6). Larger ones are divided and conquered.
#include "cpu/two_diagonals.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "cpu/decomposition_loops.h"
#include "cpu/reflectors.h"

namespace ef::cpu {
namespace {

/// The least sizes at which dividing is quicker, with vectors and without.
constexpr int64_t kDividedFrom = 64, kValuesDividedFrom = 160;

/// The rotation that takes (x, y) to (length, 0).
struct Rotation {
  Rotation(double x, double y) : length(x) {
    const double squares = x * x + y * y;
    if (squares < kLeastSquare) return;
    length = std::sqrt(squares);
    // This division does not wait for the root.
    const double inverse = 1 / squares;
    c = x * inverse * length;
    s = y * inverse * length;
  }
  void apply(double& x, double& y) const {
    const double first = c * x + s * y;
    y = c * y - s * x;
    x = first;
  }
  double c = 1, s = 0, length;
};

/// The eigenvalue of [[a, b], [b, c]] that is nearer to c.
double wilkinson_shift(double a, double b, double c) {
  const double half = (a - c) / 2;
  return c - b * b / (half + std::copysign(std::sqrt(half * half + b * b), half));
}

struct Sweeps : TwoDiagonals {
  /// Calls `sweep(first, last)` on the last block in which e has no negligible element, until there
  /// is no such block. False if that does not happen.
  template <class Sweep>
  bool diagonalise(const Sweep& sweep) const {
    int64_t sweeps_left = 60 * n;
    for (int64_t last = n - 1; last > 0;) {
      int64_t first = last;
      while (first > 0 && std::abs(e[first - 1]) > negligible) --first;
      if (first == last) {
        --last;
      } else {
        if (sweeps_left-- == 0) return false;
        if (first > 0) e[first - 1] = 0;
        sweep(first, last);
      }
    }
    return true;
  }

  /// One implicit QR step on a symmetric tridiagonal matrix.
  void symmetric_sweep(int64_t first, int64_t last, Basis basis) const {
    double x = d[first] - wilkinson_shift(d[last - 1], e[last - 1], d[last]), bulge = e[first];
    for (int64_t k = first; k < last; ++k) {
      const Rotation by(x, bulge);
      if (k > first) e[k - 1] = by.length;
      const double mixed = by.s * (d[k + 1] - d[k]) + 2 * by.c * e[k];
      d[k] += by.s * mixed;
      d[k + 1] -= by.s * mixed;
      x = e[k] = by.c * mixed - e[k];
      if (k + 1 < last) {
        bulge = by.s * e[k + 1];
        e[k + 1] *= by.c;
      }
      rotate(basis, k, k + 1, by);
    }
  }

  /// The same step with no vectors, for which Pal, Walker and Kahan's form needs no roots in its
  /// chain of dependent operations.
  void root_free_sweep(int64_t first, int64_t last) const {
    const double shift = wilkinson_shift(d[last - 1], e[last - 1], d[last]);
    // The squares of a rotation's cosine and sine, and of the pivot.
    double cosine = 1, sine = 0, gamma = d[first] - shift, pivot = gamma * gamma;
    for (int64_t k = first; k < last; ++k) {
      const double beside = e[k] * e[k], sum = pivot + beside;
      if (k > first) e[k - 1] = std::sqrt(sine * sum);
      const double last_cosine = cosine, last_gamma = gamma;
      cosine = pivot / sum;
      sine = beside / sum;
      gamma = cosine * (d[k + 1] - shift) - sine * last_gamma;
      d[k] = last_gamma + (d[k + 1] - gamma);
      pivot = cosine > kLeastSquare ? gamma * gamma * (sum / pivot) : last_cosine * beside;
    }
    e[last - 1] = std::sqrt(sine * pivot);
    d[last] = shift + gamma;
  }

  /// One implicit QR step on an upper bidiagonal matrix.
  void bidiagonal_sweep(int64_t first, int64_t last, Basis left, Basis right) const {
    for (int64_t k = first; k < last; ++k) {
      if (std::abs(d[k]) <= negligible) return clear_row(k, last, left);
    }
    const int64_t p = last - 1;
    const double above = p > first ? e[p - 1] : 0;
    const double shift =
        wilkinson_shift(d[p] * d[p] + above * above, d[p] * e[p], d[last] * d[last] + e[p] * e[p]);
    double x = d[first] * d[first] - shift, bulge = d[first] * e[first];
    for (int64_t k = first; k < last; ++k) {
      const Rotation of_columns(x, bulge);
      if (k > first) e[k - 1] = of_columns.length;
      of_columns.apply(d[k], e[k]);
      const Rotation of_rows(d[k], of_columns.s * d[k + 1]);
      d[k] = of_rows.length;
      d[k + 1] *= of_columns.c;
      of_rows.apply(e[k], d[k + 1]);
      x = e[k];
      if (k + 1 < last) {
        bulge = of_rows.s * e[k + 1];
        e[k + 1] *= of_rows.c;
      }
      rotate(right, k, k + 1, of_columns);
      rotate(left, k, k + 1, of_rows);
    }
  }

  /// A zero on the diagonal would stop a sweep, so the rest of its row goes into the rows below.
  void clear_row(int64_t row, int64_t last, Basis left) const {
    double stray = e[row];
    d[row] = e[row] = 0;
    for (int64_t k = row + 1; k <= last; ++k) {
      const Rotation by(d[k], stray);
      d[k] = by.length;
      if (k < last) {
        stray = -by.s * e[k];
        e[k] *= by.c;
      }
      rotate(left, k, row, by);
    }
  }

  /// The rows are whole vectors, since a load has to wait for a partial store.
  void rotate(Basis basis, int64_t i, int64_t j, const Rotation& by) const {
    if (basis.data) loops.rotate(basis[i], basis[j], by.c, by.s, whole_lines(n));
  }

  double negligible;
  const RowLoops<double>& loops = row_loops<double>();
};

/// What rounding may add to the largest row.
double rounding_of(const TwoDiagonals& matrix) {
  double greatest = 0;
  for (int64_t i = 0; i < matrix.n; ++i) {
    const double beside = i + 1 < matrix.n ? std::abs(matrix.e[i]) : 0;
    greatest = std::max(greatest, std::abs(matrix.d[i]) + beside);
  }
  return greatest * std::numeric_limits<double>::epsilon();
}

bool is_worth_dividing(const TwoDiagonals& matrix, Basis vectors) {
  const auto is_zero = [](double x) { return x == 0; };
  return matrix.n >= (vectors.data ? kDividedFrom : kValuesDividedFrom) &&
         !std::all_of(matrix.e, matrix.e + matrix.n - 1, is_zero);
}

/// Makes a symmetric matrix positive definite by adding to its diagonal, and replaces it by its
/// Cholesky factor, whose right singular vectors are the eigenvectors. Returns what it added.
double to_shifted_factor(const TwoDiagonals& matrix) {
  const auto [n, d, e] = matrix;
  double shift = -std::numeric_limits<double>::infinity();
  for (int64_t i = 0; i < n; ++i) {
    const double radius = (i > 0 ? std::abs(e[i - 1]) : 0) + (i + 1 < n ? std::abs(e[i]) : 0);
    shift = std::max(shift, radius - d[i]);
  }
  shift += 64 * rounding_of(matrix);
  for (int64_t i = 0; i < n; ++i) {
    d[i] = std::sqrt(d[i] + shift - (i > 0 ? e[i - 1] * e[i - 1] : 0));
    if (i + 1 < n) e[i] /= d[i];
  }
  return shift;
}

}  // namespace

bool TwoDiagonals::symmetric_eigen(Basis vectors) const {
  if (is_worth_dividing(*this, vectors)) {
    const double shift = to_shifted_factor(*this);
    divide_and_conquer(*this, rounding_of(*this), {}, vectors);
    for (int64_t i = 0; i < n; ++i) d[i] = d[i] * d[i] - shift;
    return true;
  }
  const Sweeps sweeps{*this, rounding_of(*this)};
  return sweeps.diagonalise([&](int64_t first, int64_t last) {
    vectors.data ? sweeps.symmetric_sweep(first, last, vectors)
                 : sweeps.root_free_sweep(first, last);
  });
}

bool TwoDiagonals::svd(Basis left, Basis right) const {
  if (is_worth_dividing(*this, right)) {
    divide_and_conquer(*this, rounding_of(*this), left, right);
    return true;
  }
  const Sweeps sweeps{*this, rounding_of(*this)};
  const bool converged = sweeps.diagonalise(
      [&](int64_t first, int64_t last) { sweeps.bidiagonal_sweep(first, last, left, right); });
  for (int64_t i = 0; i < n; ++i) {
    if (d[i] < 0 && right.data) sweeps.loops.scale(right[i], -1, right[i], n);
    d[i] = std::abs(d[i]);
  }
  return converged;
}

}  // namespace ef::cpu
