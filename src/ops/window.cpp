#include "eagerflow/ops/window.h"

#include <algorithm>

#include "core/fail.h"
#include "core/text.h"
#include "eagerflow/ops/shape.h"

namespace ef {
namespace {

bool spells(std::string_view text, std::string_view lower_case) {
  return std::equal(text.begin(), text.end(), lower_case.begin(), lower_case.end(),
                    [](char a, char b) { return lower_cased(a) == b; });
}

}  // namespace

Padding padding_named(std::string_view op, std::string_view name) {
  if (spells(name, "valid")) return Padding::Valid;
  if (spells(name, "same")) return Padding::Same;
  if (spells(name, "causal")) return Padding::Causal;
  if (spells(name, "explicit")) return Padding::Explicit;
  fail(ErrorKind::Value, "{}: unknown padding '{}'. Use 'VALID' or 'SAME'.", op, name);
}

DataFormat data_format_named(std::string_view op, std::string_view name) {
  for (std::string_view last : {"channels_last", "nwc", "nhwc", "ndhwc"}) {
    if (spells(name, last)) return DataFormat::ChannelsLast;
  }
  for (std::string_view first : {"channels_first", "ncw", "nchw", "ncdhw"}) {
    if (spells(name, first)) return DataFormat::ChannelsFirst;
  }
  fail(ErrorKind::Value,
       "{}: unknown data format '{}'. Use 'channels_last' or 'channels_first', or their "
       "spellings such as 'NHWC' and 'NCHW'.",
       op, name);
}

WindowPlacement place_window(std::string_view op, const Dim& inputs, const Window& window) {
  // As in TensorFlow. It keeps the kernels' products of steps and sizes within 64 bits.
  constexpr int64_t kLargest = 0x7fffffff;
  if (window.size.value_or(1) < 1 || std::min(window.stride, window.dilation) < 1 ||
      std::max(window.stride, window.dilation) > kLargest) {
    fail(
        "{}: a window's size, stride and dilation must be positive 32-bit integers, but are {}, "
        "{} and {}.",
        op, window.size, window.stride, window.dilation);
  }
  const Dim span = (window.size - 1) * window.dilation + 1;
  if (window.padding == Padding::Same) {
    const Dim outputs = ceil_div(inputs, window.stride);
    const Dim total = max_dim((outputs - 1) * window.stride + span - inputs, 0);
    const Dim before = floor_div(total, 2);
    return {outputs, before, total - before};
  }
  WindowPlacement placement{.before = 0, .after = 0};
  if (window.padding == Padding::Causal) placement.before = span - 1;
  if (window.padding == Padding::Explicit) {
    if (window.before < 0 || window.after < 0) {
      fail("{}: padding must not be negative, but is ({}, {}).", op, window.before, window.after);
    }
    placement.before = window.before;
    placement.after = window.after;
  }
  const Dim padded = inputs + placement.before + placement.after;
  placement.outputs = floor_div(padded - span + window.stride, window.stride);
  if (placement.outputs.value_or(0) < 0) {
    fail(
        "{}: a window that spans {} does not fit in an axis of size {}. Use 'same' padding, or a "
        "smaller window.",
        op, span, padded);
  }
  return placement;
}

Shape per_axis(std::string_view op, std::string_view what, const Shape& values, int axes) {
  if (values.length() == axes) return values;
  if (values.length() != 1) {
    fail(ErrorKind::Value, "{}: {} needs one value, or one for each of {} spatial axes, but is {}.",
         op, what, axes, values);
  }
  Shape repeated;
  for (int axis = 0; axis < axes; ++axis) repeated.push_back(values.at(0));
  return repeated;
}

Tensor to_channels_last(const Tensor& x, DataFormat format) {
  return format == DataFormat::ChannelsLast ? x : move_axis(x, 1, -1);
}

Tensor from_channels_last(const Tensor& x, DataFormat format) {
  return format == DataFormat::ChannelsLast ? x : move_axis(x, -1, 1);
}

}  // namespace ef
