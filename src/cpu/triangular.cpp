#include "cpu/triangular.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace ef::cpu {
namespace {

/// Several sums, so that the additions do not wait for each other.
template <class T>
double dot_in_double(const T* a, const T* b, int64_t count) {
  constexpr int kSums = 8;
  double sums[kSums] = {};
  int64_t i = 0;
  for (; i + kSums <= count; i += kSums) {
    for (int j = 0; j < kSums; ++j) sums[j] += double{a[i + j]} * b[i + j];
  }
  double total = 0;
  for (; i < count; ++i) total += double{a[i]} * b[i];
  for (const double sum : sums) total += sum;
  return total;
}

}  // namespace

template <class T>
void cholesky(const T* matrix, int64_t size, T* factor) {
  std::fill_n(factor, size * size, 0);
  for (int64_t i = 0; i < size; ++i) {
    T* row = factor + i * size;
    for (int64_t j = 0; j < i; ++j) {
      const T* earlier = factor + j * size;
      row[j] = static_cast<T>((matrix[i * size + j] - dot_in_double(row, earlier, j)) / earlier[j]);
    }
    const double pivot = matrix[i * size + i] - dot_in_double(row, row, i);
    if (!(pivot > 0)) {
      for (int64_t r = 0; r < size; ++r) {
        std::fill_n(factor + r * size, r + 1, std::numeric_limits<T>::quiet_NaN());
      }
      return;
    }
    row[i] = static_cast<T>(std::sqrt(pivot));
  }
}

template <class T>
void triangular_solve(const T* matrix, int64_t size, bool lower, bool transposed, T* rhs,
                      int64_t columns) {
  const bool downwards = lower != transposed;
  const auto nth = [&](int64_t step) { return downwards ? step : size - 1 - step; };
  for (int64_t step = 0; step < size; ++step) {
    const int64_t i = nth(step);
    T* row = rhs + i * columns;
    for (int64_t before = 0; before < step; ++before) {
      const int64_t j = nth(before);
      const T weight = transposed ? matrix[j * size + i] : matrix[i * size + j];
      const T* solved = rhs + j * columns;
      for (int64_t c = 0; c < columns; ++c) row[c] -= weight * solved[c];
    }
    const T pivot = matrix[i * size + i];
    for (int64_t c = 0; c < columns; ++c) row[c] /= pivot;
  }
}

template void cholesky(const float*, int64_t, float*);
template void cholesky(const double*, int64_t, double*);
template void triangular_solve(const float*, int64_t, bool, bool, float*, int64_t);
template void triangular_solve(const double*, int64_t, bool, bool, double*, int64_t);

}  // namespace ef::cpu
