#include "cpu/paired_product.h"

#include <algorithm>

#include "cpu/paired_tiles.h"

namespace ef::cpu {
namespace {

bool has_separate_adders() {
#ifdef __x86_64__
  return __builtin_cpu_is("amd");
#else
  return false;
#endif
}

int64_t padded_depth(int64_t k) { return round_up(k, 3); }

/// The floats that `count` rows or columns take, if their values take `values`.
int64_t operand_size(int64_t values, int64_t count) {
  return values + 2 * round_up(count, kPairedLanes);
}

PairedOperand operand_in(const Scratch<float>& memory, int64_t values, int64_t count) {
  float* const corrections = memory.data() + values;
  return {memory.data(), corrections, corrections + round_up(count, kPairedLanes)};
}

int64_t panel_values(int64_t k, int64_t n) { return padded_depth(k) * round_up(n, kPairedLanes); }

PairedOperand panel_at(const PairedOperand& b, int64_t k, int64_t column) {
  return {b.values + column * padded_depth(k), b.corrections + column, b.norms + column};
}

/// Divides columns into as many panels as can be: the narrowest has the tallest tiles, which read b
/// the least, and it fits L1 the best.
class PairedPanels {
 public:
  explicit PairedPanels(int64_t columns)
      : columns_(columns),
        count_(divide_up(columns, kPairedLanes) / kFewestPairedVectors),
        wider_(divide_up(columns, kPairedLanes) % kFewestPairedVectors) {}

  bool possible() const { return count_ > 0 && wider_ <= count_; }
  int64_t count() const { return count_; }
  int64_t first_column(int64_t panel) const {
    return (panel * kFewestPairedVectors + std::min(panel, wider_)) * kPairedLanes;
  }
  int64_t width(int64_t panel) const { return first_column(panel + 1) - first_column(panel); }
  int64_t columns(int64_t panel) const {
    return std::min(width(panel), columns_ - first_column(panel));
  }

 private:
  int64_t columns_, count_, wider_;
};

void run_panel(const PairedKernels& kernels, const PairedWork& work, int64_t rows) {
  const int64_t vectors = divide_up(work.columns, kPairedLanes);
  const EvenParts heights(rows, most_paired_rows(vectors));
  const PairedKernels::Tiles* tiles = kernels.tiles[vectors];
  if (heights.larger > 0) tiles[heights.size + 1](work, 0, heights.larger);
  tiles[heights.size](work, heights.begin(heights.larger), heights.count - heights.larger);
}

}  // namespace

bool pairing_pays(GemmSize size) {
  // Below these, the scaling costs what the pairing saves.
  constexpr int64_t kShortestSide = 48;
  constexpr int64_t kSmallestB = 12'000;
  if (std::min({size.m, size.n, size.k}) < kShortestSide || size.k * size.n < kSmallestB)
    return false;
  return has_separate_adders() && paired_kernels() && PairedPanels(size.n).possible();
}

PairedMatrix::PairedMatrix(int64_t k, int64_t n, Matrix<float> b)
    : k_(k),
      n_(n),
      b_(b),
      memory_(operand_size(panel_values(k, n), n)),
      columns_(operand_in(memory_, panel_values(k, n), n)) {
  const PairedPanels panels(n);
  const Scratch<float> transposed(b.column_stride == 1 ? 0 : k * kMaxTileVectors * kPairedLanes);
  for (int64_t panel = 0; panel < panels.count(); ++panel) {
    const int64_t width = panels.width(panel);
    Matrix<float> part = b.from(0, panels.first_column(panel));
    if (b.column_stride != 1) {
      tile_kernels<float>().pack(part.data, b.row_stride, b.column_stride, k, panels.columns(panel),
                                 transposed.data(), width);
      part = {transposed.data(), width};
    }
    finite_ &=
        paired_kernels()->scale_columns(part.data, part.row_stride, k, panels.columns(panel),
                                        panel_at(columns_, k, panels.first_column(panel)), width);
  }
}

void PairedMatrix::multiply(int64_t m, Matrix<float> a, Product<float> c,
                            Lookahead* lookahead) const {
  const PairedKernels& kernels = *paired_kernels();
  const PairedPanels panels(n_);
  // A block of rows is small beside b, which can then stay in the cache.
  const EvenParts blocks(m, std::clamp<int64_t>(n_ / 4, 40, 200));
  const int64_t most = blocks.size_of(0);
  const int64_t pitch = padded_pitch(padded_depth(k_));
  const Scratch<float> memory(operand_size(most * pitch, most));
  PairedWork work{.a = operand_in(memory, most * pitch, most),
                  .triples = divide_up(k_, 3),
                  .row_step = pitch,
                  .term_step = divide_up(k_, 3),
                  .triple_step = 1,
                  .c = c,
                  .lookahead = lookahead};
  for (int64_t block = 0; block < blocks.count; ++block) {
    const int64_t first = blocks.begin(block);
    const int64_t rows = blocks.size_of(block);
    float* const start = c.data + first * c.row_stride;
    if (rows < kFewestPairedRows || !finite_ ||
        !kernels.scale_rows(a.from(first, 0).data, a.row_stride, rows, k_, work.a, pitch)) {
      gemm<float>({rows, n_, k_}, a.from(first, 0), b_, {start, c.row_stride, c.accumulate});
      continue;
    }
    for (int64_t panel = 0; panel < panels.count(); ++panel) {
      work.b = panel_at(columns_, k_, panels.first_column(panel));
      work.columns = panels.columns(panel);
      work.c.data = start + panels.first_column(panel);
      run_panel(kernels, work, rows);
    }
  }
}

void paired_gemm(GemmSize size, Matrix<float> a, Matrix<float> b, Product<float> c) {
  const PairedKernels& kernels = *paired_kernels();
  constexpr int64_t kWidest = kMaxTileVectors * kPairedLanes;
  const int64_t pitch = padded_pitch(size.m);
  const int64_t a_values = padded_depth(size.k) * pitch;
  const Scratch<float> a_memory(operand_size(a_values, size.m));
  const Scratch<float> b_memory(operand_size(panel_values(size.k, kWidest), kWidest));
  PairedWork work{.a = operand_in(a_memory, a_values, size.m),
                  .b = operand_in(b_memory, panel_values(size.k, kWidest), kWidest),
                  .triples = divide_up(size.k, 3),
                  .row_step = 1,
                  .term_step = pitch,
                  .triple_step = 3 * pitch,
                  .c = c};
  if (!kernels.scale_columns(a.data, a.column_stride, size.k, size.m, work.a, pitch)) {
    return gemm<float>(size, a, b, c);
  }
  const PairedPanels panels(size.n);
  for (int64_t panel = 0; panel < panels.count(); ++panel) {
    const Matrix<float> part = b.from(0, panels.first_column(panel));
    work.columns = panels.columns(panel);
    work.c.data = c.data + panels.first_column(panel);
    if (kernels.scale_columns(part.data, b.row_stride, size.k, work.columns, work.b,
                              panels.width(panel))) {
      run_panel(kernels, work, size.m);
    } else {
      gemm<float>({size.m, work.columns, size.k}, a, part, work.c);
    }
  }
}

}  // namespace ef::cpu
