#include "cpu/matmul.h"

#include <algorithm>
#include <type_traits>

#include "cpu/contraction.h"
#include "cpu/gemm.h"
#include "eagerflow/core/threads.h"

namespace ef::cpu {
namespace {

/// Adds a * b to `c`. A few columns of `b` at a time are copied side by side, and their sums stay
/// in registers.
template <class T>
void add_by_panels(GemmSize size, Matrix<T> a, Matrix<T> b, Product<T> c) {
  constexpr int64_t kColumns = 8, kTerms = 256;
  T panel[kTerms][kColumns];
  for (int64_t column = 0; column < size.n; column += kColumns) {
    const int64_t width = std::min(kColumns, size.n - column);
    for (int64_t term = 0; term < size.k; term += kTerms) {
      const int64_t terms = std::min(kTerms, size.k - term);
      for (int64_t k = 0; k < terms; ++k) {
        for (int64_t j = 0; j < kColumns; ++j) {
          panel[k][j] = j < width ? *b.from(term + k, column + j).data : 0;
        }
      }
      for (int64_t i = 0; i < size.m; ++i) {
        T sums[kColumns] = {};
        for (int64_t k = 0; k < terms; ++k) {
          const T factor = *a.from(i, term + k).data;
#pragma GCC unroll 8
          for (int64_t j = 0; j < kColumns; ++j) sums[j] += factor * panel[k][j];
        }
        for (int64_t j = 0; j < width; ++j) c.data[i * c.row_stride + column + j] += sums[j];
      }
    }
  }
}

/// The same for so few rows that a copy would not pay.
template <class T>
void add_by_rows(GemmSize size, Matrix<T> a, Matrix<T> b, Product<T> c) {
  for (int64_t i = 0; i < size.m; ++i) {
    T* row = c.data + i * c.row_stride;
    for (int64_t k = 0; k < size.k; ++k) {
      const T factor = *a.from(i, k).data;
      for (int64_t j = 0; j < size.n; ++j) row[j] += factor * *b.from(k, j).data;
    }
  }
}

/// T is unsigned, so that overflow wraps.
template <class T>
void integer_product(GemmSize size, Matrix<T> a, Matrix<T> b, Product<T> c) {
  const double row_nanoseconds = 0.2 * static_cast<double>(size.n * size.k);
  parallel_for(size.m, row_nanoseconds, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) std::fill_n(c.data + i * c.row_stride, size.n, T{0});
    const auto add = end - begin < 4 ? add_by_rows<T> : add_by_panels<T>;
    add({end - begin, size.n, size.k}, a.from(begin, 0), b,
        {c.data + begin * c.row_stride, c.row_stride});
  });
}

template <class T>
void one_product(GemmSize size, Matrix<T> a, Matrix<T> b, T* c, const MatmulOptions& options) {
  const Product<T> product{c, size.n, options.accumulate};
  if constexpr (!std::is_floating_point_v<T>) {
    integer_product<T>(size, a, b, product);
  } else if (options.kept_b != nullptr) {
    gemm<T>(size, a, b, product, {static_cast<T*>(options.kept_b), options.has_kept_b});
  } else {
    parallel_gemm<T>(size, a, b, product);
  }
}

/// The matrix of `operand` that broadcasts to matrix `index` of `result`.
template <class T>
Matrix<T> matrix_at(const View& operand, const View& result, int64_t index, bool transpose) {
  int64_t step = operand.dim(-2) * operand.dim(-1);
  int64_t offset = 0;
  for (int axis = -3; axis >= -operand.rank() && index > 0; --axis) {
    if (operand.dim(axis) > 1) offset += index % result.dim(axis) * step;
    index /= result.dim(axis);
    step *= operand.dim(axis);
  }
  const Matrix<T> matrix{operand.as<const T>() + offset, operand.dim(-1)};
  return transpose ? matrix.transposed() : matrix;
}

template <class T>
void multiply_batches(const View& a, const View& b, const View& c, const MatmulOptions& options) {
  const bool transpose_a = options.transpose_a;
  GemmSize size{c.dim(-2), c.dim(-1), a.dim(transpose_a ? -2 : -1)};
  int64_t batch = c.count(0, c.rank() - 2);
  if (!transpose_a && b.count(0, b.rank() - 2) == 1) size.m *= std::exchange(batch, 1);
  const auto multiply = [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      one_product<T>(size, matrix_at<T>(a, c, i, transpose_a),
                     matrix_at<T>(b, c, i, options.transpose_b), c.as<T>() + i * size.m * size.n,
                     options);
    }
  };
  if (batch == 1 || batch < available_threads()) return multiply(0, batch);
  constexpr double kCallNanoseconds = 40;
  const double multiply_adds =
      static_cast<double>(size.m * round_up(size.n, kRowMultiple)) * size.k;
  parallel_for(batch, kCallNanoseconds + multiply_add_nanoseconds<T>(multiply_adds), multiply);
}

}  // namespace

void batched_matmul(const View& a, const View& b, const View& c, const MatmulOptions& options) {
  if (c.dtype == float32) return multiply_batches<float>(a, b, c, options);
  if (c.dtype == float64) return multiply_batches<double>(a, b, c, options);
  if (item_size(c.dtype) == 4) return multiply_batches<uint32_t>(a, b, c, options);
  multiply_batches<uint64_t>(a, b, c, options);
}

}  // namespace ef::cpu
