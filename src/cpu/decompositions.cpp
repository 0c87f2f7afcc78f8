// Reflections reduce a matrix to a triangle or to two diagonals (Golub and Van Loan, Matrix
// Computations, 5.2, 5.4 and 8.3). A basis is kept as rows, so that every loop is over contiguous
// numbers.
#include "cpu/decompositions.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <span>

#include "cpu/decomposition_loops.h"
#include "cpu/reflectors.h"
#include "cpu/two_diagonals.h"
#include "eagerflow/core/threads.h"

namespace ef::cpu {
namespace {

using Rows = RowBlock<double>;

/// Zeros, in rows that are padded to whole cache lines.
struct ZeroRows : ScratchRows<double> {
  ZeroRows(int64_t rows, int64_t columns) : ScratchRows(rows, columns) {
    std::fill_n(data, rows * stride, 0.0);
  }
};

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

/// Vectors that start as unit vectors. There are none if there is no `out` for them.
class Vectors {
 public:
  Vectors(double* out, int64_t count, int64_t length)
      : out_(out), count_(out ? count : 0), length_(length), rows_(count_, length) {
    for (int64_t i = 0; i < count_; ++i) rows_[i][i] = 1;
  }

  Basis basis() const { return out_ ? Basis(rows_) : Basis{}; }

  /// Undoes reflections that leave the first `untouched` coordinates alone, and writes the vectors
  /// as columns: the first in `order`, and any others after those.
  void finish(const Reflectors& reflectors, int64_t untouched,
              std::span<const int64_t> order) const {
    if (!out_) return;
    reflectors.undo(rows_.from(0, untouched), count_, false);
    parallel_for(length_, 0.5 * count_, [&](int64_t begin, int64_t end) {
      for (int64_t band = 0; band < count_; band += kLine) {
        for (int64_t j = begin; j < end; ++j) {
          for (int64_t i = band; i < std::min(band + kLine, count_); ++i) {
            out_[j * count_ + i] = rows_[i < std::ssize(order) ? order[i] : i][j];
          }
        }
      }
    });
  }

 private:
  double* out_;
  int64_t count_, length_;
  ZeroRows rows_;
};

/// Writes the scaled diagonal in order, and where each value came from.
void write_sorted(const TwoDiagonals& band, double scale, bool ascending, int64_t* order,
                  double* values) {
  std::iota(order, order + band.n, 0);
  const auto key = [&](int64_t i) { return std::pair(ascending ? band.d[i] : -band.d[i], i); };
  std::sort(order, order + band.n, [&](int64_t a, int64_t b) { return key(a) < key(b); });
  for (int64_t i = 0; i < band.n; ++i) values[i] = scale * band.d[order[i]];
}

/// Adds up what bands of kLine rows contribute to a vector. A band stays with one thread from step
/// to step, and so in its cache.
class BandSum {
 public:
  explicit BandSum(int64_t length)
      : length_(whole_lines(length)),
        most_parts_(length < 64 ? 1 : available_threads()),
        sums_(most_parts_, length) {}

  /// For the bands that reach into the rows [first, end), from column `left` on. `elements` counts
  /// what they hold.
  double* of(int64_t first, int64_t end, int64_t left, int64_t elements,
             FunctionRef<void(int64_t top, double* sum)> add_band) const {
    // Less than an element costs, since the threads have to exchange several vectors.
    const int parts = std::min(most_parts_, worthwhile_parts(0.1 * static_cast<double>(elements)));
    const auto run = [&](int part) {
      std::fill(sums_[part] + left, sums_[part] + length_, 0.0);
      for (int64_t band = first / kLine; band * kLine < end; ++band) {
        if (parts == 1 || band % parts == part) add_band(band * kLine, sums_[part]);
      }
    };
    parts == 1 ? run(0) : run_tasks(parts, run);
    for (int part = 1; part < parts; ++part) {
      row_loops<double>().subtract(sums_[0] + left, -1, sums_[part] + left, length_ - left);
    }
    return sums_[0];
  }

 private:
  int64_t length_;
  int most_parts_;
  ScratchRows<double> sums_;
};

/// `a` is padded with zeros to whole cache lines, both ways. A step visits each row once, so it
/// leaves its update for the next one to make.
void tridiagonalise(Rows a, const TwoDiagonals& out, Reflectors& reflectors) {
  const RowLoops<double>& loops = row_loops<double>();
  const auto symmetric_rows = decomposition_loops().symmetric_rows;
  const int64_t n = out.n, size = whole_lines(n);
  const ZeroRows vectors(3, n);
  const BandSum product(n);
  double *v = vectors[0], *w = vectors[1], *u = vectors[2];
  for (int64_t k = 0;; ++k) {
    const int64_t first = k + 1, left = first / kLine * kLine, rest = n - first;
    const int64_t own = k / kLine * kLine;
    loops.scale(a[k] + own, 1, u + own, size - own);
    loops.subtract_two(u + own, v[k], w + own, w[k], v + own, size - own);
    out.d[k] = u[k];
    if (rest == 0) return;
    out.e[k] = reflectors.choose(k, u + first);
    std::copy_n(reflectors.vector(k), rest, std::fill_n(u + left, first - left, 0.0));
    const SymmetricStep step{v, w, u};
    const double* sum = product.of(first, n, left, rest * rest / 2, [&](int64_t top, double* to) {
      symmetric_rows(a, top, size, step, to);
    });
    // Reflecting both sides subtracts v w^T + w v^T, where w begins as tau a v.
    std::swap(u, v);
    const double tau = reflectors.tau(k);
    loops.scale(sum + left, tau, w + left, size - left);
    std::fill(w + left, w + first, 0.0);
    const double overlap = loops.dot(w + left, v + left, size - left);
    loops.subtract(w + left, tau / 2 * overlap, v + left, size - left);
  }
}

/// The rows of `a` are the columns, of `height` elements, of a matrix that is not wide. They are
/// padded with zeros to whole cache lines. A step visits each once, so it leaves the reflection of
/// the matrix's rows for the next one to make.
void bidiagonalise(Rows a, int64_t height, const TwoDiagonals& out, Reflectors& of_columns,
                   Reflectors& of_rows) {
  const RowLoops<double>& loops = row_loops<double>();
  const auto reflect_rows = decomposition_loops().reflect_rows;
  const int64_t n = out.n, size = whole_lines(height);
  const ZeroRows vectors(4, height);
  const BandSum combination(height);
  double *pending = vectors[0], *u = vectors[1], *weights = vectors[2], *firsts = vectors[3];
  for (int64_t k = 0;; ++k) {
    const int64_t left = k / kLine * kLine, width = size - left, next = k + 1;
    loops.subtract(a[k] + left, 1, pending + left, width);
    out.d[k] = of_columns.choose(k, a[k] + k);
    if (next == n) return;
    std::copy_n(of_columns.vector(k), height - k, std::fill_n(u + left, k - left, 0.0));
    const double overlap = loops.dot(pending + left, u + left, width);
    const ReflectionStep step{weights, pending, u, of_columns.tau(k), overlap, k};
    // With few rows, exchanging the vectors would take longer than the work.
    const int64_t elements = std::max<int64_t>(n - next - 64, 0) * width;
    const double* sum = combination.of(next, n, left, elements, [&](int64_t top, double* to) {
      reflect_rows(a, std::max(top, next), std::min(top + kLine, n), size, step, firsts, to);
    });
    out.e[k] = of_rows.choose(k, firsts + next);
    std::copy_n(of_rows.vector(k), n - next, weights + next);
    // The combination of the rows by the new weights follows from that by `firsts`.
    const double tau = of_rows.tau(k), scale = tau == 0 ? 0 : tau / (firsts[next] - out.e[k]);
    loops.scale(sum + left, scale, pending + left, width);
    loops.subtract(pending + left, scale * out.e[k], a[next] + left, width);
    std::fill(pending + left, pending + next, 0.0);
  }
}

}  // namespace

void symmetric_eigen(const double* matrix, int64_t n, double* values, double* vectors) {
  const ZeroRows a(whole_lines(n), n);
  for (int64_t top = 0; top < n; top += kLine) {
    const int64_t end = std::min(top + kLine, n);
    for (int64_t j = top; j < n; ++j) {
      for (int64_t i = top; i < end; ++i) a[i][j] = matrix[std::max(i, j) * n + std::min(i, j)];
    }
  }
  const double scale = normalise(a, n, n);
  const Scratch<double> diagonals(2 * n);
  const TwoDiagonals band{n, diagonals.data(), diagonals.data() + n};
  Reflectors reflectors(n - 1, n - 1);
  const Vectors found(vectors, n, n);
  if (!std::isnan(scale)) tridiagonalise(a, band, reflectors);
  if (std::isnan(scale) || !band.symmetric_eigen(found.basis())) {
    fill_with_nan(values, n);
    return fill_with_nan(vectors, n * n);
  }
  const Scratch<int64_t> order(n);
  write_sorted(band, scale, true, order.data(), values);
  found.finish(reflectors, 1, {order.data(), order.data() + n});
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
  copy_matrix(a.matrix().transposed(), inner, columns, Rows{r, columns});
  for (int64_t i = 0; i < inner; ++i, r += columns) {
    const int64_t below = std::min(i, columns);
    std::fill_n(r, below, 0.0);
    row_loops<double>().scale(r + below, scale, r + below, columns - below);
  }
  const ZeroRows basis(inner, rows);
  for (int64_t i = 0; i < inner; ++i) basis[i][i] = 1;
  reflectors.undo(basis, inner, true);
  copy_matrix(basis.matrix().transposed(), rows, inner, Rows{q, inner});
}

void svd(const double* matrix, int64_t rows, int64_t columns, bool full, double* values, double* u,
         double* v) {
  // A wide matrix is decomposed as its transpose.
  const bool wide = rows < columns;
  if (wide) std::swap(u, v);
  const int64_t n = std::min(rows, columns), height = std::max(rows, columns);
  const int64_t left_count = full ? height : n;
  const ZeroRows a(n, height);
  const Matrix<double> given{matrix, columns};
  copy_matrix(wide ? given : given.transposed(), n, height, a);
  const double scale = normalise(a, n, height);
  const Scratch<double> diagonals(2 * n);
  const TwoDiagonals band{n, diagonals.data(), diagonals.data() + n};
  Reflectors of_columns(n, height), of_rows(n - 1, n - 1);
  const Vectors left(u, left_count, height), right(v, n, n);
  if (!std::isnan(scale)) bidiagonalise(a, height, band, of_columns, of_rows);
  if (std::isnan(scale) || !band.svd(left.basis(), right.basis())) {
    fill_with_nan(values, n);
    fill_with_nan(u, height * left_count);
    return fill_with_nan(v, n * n);
  }
  const Scratch<int64_t> order(n);
  write_sorted(band, scale, false, order.data(), values);
  left.finish(of_columns, 0, {order.data(), order.data() + n});
  right.finish(of_rows, 1, {order.data(), order.data() + n});
}

}  // namespace ef::cpu
