"""Copies of functions that keep the bindings of the moment."""

import builtins
import functools
import inspect
import os
from collections.abc import Callable, Iterator
from types import CellType, FunctionType, MethodType
from typing import Any

from eagerflow._graph.function import Function
from eagerflow._namespace import PACKAGE_FOLDER
from eagerflow.data._bytecode import Name, reach_of

UNBOUND: Any = object()

_LIBRARY_FOLDERS = (PACKAGE_FOLDER, os.path.dirname(os.__file__) + os.sep, "<frozen ")
_MODULE_NAMES = ("__builtins__", "__name__", "__package__", "__spec__", "__file__", "__loader__")


def is_users(function: object) -> bool:
    """Whether it is a Python function that is not part of an installed library."""
    if not isinstance(function, FunctionType):
        return False
    file = function.__code__.co_filename
    return not (file.startswith(_LIBRARY_FOLDERS) or f"-packages{os.sep}" in file)


def parts_of(value: object) -> list[Any] | None:
    """What a partial, a method or a tf.function calls and passes; None for any other value."""
    if type(value) is functools.partial:
        return [value.func, *value.args, *value.keywords.values()]
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    return [value.python_function] if isinstance(value, Function) else None


def defaults_of(function: FunctionType) -> list[Any]:
    """The default values of its parameters."""
    return [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]


def value_of(function: FunctionType, name: Name) -> Any:
    """What a name means to `function` now, or UNBOUND."""
    try:
        if not name.is_global:
            return _cell_of(function, name.name).cell_contents
        return function.__globals__[name.name]
    except (KeyError, ValueError):
        return getattr(builtins, name.name, UNBOUND) if name.is_global else UNBOUND


def _cell_of(function: FunctionType, name: str) -> CellType:
    return (function.__closure__ or ())[function.__code__.co_freevars.index(name)]


def _place_of(function: FunctionType, name: Name) -> object:
    if name.is_global:
        return id(function.__globals__), name.name
    return id(_cell_of(function, name.name))


def _functions_named(value: object, seen: set[int]) -> Iterator[FunctionType]:
    if id(value) in seen:
        return
    seen.add(id(value))
    named = parts_of(value) or []
    if isinstance(value, FunctionType) and is_users(value):
        yield value
        named = [value_of(value, name) for name, _ in reach_of(value.__code__).reads]
        named += defaults_of(value)
    for other in named:
        yield from _functions_named(other, seen)


class _CapturedGlobals(dict[str, Any]):
    """Any name that is not captured comes from the module as it is now."""

    def __init__(self, live: dict[str, Any]) -> None:
        super().__init__({name: live[name] for name in _MODULE_NAMES if name in live})
        self.live = live

    def __missing__(self, name: str) -> Any:
        return self.live[name]


class _Capture:
    """A name that one of the functions assigns to is their state, and stays live."""

    def __init__(self, root: object) -> None:
        self._assigned = {
            _place_of(function, name)
            for function in _functions_named(root, set())
            for name in reach_of(function.__code__).writes
        }
        self._globals: dict[int, _CapturedGlobals] = {}
        self._copies: dict[int, Any] = {}

    def copy(self, value: Any) -> Any:
        if id(value) in self._copies:
            return self._copies[id(value)]
        if is_users(value):
            return self._copy_function(value)
        if type(value) is functools.partial:
            keywords = {key: self.copy(item) for key, item in value.keywords.items()}
            return functools.partial(self.copy(value.func), *map(self.copy, value.args), **keywords)
        if isinstance(value, MethodType) and is_users(value.__func__):
            return MethodType(self.copy(value.__func__), value.__self__)
        if type(value) is Function and is_users(value.python_function):
            return Function(self.copy(value.python_function), value.input_signature)
        return value

    def _copy_function(self, function: FunctionType) -> Callable[..., Any]:
        code, live = function.__code__, function.__globals__
        reach = reach_of(code)
        stored = [name.name for name in reach.writes if name.is_global]
        if reach.deletes_global or (stored and code.co_flags & inspect.CO_GENERATOR):
            return function
        captured = {
            name: value
            for name, _ in reach.reads
            if (value := value_of(function, name)) is not UNBOUND
            and _place_of(function, name) not in self._assigned
        }
        namespace = self._globals.setdefault(id(live), _CapturedGlobals(live))
        cells = tuple(
            CellType() if Name(name, False) in captured else _cell_of(function, name)
            for name in code.co_freevars
        )
        copy = FunctionType(code, namespace, function.__name__, None, cells)
        copy.__dict__, copy.__qualname__ = function.__dict__, function.__qualname__
        result = _writing_back(copy, stored, namespace) if stored else copy
        # The functions that it names may name it.
        self._copies[id(function)] = result
        for name, value in captured.items():
            if name.is_global:
                namespace[name.name] = self.copy(value)
            else:
                _cell_of(copy, name.name).cell_contents = self.copy(value)
        copy.__defaults__ = tuple(map(self.copy, function.__defaults__ or ())) or None
        keywords = function.__kwdefaults__ or {}
        copy.__kwdefaults__ = {key: self.copy(value) for key, value in keywords.items()}
        return result


def _writing_back(
    function: FunctionType, names: list[str], namespace: _CapturedGlobals
) -> Callable[..., Any]:
    """Python stores a global straight into the function's own namespace, past any hook."""

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        try:
            return function(*args, **kwargs)
        finally:
            for name in names:
                if (value := namespace.pop(name, UNBOUND)) is not UNBOUND:
                    namespace.live[name] = value

    return call


def with_current_bindings(function: Callable[..., Any]) -> Callable[..., Any]:
    """A function for which its names, and those of the user's functions that it names, are fixed.

    The objects that they refer to are not copied.
    """
    copy: Callable[..., Any] = _Capture(function).copy(function)
    return copy
