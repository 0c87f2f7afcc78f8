// The element-wise part of one step of a recurrent cell, for a few rows, on this thread.
#pragma once

#include <cstdint>

namespace ef::cpu {

/// A GRU resets after its recurrent product.
enum class RecurrentKind : uint8_t { Simple, Lstm, Gru };

template <class T>
struct PitchedRows {
  T* data;
  int64_t pitch;

  T* operator[](int64_t row) const { return data + row * pitch; }
  PitchedRows from(int64_t row, int64_t column = 0) const { return {(*this)[row] + column, pitch}; }
};

/// Backward, the members up to `bias` hold gradients.
template <class T>
struct CellStep {
  PitchedRows<T> h, c;
  PitchedRows<T> projected;  // the input times the kernel
  /// h times the recurrent kernel. Except for a GRU, its gradient is that of `projected`.
  PitchedRows<T> product;
  T* bias;

  PitchedRows<T> previous;  // h before the step
  PitchedRows<T> gates;     // after their activations
  /// For an LSTM, c before the step; for a GRU, the term that the reset gate multiplies.
  PitchedRows<T> extra;

  /// Which step of these three to fetch meanwhile: 1, -1, or 0 for none.
  int64_t steps_ahead;

  PitchedRows<const bool> mask;  // may be null
  RecurrentKind kind;
  bool relu;
  int64_t rows, units;
  int64_t width;  // of all gates together
};

/// Updates h and c, and writes `previous`, `gates` and `extra`. It may change `product`.
void advance_cells(const CellStep<float>& step);
void advance_cells(const CellStep<double>& step);

/// Writes `projected` and `product`, adds to `bias`, and leaves in h and c what reaches the earlier
/// states other than through the product.
void retreat_cells(const CellStep<float>& step);
void retreat_cells(const CellStep<double>& step);

/// out = a * b, or out += a * b, element by element.
template <class T>
struct RowProducts {
  PitchedRows<T> out, a, b;
  int64_t rows, columns;
  bool accumulate = false;
};

void multiply_rows(const RowProducts<float>& products);
void multiply_rows(const RowProducts<double>& products);

}  // namespace ef::cpu
