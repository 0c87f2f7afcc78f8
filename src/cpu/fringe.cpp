// Costs are for one row of the product, in the time of one vector multiply-add.
#include "cpu/fringe.h"

#include <algorithm>

#include "core/allocator.h"

namespace ef::cpu {
namespace {

/// What leaving out the last, partial vector saves for each term.
double saving_for_each_term(int64_t columns, int64_t lanes) {
  if (columns < lanes) return kLoneVectorCost;
  return columns < 2 * lanes ? 2 - kLoneVectorCost : 1;
}

}  // namespace

template <class T>
int64_t quad_columns(const TileKernels<T>& kernels, int64_t columns, int64_t rows, int64_t runs,
                     int64_t run_length) {
  // Shorter runs could need more room as quads than as a vector.
  constexpr int64_t kShortestRun = 3 * kQuad;
  constexpr int64_t kTileRows = 8;
  constexpr double kCall = 200;
  const int64_t fringe = columns & (kernels.lanes - 1);
  if (fringe == 0 || kernels.quads == nullptr || run_length < kShortestRun) return 0;
  const auto vectors = static_cast<double>(divide_up(fringe * kQuad, kernels.lanes));
  const auto quads = static_cast<double>(runs * divide_up(run_length, kQuad));
  const double packing = kCall + quads * 20 * divide_up(fringe, kQuad);
  const double each_row = quads * (vectors + 0.3) + runs + 4 * vectors + 4;
  const double cost = (packing + each_row * round_up(rows, kTileRows)) / rows;
  const double saving = runs * run_length * saving_for_each_term(columns, kernels.lanes);
  return vectors < kQuad && cost < saving ? fringe : 0;
}

template <class T>
int64_t transposed_columns(const TileKernels<T>& kernels, int64_t columns, int64_t terms,
                           int64_t run_length) {
  constexpr double kMoveElement = 3;
  constexpr double kCall = 300;
  const int64_t fringe = columns & (kernels.lanes - 1);
  if (fringe == 0 || fringe > kMaxTileRows) return 0;
  // A short tile waits for its loads, and a small one for the latency of its sums.
  const auto vectors = static_cast<double>(divide_up(run_length, kernels.lanes));
  const double each_term = std::max({1.15 * fringe * vectors, 3.5 * vectors, 10.0});
  const double cost = kMoveElement * fringe + (kCall + each_term * terms) / run_length;
  return cost < terms * saving_for_each_term(columns, kernels.lanes) ? fringe : 0;
}

template <class T>
void multiply_transposed(const TileKernels<T>& kernels, const TileWork& work, const T* a,
                         const T* b, T* c, int64_t rows, int64_t columns) {
  constexpr int64_t kPitch = kMaxTileVectors * kRowMultiple;
  alignas(kAlignment) T sums[kMaxTileRows][kPitch];
  const TileWork exchanged{.depth = work.depth, .row_step = {work.b_column_step, kPitch}};
  const Panels<T> panels(kernels, rows);
  for (int64_t panel = 0; panel < panels.count(); ++panel) {
    const int64_t count = panels.columns(panel);
    TileColumn<T>(kernels, columns, panels.vectors(panel))
        .run(exchanged, b, a + panels.first_column(panel), sums[0], nullptr, count);
    for (int64_t row = 0; row < count; ++row, c += work.row_step.other) {
      for (int64_t j = 0; j < columns; ++j) c[j] = sums[j][row] + (work.accumulate ? c[j] : T{0});
    }
  }
}

#define EF_INSTANTIATE(T)                                                                       \
  template int64_t quad_columns(const TileKernels<T>&, int64_t, int64_t, int64_t, int64_t);     \
  template int64_t transposed_columns(const TileKernels<T>&, int64_t, int64_t, int64_t);        \
  template void multiply_transposed(const TileKernels<T>&, const TileWork&, const T*, const T*, \
                                    T*, int64_t, int64_t);
EF_INSTANTIATE(float)
EF_INSTANTIATE(double)
#undef EF_INSTANTIATE

}  // namespace ef::cpu
