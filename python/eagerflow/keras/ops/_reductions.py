"""Reductions, running totals and counts, with NumPy's names."""

from typing import Any

from eagerflow import _arguments, _core, dtypes
from eagerflow._names import named
from eagerflow.keras.ops._math import maximum, minimum
from eagerflow.keras.ops._promotion import (
    Axis,
    Op,
    convert_to_tensor,
    floats,
    promoted,
    summable,
    truths,
)

__all__ = [
    "all",
    "amax",
    "amin",
    "any",
    "argmax",
    "argmin",
    "average",
    "bincount",
    "count_nonzero",
    "cumprod",
    "cumsum",
    "logsumexp",
    "max",
    "mean",
    "median",
    "min",
    "prod",
    "quantile",
    "segment_max",
    "segment_sum",
    "std",
    "sum",
    "var",
]


def _reduction(op: Op, prepare: Op) -> Op:
    def reduce(x: Any, axis: Axis = None, keepdims: bool = False) -> Any:
        return op(prepare(x), axis, keepdims)

    return named(reduce, op.__name__.removeprefix("reduce_"), op.__doc__)


def _extreme(op: Op, of_two: Op) -> Op:
    def reduce(x: Any, axis: Axis = None, keepdims: bool = False, initial: Any = None) -> Any:
        result = op(convert_to_tensor(x), axis, keepdims)
        return result if initial is None else of_two(result, initial)

    return named(reduce, op.__name__.removeprefix("reduce_"), op.__doc__)


def _position(op: Op) -> Op:
    def find(x: Any, axis: int | None = None, keepdims: bool = False) -> Any:
        if axis is None:
            found = op(_core.reshape(x, [-1]), 0, dtypes.int32)
            return _core.reshape(found, [1] * len(x.shape)) if keepdims else found
        found = op(x, axis, dtypes.int32)
        return _core.expand_dims(found, axis) if keepdims else found

    return named(find, op.__name__, op.__doc__)


def _scan(op: Op) -> Op:
    def scan(x: Any, axis: int | None = None, dtype: Any = None) -> Any:
        x = convert_to_tensor(x, dtype)
        x = summable(x) if x.dtype == dtypes.bool else x
        return op(_core.reshape(x, [-1])) if axis is None else op(x, axis)

    return named(scan, op.__name__, op.__doc__)


sum, mean = _reduction(_core.reduce_sum, summable), _reduction(_core.reduce_mean, floats)
var, std = _reduction(_core.reduce_variance, floats), _reduction(_core.reduce_std, floats)
all, any = _reduction(_core.reduce_all, truths), _reduction(_core.reduce_any, truths)
logsumexp = _reduction(_core.reduce_logsumexp, floats)
max = amax = _extreme(_core.reduce_max, maximum)
min = amin = _extreme(_core.reduce_min, minimum)
argmax, argmin = _position(_core.argmax), _position(_core.argmin)
cumsum, cumprod = _scan(_core.cumsum), _scan(_core.cumprod)


def prod(x: Any, axis: Axis = None, keepdims: bool = False, dtype: Any = None) -> Any:
    """The product along `axis`."""
    return _core.reduce_prod(convert_to_tensor(summable(x), dtype), axis, keepdims)


def count_nonzero(x: Any, axis: Axis = None) -> Any:
    """How many elements are not zero."""
    return _core.count_nonzero(x, axis, dtype=dtypes.int32)


def average(x: Any, axis: Axis = None, weights: Any = None) -> Any:
    """The weighted mean. A vector of `weights` lies along `axis`."""
    if weights is None:
        return mean(x, axis)
    x, weights = promoted(x, weights, floating=True)
    return _core.weighted_mean(x, weights, axis)


def quantile(
    x: Any, q: Any, axis: Axis = None, method: str = "linear", keepdims: bool = False
) -> Any:
    """The values below which the shares `q` of the elements lie. The axes of `q` come first."""
    methods = ("linear", "lower", "higher", "nearest", "midpoint")
    _arguments.check_choice("quantile", methods, method=method)
    shares = convert_to_tensor(q, dtypes.float64)
    return _core.quantile(floats(x), shares, axis, methods.index(method), keepdims)


def median(x: Any, axis: Axis = None, keepdims: bool = False) -> Any:
    """The middle value along `axis`."""
    return quantile(x, 0.5, axis, keepdims=keepdims)


def _segments(op: Op) -> Op:
    def reduce(data: Any, segment_ids: Any, num_segments: Any = None, sorted: bool = False) -> Any:
        return op(data, segment_ids, max(segment_ids) + 1 if num_segments is None else num_segments)

    return named(reduce, op.__name__.removeprefix("unsorted_"), op.__doc__)


segment_sum, segment_max = (
    _segments(_core.unsorted_segment_sum),
    _segments(_core.unsorted_segment_max),
)


def bincount(x: Any, weights: Any = None, minlength: int = 0) -> Any:
    """How often each integer appears along the last axis."""
    return _core.bincount(x, weights, minlength, axis=-1)
