"""Keras's rules for the dtype of a result. A Python number adapts to the other operands."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from eagerflow import _core, dtypes
from eagerflow._composite import CompositeTensor
from eagerflow._core import Tensor
from eagerflow._dtype import DType
from eagerflow._names import named

Op = Callable[..., Any]
Axis = Any


def convert_to_tensor(
    x: Any, dtype: Any = None, sparse: bool | None = None, ragged: bool | None = None
) -> Any:
    """`x` as a tensor, cast to `dtype`. Sparse and ragged tensors stay so unless that is False."""
    if isinstance(x, CompositeTensor):
        composite: Any = x
        if hasattr(x, "dense_shape"):
            x = _core.sparse_to_dense(composite) if sparse is False else x
        elif ragged is False:
            x = composite.to_tensor()
    elif not isinstance(x, Tensor):
        x = _core.convert_to_tensor(x, dtype_hint=dtype)
    return x if dtype is None else _core.cast(x, dtype)


def _wider(a: DType, b: DType) -> DType:
    if a == b or b == dtypes.bool:
        return a
    if a == dtypes.bool or a.is_floating != b.is_floating:
        return a if a.is_floating else b
    if a.is_unsigned == b.is_unsigned:
        return dtypes.float32 if a.size == b.size else max(a, b, key=lambda t: t.size)
    unsigned, signed = (a, b) if a.is_unsigned else (b, a)
    size = max(signed.size, 2 * unsigned.size)
    return dtypes.as_dtype(f"int{8 * size}" if size <= 8 else _core.floatx())


def promoted(*operands: Any, floating: bool = False) -> list[Any]:
    """The operands as tensors of one dtype, which with `floating` is a floating-point one."""
    values = [x if type(x) in (int, float) else convert_to_tensor(x) for x in operands]
    strong = [x.dtype for x in values if type(x) not in (int, float)]
    dtype = functools.reduce(_wider, strong, dtypes.bool)
    if not dtype.is_floating:
        if floating or any(type(x) is float for x in values):
            dtype = dtypes.as_dtype(_core.floatx())
        elif dtype == dtypes.bool and len(strong) < len(values):
            dtype = dtypes.int32
    return [convert_to_tensor(x, dtype) for x in values]


def floats(x: Any) -> Any:
    """`x` as a floating-point tensor."""
    return x if isinstance(x, Tensor) and x.dtype.is_floating else promoted(x, floating=True)[0]


def summable(x: Any) -> Any:
    """`x`, with bools and narrow integers widened to 32 bits."""
    x = convert_to_tensor(x)
    if x.dtype.is_floating or x.dtype.size >= 4:
        return x
    return _core.cast(x, dtypes.uint32 if x.dtype.is_unsigned else dtypes.int32)


def truths(x: Any) -> Any:
    """Whether each element is not zero."""
    return convert_to_tensor(x, dtypes.bool)


def dtype_or_floatx(dtype: Any) -> DType:
    """The dtype, or the default for floats. Python's `float` and `int` have 32 bits."""
    if dtype is None or dtype is float:
        return dtypes.as_dtype(_core.floatx())
    return dtypes.int32 if dtype is int else dtypes.as_dtype(dtype)


def unary(op: Op, prepare: Op = floats) -> Op:
    """`op`, with Keras's argument name and conversion."""
    return named(lambda x: op(prepare(x)), op.__name__, op.__doc__)


def binary(op: Op, floating: bool = False) -> Op:
    """`op`, with Keras's argument names and promotion."""

    def apply(x1: Any, x2: Any) -> Any:
        real = type(x1) is Tensor and x1.dtype.is_floating
        if real and (type(x2) in (int, float) or (type(x2) is Tensor and x2.dtype is x1.dtype)):
            return op(x1, x2)
        return op(*promoted(x1, x2, floating=floating))

    return named(apply, op.__name__, op.__doc__)


def convert_to_numpy(x: Any) -> np.ndarray[Any, Any]:
    """The value as an array."""
    return np.array(
        convert_to_tensor(x, sparse=False, ragged=False) if isinstance(x, CompositeTensor) else x
    )
