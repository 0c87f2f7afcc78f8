#include "eagerflow/nn/backend.h"

#include <atomic>

#include "core/fail.h"

namespace ef {
namespace {

std::atomic<DType> keras_floatx{float32};
std::atomic<double> keras_epsilon{1e-7};
std::atomic<bool> keras_channels_first{false};

}  // namespace

DType floatx() { return keras_floatx; }

void set_floatx(DType dtype) {
  if (!is_floating(dtype)) {
    fail(ErrorKind::Value, "set_floatx: expected a floating-point dtype, but got {}.", dtype);
  }
  keras_floatx = dtype;
}

double epsilon() { return keras_epsilon; }
void set_epsilon(double value) { keras_epsilon = value; }

std::string image_data_format() {
  return keras_channels_first ? "channels_first" : "channels_last";
}

void set_image_data_format(std::string_view format) {
  if (format != "channels_first" && format != "channels_last") {
    fail(ErrorKind::Value,
         "set_image_data_format: expected 'channels_first' or 'channels_last', but got '{}'.",
         format);
  }
  keras_channels_first = format == "channels_first";
}

}  // namespace ef
