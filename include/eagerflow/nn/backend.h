// Keras's process-wide settings.
#pragma once

#include <string>
#include <string_view>

#include "eagerflow/core/dtype.h"

namespace ef {

/// The default dtype of layers.
DType floatx();
void set_floatx(DType dtype);

/// The small number that keeps logarithms and divisions finite: 1e-7 by default.
double epsilon();
void set_epsilon(double value);

/// "channels_last" or "channels_first": the default of layers that take a `data_format`.
std::string image_data_format();
void set_image_data_format(std::string_view format);

}  // namespace ef
