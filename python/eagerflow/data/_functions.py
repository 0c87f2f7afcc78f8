"""The user's functions and generators, in the form in which pipelines take them."""

import functools
import os
import weakref
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from eagerflow import _core, dtypes, errors, nest
from eagerflow._composite import CompositeSpec
from eagerflow._graph.py_function import as_op_error
from eagerflow._tensor_spec import TensorSpec
from eagerflow.data._capture import parts_of, with_current_bindings
from eagerflow.data._purity import Purity


class Handed:
    """A function as it was when it was handed over. A pipeline holds `call` weakly."""

    debugging = False

    def __init__(self, op: str, function: Callable[..., Any]) -> None:
        if not callable(function):
            raise TypeError(f"{op}: expected a function, but got {function!r}.")
        purity = Purity(function)
        self.call = functools.partial(with_current_bindings(function))
        self.name = _name_of(function)
        self.why_impure = "debug mode is on" if self.debugging else purity.obstacle
        self.reads_sizes = not purity.attributes.isdisjoint(("shape", "get_shape"))
        # These mark code that TensorFlow programs expect to run in parallel.
        self.concurrent = not {"py_function", "numpy_function"}.isdisjoint(
            purity.attributes | purity.names
        )


def _name_of(function: Any) -> str:
    while parts := parts_of(function):
        function = parts[0]
    name = getattr(function, "__name__", type(function).__name__)
    code = getattr(function, "__code__", None)
    place = f" ({os.path.basename(code.co_filename)}:{code.co_firstlineno})" if code else ""
    return f"`{name}`{place}".encode(errors="backslashreplace").decode()


class _Token:
    """Stands for one pass. It refers to nothing, so a pipeline that holds it hides no cycle."""


class GeneratorSource:
    """Runs a generator for each pass, and converts what it yields."""

    def __init__(self, generator: Callable[..., Any], args: Any, spec: Any) -> None:
        self._generator = generator
        self._args = [_core.convert_to_tensor(value) for value in (() if args is None else args)]
        self._spec = spec
        self._passes: weakref.WeakKeyDictionary[_Token, Iterator[Any]] = weakref.WeakKeyDictionary()

    def start(self) -> _Token:
        """Begins a pass, which ends when the token is dropped."""
        token = _Token()
        self._passes[token] = self._items()
        return token

    def advance(self, token: _Token) -> Any:
        """The next element, or None at the end."""
        try:
            for item in self._passes[token]:
                return _converted(item, self._spec)
        except errors.OpError:
            raise
        except Exception as error:
            raise as_op_error("from_generator", error) from error
        return None

    def _items(self) -> Iterator[Any]:
        # Not `yield from`, which would close a generator that the next pass goes on with.
        for item in self._generator(*(value.numpy() for value in self._args)):  # noqa: UP028
            yield item


def _converted(item: Any, spec: Any) -> Any:
    if isinstance(spec, TensorSpec):
        if spec.dtype == dtypes.string:
            return _core.convert_to_tensor(item, spec.dtype)
        if item is None:
            raise TypeError(f"the generator yielded None, where {spec} was expected.")
        return _core.convert_to_tensor(np.asarray(item, spec.dtype.as_numpy_dtype), spec.dtype)
    if isinstance(spec, CompositeSpec) and spec.is_compatible_with(item):
        return item
    if isinstance(spec, Mapping) and isinstance(item, Mapping) and spec.keys() == item.keys():
        return nest._refilled(spec, [_converted(item[key], spec[key]) for key in spec])
    if isinstance(spec, tuple) and isinstance(item, tuple | list) and len(spec) == len(item):
        return nest._sequence_of(type(spec), list(map(_converted, item, spec)))
    raise TypeError(f"the generator yielded {item!r}, which does not have the structure {spec}.")
