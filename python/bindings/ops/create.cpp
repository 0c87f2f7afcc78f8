#include "eagerflow/ops/create.h"

#include <algorithm>

#include "bindings.h"
#include "core/fail.h"
#include "eagerflow/ops/math.h"
#include "eagerflow/ops/tabulate.h"

namespace ef::python {
namespace {

/// Without a dtype, the arguments meet in the widest of their own.
Tensor range_of(nb::handle start, nb::handle limit, nb::handle delta, std::optional<DType> dtype) {
  const nb::int_ zero_object(0);
  const nb::handle zero = zero_object;
  const nb::handle given[] = {limit.is_none() ? zero : start, limit.is_none() ? start : limit,
                              delta};
  if (!dtype) {
    dtype = int32;
    for (const nb::handle number : given) dtype = std::max(*dtype, to_tensor(number).dtype());
  }
  const auto as_dtype = [&](nb::handle number) {
    const bool literal = PyLong_Check(number.ptr()) || PyFloat_Check(number.ptr());
    if (!literal) return cast(to_tensor(number), *dtype);
    Tensor scalar = to_tensor(number, dtype);
    if (is_integer(*dtype) && scalar.item<double>() != to_real(number)) {
      fail(ErrorKind::Value, "range: {} does not fit in {}.", to_real(number), *dtype);
    }
    return scalar;
  };
  return range(as_dtype(given[0]), as_dtype(given[1]), as_dtype(given[2]));
}

Tensor one_hot_of(const Tensor& indices, const Dim& depth, nb::handle on_value,
                  nb::handle off_value, std::optional<int> axis, std::optional<DType> dtype) {
  Tensor on, off;
  if (!on_value.is_none()) on = to_tensor(on_value, dtype);
  if (!off_value.is_none()) off = to_tensor(off_value, dtype);
  if (!dtype) dtype = on.defined() ? on.dtype() : off.defined() ? off.dtype() : float32;
  return one_hot(indices, depth, on.defined() ? on : ones({}, *dtype),
                 off.defined() ? off : zeros({}, *dtype), axis.value_or(-1));
}

std::vector<Tensor> meshgrid_of(nb::handle vectors, std::string_view indexing) {
  if (indexing != "xy" && indexing != "ij") {
    fail(ErrorKind::Value, "meshgrid: indexing must be 'xy' or 'ij', but is '{}'.", indexing);
  }
  std::vector<Tensor> tensors;
  for (const nb::handle vector : vectors) tensors.push_back(to_tensor(vector));
  return meshgrid(tensors, indexing == "xy" ? GridIndexing::Cartesian : GridIndexing::Matrix);
}

}  // namespace

EF_BINDINGS(create) {
  def(m, "zeros(shape, dtype=float32, name=None, !layout=None)",
      "A tensor of zeros, of False or of empty strings.",
      [](const Shape& shape, std::optional<DType> dtype) {
        return zeros(shape, dtype.value_or(float32));
      });
  def(m, "ones(shape, dtype=float32, name=None, !layout=None)", "A tensor of ones, or of True.",
      [](const Shape& shape, std::optional<DType> dtype) {
        return ones(shape, dtype.value_or(float32));
      });
  def(m, "fill(dims, value, name=None, !layout=None)",
      "A tensor of shape `dims` whose every element is the scalar `value`.",
      [](const Shape& dims, const Tensor& value) { return fill(dims, value); });
  def(m, "zeros_like(input, dtype=None, name=None, !layout=None)",
      "Zeros with the shape of `input`, and by default its dtype.",
      [](const Tensor& x, std::optional<DType> dtype) {
        return zeros_like(x, dtype.value_or(x.dtype()));
      });
  def(m, "ones_like(input, dtype=None, name=None, !layout=None)",
      "Ones with the shape of `input`, and by default its dtype.",
      [](const Tensor& x, std::optional<DType> dtype) {
        return ones_like(x, dtype.value_or(x.dtype()));
      });
  def(m, "range(start, limit=None, delta=1, dtype=None, name='range')",
      "The numbers from `start` in steps of `delta`, up to but without `limit`.\n\n"
      "Given one number, it counts from zero to that.",
      &range_of);
  def(m, "linspace(~start, ~stop, num, ?name=None, axis=0)",
      "`num` evenly spaced values from `start` to `stop` inclusive, along a new axis.",
      [](const Tensor& start, const Tensor& stop, const Dim& num, int axis) {
        return linspace(start, stop, num, axis);
      });
  def(m, "eye(num_rows, num_columns=None, batch_shape=None, dtype=float32, name=None)",
      "An identity matrix, or a batch of them.",
      [](const Dim& rows, std::optional<Dim> columns, std::optional<Shape> batch, DType dtype) {
        return eye(rows, columns.value_or(rows), batch.value_or(Shape()), dtype);
      });
  def(m, "one_hot(indices, depth, on_value=None, off_value=None, axis=None, dtype=None, name=None)",
      "Adds an axis of size `depth`, the last by default, that is `on_value` (one) at each index "
      "and `off_value` (zero) elsewhere.\n\nAn index outside [0, depth) gives only `off_value`.",
      &one_hot_of);
  def(m, "meshgrid(*args, indexing='xy', name=None)",
      "Each vector, repeated over the grid that all of them span.\n\n"
      "With 'ij' the grid's axes follow the arguments; 'xy' exchanges the first two.",
      &meshgrid_of);
  def(m, "sequence_mask(lengths, maxlen=None, dtype=bool, name=None)",
      "Adds a last axis of size `maxlen` that is true in its first `lengths[...]` places.",
      &sequence_mask);
}

}  // namespace ef::python
