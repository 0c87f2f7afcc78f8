#include "eagerflow/ops/shape.h"

#include "bindings.h"
#include "core/fail.h"

namespace ef::python {
namespace {

bool is_list_of_values(nb::handle values) {
  return !is_tensor(values) && !is_variable(values) && !is_numpy(values);
}

Tensor concat_values(nb::handle values, int axis) {
  return is_list_of_values(values) ? concat(to_tensors(values), axis) : identity(to_tensor(values));
}

Tensor stack_values(nb::handle values, int axis) {
  if (!is_list_of_values(values)) {
    const Tensor stacked = to_tensor(values);
    return axis == 0 ? identity(stacked) : move_axis(stacked, 0, axis);
  }
  // Converted as one value, Python's integers and floats may mix, and the list may be empty.
  const nb::list items(values);
  bool has_tensor = false;
  for (const nb::handle item : items)
    has_tensor = has_tensor || is_tensor(item) || is_variable(item);
  return axis == 0 && !has_tensor ? to_tensor(items) : stack(to_tensors(items), axis);
}

Tensor expand_dims_at(const Tensor& x, const Shape& axis) {
  if (!axis.fully_known() || axis.rank() != 1 || !std::in_range<int>(axis[0].value())) {
    fail(ErrorKind::Value, "expand_dims: the axis must be one integer, but is {}.", axis);
  }
  return expand_dims(x, static_cast<int>(axis[0].value()));
}

std::vector<Tensor> split_value(const Tensor& x, nb::handle parts, int axis,
                                std::optional<int> num) {
  std::vector<Tensor> results;
  const bool is_list = is_list_of_values(parts);
  if (is_list ? PyIndex_Check(parts.ptr()) : to_tensor(parts).rank() == 0) {
    results = split(x, to_integer(parts), axis);
  } else {
    results = split_sizes(x, Convert<std::vector<Dim>>::from(parts), axis);
  }
  if (num && *num != results.size()) {
    fail(ErrorKind::Value, "split: num is {}, but there are {} parts.", *num, results.size());
  }
  return results;
}

Tensor repeat_value(const Tensor& x, const Tensor& repeats, std::optional<int> axis) {
  const bool flatten = !axis || x.shape() == Shape();
  return repeat(flatten ? reshape(x, {-1}) : x, repeats, axis.value_or(0));
}

PadMode pad_mode_named(const nb::str& name) {
  const nb::object upper = name.attr("upper")();
  const std::string_view mode = to_text(upper);
  if (mode == "CONSTANT") return PadMode::Constant;
  if (mode == "REFLECT") return PadMode::Reflect;
  if (mode == "SYMMETRIC") return PadMode::Symmetric;
  fail(ErrorKind::Value, "pad: the mode must be 'CONSTANT', 'REFLECT' or 'SYMMETRIC', but is '{}'.",
       name.c_str());
}

Tensor pad_value(const Tensor& x, nb::handle paddings, nb::handle mode, nb::handle value) {
  Shape before, after;
  const auto add_pair = [&](const Shape& pair) {
    if (pair.rank() != 2) fail("pad: each axis needs a pair of counts, but one has {}.", pair);
    before.push_back(pair[0]);
    after.push_back(pair[1]);
  };
  // Slicing a tensor of paddings inside a step would make reading it flush the step.
  const bool readable = is_tensor(paddings) && !unbox<Tensor>(paddings).is_symbolic();
  const nb::object rows = readable ? to_numpy(unbox<Tensor>(paddings)) : nb::borrow(paddings);
  for (const nb::handle pair : rows) add_pair(to_shape(pair));

  // The default, 0, also stands for False and for the empty string.
  const bool is_default = value.is_none() || (PyLong_Check(value.ptr()) && !to_bool(value));
  return pad(x, before, after, pad_mode_named(nb::str(mode)),
             is_default ? Tensor() : to_tensor(value, x.dtype()));
}

void bind_rearranging(nb::module_& m) {
  def(m, "transpose(a, perm=None, ?conjugate=False, name='transpose')",
      "Reorders the axes: axis i of the result is axis `perm[i]`. By default it reverses them.",
      [](const Tensor& x, const Shape& perm) {
        return perm.has_rank() ? transpose(x, perm) : transpose(x);
      });
  def(m, "matrix_transpose(a, name='matrix_transpose', ?conjugate=False)",
      "Exchanges the last two axes.", &matrix_transpose);
  def(m, "broadcast_to(input, shape, name=None)",
      "Repeats `input` along new leading axes and its axes of size 1, to give it `shape`.",
      &broadcast_to);
  def(m, "tile(input, multiples, name=None)",
      "`multiples[i]` copies of `input`, one after another, along each axis i.", &tile);
  def(m, "repeat(input, repeats, axis=None, name=None)",
      "Repeats each slice along `axis`, by one count or by a count for each.\n\n"
      "Without an axis, the input is flattened first.",
      &repeat_value);
  def(m, "reverse(tensor, axis, name=None)", "Reverses the order along each of a list of axes.",
      &reverse);
  def(m, "roll(input, shift, axis, name=None)",
      "Shifts elements along axes. Those that fall off one end come in at the other.", &roll);
  def(m, "pad(tensor, paddings, mode='CONSTANT', constant_values=0, name=None)",
      "Adds `paddings[i][0]` elements before axis i and `paddings[i][1]` after it.\n\n"
      "'CONSTANT' adds `constant_values`. 'REFLECT' and 'SYMMETRIC' mirror the tensor, without and "
      "with its edge element.",
      &pad_value);
}

void bind_joining(nb::module_& m) {
  def(m, "concat(values, axis, name='concat')", "Joins tensors along an axis that they have.",
      &concat_values);
  def(m, "stack(values, axis=0, name='stack')", "Joins tensors of one shape along a new axis.",
      &stack_values);
  def(m, "unstack(value, num=None, axis=0, name='unstack')",
      "The slices along `axis`, each without that axis. `num` is needed if their number is "
      "unknown.",
      [](const Tensor& x, const Dim& num, int axis) { return unstack(x, axis, num); });
  def(m, "split(value, num_or_size_splits, axis=0, num=None, name='split')",
      "Cuts along `axis` into a number of equal parts, or into parts of the listed sizes.\n\n"
      "One size may be -1, for whatever is left.",
      &split_value);
}

}  // namespace

EF_BINDINGS(shape) {
  def(m, "reshape(tensor, shape, name=None)",
      "The same elements in another shape. One size may be -1, for whatever is left.", &reshape);
  def(m, "expand_dims(input, axis, name=None)", "Adds an axis of size 1.", &expand_dims_at);
  def(m, "squeeze(input, axis=None, name=None)", "Drops the given axes of size 1, or all of them.",
      [](const Tensor& x, const Shape& axes) {
        return squeeze(x, axes.has_rank() ? axes : Shape());
      });
  def(m, "ensure_shape(x, shape, name=None)",
      "`x`, after checking that it fits `shape`, in which None stands for any size.",
      &ensure_shape);
  def(m, "shape(input, out_type=None, name=None)",
      "The sizes of the axes, as an int32 vector. In a graph, it gives the sizes of each run.",
      [](const Tensor& x, std::optional<DType> dtype) {
        return shape_of(x, dtype.value_or(int32));
      });
  def(m, "size(input, out_type=None, name=None)", "The number of elements, as an int32 scalar.",
      [](const Tensor& x, std::optional<DType> dtype) {
        return size_of(x, dtype.value_or(int32));
      });
  def(m, "rank(input, name=None)", "The number of axes, as an int32 scalar.", &rank_of);
  bind_rearranging(m);
  bind_joining(m);
}

}  // namespace ef::python
