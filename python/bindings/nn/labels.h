#pragma once

#include "casters.h"

namespace ef::python {

/// Labels or predictions. A list of numbers is one tensor, while a container of tensors or arrays,
/// or an object such as a distribution, stays what it is.
struct Labels {
  Nest nest;
};

template <>
struct Convert<Labels> {
  EF_ANNOTATION("typing.Any", "typing.Any")
  static Labels from(nb::handle object) {
    if (!PyList_Check(object.ptr()) && !PyTuple_Check(object.ptr())) {
      // A pandas column, say, is an array by its protocol.
      const bool plain = is_tensor(object) || !nb::hasattr(object, "__array__");
      return {plain ? to_nest(object, kArrays | kVariables | kScalars) : Nest(to_tensor(object))};
    }
    Nest parts = to_nest(object, kOnlyTensors);
    return {parts.flatten().empty() ? Nest(to_tensor(object)) : to_nest(object)};
  }
};

}  // namespace ef::python
