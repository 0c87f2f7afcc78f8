"""Names for functions that a factory makes, and for things whose name is taken."""

import itertools
from collections.abc import Callable, Container
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])


def named(function: Function, name: str, doc: str | None) -> Function:
    """Gives a function its own name and docstring."""
    function.__name__ = function.__qualname__ = name
    function.__doc__ = doc
    return function


def unused_name(stem: str, taken: Container[str]) -> str:
    """The first of `stem`, `stem_1`, `stem_2` and so on that is not taken."""
    names = itertools.chain([stem], (f"{stem}_{number}" for number in itertools.count(1)))
    return next(name for name in names if name not in taken)
