#include "cpu/reflectors.h"

#include <algorithm>
#include <cmath>

#include "eagerflow/core/threads.h"

namespace ef::cpu {

double Reflectors::choose(int64_t i, const double* x) {
  const RowLoops<double>& loops = row_loops<double>();
  const int64_t rest = length_ - i - 1;
  double* tail = vectors_[i] + i + 1;
  std::fill_n(vectors_[i], i, 0.0);
  vectors_[i][i] = 1;
  std::copy_n(x + 1, rest, tail);
  const double squares = loops.dot(tail, tail, rest);
  taus_[i] = 0;
  if (squares < kLeastSquare) return x[0];
  const double norm = std::sqrt(x[0] * x[0] + squares), result = x[0] >= 0 ? -norm : norm;
  loops.scale(tail, 1 / (x[0] - result), tail, rest);
  taus_[i] = (result - x[0]) / result;
  return result;
}

void Reflectors::apply(int64_t first, int64_t end, bool backwards, RowBlock<double> rows,
                       int64_t row_count) const {
  const RowLoops<double>& loops = row_loops<double>();
  const int64_t count = end - first, width = length_ - first;
  const RowBlock<double> v = vectors_.from(first, first);
  if (count == 1 || row_count < kGroup / 2) {
    const Scratch<double> overlaps(row_count);
    for (int64_t step = 0; step < count; ++step) {
      const int64_t i = backwards ? count - 1 - step : step;
      for (int64_t r = 0; r < row_count; ++r) overlaps[r] = loops.dot(rows[r], v[i], width);
      for (int64_t r = 0; r < row_count; ++r) {
        loops.subtract(rows[r], taus_[first + i] * overlaps[r], v[i], width);
      }
    }
    return;
  }
  // The product is I - V^T Z, where row i of Z is tau v, reflected by those that follow it.
  const ScratchRows<double> columns(width, count), gram(count, count), z(count, width);
  copy_matrix(v.matrix().transposed(), width, count, columns);
  gemm<double>({count, count, width}, v.matrix(), columns.matrix(), {gram.data, gram.stride});
  copy_matrix(v.matrix(), count, width, z);
  for (int64_t step = 0; step < count; ++step) {
    const int64_t i = backwards ? step : count - 1 - step, following = backwards ? 0 : i + 1;
    loops.eliminate(z[i], gram[i] + following, 1, z.from(following, 0), step, 1 / taus_[first + i],
                    width);
  }
  parallel_for(row_count, 0.04 * count * width, [&](int64_t begin, int64_t end) {
    // So few rows at a time that the second product finds them in the cache.
    constexpr int64_t kRows = 96;
    const ScratchRows<double> overlaps(std::min(kRows, end - begin), count);
    for (int64_t top = begin; top < end; top += kRows) {
      const int64_t some = std::min(kRows, end - top);
      gemm<double>({some, count, width}, rows.from(top, 0).matrix(), columns.matrix(),
                   {overlaps.data, overlaps.stride});
      subtract_product<double>({some, width, count}, overlaps.matrix(), z.matrix(),
                               rows.from(top, 0));
    }
  });
}

void Reflectors::undo(RowBlock<double> rows, int64_t row_count, bool are_units) const {
  for (int64_t end = count_; end > 0;) {
    // Going backwards, a reflection leaves the unit vectors in the rows above its own.
    const int64_t first = (end - 1) / kGroup * kGroup, top = are_units ? first : 0;
    apply(first, end, true, rows.from(top, first), row_count - top);
    end = first;
  }
}

}  // namespace ef::cpu
