// What the bindings of graphs share.
#pragma once

#include "bindings.h"

namespace ef::python {

/// What control flow carries. Numbers, arrays and variables become tensors, and so does the inside
/// of an object with `_to_components()` and `_from_components(tensors)`, such as a TensorArray.
Nest to_carried(nb::handle object);

}  // namespace ef::python
