"""Shows the cycle collector the Python functions that a concrete function's nodes call.

The collector cannot see what a node holds, so a function there that leads back to the concrete
function would keep it for ever. So the concrete function owns those functions, and its nodes refer
to them weakly. It hands them over when it ends, or when its nodes join a graph that has no owner.
"""

import contextlib
import threading
import weakref
from collections.abc import Callable, Iterator
from typing import Any


class _Borrowed:
    """What a node holds."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.find: Callable[[], Any] = weakref.ref(function)

    def __call__(self, *args: Any) -> Any:
        return self.find()(*args)

    def keep(self, function: Callable[..., Any]) -> None:
        self.find = lambda: function


class NodeFunctions:
    """The functions of one graph, and the concrete functions inside it that have some."""

    def __init__(self) -> None:
        self._lent: list[tuple[_Borrowed, Callable[..., Any]]] = []
        self._callees: list[tuple[object, NodeFunctions]] = []

    def __bool__(self) -> bool:
        return bool(self._lent or self._callees)

    @contextlib.contextmanager
    def collecting(self) -> Iterator[None]:
        """Surrounds the tracing of the graph."""
        outer, _tracing.functions = _tracing.functions, self
        try:
            yield
        finally:
            _tracing.functions = outer

    def join_current_graph(self, owner: object) -> None:
        """Says that the graph of `owner`, which holds this object, is called by another."""
        if _tracing.functions is not None:
            _tracing.functions._callees.append((owner, self))
        else:
            self.hand_over()
            for callee, functions in self._callees:
                functions.join_current_graph(callee)

    def hand_over(self) -> None:
        """Makes the nodes that still exist the owners of their functions."""
        for borrowed, function in self._lent:
            borrowed.keep(function)
        self._lent.clear()


class _Tracing(threading.local):
    functions: NodeFunctions | None = None


_tracing = _Tracing()


def for_node(function: Callable[..., Any]) -> Callable[..., Any]:
    """What to give a node that is to call `function`."""
    if _tracing.functions is None:
        return function
    borrowed = _Borrowed(function)
    _tracing.functions._lent.append((borrowed, function))
    return borrowed
