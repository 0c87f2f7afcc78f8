"""Element-wise ops, with NumPy's names."""

import math
from typing import Any

from eagerflow import _core, dtypes
from eagerflow._names import named
from eagerflow.keras.ops._promotion import (
    Op,
    binary,
    convert_to_tensor,
    floats,
    promoted,
    truths,
    unary,
)

__all__ = [
    "abs",
    "absolute",
    "add",
    "arccos",
    "arccosh",
    "arcsin",
    "arcsinh",
    "arctan",
    "arctan2",
    "arctanh",
    "bitwise_and",
    "bitwise_invert",
    "bitwise_not",
    "bitwise_or",
    "bitwise_xor",
    "ceil",
    "clip",
    "cos",
    "cosh",
    "digitize",
    "divide",
    "divide_no_nan",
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
    "maximum",
    "minimum",
    "mod",
    "multiply",
    "nan_to_num",
    "negative",
    "nonzero",
    "not_equal",
    "power",
    "reciprocal",
    "right_shift",
    "round",
    "rsqrt",
    "searchsorted",
    "sign",
    "sin",
    "sinh",
    "sqrt",
    "square",
    "subtract",
    "tan",
    "tanh",
    "true_divide",
    "trunc",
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
    return _core.log_add_exp(*promoted(x1, x2, floating=True))


def round(x: Any, decimals: int = 0) -> Any:
    """Rounds to that many decimals; halves go to the even neighbour."""
    x = convert_to_tensor(x)
    if decimals == 0:
        return _core.round(x)
    return _core.cast(_core.round_to_decimals(floats(x), decimals), x.dtype)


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


def searchsorted(sorted_sequence: Any, values: Any, side: str = "left") -> Any:
    """Where each value would go in a sorted vector."""
    edges, queries = promoted(sorted_sequence, values)
    return _core.reshape(
        _core.searchsorted(edges, _core.reshape(queries, [-1]), side), _core.shape(queries)
    )


def digitize(x: Any, bins: Any) -> Any:
    """How many of the ascending `bins` are at most each element."""
    return searchsorted(bins, x, "right")
