"""Namespaces that have every name of another."""

import functools
import sys
from collections.abc import Callable
from typing import Any

import eagerflow
from eagerflow import _arguments, _namespace


def inheriting(module: str, *parent: str) -> Callable[[str], Any]:
    """A module's `__getattr__`: its own submodules, then the names of `eagerflow.PARENT`."""
    own_submodule = _namespace.submodule_getter(module)

    def get(name: str) -> Any:
        if name == "__version__" and not parent:
            return eagerflow.version.VERSION
        if name == "__all__":
            inherited = getattr(_resolve(parent), "__all__", ())
            own = (key for key in vars(sys.modules[module]) if not key.startswith("_"))
            return sorted({*inherited, *own})
        try:
            return own_submodule(name)
        except AttributeError:
            if name.startswith("_") or not hasattr(_resolve(parent), name):
                raise
        return vars(sys.modules[module]).setdefault(name, getattr(_resolve(parent), name))

    return get


def _resolve(path: tuple[str, ...]) -> Any:
    found: Any = eagerflow
    for name in path:
        found = getattr(found, name, None)
    return found


def renaming(function: Callable[..., Any], **new_names: str) -> Callable[..., Any]:
    """`function`, which also takes some of its keyword arguments under older names."""

    @functools.wraps(function, updated=())
    def call(*args: Any, **kwargs: Any) -> Any:
        for old, new in new_names.items():
            if (value := kwargs.pop(old, None)) is not None:
                kwargs[new] = _arguments.either(call.__name__, **{new: kwargs.get(new), old: value})
        return function(*args, **kwargs)

    vars(call)["_option_aliases"] = new_names
    return call
