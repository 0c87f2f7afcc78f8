#include "ops/window_arguments.h"

#include "core/fail.h"

namespace ef::python {

WindowArguments::WindowArguments(std::string_view op, int axes,
                                 std::optional<std::string_view> data_format)
    : op_(op),
      axes_(axes),
      format_(data_format ? data_format_named(op, *data_format) : DataFormat::ChannelsLast) {}

Shape WindowArguments::spatial(std::string_view what, const Shape& values) const {
  if (!values.has_rank()) return per_axis(op_, what, {1}, axes_);
  if (values.rank() != axes_ + 2) return per_axis(op_, what, values, axes_);
  if (differ(values[0], 1) || differ(values[channel_axis()], 1)) {
    fail(ErrorKind::Unimplemented, "{}: {} must be 1 for the batch and the channels, but is {}.",
         op_, what, values);
  }
  const int first = format_ == DataFormat::ChannelsLast ? 1 : 2;
  return values.subshape(first, first + axes_);
}

Padding WindowArguments::padding(nb::handle padding, Shape& amounts) const {
  if (PyUnicode_Check(padding.ptr()) || PyBytes_Check(padding.ptr())) {
    return padding_named(op_, to_text(padding));
  }
  const std::vector<Shape> pairs = Convert<std::vector<Shape>>::from(padding);
  bool valid = pairs.size() == axes_ + 2;
  for (int axis = 0; valid && axis < axes_ + 2; ++axis) {
    const bool is_spatial = axis != 0 && axis != channel_axis();
    valid = is_spatial ? pairs[axis].length() == 2 : pairs[axis] == Shape{0, 0};
    if (valid && is_spatial) amounts.append(pairs[axis]);
  }
  if (valid) return Padding::Explicit;
  fail(ErrorKind::Value,
       "{}: the padding must be 'SAME', 'VALID', or a pair for each of the {} axes with [0, 0] for "
       "the batch and the channels, but it is {}.",
       op_, axes_ + 2, nb::repr(padding).c_str());
}

}  // namespace ef::python
