"""The names by which programs steer TensorFlow's rewriting of Python. Eagerflow rewrites none."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

__all__ = ["experimental", "set_verbosity"]


def set_verbosity(level: int, alsologtostdout: bool = False) -> None:
    """Does nothing: there is no rewriting to report on."""


def _do_not_convert(func: Callable[..., Any] | None = None) -> Callable[..., Any]:
    """A decorator that returns its function as it is."""
    return _do_not_convert if func is None else func


def _set_loop_options(
    parallel_iterations: Any = None,
    swap_memory: Any = None,
    maximum_iterations: Any = None,
    shape_invariants: Any = None,
) -> None:
    """A Python loop needs none of these. It cannot be limited to `maximum_iterations` either."""
    if maximum_iterations is not None:
        raise NotImplementedError(
            "set_loop_options: `maximum_iterations` is not implemented. Use `break`, or "
            "tf.while_loop."
        )


experimental = SimpleNamespace(do_not_convert=_do_not_convert, set_loop_options=_set_loop_options)
