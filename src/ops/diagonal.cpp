// The bands and diagonals of matrices.
#include <algorithm>

#include "eagerflow/core/threads.h"
#include "eagerflow/ops/create.h"
#include "eagerflow/ops/index.h"
#include "eagerflow/ops/math.h"
#include "eagerflow/ops/shape.h"
#include "ops/array_support.h"
#include "ops/late_sizes.h"

namespace ef {
namespace {

void check_has_matrices(std::string_view op, const Tensor& x) {
  if (x.shape().has_rank() && x.rank() < 2) {
    fail("{}: the input must have at least two axes, but its shape is {}.", op, x.shape());
  }
}

void band_part_kernel(const KernelCall& call) {
  const View& x = call.inputs[0];
  const int64_t rows = x.dim(-2), columns = x.dim(-1);
  const int64_t lower = call.attrs[0] < 0 ? rows : std::min(call.attrs[0], rows);
  const int64_t upper = call.attrs[1] < 0 ? columns : std::min(call.attrs[1], columns);
  const size_t item = item_size(x.dtype);
  const size_t bytes = columns * item;
  const double cost = 5 + cpu::copy_nanoseconds(static_cast<double>(bytes));
  parallel_for(x.count() / columns, cost, [&](int64_t first, int64_t last) {
    for (int64_t line = first; line < last; ++line) {
      const size_t begin = std::clamp<int64_t>(line % rows - lower, 0, columns) * item;
      const size_t end = std::min(line % rows + upper + 1, columns) * item;
      std::byte* out = call.outputs[0].as<std::byte>() + line * bytes;
      std::memset(out, 0, bytes);
      cpu::copy_run(out + begin, x.as<std::byte>() + line * bytes + begin, end - begin);
    }
  });
}

/// Attrs: the numbers of lower and upper diagonals.
constexpr Primitive kBandPart{
    .name = "band_part",
    .infer =
        [](Inputs inputs, const Attrs&, OutputTypes& outputs) {
          check_has_matrices("band_part", inputs[0]);
          outputs.push_back(inputs[0].type());
        },
    .kernel = band_part_kernel,
    .gradient =
        [](Backward& backward) {
          backward.set(0, band_part(backward.grad(), backward.attrs()[0], backward.attrs()[1]));
        },
    .split = split_by_rows<0, 0, 3>,
};

}  // namespace

Tensor band_part(const Tensor& x, const Dim& lower, const Dim& upper) {
  return dispatch(kBandPart, {x}, {lower, upper});
}

Tensor diag(const Tensor& diagonal) {
  if (diagonal.rank() == 0)
    fail("diag: the diagonal must have at least one axis, but is a scalar.");
  Shape shape = diagonal.shape();
  shape.push_back(diagonal.dim(-1));
  return band_part(broadcast_to(expand_dims(diagonal, -2), shape), 0, 0);
}

Tensor diag_part(const Tensor& x) {
  check_has_matrices("diag_part", x);
  const int axis = x.rank() - 2;
  const Dim rows = x.dim(-2), columns = x.dim(-1);
  const Tensor positions =
      range(0, min_dim(rows, columns), 1, int64) * dim_tensor(columns + 1, int64);
  const Tensor flat = reshape(x, replace_axes(x.shape(), axis, axis + 2, {rows * columns}));
  return gather_unchecked(flat, positions, axis, 0);
}

Tensor set_diag(const Tensor& x, const Tensor& diagonal) {
  check_has_matrices("set_diag", x);
  check_same_dtype("set_diag", x, diagonal);
  const int axis = x.rank() - 2;
  const Dim rows = x.dim(-2), columns = x.dim(-1);
  const Shape expected = replace_axes(x.shape(), axis, axis + 2, {min_dim(rows, columns)});
  merge_shapes("set_diag", "the shapes of the old and the new diagonals", expected,
               diagonal.shape());
  // Columns beyond the diagonal's end gather zeros, which the mask never selects.
  const Tensor by_column =
      gather_unchecked(with_late_size_checks(diagonal, expected), range(columns), axis, 0);
  return where(eye(rows, columns, {}, bool_), expand_dims(by_column, -2), x);
}

}  // namespace ef
