"""How names and the signatures of the user's functions are read."""

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any

from eagerflow import _serialization


def function_named(namespace: Mapping[str, Any], identifier: Any) -> Any:
    """The custom or built-in function with this name; None if it names none."""
    if not isinstance(identifier, str) or identifier not in namespace["__all__"]:
        return None
    found = _serialization.find_custom(identifier) or namespace[identifier]
    return None if isinstance(found, type) else found


def verbosity(verbose: Any) -> int:
    """0 for silence, 1 for a progress bar, or 2 for a line for each epoch."""
    if isinstance(verbose, str) and verbose != "auto":
        raise ValueError(f"`verbose` must be 'auto', 0, 1 or 2, not {verbose!r}.")
    return 1 if verbose == "auto" else max(0, min(int(verbose or 0), 2))


def takes_positional(function: Callable[..., Any], count: int) -> bool:
    """Whether `function` can be called with this many arguments."""
    try:
        inspect.signature(function).bind(*range(count))
    except TypeError:
        return False
    return True


@functools.lru_cache(maxsize=256)
def _keywords(code: Any) -> frozenset[str] | None:
    if code.co_flags & inspect.CO_VARKEYWORDS:
        return None
    return frozenset(code.co_varnames[: code.co_argcount + code.co_kwonlyargcount])


def call_with_options(function: Callable[..., Any], *args: Any, **options: Any) -> Any:
    """Calls an override. An option that is None or a flag is left out if it does not take it."""
    code = getattr(function, "__code__", None)
    names = _keywords(code) if code else None
    if names is not None:
        options = {
            name: value
            for name, value in options.items()
            if name in names or not (value is None or isinstance(value, bool))
        }
    return function(*args, **options)
