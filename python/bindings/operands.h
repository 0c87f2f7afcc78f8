// Conversions for the parameter types of element-wise ops and reductions.
#pragma once

#include "bindings.h"
#include "eagerflow/ops/math.h"
#include "eagerflow/ops/reduce.h"

namespace ef::python {

/// A Python number stays a number. Anything else becomes a tensor, as by to_tensor().
Operand to_operand(nb::handle object, std::optional<DType> dtype = {});

template <>
inline constexpr bool kSharesDType<Operand> = true;

template <>
struct Convert<Operand> {
  EF_ANNOTATION("eagerflow._typing.TensorLike", "eagerflow._core.Tensor")
  static Operand from(nb::handle object) { return to_operand(object); }
};

/// None means every axis.
template <>
struct Convert<Axes> {
  EF_ANNOTATION("eagerflow._typing.ShapeLike", "list[int]")
  static Axes from(nb::handle object);
};

}  // namespace ef::python
