// Each algorithm takes a band of rows at a time, so that most of its work is a matrix product.
#include "cpu/triangular.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "cpu/row_loops.h"
#include "eagerflow/core/threads.h"

namespace ef::cpu {
namespace {

constexpr int64_t kBand = 16;

/// Solves for one triangle of `a`, of which one stride is 1. With `unit`, its diagonal counts as 1.
template <class T>
void substitute(Matrix<T> a, int64_t size, bool lower, bool unit, RowBlock<T> rhs,
                int64_t columns) {
  const RowLoops<T>& loops = row_loops<T>();
  const auto pivot = [&](int64_t i) { return unit ? 1 : *a.from(i, i).data; };
  if (columns == 1 && rhs.stride == 1) {
    T* x = rhs.data;
    for (int64_t step = 0; step < size; ++step) {
      const int64_t i = lower ? step : size - 1 - step;
      const int64_t solved = lower ? 0 : i + 1, unsolved = lower ? i + 1 : 0;
      if (a.column_stride == 1) {
        x[i] = (x[i] - loops.dot(a.from(i, solved).data, x + solved, step)) / pivot(i);
      } else {
        x[i] /= pivot(i);
        loops.subtract(x + unsolved, x[i], a.from(unsolved, i).data, size - 1 - step);
      }
    }
    return;
  }
  for (int64_t done = 0; done < size; done += kBand) {
    const int64_t count = std::min(kBand, size - done);
    const int64_t first = lower ? done : size - done - count, solved = lower ? 0 : size - done;
    subtract_product<T>({count, columns, done}, a.from(first, solved), rhs.from(solved, 0).matrix(),
                        rhs.from(first, 0));
    for (int64_t step = 0; step < count; ++step) {
      const int64_t i = first + (lower ? step : count - 1 - step), near = lower ? first : i + 1;
      loops.eliminate(rhs[i], a.from(i, near).data, a.column_stride, rhs.from(near, 0), step,
                      pivot(i), columns);
    }
  }
}

/// Calls `solve` on strips of the columns of `rhs`, each a copy that stays in one core's cache.
template <class T>
void by_strips(T* rhs, int64_t size, int64_t columns,
               FunctionRef<void(RowBlock<T> strip, int64_t width)> solve) {
  constexpr int64_t kUnit = 32, kUnitsInStrip = 6;
  if (size < 4 * kBand || columns < 2 * kUnit) return solve({rhs, columns}, columns);
  const double cost = 0.01 * kUnit * size * size;
  parallel_for((columns + kUnit - 1) / kUnit, cost, [&](int64_t first, int64_t last) {
    const int64_t units = last - first, strips = (units + kUnitsInStrip - 1) / kUnitsInStrip;
    for (int64_t i = 0; i < strips; ++i) {
      const int64_t begin = (first + units * i / strips) * kUnit;
      const int64_t width = std::min(columns, (first + units * (i + 1) / strips) * kUnit) - begin;
      const ScratchRows<T> strip(size, width);
      copy_matrix<T>({rhs + begin, columns}, size, width, strip);
      solve(strip, width);
      copy_matrix<T>(strip.matrix(), size, width, {rhs + begin, columns});
    }
  });
}

/// Gaussian elimination with partial pivoting: the rows of `matrix`, in `order`, are the product of
/// the two triangles of `factors`, of which the lower has ones on its diagonal.
struct LuFactors {
  LuFactors(const double* matrix, int64_t size) : n(size), factors(n, n), order(n) {
    copy_matrix<double>({matrix, n}, n, n, factors);
    for (int64_t i = 0; i < n; ++i) order[i] = i;
    factorise(0, n);
  }

  /// Halving the columns puts most of the work into a few large products.
  void factorise(int64_t first, int64_t end) {
    if (end - first <= kBand) return eliminate_columns(first, end - first);
    const int64_t count = (end - first + kBand) / (2 * kBand) * kBand, next = first + count;
    factorise(first, next);
    substitute(factors.from(first, first).matrix(), count, true, true, factors.from(first, next),
               end - next);
    // Less than a row costs, since another thread has to fetch its operands.
    parallel_for(n - next, 0.004 * count * (end - next), [&](int64_t top, int64_t bottom) {
      subtract_product<double>({bottom - top, end - next, count},
                               factors.from(next + top, first).matrix(),
                               factors.from(first, next).matrix(), factors.from(next + top, next));
    });
    factorise(next, end);
  }

  /// Works on a transposed copy, in which the columns are contiguous.
  void eliminate_columns(int64_t first, int64_t count) {
    const RowLoops<double>& loops = row_loops<double>();
    const int64_t height = n - first;
    const ScratchRows<double> columns(count, height);
    copy_matrix(factors.from(first, first).matrix().transposed(), count, height, columns);
    for (int64_t j = 0; j < count; ++j) {
      double* column = columns[j];
      int64_t best = j;
      double greatest = 0;
      for (int64_t i = j; i < height; ++i) {
        if (std::abs(column[i]) <= greatest) continue;
        greatest = std::abs(column[i]);
        best = i;
      }
      if (greatest == 0) continue;
      if (best != j) {
        for (int64_t c = 0; c < count; ++c) std::swap(columns[c][j], columns[c][best]);
        std::swap_ranges(factors[first + j], factors[first + j] + n, factors[first + best]);
        std::swap(order[first + j], order[first + best]);
        sign = -sign;
      }
      const int64_t below = height - j - 1;
      loops.eliminate(column + j + 1, nullptr, 0, columns, 0, column[j], below);
      for (int64_t c = j + 1; c < count; ++c) {
        loops.subtract(columns[c] + j + 1, columns[c][j], column + j + 1, below);
      }
    }
    copy_matrix(columns.matrix().transposed(), height, count, factors.from(first, first));
  }

  int64_t n;
  ScratchRows<double> factors;
  Scratch<int64_t> order;
  /// Of the permutation.
  double sign = 1;
};

}  // namespace

template <class T>
void cholesky(const T* matrix, int64_t size, T* factor) {
  const RowLoops<T>& loops = row_loops<T>();
  // The transposed factor, whose rows are combinations of the rows above them.
  const ScratchRows<T> upper(size, size);
  bool positive = true;
  for (int64_t first = 0; first < size && positive; first += kBand) {
    const int64_t count = std::min(kBand, size - first), width = size - first;
    const RowBlock<T> band = upper.from(first, first);
    copy_matrix(Matrix<T>{matrix, 1, size}.from(first, first), count, width, band);
    const Matrix<T> above = upper.from(0, first).matrix();
    subtract_product<T>({count, width, first}, above.transposed(), above, band);
    for (int64_t i = 0; i < count && positive; ++i) {
      T square = band[i][i];
      for (int64_t j = 0; j < i; ++j) square -= band[j][i] * band[j][i];
      positive = square > 0;
      band[i][i] = std::sqrt(square);
      loops.eliminate(band[i] + i + 1, band[0] + i, band.stride, band.from(0, i + 1), i, band[i][i],
                      width - i - 1);
    }
  }
  for (int64_t i = 0; i < size; ++i, factor += size) {
    for (int64_t j = 0; j <= i; ++j) {
      factor[j] = positive ? upper[j][i] : std::numeric_limits<T>::quiet_NaN();
    }
    std::fill(factor + i + 1, factor + size, T{0});
  }
}

template <class T>
void triangular_solve(const T* matrix, int64_t size, bool lower, bool transposed, T* rhs,
                      int64_t columns) {
  const Matrix<T> a{matrix, size};
  by_strips<T>(rhs, size, columns, [&](RowBlock<T> strip, int64_t width) {
    substitute<T>(transposed ? a.transposed() : a, size, lower != transposed, false, strip, width);
  });
}

bool solve(const double* matrix, int64_t n, const double* rhs, int64_t columns, double* out) {
  const LuFactors lu(matrix, n);
  for (int64_t i = 0; i < n; ++i) {
    if (lu.factors[i][i] == 0) return false;
    std::copy_n(rhs + lu.order[i] * columns, columns, out + i * columns);
  }
  by_strips<double>(out, n, columns, [&](RowBlock<double> strip, int64_t width) {
    for (const bool lower : {true, false}) {
      substitute<double>(lu.factors.matrix(), n, lower, lower, strip, width);
    }
  });
  return true;
}

void log_determinant(const double* matrix, int64_t n, double& sign, double& log_magnitude) {
  const LuFactors lu(matrix, n);
  sign = lu.sign;
  log_magnitude = 0;
  for (int64_t i = 0; i < n; ++i) {
    const double pivot = lu.factors[i][i];
    sign *= (pivot > 0) - (pivot < 0);
    log_magnitude += std::log(std::abs(pivot));
  }
}

template void cholesky(const float*, int64_t, float*);
template void cholesky(const double*, int64_t, double*);
template void triangular_solve(const float*, int64_t, bool, bool, float*, int64_t);
template void triangular_solve(const double*, int64_t, bool, bool, double*, int64_t);

}  // namespace ef::cpu
