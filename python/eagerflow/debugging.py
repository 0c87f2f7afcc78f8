"""Assertions. Each raises InvalidArgumentError at once, or in a graph when it runs."""

import sys
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from eagerflow import _core, dtypes
from eagerflow._core import Tensor
from eagerflow._graph.effects import Assert, asserted
from eagerflow._graph.graphs import Operation
from eagerflow._names import named
from eagerflow._typing import DTypeLike, TensorLike

__all__ = [
    "Assert",
    "assert_all_finite",
    "assert_equal",
    "assert_greater",
    "assert_greater_equal",
    "assert_integer",
    "assert_less",
    "assert_less_equal",
    "assert_near",
    "assert_negative",
    "assert_non_negative",
    "assert_non_positive",
    "assert_none_equal",
    "assert_positive",
    "assert_rank",
    "assert_rank_at_least",
    "assert_rank_in",
    "assert_scalar",
    "assert_shapes",
    "assert_type",
    "check_numerics",
    "disable_traceback_filtering",
    "enable_traceback_filtering",
    "get_log_device_placement",
    "is_numeric_tensor",
    "is_traceback_filtering_enabled",
    "set_log_device_placement",
]

_Result = Operation | None
_HIGHEST_RANK = 10
_placement = {"logged": False}


def _require(
    holds: Tensor, text: str, message: Any, summarize: int | None, **shown: Any
) -> _Result:
    data = [message or "", f"Condition {text} did not hold."]
    for label, value in shown.items():
        data += [f"{label} =", value]
    return Assert(_core.reduce_all(holds), data, summarize)


def _comparison(op: Callable[[Any, Any], Tensor], sign: str, name: str) -> Callable[..., _Result]:
    def check(
        x: TensorLike,
        y: TensorLike,
        message: Any = None,
        summarize: int | None = None,
        name: str | None = None,
    ) -> _Result:
        return _require(op(x, y), f"x {sign} y", message, summarize, x=x, y=y)

    return named(check, name, f"Asserts that `x {sign} y` everywhere.")


def _against_zero(op: Callable[[Any, Any], Tensor], sign: str, name: str) -> Callable[..., _Result]:
    def check(
        x: TensorLike, message: Any = None, summarize: int | None = None, name: str | None = None
    ) -> _Result:
        return _require(op(x, 0), f"x {sign} 0", message, summarize, x=x)

    return named(check, name, f"Asserts that `x {sign} 0` everywhere.")


assert_equal = _comparison(_core.equal, "==", "assert_equal")
assert_less = _comparison(_core.less, "<", "assert_less")
assert_less_equal = _comparison(_core.less_equal, "<=", "assert_less_equal")
assert_greater = _comparison(_core.greater, ">", "assert_greater")
assert_greater_equal = _comparison(_core.greater_equal, ">=", "assert_greater_equal")
assert_positive = _against_zero(_core.greater, ">", "assert_positive")
assert_negative = _against_zero(_core.less, "<", "assert_negative")
assert_non_positive = _against_zero(_core.less_equal, "<=", "assert_non_positive")
assert_non_negative = _against_zero(_core.greater_equal, ">=", "assert_non_negative")


def assert_none_equal(
    x: TensorLike,
    y: TensorLike,
    summarize: int | None = None,
    message: Any = None,
    name: str | None = None,
) -> _Result:
    """Asserts that `x != y` everywhere."""
    return _require(_core.not_equal(x, y), "x != y", message, summarize, x=x, y=y)


def assert_near(
    x: TensorLike,
    y: TensorLike,
    rtol: Any = None,
    atol: Any = None,
    message: Any = None,
    summarize: int | None = None,
    name: str | None = None,
) -> _Result:
    """Asserts that `abs(x - y) <= atol + rtol * abs(y)`. Both default to ten roundings."""
    distance = _core.abs(_core.subtract(x, y))
    roundings = {dtypes.float64: 2**-52, dtypes.float32: 2**-23, dtypes.float16: 2**-10}
    rtol, atol = (
        10 * roundings.get(distance.dtype, 2**-7) if t is None else t for t in (rtol, atol)
    )
    allowed = atol + rtol * _core.abs(_core.convert_to_tensor(y, distance.dtype))
    return _require(distance <= allowed, "x close to y", message, summarize, x=x, y=y)


def check_numerics(tensor: TensorLike, message: str, name: str | None = None) -> Tensor:
    """`tensor`, which must hold no NaN and no infinity."""
    finite = _core.reduce_all(_core.is_finite(tensor))
    return asserted(tensor, finite, [f"{message} : Tensor had NaN or Inf values"])


def assert_all_finite(x: TensorLike, message: str, name: str | None = None) -> Tensor:
    """`x`, which must hold no NaN and no infinity."""
    return check_numerics(x, message)


def assert_rank_in(
    x: TensorLike, ranks: Iterable[Any], message: Any = None, name: str | None = None
) -> _Result:
    """Asserts that the rank is one of `ranks`; a known rank raises ValueError."""
    allowed, shape = [int(rank) for rank in ranks], _core.convert_to_tensor(x).shape
    if shape.rank is not None and shape.rank not in allowed:
        raise ValueError(
            f"{message or ''} The rank must be among {allowed}, but the shape is {shape}."
        )
    matches = _core.reduce_any(_core.equal(_core.rank(x), allowed))
    return _require(matches, f"rank in {allowed}", message, None, rank=_core.rank(x))


def assert_rank(x: TensorLike, rank: Any, message: Any = None, name: str | None = None) -> _Result:
    """Asserts that `x` has this rank."""
    return assert_rank_in(x, [rank], message)


def assert_rank_at_least(
    x: TensorLike, rank: Any, message: Any = None, name: str | None = None
) -> _Result:
    """Asserts that `x` has this rank or a higher one."""
    return assert_rank_in(x, range(int(rank), _HIGHEST_RANK + 1), message)


def assert_scalar(tensor: TensorLike, message: Any = None, name: str | None = None) -> None:
    """Asserts that the rank is 0."""
    assert_rank(tensor, 0, message)


def assert_shapes(
    shapes: Any,
    data: Any = None,
    summarize: int | None = None,
    message: Any = None,
    name: str | None = None,
) -> None:
    """Asserts the sizes in pairs `(tensor, sizes)`.

    A size is a number, None or "." for any, or a name for one number; a leading `...` or "*" stands
    for any axes.
    """
    named: dict[Any, Any] = {}
    for value, sizes in shapes.items() if isinstance(shapes, Mapping) else shapes:
        x, wanted = _core.convert_to_tensor(value), list(sizes)
        if wanted and (wanted[0] is Ellipsis or (isinstance(wanted[0], str) and wanted[0] == "*")):
            wanted = wanted[1:]
            assert_rank_at_least(x, len(wanted), message)
        else:
            assert_rank_in(x, {len(wanted), 0 if len(wanted) == 1 else len(wanted)}, message)
            x = x[None] if wanted and x.shape.rank == 0 else x
        for axis, size in enumerate(wanted, -len(wanted)):
            actual = _core.shape(x)[axis] if x.shape[axis] is None else x.shape[axis]
            if size is None or (isinstance(size, str) and size == "."):
                continue
            is_name = isinstance(size, str) and not size.isdigit()
            expected = named.setdefault(size, actual) if is_name else int(size)
            if not isinstance(expected, int) or not isinstance(actual, int):
                assert_equal(actual, expected, message)
            elif actual != expected:
                raise ValueError(
                    f"{message or ''} Axis {axis} of {x.shape} must be {size!r}: {expected}."
                )


def assert_type(
    tensor: Any, tf_type: DTypeLike, message: Any = None, name: str | None = None
) -> None:
    """Raises TypeError unless the tensor has this dtype."""
    dtype = _core.convert_to_tensor(tensor).dtype
    if dtype != dtypes.as_dtype(tf_type):
        raise TypeError(f"{message or ''} The dtype must be {tf_type!r}, but is {dtype!r}.")


def assert_integer(x: TensorLike, message: Any = None, name: str | None = None) -> None:
    """Raises TypeError unless `x` holds integers."""
    dtype = _core.convert_to_tensor(x).dtype
    if not dtype.is_integer:
        raise TypeError(f"{message or ''} The dtype must be an integer one, but is {dtype!r}.")


def is_numeric_tensor(tensor: Any) -> bool:
    """Whether it is a tensor of integers or floats."""
    return isinstance(tensor, Tensor) and tensor.dtype.is_numeric


def set_log_device_placement(enabled: bool) -> None:
    """Asks to be told where ops run, which is said once: on the CPU."""
    if enabled and not _placement["logged"]:
        print("Eagerflow runs every op on /device:CPU:0.", file=sys.stderr)
    _placement["logged"] = bool(enabled)


def get_log_device_placement() -> bool:
    """What `set_log_device_placement` was last given."""
    return _placement["logged"]


def disable_traceback_filtering() -> None:
    """Changes nothing: tracebacks are never filtered."""


def enable_traceback_filtering() -> None:
    """Changes nothing: the frames that this would hide are C++'s, which tracebacks lack."""


def is_traceback_filtering_enabled() -> bool:
    """False: tracebacks are never filtered."""
    return False
