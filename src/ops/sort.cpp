#include "cpu/sort.h"

#include <limits>

#include "eagerflow/ops/index.h"
#include "eagerflow/ops/shape.h"
#include "ops/array_support.h"

namespace ef {
namespace {

/// Attrs: how many positions to keep, and the Direction.
void infer_sorted_positions(Inputs inputs, const Attrs& attrs, OutputTypes& outputs) {
  check_numeric("sort", inputs[0]);
  Shape shape = inputs[0].shape();
  if (shape.rank() == 0) fail("top_k: the input must have at least one axis, but is a scalar.");
  const int64_t kept = attrs.at(0).value_or(0);
  if (kept < 0 || kept > shape[-1].value_or(kept)) {
    fail("top_k: k is {}, but must lie between 0 and the last size of {}.", kept, shape);
  }
  if (shape[-1].value_or(0) > std::numeric_limits<int32_t>::max()) {
    fail("sort: the last axis of {} is too long for int32 positions.", shape);
  }
  shape.set(shape.rank() - 1, attrs.at(0));
  outputs.emplace_back(int32, shape);
}

constexpr Primitive kSortedPositions{
    .name = "sorted_positions",
    .infer = infer_sorted_positions,
    .kernel =
        [](const KernelCall& call) {
          cpu::sorted_positions(call.inputs[0], call.outputs[0],
                                call.attrs.as<Direction>(1) == Direction::Descending);
        },
    .split = split_by_rows<>,
};

TopK first_in_order(const Tensor& x, const Dim& count, Direction direction) {
  const Tensor positions = dispatch(kSortedPositions, {x}, {count, enum_attr(direction)});
  return {gather_unchecked(x, positions, x.rank() - 1, x.rank() - 1), positions};
}

}  // namespace

Tensor sort(const Tensor& x, int axis, Direction direction) {
  const Tensor rows = swap_axes(x, normalize_axis("sort", axis, x.rank()), -1);
  return swap_axes(first_in_order(rows, rows.dim(-1), direction).values, axis, -1);
}

Tensor argsort(const Tensor& x, int axis, Direction direction) {
  const Tensor rows = swap_axes(x, normalize_axis("argsort", axis, x.rank()), -1);
  return swap_axes(dispatch(kSortedPositions, {rows}, {rows.dim(-1), enum_attr(direction)}), axis,
                   -1);
}

TopK top_k(const Tensor& x, const Dim& k) { return first_in_order(x, k, Direction::Descending); }

}  // namespace ef
