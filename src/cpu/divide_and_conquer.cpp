// The singular value decomposition of a bidiagonal matrix (Gu and Eisenstat, SIAM J. Matrix Anal.
// Appl. 16, 1995). Taking out the middle row leaves two such matrices. In the bases of their
// singular vectors the whole is a diagonal and one row z, whose singular values solve a scalar
// equation. So most of the work is in the products that change the bases.
#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <vector>

#include "cpu/decomposition_loops.h"
#include "cpu/two_diagonals.h"
#include "eagerflow/core/threads.h"

namespace ef::cpu {
namespace {

/// A singular value's square, as an offset from the square of the nearest pole. That keeps its
/// distance from each pole precise.
struct Root {
  double pole, offset;
};

/// 1 + the sum of weights[i] / (poles[i]^2 - s^2) is zero for one s above each pole.
struct SecularEquation {
  Root root_above(int64_t j, double* scratch) const {
    const DecompositionLoops& loops = decomposition_loops();
    const bool is_last = j + 1 == count;
    // `span` leads from the nearer pole to the other, and the root lies between `near` and `far`.
    double span =
        is_last ? 4 * total_weight : (poles[j + 1] - poles[j]) * (poles[j + 1] + poles[j]);
    double pole = poles[j], near = 0, far = span / 2, x = far;
    loops.squares_less(poles, pole, 0, scratch, count);
    for (int step = 0;; ++step) {
      const PoleSums below = loops.pole_sums(weights, scratch, x, j + 1);
      const PoleSums above = loops.pole_sums(weights + j + 1, scratch + j + 1, x, count - j - 1);
      const double value = 1 + below.value + above.value;
      constexpr double kRounding = 2 * std::numeric_limits<double>::epsilon();
      if (std::abs(value) <= kRounding * (1 + above.value - below.value)) break;
      if (step == 0 && value < 0 && !is_last) {
        pole = poles[j + 1], span = -span, x = far = -far;
        loops.squares_less(poles, pole, 0, scratch, count);
      }
      (value * span > 0 ? far : near) = x;
      double next = span > 0 ? fitted_root(x, span, value, below.slope, above.slope)
                             : fitted_root(x, span, value, above.slope, below.slope);
      // Halving the bits of the bounds ends within 64 steps, whatever their exponents.
      const bool inside =
          std::abs(near) < next / std::copysign(1, span) && std::abs(next) < std::abs(far);
      if (next != x && (!inside || (step > 20 && step % 2 == 0))) next = halfway(near, far);
      if (next == near || next == far) break;
      x = next;
    }
    return {pole, x};
  }

  /// The root of c - a / x + b / (span - x), with the same value and the same two slopes at x.
  static double fitted_root(double x, double span, double value, double near_slope,
                            double far_slope) {
    const double a = x * x * near_slope, b = (span - x) * (span - x) * far_slope;
    const double c = value + x * near_slope - (span - x) * far_slope, linear = c * span + a + b;
    const double root = std::sqrt(std::abs(linear * linear - 4 * c * a * span));
    return linear > 0 ? 2 * a * span / (linear + root) : (linear - root) / (2 * c);
  }

  static double halfway(double near, double far) {
    const auto bits = [](double x) { return std::bit_cast<uint64_t>(std::abs(x)); };
    return std::copysign(std::bit_cast<double>((bits(near) + bits(far)) / 2), far);
  }

  int64_t count;
  const double *poles, *weights;
  double total_weight;
};

/// Rows [begin, end), and the same columns with one more, unless they are the matrix's last.
struct Block {
  int64_t middle() const { return (begin + end) / 2; }
  Block upper() const { return {begin, middle()}; }
  Block lower() const { return {middle() + 1, end}; }

  int64_t begin, end;
};

/// The columns of a basis that belong to the two halves of a block.
struct Halves {
  Basis basis;
  int64_t bounds[3];
};

/// Joins the decompositions of a block's halves.
class Merge {
 public:
  /// Without the right vectors, `ends` holds just their first and last elements.
  Merge(const TwoDiagonals& matrix, Block block, double negligible, Basis left, Basis right,
        Basis ends)
      : d_(matrix.d), negligible_(negligible), begin_(block.begin), middle_(block.middle()) {
    const int64_t end = std::min(block.end + 1, matrix.n);
    left_ = {left, {begin_, middle_ + 1, block.end}};
    right_ = right.data ? Halves{right, {begin_, middle_ + 1, end}} : Halves{ends, {0, 1, 2}};
    entries_.reserve(end - begin_);
    for (int64_t i = begin_; i < end; ++i) {
      const bool upper = i <= middle_;
      const double element =
          right.data ? right[i][middle_ + !upper] : std::exchange(ends[i][upper], 0);
      entries_.push_back({i, element * (upper ? d_[middle_] : matrix.e[middle_]), upper ? 1 : 2});
    }
    // The middle row's pole is zero, and comes first. So is that of the extra column.
    d_[middle_] = 0;
    std::swap(entries_[0], entries_[middle_ - begin_]);
    if (end > block.end) {
      absorb(entries_[0], entries_.back(), false);
      entries_.pop_back();
    }
    std::sort(entries_.begin() + 1, entries_.end(),
              [&](const Entry& a, const Entry& b) { return d_[a.row] < d_[b.row]; });
  }

  void run() {
    deflate();
    const DecompositionLoops& loops = decomposition_loops();
    const auto count = static_cast<int64_t>(entries_.size());
    const ScratchRows<double> numbers(4, count), gaps(count, count);
    double *poles = numbers[0], *weights = numbers[1], *z = numbers[2], *ones = numbers[3];
    double total_weight = 0;
    for (int64_t i = 0; i < count; ++i) {
      poles[i] = d_[entries_[i].row];
      total_weight += weights[i] = entries_[i].z * entries_[i].z;
      z[i] = ones[i] = 1;
    }
    const SecularEquation equation{count, poles, weights, total_weight};
    parallel_for(count, 100.0 + count, [&](int64_t begin, int64_t end) {
      for (int64_t j = begin; j < end; ++j) {
        const Root root = equation.root_above(j, gaps[j]);
        loops.squares_less(poles, root.pole, root.offset, gaps[j], count);
        d_[entries_[j].row] = std::sqrt(root.pole * root.pole + root.offset);
      }
    });
    // The row for which the rounded roots are exact. Only its vectors are orthogonal.
    for (int64_t j = 0; j < count; ++j) {
      loops.squares_less(poles, poles[j], 0, weights, count);
      weights[j] = -1;
      loops.times_ratio(z, gaps[j], weights, z, count);
    }
    for (int64_t i = 0; i < count; ++i) z[i] = std::copysign(std::sqrt(z[i]), entries_[i].z);
    combine(right_,
            [&](int64_t j, double* out) { loops.times_ratio(z, ones, gaps[j], out, count); });
    combine(left_, [&](int64_t j, double* out) {
      loops.times_ratio(z, poles, gaps[j], out, count);
      out[0] = -1;
    });
  }

 private:
  struct Entry {
    int64_t row;
    double z;
    /// Bit h: its vectors are not zero in half h.
    int halves;
  };

  /// Rotates two vectors with the same pole, so that z has nothing left in `other`.
  void absorb(Entry& kept, const Entry& other, bool left_too) const {
    const double length = std::hypot(kept.z, other.z);
    if (length < std::numeric_limits<double>::min()) return;
    for (const Halves* side : {&right_, &left_}) {
      if (!side->basis.data || (side == &left_ && !left_too)) continue;
      const Basis rows = side->basis.from(0, side->bounds[0]);
      row_loops<double>().rotate(rows[kept.row], rows[other.row], kept.z / length, other.z / length,
                                 side->bounds[2] - side->bounds[0]);
    }
    kept.z = length;
    kept.halves |= other.halves;
  }

  /// Drops the entries that are solved already, which leaves poles that differ and no zero in z.
  void deflate() {
    if (std::abs(entries_[0].z) < negligible_) entries_[0].z = negligible_;
    size_t kept = 0;
    for (size_t i = 1; i < entries_.size(); ++i) {
      Entry entry = entries_[i];
      if (std::abs(entry.z) <= negligible_) continue;
      d_[entry.row] = std::max(d_[entry.row], negligible_ / 2);
      if (kept > 0 && d_[entry.row] - d_[entries_[kept].row] <= negligible_) {
        absorb(entry, entries_[kept--], true);
      }
      entries_[++kept] = entry;
    }
    entries_.resize(kept + 1);
  }

  /// Entry j's vector becomes the sum of all the entries' vectors, times the `direction` of j.
  void combine(const Halves& side, FunctionRef<void(int64_t j, double* out)> direction) const {
    if (!side.basis.data) return;
    const RowLoops<double>& loops = row_loops<double>();
    const auto count = static_cast<int64_t>(entries_.size());
    const int64_t left = side.bounds[0], width = side.bounds[2] - left;
    // In this order, the vectors that reach into a half are together.
    std::vector<int64_t> order;
    int64_t ends[3], group = 0;
    for (const int halves : {1, 3, 2}) {
      for (int64_t i = 0; i < count; ++i) {
        if (entries_[i].halves == halves) order.push_back(i);
      }
      ends[group++] = static_cast<int64_t>(order.size());
    }
    const ScratchRows<double> old(count, width);
    for (int64_t i = 0; i < count; ++i) {
      std::copy_n(side.basis[entries_[order[i]].row] + left, width, old[i]);
    }
    parallel_for(count, count * (1 + 0.01 * width), [&](int64_t begin, int64_t end) {
      const int64_t rows = end - begin;
      const ScratchRows<double> shares(rows + 1, count), fresh(rows, width);
      for (int64_t j = 0; j < rows; ++j) {
        double* found = shares[rows];
        direction(begin + j, found);
        const double scale = 1 / std::sqrt(loops.dot(found, found, count));
        for (int64_t i = 0; i < count; ++i) shares[j][i] = scale * found[order[i]];
      }
      for (int half = 0; half < 2; ++half) {
        const int64_t first = half == 0 ? 0 : ends[0], column = side.bounds[half] - left;
        gemm<double>({rows, side.bounds[half + 1] - side.bounds[half], ends[half + 1] - first},
                     shares.from(0, first).matrix(), old.from(first, column).matrix(),
                     {fresh[0] + column, fresh.stride});
      }
      for (int64_t j = 0; j < rows; ++j) {
        std::copy_n(fresh[j], width, side.basis[entries_[begin + j].row] + left);
      }
    });
  }

  double* d_;
  double negligible_;
  int64_t begin_, middle_;
  Halves left_, right_;
  std::vector<Entry> entries_;
};

}  // namespace

void divide_and_conquer(const TwoDiagonals& matrix, double negligible, Basis left, Basis right) {
  std::vector<double> ends(right.data ? 0 : 2 * matrix.n, 1.0);
  std::vector<std::vector<Block>> levels{{{0, matrix.n}}};
  while (!levels.back().empty()) {
    std::vector<Block> halves;
    for (const Block& block : levels.back()) {
      for (const Block& half : {block.upper(), block.lower()}) {
        if (half.begin < half.end) halves.push_back(half);
      }
    }
    levels.push_back(std::move(halves));
  }
  for (levels.pop_back(); !levels.empty(); levels.pop_back()) {
    const auto count = static_cast<int64_t>(levels.back().size());
    // With fewer blocks than threads, each merge divides its own work.
    const double cost = count < available_threads() ? 0 : 200.0 * matrix.n / count;
    parallel_for(count, cost, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        Merge(matrix, levels.back()[i], negligible, left, right, {ends.data(), 2}).run();
      }
    });
  }
}

}  // namespace ef::cpu
