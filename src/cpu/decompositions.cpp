// Reflections reduce a matrix to a triangle or to two diagonals, and rotations then remove the
// second diagonal (Golub and Van Loan, Matrix Computations, 5.2, 8.3 and 8.6). A basis is kept as
// rows, so that every loop is over contiguous numbers.
#include "cpu/decompositions.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

#include "cpu/reflectors.h"
#include "eagerflow/core/threads.h"

namespace ef::cpu {
namespace {

using Rows = RowBlock<double>;

/// The numbers in a cache line. Loops that start at a multiple of it are quicker.
constexpr int64_t kLine = kAlignment / sizeof(double);

void fill_with_nan(double* out, int64_t count) {
  if (out) std::fill_n(out, count, std::numeric_limits<double>::quiet_NaN());
}

/// Divides by a power of two so that no square overflows, and returns it. NaN if an element is not
/// finite.
double normalise(Rows a, int64_t rows, int64_t columns) {
  double greatest = std::numeric_limits<double>::min();
  for (int64_t i = 0; i < rows; ++i) {
    for (int64_t j = 0; j < columns; ++j) {
      if (std::abs(a[i][j]) <= greatest) continue;
      if (!std::isfinite(a[i][j])) return std::numeric_limits<double>::quiet_NaN();
      greatest = std::abs(a[i][j]);
    }
  }
  // The reciprocal has to be a normal number too.
  const double scale = std::ldexp(1.0, std::min(std::ilogb(greatest), 1022));
  const auto multiply = row_loops<double>().scale;
  for (int64_t i = 0; i < rows; ++i) multiply(a[i], 1 / scale, a[i], columns);
  return scale;
}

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

/// Vectors that follow the rotations of a matrix. There are none if they are not `wanted`.
class Basis {
 public:
  Basis(bool wanted, int64_t count, int64_t length)
      : count_(wanted ? count : 0),
        length_(length),
        rows_(count_, length),
        capacity_(std::min<int64_t>(count_ * count_, 1 << 15)),
        waiting_(capacity_) {}

  /// The basis of reflections that leave the first `untouched` (0 or 1) coordinates alone.
  void start(const Reflectors& reflectors, int64_t untouched) const {
    if (count_ == 0) return;
    std::fill_n(rows_[0], length_, 0.0);
    for (int64_t i = 0; i < count_; ++i) rows_[i][0] = i == 0;
    reflectors.write_basis(rows_.from(untouched, untouched), count_ - untouched);
  }
  /// Takes effect at the latest in finish_rotations().
  void rotate(int64_t i, int64_t j, const Rotation& by) {
    if (count_ == 0) return;
    waiting_[waiting_count_++] = {i, j, by.c, by.s};
    if (waiting_count_ == capacity_) finish_rotations();
  }
  /// Gives each thread its own columns, in strips that stay in its cache.
  void finish_rotations() {
    if (waiting_count_ == 0) return;
    constexpr int64_t kStripLines = 20;
    const double cost = 0.5 * static_cast<double>(waiting_count_);
    parallel_for((length_ + kLine - 1) / kLine, cost, [&](int64_t first_line, int64_t end_line) {
      const int64_t lines = end_line - first_line, strips = (lines + kStripLines - 1) / kStripLines;
      for (int64_t strip = 0; strip < strips; ++strip) {
        const int64_t begin = (first_line + lines * strip / strips) * kLine;
        const int64_t end = std::min(length_, (first_line + lines * (strip + 1) / strips) * kLine);
        rotate_strip(begin, end - begin);
      }
    });
    waiting_count_ = 0;
  }
  void negate(int64_t i) const {
    if (count_ > 0) loops_.scale(rows_[i], -1, rows_[i], length_);
  }
  void swap(int64_t i, int64_t j) const {
    if (count_ > 0) std::swap_ranges(rows_[i], rows_[i] + length_, rows_[j]);
  }
  void write_as_columns(double* out) const {
    if (count_ > 0)
      copy_matrix<double>(rows_.matrix().transposed(), length_, count_, {out, count_});
  }

 private:
  struct RowRotation {
    int64_t i, j;
    double c, s;
  };

  /// Works on a copy, which no other core's prefetcher touches. Its rows are whole vectors, since
  /// a load has to wait for a partial store.
  void rotate_strip(int64_t begin, int64_t width) const {
    const int64_t padded = (width + kLine - 1) / kLine * kLine;
    const ScratchRows<double> strip(count_, padded);
    for (int64_t i = 0; i < count_; ++i) std::fill_n(strip[i] + padded - kLine, kLine, 0.0);
    copy_matrix(rows_.from(0, begin).matrix(), count_, width, strip);
    for (const auto& [i, j, c, s] : std::span(waiting_.data(), waiting_count_)) {
      loops_.rotate(strip[i], strip[j], c, s, padded);
    }
    copy_matrix(strip.matrix(), count_, width, rows_.from(0, begin));
  }

  const RowLoops<double>& loops_ = row_loops<double>();
  int64_t count_, length_;
  ScratchRows<double> rows_;
  int64_t capacity_, waiting_count_ = 0;
  Scratch<RowRotation> waiting_;
};

/// The eigenvalue of [[a, b], [b, c]] that is nearer to c.
double wilkinson_shift(double a, double b, double c) {
  const double half = (a - c) / 2;
  return c - b * b / (half + std::copysign(std::sqrt(half * half + b * b), half));
}

/// A diagonal d, and the diagonal e beside it.
struct TwoDiagonals {
  /// Calls `sweep(first, last)` on the last block in which e has no negligible element, until there
  /// is no such block. False if that does not happen.
  template <class Sweep>
  bool diagonalise(const Sweep& sweep) {
    for (int64_t i = 0; i < n; ++i) {
      const double size = std::abs(d[i]) + (i + 1 < n ? std::abs(e[i]) : 0);
      negligible = std::max(negligible, size * std::numeric_limits<double>::epsilon());
    }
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
  void symmetric_sweep(int64_t first, int64_t last, Basis& basis) const {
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
      basis.rotate(k, k + 1, by);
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
  void bidiagonal_sweep(int64_t first, int64_t last, Basis& left, Basis& right) const {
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
      right.rotate(k, k + 1, of_columns);
      left.rotate(k, k + 1, of_rows);
    }
  }

  /// A zero on the diagonal would stop a sweep, so the rest of its row goes into the rows below.
  void clear_row(int64_t row, int64_t last, Basis& left) const {
    double stray = e[row];
    d[row] = e[row] = 0;
    for (int64_t k = row + 1; k <= last; ++k) {
      const Rotation by(d[k], stray);
      d[k] = by.length;
      if (k < last) {
        stray = -by.s * e[k];
        e[k] *= by.c;
      }
      left.rotate(k, row, by);
    }
  }

  /// Orders d, and the vectors with it.
  void sort(bool ascending, std::initializer_list<const Basis*> bases) const {
    for (int64_t i = 0; i < n; ++i) {
      double* next = ascending ? std::min_element(d + i, d + n) : std::max_element(d + i, d + n);
      if (next == d + i) continue;
      std::swap(d[i], *next);
      for (const Basis* basis : bases) basis->swap(i, next - d);
    }
  }

  int64_t n;
  double *d, *e;
  double negligible = 0;
};

/// Keeps up only the lower triangle of `a`, and whole square blocks on its diagonal.
void tridiagonalise(Rows a, const TwoDiagonals& out, const Basis& basis) {
  constexpr int64_t kBlock = 32;
  const RowLoops<double>& loops = row_loops<double>();
  const int64_t n = out.n;
  Reflectors reflectors(n - 1, n - 1);
  const ScratchRows<double> vectors(2, n);
  double *v = vectors[0], *w = vectors[1];
  const auto block_end = [&](int64_t row) { return std::min(n, (row / kBlock + 1) * kBlock); };
  for (int64_t k = 0; k + 1 < n; ++k) {
    const int64_t first = k + 1;
    out.e[k] = reflectors.choose(k, a[first] + k, a.stride);
    const double tau = reflectors.tau(k);
    if (tau == 0) continue;
    // Aligned rows are quicker, so v and w begin with a few zeros.
    const int64_t left = first / kLine * kLine;
    std::fill(v + left, v + first, 0.0);
    std::copy_n(reflectors.vector(k), n - first, v + first);
    std::fill(w + left, w + n, 0.0);
    for (int64_t top = first; top < n; top = block_end(top)) {
      const int64_t end = block_end(top);
      for (int64_t i = top; i < end && top > first; ++i) {
        w[i] = -loops.dot(a[i] + left, v + left, top - left);
      }
      loops.eliminate(w + left, v + top, 1, a.from(top, left), end - top, 1, end - left);
    }
    // Reflecting both sides subtracts v w^T + w v^T, where w begins as tau a v.
    loops.scale(w + left, -tau, w + left, n - left);
    std::fill(w + left, w + first, 0.0);
    loops.subtract(w + left, tau / 2 * loops.dot(w + left, v + left, n - left), v + left, n - left);
    for (int64_t i = n - 1; i >= first; --i) {
      loops.subtract_two(a[i] + left, v[i], w + left, w[i], v + left, block_end(i) - left);
    }
  }
  for (int64_t k = 0; k < n; ++k) out.d[k] = a[k][k];
  basis.start(reflectors, 1);
}

/// The rows of `a` are the columns, of `height` elements, of a matrix that is not wide.
void bidiagonalise(Rows a, int64_t height, const TwoDiagonals& out, const Basis& left,
                   const Basis& right) {
  const RowLoops<double>& loops = row_loops<double>();
  const int64_t n = out.n;
  Reflectors of_columns(n, height), of_rows(n - 1, n - 1);
  // A step visits each row of `a` once. So the reflection of the rows is left pending: the next
  // step subtracts a multiple of `pending` from each.
  const ScratchRows<double> vectors(3, height);
  for (int64_t i = 0; i < 3; ++i) std::fill_n(vectors[i], height, 0.0);
  for (int64_t k = 0; k < n; ++k) {
    const int64_t begin = k / kLine * kLine, width = height - begin, skipped = k - begin;
    double *pending = vectors[0] + begin, *u = vectors[1] + begin, *sum = vectors[2] + begin;
    loops.subtract(a[k] + begin, 1, pending, width);
    out.d[k] = of_columns.choose(k, a[k] + k);
    if (k + 1 == n) break;
    std::copy_n(of_columns.vector(k), height - k, std::fill_n(u, skipped, 0.0));
    std::fill_n(sum, width, 0.0);
    const double pending_overlap = loops.dot(pending, u, width);
    for (int64_t i = k + 1; i < n; ++i) {
      double* row = a[i] + begin;
      const double weight = k > 0 ? of_rows.vector(k - 1)[i - k] : 0;
      const double overlap = loops.dot(row, u, width) - weight * pending_overlap;
      loops.subtract_two(row, weight, pending, of_columns.tau(k) * overlap, u, width);
      if (i > k + 1) loops.subtract(sum, row[skipped], row, width);
    }
    out.e[k] = of_rows.choose(k, a[k + 1] + k, a.stride);
    const double tau = of_rows.tau(k);
    loops.scale(a[k + 1] + begin, tau, pending, width);
    if (tau != 0) loops.subtract(pending, tau / (a[k + 1][k] - out.e[k]), sum, width);
    std::fill_n(pending, skipped + 1, 0.0);
  }
  left.start(of_columns, 0);
  right.start(of_rows, 1);
}

}  // namespace

void symmetric_eigen(const double* matrix, int64_t n, double* values, double* vectors) {
  const ScratchRows<double> a(n, n);
  for (int64_t i = 0; i < n; ++i) {
    for (int64_t j = 0; j <= i; ++j) a[i][j] = a[j][i] = matrix[i * n + j];
  }
  const double scale = normalise(a, n, n);
  const Scratch<double> beside(n);
  TwoDiagonals band{n, values, beside.data()};
  Basis basis(vectors != nullptr, n, n);
  const auto sweep = [&](int64_t first, int64_t last) {
    vectors ? band.symmetric_sweep(first, last, basis) : band.root_free_sweep(first, last);
  };
  if (!std::isnan(scale)) tridiagonalise(a, band, basis);
  if (std::isnan(scale) || !band.diagonalise(sweep)) {
    fill_with_nan(values, n);
    return fill_with_nan(vectors, n * n);
  }
  basis.finish_rotations();
  band.sort(true, {&basis});
  for (int64_t i = 0; i < n; ++i) values[i] *= scale;
  basis.write_as_columns(vectors);
}

void qr(const double* matrix, int64_t rows, int64_t columns, int64_t inner, double* q, double* r) {
  const ScratchRows<double> a(columns, rows);
  copy_matrix<double>({matrix, 1, columns}, columns, rows, a);
  const double scale = normalise(a, columns, rows);
  if (std::isnan(scale)) {
    fill_with_nan(q, rows * inner);
    return fill_with_nan(r, inner * columns);
  }
  const int64_t count = std::min(rows, columns);
  Reflectors reflectors(count, rows);
  for (int64_t first = 0; first < count; first += Reflectors::kGroup) {
    const int64_t end = std::min(first + Reflectors::kGroup, count);
    for (int64_t k = first; k < end; ++k) {
      a[k][k] = reflectors.choose(k, a[k] + k);
      reflectors.apply(k, k + 1, false, a.from(k + 1, k), end - k - 1);
    }
    reflectors.apply(first, end, false, a.from(end, first), columns - end);
  }
  for (int64_t i = 0; i < inner; ++i) {
    for (int64_t j = 0; j < columns; ++j) *r++ = j < i ? 0 : scale * a[j][i];
  }
  const Basis basis(true, inner, rows);
  basis.start(reflectors, 0);
  basis.write_as_columns(q);
}

void svd(const double* matrix, int64_t rows, int64_t columns, bool full, double* values, double* u,
         double* v) {
  // A wide matrix is decomposed as its transpose.
  const bool wide = rows < columns;
  if (wide) std::swap(u, v);
  const int64_t n = std::min(rows, columns), height = std::max(rows, columns);
  const int64_t left_count = full ? height : n;
  const ScratchRows<double> a(n, height);
  const Matrix<double> given{matrix, columns};
  copy_matrix(wide ? given : given.transposed(), n, height, a);
  const double scale = normalise(a, n, height);
  const Scratch<double> beside(n);
  TwoDiagonals band{n, values, beside.data()};
  Basis left(u != nullptr, left_count, height), right(v != nullptr, n, n);
  const auto sweep = [&](int64_t first, int64_t last) {
    band.bidiagonal_sweep(first, last, left, right);
  };
  if (!std::isnan(scale)) bidiagonalise(a, height, band, left, right);
  if (std::isnan(scale) || !band.diagonalise(sweep)) {
    fill_with_nan(values, n);
    fill_with_nan(u, height * left_count);
    return fill_with_nan(v, n * n);
  }
  left.finish_rotations();
  right.finish_rotations();
  for (int64_t i = 0; i < n; ++i) {
    if (values[i] < 0) right.negate(i);
    values[i] = scale * std::abs(values[i]);
  }
  band.sort(false, {&left, &right});
  left.write_as_columns(u);
  right.write_as_columns(v);
}

}  // namespace ef::cpu
