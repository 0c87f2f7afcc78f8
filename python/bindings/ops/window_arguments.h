// TensorFlow's spellings of the arguments that convolutions and poolings share.
#pragma once

#include <optional>

#include "bindings.h"
#include "eagerflow/ops/window.h"

namespace ef::python {

/// Reads the arguments of one call, whose input has `axes` spatial axes.
class WindowArguments {
 public:
  WindowArguments(std::string_view op, int axes, std::optional<std::string_view> data_format);

  DataFormat data_format() const { return format_; }
  /// One value for each spatial axis, from one for all, one for each, or one for every axis of the
  /// input, where those of the batch and the channels are 1. None stands for 1.
  Shape spatial(std::string_view what, const Shape& values) const;
  /// From a name, or from a pair of amounts for every axis of the input, which go to `amounts`.
  Padding padding(nb::handle padding, Shape& amounts) const;

 private:
  int channel_axis() const { return format_ == DataFormat::ChannelsLast ? axes_ + 1 : 1; }

  std::string_view op_;
  int axes_;
  DataFormat format_;
};

}  // namespace ef::python
