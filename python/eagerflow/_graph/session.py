"""Sessions, which run the nodes of a graph."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from eagerflow import _arguments, _core, nest
from eagerflow._core import Tensor, Variable
from eagerflow._graph.graphs import Graph, Operation, defaults, get_default_graph


class _VariableValues:
    """One session's values of a graph's variables.

    A variable holds one value, that of the session that ran last, so .numpy() and Keras see it. The
    other sessions' values wait here.
    """

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._seen = 0
        self._uninitialized: list[Variable] = []
        self._initialized: list[Variable] = []
        self._waiting: list[Tensor | None] = []

    def move_in(self) -> list[Tensor | None]:
        """Gives each variable this session's value. Returns those taken from uninitialized ones."""
        graph = self._graph
        if graph._resident is not self:
            if graph._resident is not None:
                graph._resident._save()
            for variable, value in zip(self._initialized, self._waiting, strict=True):
                _core.exchange_value(variable, value)
            graph._resident, self._waiting = self, []
        self._uninitialized += graph._session_variables[self._seen :]
        self._seen = len(graph._session_variables)
        return [_core.exchange_value(variable) for variable in self._uninitialized]

    def give_back(self, taken: list[Tensor | None]) -> None:
        """Restores the variables that the run has left uninitialized."""
        variables, self._uninitialized = self._uninitialized, []
        for variable, value in zip(variables, taken, strict=True):
            if _core.current_value(variable) is None:
                _core.exchange_value(variable, value)
                self._uninitialized.append(variable)
            else:
                self._initialized.append(variable)

    def _save(self) -> None:
        self._waiting = [_core.current_value(variable) for variable in self._initialized]


class Session:
    """Runs parts of a graph. Each session has its own values of the graph's variables.

    `config` chooses among TensorFlow's devices and threads, and changes nothing here.
    """

    def __init__(self, target: str = "", graph: Graph | None = None, config: Any = None) -> None:
        if target:
            raise NotImplementedError("Session: a remote `target` is not implemented.")
        if graph is not None and not isinstance(graph, Graph):
            raise TypeError(f"Session: `graph` has to be a tf.Graph, but is {graph!r}.")
        self.graph = graph or get_default_graph()
        self._runner: _core.GraphRunner | None = _core.GraphRunner()
        self._values = _VariableValues(self.graph)
        self._reads: dict[Variable, Tensor] = {}
        self._scopes: list[contextlib.ExitStack] = []

    def run(
        self, fetches: Any, feed_dict: Any = None, options: None = None, run_metadata: None = None
    ) -> Any:
        """Computes a structure of tensors, variables and operations, as NumPy values and None.

        `feed_dict` gives values to placeholders, or to any other tensors.
        """
        if self._runner is None:
            raise RuntimeError("Attempted to use a closed Session.")
        _arguments.refuse("Session.run", options=options, run_metadata=run_metadata)
        leaves = nest.flatten(fetches)
        tensors = [self._tensor_for(leaf) for leaf in leaves]
        feeds = [pair for item in (feed_dict or {}).items() for pair in self._feeds(*item)]
        with self._own_values():
            results = self._runner.run(tensors, [f for f, _ in feeds], [v for _, v in feeds])
        values = [
            None if isinstance(leaf, Operation) else result.numpy()
            for leaf, result in zip(leaves, results, strict=True)
        ]
        return nest.pack_sequence_as(fetches, values)

    @contextlib.contextmanager
    def _own_values(self) -> Iterator[None]:
        """While it is open, the graph's variables hold this session's values."""
        with self.graph._lock:
            taken = self._values.move_in()
            try:
                yield
            finally:
                self._values.give_back(taken)

    def make_callable(self, fetches: Any, feed_list: Any = None) -> Callable[..., Any]:
        """A function that runs `fetches`, with one argument for each tensor in `feed_list`."""
        return lambda *values: self.run(fetches, dict(zip(feed_list or (), values, strict=True)))

    def _tensor_for(self, item: Any) -> Tensor:
        if isinstance(item, str):
            item = self.graph.get_tensor_by_name(item)
        if isinstance(item, Tensor):
            return item
        if isinstance(item, Operation):
            return item._token
        if not isinstance(item, Variable):
            raise TypeError(
                f"Session.run: expected a tensor, a variable or an operation, but got {item!r}."
            )
        # One node for each variable lets the runner recognise a fetch that it has seen.
        if item not in self._reads:
            with _core.BuildScope(True), self.graph.control_dependencies(None):
                self._reads[item] = item.read_value()
        return self._reads[item]

    def _feeds(self, key: Any, value: Any) -> Iterator[tuple[Tensor, Tensor]]:
        if isinstance(key, tuple):
            for pair in zip(key, value, strict=True):
                yield from self._feeds(*pair)
            return
        if isinstance(key, str):
            key = self.graph.get_tensor_by_name(key)
        if not isinstance(key, Tensor):
            raise TypeError(f"Session.run: only a tensor can be fed, not {key!r}.")
        if not isinstance(value, Tensor):
            value = _core.constant(_as_array(value, key), key.dtype)
        yield key, value

    @contextlib.contextmanager
    def as_default(self) -> Iterator["Session"]:
        """Makes `.eval()` and `Operation.run()` use this session on this thread."""
        defaults.sessions.append(self)
        try:
            yield self
        finally:
            defaults.sessions.pop(max(i for i, s in enumerate(defaults.sessions) if s is self))

    def close(self) -> None:
        """Frees the session's programs. The variables keep the values of the last run."""
        self._runner = None
        self._reads.clear()

    def __enter__(self) -> "Session":
        scopes = contextlib.ExitStack()
        scopes.enter_context(self.graph.as_default())
        scopes.enter_context(self.as_default())
        self._scopes.append(scopes)
        return self

    def __exit__(self, *exception: object) -> None:
        self._scopes.pop().close()
        self.close()


class InteractiveSession(Session):
    """A session that is the default one until it is closed."""

    def __init__(self, target: str = "", graph: Graph | None = None, config: Any = None) -> None:
        super().__init__(target, graph, config)
        self._defaults = defaults.sessions
        self._defaults.append(self)

    def close(self) -> None:
        """Frees the session's programs, and stops it being the default."""
        if self._runner is not None:
            self._defaults.remove(self)
        super().close()


def _as_array(value: Any, fed: Tensor) -> Any:
    return value if fed.dtype.name == "string" else np.asarray(value, fed.dtype.as_numpy_dtype)


def get_default_session() -> Session | None:
    """The innermost session whose `as_default()` is open, if any."""
    return defaults.sessions[-1] if defaults.sessions else None
