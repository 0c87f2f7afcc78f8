// A functional model's config names the ops that were called on its tensors, as they were called.
#pragma once

#include "convert.h"

namespace ef::python {

/// Whether it is a symbolic tensor, or a list or a tuple that starts with one.
inline bool is_symbolic_result(PyObject* result) {
  if (!is_tensor(result)) {
    if ((!PyList_Check(result) && !PyTuple_Check(result)) || Py_SIZE(result) == 0) return false;
    result = PySequence_Fast_GET_ITEM(result, 0);
  }
  return is_tensor(result) && unbox<Tensor>(result).is_symbolic();
}

/// Tells eagerflow._origins of a call, given as a vectorcall's arguments.
void note_origin(nb::handle function, PyObject* const* arguments, Py_ssize_t count,
                 PyObject* keywords, nb::handle result);

}  // namespace ef::python
