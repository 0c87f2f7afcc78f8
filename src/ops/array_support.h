// What the creation, shape and indexing ops share.
#pragma once

#include "cpu/copy.h"
#include "ops/support.h"

namespace ef {

using CopyAxes = SmallVector<cpu::CopyAxis, cpu::kMaxCopyAxes>;

/// The loops of a copy between two dense tensors of these sizes; callers then change one side.
CopyAxes dense_copy_axes(std::span<const int64_t> sizes);
/// Makes the source of `axes` a dense tensor that broadcasts to their sizes.
void broadcast_source(CopyAxes& axes, std::span<const int64_t> source_sizes);

/// `shape`, with the axes [begin, end) replaced by `middle`.
Shape replace_axes(const Shape& shape, int begin, int end, const Shape& middle);
/// Throws a Value error for a size that is neither known nor symbolic.
void check_no_none(const Shape& sizes);
/// `head`, then `sizes`, which must pass that check.
Attrs attrs_of(Attrs head, const Shape& sizes);

/// The shape of an op's input, which must have one axis for each element of a per-axis argument.
Shape shape_of_rank(std::string_view op, std::string_view argument, const Tensor& x, int rank);
/// Throws if a size is negative. `argument` names the list in the error.
void check_sizes(std::string_view op, std::string_view argument, const Shape& sizes);
/// Throws unless `x` broadcasts to `shape`.
void check_broadcasts_to(std::string_view op, const Shape& x, const Shape& shape);
/// Of two shapes that have to be equal, all that either says.
Shape merge_shapes(std::string_view op, std::string_view what, const Shape& a, const Shape& b);

/// A scalar that is zero, false or the empty string.
Tensor zero_scalar(DType dtype);
/// Integers of any dtype as int32 or int64.
Tensor as_indices(std::string_view op, const Tensor& indices);
/// Whether `x` is a symbolic list of sizes whose elements the graph knows one by one. Ops keep that
/// knowledge, so that a shape put together from such lists keeps its known sizes.
bool lists_sizes(const Tensor& x);

/// gather() for indices that need no check, so that pending ones stay pending.
Tensor gather_unchecked(const Tensor& params, const Tensor& indices, int axis, int batch_dims);

/// A split rule's test that input 0 and output 0 have the same rows.
inline bool keeps_rows(const KernelCall& call) {
  const View &input = call.inputs[0], &output = call.outputs[0];
  return input.rank() > 0 && output.rank() > 0 && input.dim(0) == output.dim(0);
}

}  // namespace ef
