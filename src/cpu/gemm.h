// Matrix products over raw pointers, for float and double. A call costs a few tens of nanoseconds
// before its arithmetic, so attention and recurrent kernels can make many small ones.
#pragma once

#include <cstdint>

#include "core/allocator.h"
#include "cpu/contraction.h"

namespace ef::cpu {

/// Element (i, j) is `data[i * row_stride + j * column_stride]`. A row-major matrix is
/// `{data, columns}`.
template <class T>
struct Matrix {
  const T* data;
  int64_t row_stride;
  int64_t column_stride = 1;

  Matrix transposed() const { return {data, column_stride, row_stride}; }
  /// The matrix whose first element is this one's (row, column).
  Matrix from(int64_t row, int64_t column) const {
    return {data + row * row_stride + column * column_stride, row_stride, column_stride};
  }
};

/// Where a product goes: row-major, overlapping neither operand.
template <class T>
struct Product {
  T* data;
  int64_t row_stride;
  /// Adds to what is there, instead of replacing it.
  bool accumulate = false;
};

/// A row length for scratch matrices: whole vectors, and an odd number of cache lines of floats, so
/// that a column spreads over the cache's sets.
inline int64_t padded_pitch(int64_t count) { return ((count + 15) / 16 | 1) * 16; }

/// a is m by k, b is k by n, and c is m by n. Any may be zero.
struct GemmSize {
  int64_t m, n, k;
};

/// c = a * b, on this thread. Any strides of `a` are read in place. So is a `b` with a column
/// stride of 1, unless copying pays; any other `b` is copied on each call.
template <class T>
void gemm(GemmSize size, Matrix<T> a, Matrix<T> b, Product<T> c);

/// How many elements to keep of a k by n operand that many products share. It is 0 if a copy would
/// not make them faster.
int64_t kept_copy_size(int64_t k, int64_t n);

/// The same, with a copy of `b` that has that size.
template <class T>
void gemm(GemmSize size, Matrix<T> a, Matrix<T> b, Product<T> c, KeptCopy<T> kept_b);

/// The same, on as many of the available threads as are worth using.
template <class T>
void parallel_gemm(GemmSize size, Matrix<T> a, Matrix<T> b, Product<T> c);

/// A right operand copied once into the layout that is fastest to read, for many products.
/// Threads may share one.
template <class T>
class PackedMatrix {
 public:
  /// `b` is k by n.
  PackedMatrix(int64_t k, int64_t n, Matrix<T> b);

  /// c = a * b, on this thread, where a is m by k and has a column stride of 1.
  void multiply(int64_t m, Matrix<T> a, Product<T> c) const;

 private:
  int64_t k_, n_;
  int64_t quad_columns_;
  Scratch<T> panels_;
};

}  // namespace ef::cpu
