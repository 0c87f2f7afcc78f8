// Conversions for ragged and sparse tensors.
#pragma once

#include "bindings.h"
#include "eagerflow/ops/sparse.h"

namespace ef::python {

/// Whether it is a tf.RaggedTensor or a tf.SparseTensor.
bool is_composite(nb::handle object);

/// Whatever converts to a plain tensor counts as one with no ragged axis.
template <>
struct Convert<RaggedTensor> {
  EF_ANNOTATION("typing.Any", "typing.Any")
  static RaggedTensor from(nb::handle object) {
    return is_composite(object) ? ragged_in(to_nest(object)) : to_tensor(object);
  }
  static nb::object to(const RaggedTensor& x) { return wrap(as_nest(x)); }
};

template <>
struct Convert<SparseTensor> {
  EF_ANNOTATION("eagerflow._sparse.SparseTensor", "eagerflow._sparse.SparseTensor")
  static SparseTensor from(nb::handle object) { return sparse_in(to_nest(object)); }
  static nb::object to(const SparseTensor& x) { return wrap(as_nest(x)); }
};

}  // namespace ef::python
