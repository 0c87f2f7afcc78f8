"""Making tensors, with NumPy's names."""

from typing import Any

from eagerflow import _core, dtypes
from eagerflow.keras.ops._arrays import cast, shape
from eagerflow.keras.ops._promotion import convert_to_tensor, dtype_or_floatx, promoted

__all__ = [
    "arange",
    "array",
    "copy",
    "empty",
    "eye",
    "full",
    "full_like",
    "identity",
    "linspace",
    "logspace",
    "meshgrid",
    "ones",
    "ones_like",
    "tri",
    "tril",
    "triu",
    "zeros",
    "zeros_like",
]


def array(x: Any, dtype: Any = None) -> Any:
    """`x` as a tensor."""
    return convert_to_tensor(x, dtype)


def copy(x: Any) -> Any:
    """The same value, as a new tensor."""
    return _core.identity(x)


def zeros(shape: Any, dtype: Any = None) -> Any:
    """A tensor of zeros."""
    return _core.zeros(shape, dtype_or_floatx(dtype))


empty = zeros


def ones(shape: Any, dtype: Any = None) -> Any:
    """A tensor of ones."""
    return _core.ones(shape, dtype_or_floatx(dtype))


def full(shape: Any, fill_value: Any, dtype: Any = None) -> Any:
    """A tensor of one value."""
    return _core.broadcast_to(cast(fill_value, dtype), shape)


def zeros_like(x: Any, dtype: Any = None) -> Any:
    """Zeros of the shape of `x`."""
    return _core.zeros_like(x, dtype)


def ones_like(x: Any, dtype: Any = None) -> Any:
    """Ones of the shape of `x`."""
    return _core.ones_like(x, dtype)


def full_like(x: Any, fill_value: Any, dtype: Any = None) -> Any:
    """One value, in the shape of `x`."""
    x = convert_to_tensor(x)
    return full(_core.shape(x), fill_value, dtype or x.dtype)


def eye(N: Any, M: Any = None, k: int = 0, dtype: Any = None) -> Any:
    """Ones on the diagonal that is `k` above the main one."""
    return cast(_core.equal(_core.range(N)[:, None] + k, _core.range(N if M is None else M)), dtype)


def identity(n: Any, dtype: Any = None) -> Any:
    """An identity matrix."""
    return eye(n, dtype=dtype)


def tri(N: Any, M: Any = None, k: int = 0, dtype: Any = None) -> Any:
    """Ones on and below the diagonal that is `k` above the main one."""
    return cast(_core.range(N)[:, None] + k >= _core.range(N if M is None else M), dtype)


def tril(x: Any, k: int = 0) -> Any:
    """Zeroes what is above diagonal `k`."""
    rows, columns = shape(x)[-2:]
    return _core.where(tri(rows, columns, k, dtypes.bool), x, _core.zeros_like(x))


def triu(x: Any, k: int = 0) -> Any:
    """Zeroes what is below diagonal `k`."""
    rows, columns = shape(x)[-2:]
    return _core.where(tri(rows, columns, k - 1, dtypes.bool), _core.zeros_like(x), x)


def _at_precision(dtype: Any, *operands: Any, floating: bool = False) -> list[Any]:
    """The operands in the dtype that a result of `dtype` is computed in."""
    wanted = None if dtype is None else dtype_or_floatx(dtype)
    if wanted == dtypes.float64:
        return [convert_to_tensor(x, wanted) for x in operands]
    if wanted == dtypes.int64:
        operands = tuple(convert_to_tensor(x, wanted) if type(x) is int else x for x in operands)
    return promoted(*operands, floating=floating)


def arange(start: Any, stop: Any = None, step: Any = None, dtype: Any = None) -> Any:
    """Evenly spaced values, up to but without `stop`."""
    bounds = (0, start) if stop is None else (start, stop)
    low, high, stride = _at_precision(dtype, *bounds, 1 if step is None else step)
    values = _core.range(low, high, stride)
    return values if dtype is None else cast(values, dtype)


def linspace(
    start: Any,
    stop: Any,
    num: Any = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: Any = None,
    axis: int = 0,
) -> Any:
    """`num` evenly spaced values, and with `retstep` the distance between them."""
    low, high = _at_precision(dtype, start, stop, floating=True)
    step = (high - low) / cast(num - 1 if endpoint else num, low.dtype)
    values = convert_to_tensor(
        _core.linspace(low, high if endpoint else high - step, num, axis=axis), dtype
    )
    return (values, step) if retstep else values


def logspace(
    start: Any,
    stop: Any,
    num: Any = 50,
    endpoint: bool = True,
    base: float = 10,
    dtype: Any = None,
    axis: int = 0,
) -> Any:
    """`base` to the power of `linspace`."""
    low, high = _at_precision(dtype, start, stop, floating=True)
    return convert_to_tensor(base ** linspace(low, high, num, endpoint, axis=axis), dtype)


def meshgrid(*x: Any, indexing: str = "xy") -> Any:
    """Each vector, repeated over the grid that all of them span."""
    return _core.meshgrid(*x, indexing=indexing)
