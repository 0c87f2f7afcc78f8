#include "cpu/gemm.h"

#include <algorithm>

#include "cpu/fringe.h"
#include "cpu/partial_sums.h"
#include "eagerflow/core/threads.h"

namespace ef::cpu {
namespace {

constexpr Offset kOnlyRun{};
/// A `b` this small stays in L1, so a product with it needs no blocking.
constexpr int64_t kSmallBytes = 16 * 1024;
/// How many rows meet a packed matrix at a time.
constexpr int64_t kUnblockedRows = 192;

template <class T>
TileWork plain_work(int64_t k, Matrix<T> a, int64_t b_step, Product<T> c) {
  return {.depth = {&kOnlyRun, 1, k, a.column_stride, b_step},
          .accumulate = c.accumulate,
          .row_step = {a.row_stride, c.row_stride}};
}

/// For a `b` with contiguous columns. `packed` says that it is in panels of k rows.
template <class T>
void multiply_unblocked(const TileKernels<T>& kernels, GemmSize size, Matrix<T> a, Matrix<T> b,
                        Product<T> c, bool packed) {
  TileWork work = plain_work(size.k, a, b.row_stride, c);
  work.packed = packed;
  const Panels<T> panels(kernels, size.n);
  for (int64_t panel = 0; panel < panels.count(); ++panel) {
    const int64_t column = panels.first_column(panel);
    TileColumn<T>(kernels, size.m, panels.vectors(panel))
        .run(work, a.data, b.data + (packed ? column * size.k : column), c.data + column, nullptr,
             panels.columns(panel));
  }
}

/// How many ways each size of a product is divided among threads.
struct Division {
  int rows = 1, columns = 1, terms = 1;
};

/// Chooses the division that moves the fewest elements between cores. Every op gives a thread the
/// same band of a tensor's stored rows, so that band is taken to be in its cache already.
Division cheapest_division(GemmSize size, int parts, bool a_transposed, bool b_transposed,
                           bool may_divide_terms) {
  const auto m = static_cast<double>(size.m);
  const auto n = static_cast<double>(size.n);
  const auto k = static_cast<double>(size.k);
  const auto moved = [&](Division by) {
    const bool owns_a = (a_transposed ? by.terms : by.rows) == parts;
    const bool owns_b = (b_transposed ? by.columns : by.terms) == parts;
    // A thread's results go to their owners, and partial sums are written and read once more.
    const double trips = by.rows == parts ? 0 : (by.terms == 1 ? 2 : 1.5);
    return (owns_a ? 0 : m * k / (by.rows * by.terms)) +
           (owns_b ? 0 : k * n / (by.terms * by.columns)) + trips * m * n / (by.rows * by.columns);
  };
  Division best{.rows = parts};
  const auto consider = [&](Division by) {
    if (moved(by) < moved(best)) best = by;
  };
  for (int across = 2; across <= parts && 2 * across <= divide_up(size.n, kRowMultiple); ++across) {
    if (parts % across == 0) consider({.rows = parts / across, .columns = across});
  }
  constexpr int64_t kFewestTerms = 64;
  if (may_divide_terms && size.k >= kFewestTerms * parts) consider({.terms = parts});
  return best;
}

}  // namespace

template <class T>
void gemm(GemmSize size, Matrix<T> a, Matrix<T> b, Product<T> c) {
  if (size.m == 0 || size.n == 0) return;
  if (size.n == 1 && size.m > 1 && a.row_stride == 1 && c.row_stride == 1) {
    // The transposed product fills its vectors.
    return gemm<T>({1, size.m, size.k}, b.transposed(), a.transposed(),
                   {c.data, size.m, c.accumulate});
  }
  const TileKernels<T>& kernels = tile_kernels<T>();
  const int64_t padded_n = round_up(size.n, kRowMultiple);
  const bool small = size.k > 0 && size.k * padded_n * sizeof(T) <= kSmallBytes;
  if (small && b.column_stride == 1 && (size.n > 1 || size.k < 2 * kRowMultiple)) {
    return multiply_unblocked(kernels, size, a, b, c, false);
  }
  if (small && size.m >= 4 && size.n >= 4) {
    alignas(kAlignment) T copy[kSmallBytes / sizeof(T)];
    kernels.pack(b.data, b.row_stride, b.column_stride, size.k, size.n, copy, padded_n);
    return multiply_unblocked(kernels, size, a, {copy, padded_n}, c, false);
  }
  gemm(size, a, b, c, {});
}

int64_t kept_copy_size(int64_t k, int64_t n) {
  const int64_t size = k * round_up(n, kRowMultiple);
  return n >= kRowMultiple && size * sizeof(float) > kSmallBytes ? size : 0;
}

template <class T>
void gemm(GemmSize size, Matrix<T> a, Matrix<T> b, Product<T> c, KeptCopy<T> kept_b) {
  contract<T>({.a = a.data,
               .b = b.data,
               .c = c.data,
               .rows = Loops(size.m, {a.row_stride, c.row_stride}),
               .depth = Loops(size.k, {a.column_stride, b.row_stride}),
               .columns = size.n,
               .b_column_step = b.column_stride,
               .accumulate = c.accumulate,
               .kept_b = kept_b},
              0, size.m);
}

template <class T>
void parallel_gemm(GemmSize size, Matrix<T> a, Matrix<T> b, Product<T> c) {
  // Few rows or columns leave the time to the reading of the other operand.
  const double padded = static_cast<double>(std::max<int64_t>(size.m, 8)) *
                        static_cast<double>(round_up(size.n, kRowMultiple));
  const int parts = worthwhile_parts(multiply_add_nanoseconds<T>(padded * size.k));
  if (parts <= 1) return gemm(size, a, b, c);

  const Division division = cheapest_division(size, parts, a.column_stride != 1,
                                              b.column_stride != 1, c.row_stride == size.n);
  if (division.terms > 1) {
    return sum_parts<T>(parts, size.m * size.n, c.data, [&](int part, T* sum) {
      const int64_t first = size.k * part / parts;
      gemm<T>({size.m, size.n, size.k * (part + 1) / parts - first}, a.from(0, first),
              b.from(first, 0), {sum, size.n, c.accumulate && part == 0});
    });
  }

  const int64_t vectors = divide_up(size.n, kRowMultiple);
  const int row_parts = division.rows;
  const int column_parts = division.columns;
  run_tasks(parts, [&](int part) {
    const auto row_at = [&](int index) { return size.m * index / row_parts; };
    const auto column_at = [&](int index) {
      return std::min(size.n, vectors * index / column_parts * kRowMultiple);
    };
    const int64_t row = row_at(part / column_parts);
    const int64_t column = column_at(part % column_parts);
    gemm<T>({row_at(part / column_parts + 1) - row, column_at(part % column_parts + 1) - column,
             size.k},
            a.from(row, 0), b.from(0, column),
            {c.data + row * c.row_stride + column, c.row_stride, c.accumulate});
  });
}

template <class T>
PackedMatrix<T>::PackedMatrix(int64_t k, int64_t n, Matrix<T> b)
    : k_(k),
      n_(n),
      quad_columns_(quad_columns(tile_kernels<T>(), n, kUnblockedRows, 1, k)),
      panels_(k * round_up(n, kRowMultiple)) {
  const TileKernels<T>& kernels = tile_kernels<T>();
  const int64_t whole = n - quad_columns_;
  const Panels<T> panels(kernels, whole);
  for (int64_t panel = 0; panel < panels.count(); ++panel) {
    const int64_t column = panels.first_column(panel);
    kernels.pack(b.from(0, column).data, b.row_stride, b.column_stride, k, panels.columns(panel),
                 panels_.data() + column * k, panels.vectors(panel) * kernels.lanes);
  }
  if (quad_columns_ > 0) {
    kernels.pack_quads(b.from(0, whole).data, b.row_stride, b.column_stride, k, quad_columns_,
                       &panels_[whole * k]);
  }
}

template <class T>
void PackedMatrix<T>::multiply(int64_t m, Matrix<T> a, Product<T> c) const {
  if (m == 0 || n_ == 0 || k_ == 0) return gemm<T>({m, n_, 0}, a, {nullptr, 0}, c);
  const TileKernels<T>& kernels = tile_kernels<T>();
  const int64_t whole = n_ - quad_columns_;
  const EvenParts blocks(m, kUnblockedRows);
  for (int64_t block = 0; block < blocks.count; ++block) {
    const Matrix<T> rows = a.from(blocks.begin(block), 0);
    const Product<T> to{c.data + blocks.begin(block) * c.row_stride, c.row_stride, c.accumulate};
    multiply_unblocked<T>(kernels, {blocks.size_of(block), whole, k_}, rows, {panels_.data(), 0},
                          to, true);
    if (quad_columns_ > 0) {
      kernels.quads(plain_work(k_, rows, 0, to), rows.data, &panels_[whole * k_], to.data + whole,
                    nullptr, blocks.size_of(block), quad_columns_);
    }
  }
}

template void gemm(GemmSize, Matrix<float>, Matrix<float>, Product<float>, KeptCopy<float>);
template void gemm(GemmSize, Matrix<double>, Matrix<double>, Product<double>, KeptCopy<double>);
template void gemm(GemmSize, Matrix<float>, Matrix<float>, Product<float>);
template void gemm(GemmSize, Matrix<double>, Matrix<double>, Product<double>);
template void parallel_gemm(GemmSize, Matrix<float>, Matrix<float>, Product<float>);
template void parallel_gemm(GemmSize, Matrix<double>, Matrix<double>, Product<double>);
template class PackedMatrix<float>;
template class PackedMatrix<double>;

}  // namespace ef::cpu
