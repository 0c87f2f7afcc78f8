// The vector loops that factorisations and solvers are made of. T is float or double.
#pragma once

#include <cstdint>

#include "cpu/gemm.h"

namespace ef::cpu {

/// A row-major matrix, or a block of one, that may be written.
template <class T>
struct RowBlock {
  T* data;
  int64_t stride;

  T* operator[](int64_t row) const { return data + row * stride; }
  RowBlock from(int64_t row, int64_t column) const { return {(*this)[row] + column, stride}; }
  Matrix<T> matrix() const { return {data, stride}; }
};

/// An uninitialised temporary matrix whose rows are aligned.
template <class T>
class ScratchRows : private Scratch<T>, public RowBlock<T> {
 public:
  ScratchRows(int64_t rows, int64_t columns)
      : Scratch<T>(rows * pitch(columns)), RowBlock<T>{Scratch<T>::data(), pitch(columns)} {}
  using RowBlock<T>::data;
  using RowBlock<T>::operator[];

 private:
  /// An odd number of cache lines, so that a column spreads over the cache's sets.
  static int64_t pitch(int64_t columns) {
    constexpr int64_t kLine = kAlignment / sizeof(T);
    return ((columns + kLine - 1) / kLine | 1) * kLine;
  }
};

/// In each, `n` is the length of the rows and of x and y, and may be zero.
template <class T>
struct RowLoops {
  T (*dot)(const T* x, const T* y, int64_t n);
  /// y = factor * x.
  void (*scale)(const T* x, T factor, T* y, int64_t n);
  /// y = (y - the sum of weights[i * weight_step] * rows[i]) / divisor, over `count` rows.
  void (*eliminate)(T* y, const T* weights, int64_t weight_step, RowBlock<T> rows, int64_t count,
                    T divisor, int64_t n);
  /// y += the sum of weights[i] * rows[picks[i * pick_step]], over `count` picks.
  void (*add_picked)(T* y, const T* weights, const int64_t* picks, int64_t pick_step,
                     RowBlock<const T> rows, int64_t count, int64_t n);
  /// y -= a * x.
  void (*subtract)(T* y, T a, const T* x, int64_t n);
  /// y -= a * x + b * z.
  void (*subtract_two)(T* y, T a, const T* x, T b, const T* z, int64_t n);
  /// (x, y) = (c * x + s * y, c * y - s * x).
  void (*rotate)(T* x, T* y, T c, T s, int64_t n);
};

template <class T>
const RowLoops<T>& row_loops();

/// c -= a * b, on this thread. One of the strides of `a` is 1.
template <class T>
void subtract_product(GemmSize size, Matrix<T> a, Matrix<T> b, RowBlock<T> c);

/// `to` gets the (rows, columns) matrix `from`.
template <class T>
void copy_matrix(Matrix<T> from, int64_t rows, int64_t columns, RowBlock<T> to);

}  // namespace ef::cpu
