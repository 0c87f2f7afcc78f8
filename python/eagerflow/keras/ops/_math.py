"""Element-wise ops, reductions and products, with NumPy's names."""

import builtins
import math
from typing import Any

from eagerflow import _core, dtypes
from eagerflow.keras.ops._promotion import (
    Axis,
    Op,
    binary,
    convert_to_tensor,
    floats,
    named,
    promoted,
    summable,
    truths,
    unary,
)

__all__ = [
    "abs",
    "absolute",
    "add",
    "all",
    "amax",
    "amin",
    "any",
    "arccos",
    "arccosh",
    "arcsin",
    "arcsinh",
    "arctan",
    "arctan2",
    "arctanh",
    "argmax",
    "argmin",
    "average",
    "bincount",
    "bitwise_and",
    "bitwise_invert",
    "bitwise_not",
    "bitwise_or",
    "bitwise_xor",
    "ceil",
    "clip",
    "cos",
    "cosh",
    "count_nonzero",
    "cross",
    "cumprod",
    "cumsum",
    "digitize",
    "divide",
    "divide_no_nan",
    "dot",
    "einsum",
    "equal",
    "erf",
    "erfinv",
    "exp",
    "exp2",
    "expm1",
    "floor",
    "floor_divide",
    "greater",
    "greater_equal",
    "inner",
    "isclose",
    "isfinite",
    "isinf",
    "isnan",
    "left_shift",
    "less",
    "less_equal",
    "log",
    "log1p",
    "log2",
    "log10",
    "logaddexp",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
    "logsumexp",
    "matmul",
    "max",
    "maximum",
    "mean",
    "median",
    "min",
    "minimum",
    "mod",
    "multiply",
    "nan_to_num",
    "negative",
    "nonzero",
    "not_equal",
    "outer",
    "power",
    "prod",
    "quantile",
    "reciprocal",
    "right_shift",
    "round",
    "rsqrt",
    "searchsorted",
    "segment_max",
    "segment_sum",
    "sign",
    "sin",
    "sinh",
    "sqrt",
    "square",
    "std",
    "subtract",
    "sum",
    "tan",
    "tanh",
    "tensordot",
    "true_divide",
    "trunc",
    "var",
    "vdot",
    "where",
]

add, subtract, multiply = binary(_core.add), binary(_core.subtract), binary(_core.multiply)
divide = true_divide = binary(_core.divide, True)
divide_no_nan, arctan2 = binary(_core.divide_no_nan, True), binary(_core.atan2, True)
floor_divide, mod, power = binary(_core.floordiv), binary(_core.floormod), binary(_core.pow)
maximum, minimum = binary(_core.maximum), binary(_core.minimum)
equal, not_equal = binary(_core.equal), binary(_core.not_equal)
less, less_equal = binary(_core.less), binary(_core.less_equal)
greater, greater_equal = binary(_core.greater), binary(_core.greater_equal)
bitwise_and, bitwise_or, bitwise_xor = map(
    binary, (_core.bitwise_and, _core.bitwise_or, _core.bitwise_xor)
)
left_shift, right_shift = binary(_core.left_shift), binary(_core.right_shift)

exp, expm1, log, log1p = map(unary, (_core.exp, _core.expm1, _core.log, _core.log1p))
sqrt, rsqrt, reciprocal = map(unary, (_core.sqrt, _core.rsqrt, _core.reciprocal))
sin, cos, tan = map(unary, (_core.sin, _core.cos, _core.tan))
sinh, cosh, tanh = map(unary, (_core.sinh, _core.cosh, _core.tanh))
arcsin, arccos, arctan = map(unary, (_core.asin, _core.acos, _core.atan))
arcsinh, arccosh, arctanh = map(unary, (_core.asinh, _core.acosh, _core.atanh))
erf, erfinv, floor, ceil = map(unary, (_core.erf, _core.erfinv, _core.floor, _core.ceil))
isnan, isinf, isfinite = map(unary, (_core.is_nan, _core.is_inf, _core.is_finite))
abs = absolute = unary(_core.abs, convert_to_tensor)
negative, sign = unary(_core.negative, convert_to_tensor), unary(_core.sign, convert_to_tensor)
square = unary(_core.square, convert_to_tensor)
bitwise_invert = bitwise_not = unary(_core.invert, convert_to_tensor)
logical_not = unary(_core.logical_not, truths)


def _logical(op: Op) -> Op:
    return named(lambda x1, x2: op(truths(x1), truths(x2)), op.__name__, op.__doc__)


logical_and, logical_or, logical_xor = map(
    _logical, (_core.logical_and, _core.logical_or, _core.logical_xor)
)


def log2(x: Any) -> Any:
    """The logarithm to base 2."""
    return log(x) / math.log(2)


def log10(x: Any) -> Any:
    """The logarithm to base 10."""
    return log(x) / math.log(10)


def exp2(x: Any) -> Any:
    """Two to the power of `x`."""
    return power(2, floats(x))


def logaddexp(x1: Any, x2: Any) -> Any:
    """`log(exp(x1) + exp(x2))`, without overflow."""
    a, b = promoted(x1, x2, floating=True)
    return _core.reduce_logsumexp([a + _core.zeros_like(b), b + _core.zeros_like(a)], 0)


def round(x: Any, decimals: int = 0) -> Any:
    """Rounds to that many decimals; halves go to the even neighbour."""
    x = convert_to_tensor(x)
    if decimals == 0:
        return _core.round(x)
    scale = 10.0 ** builtins.abs(decimals)
    rounded = (
        _core.round(floats(x) * scale) / scale
        if decimals > 0
        else _core.round(floats(x) / scale) * scale
    )
    return _core.cast(rounded, x.dtype)


def trunc(x: Any) -> Any:
    """Rounds towards zero."""
    x = convert_to_tensor(x)
    return _core.where(x < 0, ceil(x), floor(x)) if x.dtype.is_floating else x


def clip(x: Any, x_min: Any, x_max: Any) -> Any:
    """`x`, limited to the range between the two."""
    x = convert_to_tensor(x)
    return _core.clip_by_value(
        x, convert_to_tensor(x_min, x.dtype), convert_to_tensor(x_max, x.dtype)
    )


def where(condition: Any, x1: Any = None, x2: Any = None) -> Any:
    """`x1` where `condition` holds and `x2` elsewhere; without them, `nonzero`."""
    if x1 is None and x2 is None:
        return nonzero(condition)
    return _core.where(truths(condition), *promoted(x1, x2))


def nonzero(x: Any) -> Any:
    """The coordinates of the elements that are not zero, with a row for each axis."""
    return _core.transpose(_core.cast(_core.where(truths(x)), dtypes.int32))


def isclose(
    x1: Any, x2: Any, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Any:
    """Whether `abs(x1 - x2) <= atol + rtol * abs(x2)`."""
    a, b = promoted(x1, x2, floating=True)
    close = equal(a, b) | (isfinite(b) & (abs(a - b) <= atol + rtol * abs(b)))
    return close | (isnan(a) & isnan(b)) if equal_nan else close


def nan_to_num(
    x: Any, nan: float = 0.0, posinf: float | None = None, neginf: float | None = None
) -> Any:
    """Replaces NaN, and the infinities, by default with the extremes of the dtype."""
    x = convert_to_tensor(x)
    if not x.dtype.is_floating:
        return x
    high, low = x.dtype.max if posinf is None else posinf, x.dtype.min if neginf is None else neginf
    finite = _core.where(x > 0, convert_to_tensor(high, x.dtype), convert_to_tensor(low, x.dtype))
    return where(isnan(x), nan, where(isinf(x), finite, x))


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
    if len(weights.shape) != len(x.shape):
        return _core.tensordot(x, weights, [[axis], [0]]) / sum(weights)
    return sum(x * weights, axis) / sum(weights, axis)


def quantile(
    x: Any, q: Any, axis: Axis = None, method: str = "linear", keepdims: bool = False
) -> Any:
    """The values below which the shares `q` of the elements lie. The axes of `q` come first."""
    methods = ("linear", "lower", "higher", "nearest", "midpoint")
    if method not in methods:
        raise ValueError(f"quantile: the method must be among {methods}, but is {method!r}.")
    shares = convert_to_tensor(q, dtypes.float64)
    return _core.quantile(floats(x), shares, axis, methods.index(method), keepdims)


def median(x: Any, axis: Axis = None, keepdims: bool = False) -> Any:
    """The middle value along `axis`."""
    return quantile(x, 0.5, axis, keepdims=keepdims)


def matmul(x1: Any, x2: Any) -> Any:
    """The matrix product. A vector counts as a row on the left, and a column on the right."""
    a, b = promoted(x1, x2)
    if len(b.shape) == 1 or len(a.shape) == 1:
        return dot(a, b)
    return _core.matmul(a, b)


def dot(x1: Any, x2: Any) -> Any:
    """Sums products over the last axis of `x1` and the last but one, or only, axis of `x2`."""
    a, b = promoted(x1, x2)
    if not len(a.shape) or not len(b.shape):
        return a * b
    return _core.tensordot(a, b, [[-1], [-2 if len(b.shape) > 1 else -1]])


def tensordot(x1: Any, x2: Any, axes: Any = 2) -> Any:
    """Sums products over the given axes."""
    a, b = promoted(x1, x2)
    return _core.tensordot(a, b, axes)


def inner(x1: Any, x2: Any) -> Any:
    """Sums products over the last axes."""
    return tensordot(x1, x2, [[-1], [-1]])


def outer(x1: Any, x2: Any) -> Any:
    """The product of each element of `x1` and each of `x2`, as a matrix."""
    return multiply(_core.reshape(x1, [-1, 1]), _core.reshape(x2, [-1]))


def vdot(x1: Any, x2: Any) -> Any:
    """The sum of the products of corresponding elements."""
    return dot(_core.reshape(x1, [-1]), _core.reshape(x2, [-1]))


def cross(x1: Any, x2: Any) -> Any:
    """The cross product along the last axis."""
    return _core.cross(*promoted(x1, x2))


def einsum(subscripts: str, *operands: Any) -> Any:
    """Einstein's summation."""
    return _core.einsum(subscripts, *promoted(*operands))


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


def searchsorted(sorted_sequence: Any, values: Any, side: str = "left") -> Any:
    """Where each value would go in a sorted vector."""
    edges, queries = promoted(sorted_sequence, values)
    return _core.reshape(
        _core.searchsorted(edges, _core.reshape(queries, [-1]), side), _core.shape(queries)
    )


def digitize(x: Any, bins: Any) -> Any:
    """How many of the ascending `bins` are at most each element."""
    return searchsorted(bins, x, "right")
