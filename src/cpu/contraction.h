// A matrix product whose rows and depth are nests of loops. That describes a convolution and its
// gradients over the tensors as they lie, so one blocked driver serves them all.
#pragma once

#include <cstdint>

#include "cpu/tiles.h"

namespace ef::cpu {

/// Nested loops that step through `a` and one other array.
class Loops {
 public:
  struct Loop {
    int64_t count;
    Offset step;
  };

  Loops() { loops_[0] = {1, {1, 1}}; }
  Loops(int64_t count, Offset step) : total_(count) { loops_[0] = {count, step}; }

  /// Adds an innermost loop, merged with the one before if they continue each other.
  void add(int64_t count, Offset step);
  /// The same loops, with `a` and the other array exchanged.
  Loops exchanged() const;
  /// Reorders the loops so that the innermost is the longest, if it is shorter than `enough`.
  void lengthen_innermost(int64_t enough);

  int64_t total() const { return total_; }
  bool is_single() const { return size_ == 1; }
  const Loop& innermost() const { return loops_[size_ - 1]; }
  /// All but the innermost.
  Loops outer() const;
  /// Writes the offsets of iterations [first, first + count).
  void list(int64_t first, int64_t count, Offset* offsets) const;

 private:
  static constexpr int kMaxLoops = 5;

  int size_ = 1;
  int64_t total_ = 1;
  Loop loops_[kMaxLoops];
};

/// Which of the TileKernels to use.
enum class TileForm : uint8_t {
  Any,       // `outer` or `dot`, whichever is expected to be faster
  Dot,       // the depth's innermost steps are 1
  Lanewise,  // `a` has contiguous columns too: the terms are a[row][term][column] * b[term][column]
};

/// Keeps the copy of one `b` from product to product, for an `a` with the same strides.
template <class T>
struct KeptCopy {
  /// Null, or room for the depth times the columns, padded to kRowMultiple.
  T* data = nullptr;
  bool filled = false;
};

/// c[row][column] = the sum over the depth of a[row][term] * b[term][column].
template <class T>
struct Contraction {
  const T* a;
  const T* b;
  T* c;
  /// Through `a` and `c`.
  Loops rows;
  /// Through `a` and `b`.
  Loops depth;
  /// They are contiguous in `c`.
  int64_t columns;
  int64_t b_column_step = 1;
  bool accumulate = false;
  TileForm form = TileForm::Any;
  KeptCopy<T> kept_b;
};

/// Computes rows [first_row, end_row), on this thread.
template <class T>
void contract(const Contraction<T>& contraction, int64_t first_row, int64_t end_row);

/// The dot kernel's time, in that of one vector multiply-add.
double dot_cost(int64_t rows, int64_t columns, int64_t runs, int64_t run_length, int64_t lanes);

/// Whether a `b` that is contiguous along the depth is best read in place by the dot kernel, rather
/// than transposed.
bool prefers_dot(int64_t rows, int64_t columns, int64_t runs, int64_t run_length, int64_t lanes);

/// About how long one core takes over this many multiply-adds, for dividing work among threads.
template <class T>
constexpr double multiply_add_nanoseconds(double count) {
  return count * sizeof(T) / 400;
}

}  // namespace ef::cpu
