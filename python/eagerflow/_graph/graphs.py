"""tf.Graph, the default graph, and the scopes that decide where ops go."""

import contextlib
import re
import threading
from collections.abc import Iterable, Iterator
from typing import Any

from eagerflow import _core, _scopes
from eagerflow._core import Tensor, Variable


class GraphKeys:
    """The names of the standard collections."""

    GLOBAL_VARIABLES = "variables"
    LOCAL_VARIABLES = "local_variables"
    TRAINABLE_VARIABLES = "trainable_variables"
    MODEL_VARIABLES = "model_variables"
    MOVING_AVERAGE_VARIABLES = "moving_average_variables"
    GLOBAL_STEP = "global_step"
    LOSSES = "losses"
    REGULARIZATION_LOSSES = "regularization_losses"
    SUMMARIES = "summaries"
    TABLE_INITIALIZERS = "table_initializer"
    TRAIN_OP = "train_op"
    UPDATE_OPS = "update_ops"
    WEIGHTS = "weights"
    BIASES = "biases"
    ACTIVATIONS = "activations"


class Operation:
    """A node that is run for its effect. A session gives None for it."""

    def __init__(self, token: Tensor, name: str | None = None) -> None:
        self._token = token
        self.name = name or _core.symbolic_name(token).rpartition(":")[0]

    def run(self, feed_dict: Any = None, session: Any = None) -> None:
        """Runs the node in `session`, or in the default session."""
        session_or_default(session).run(self, feed_dict)

    def _to_components(self) -> list[Tensor]:
        return [self._token]

    def _from_components(self, tensors: list[Tensor]) -> "Operation":
        return Operation(tensors[0], self.name)

    def __repr__(self) -> str:
        return f"<tf.Operation '{self.name}'>"


def as_operation(token: Tensor | None, name: str | None = None) -> Operation | None:
    """What an op that has only an effect returns: in a graph, its node."""
    return None if token is None else Operation(token, name)


class Graph:
    """Inside `as_default()`, ops become nodes that a Session runs. A graph keeps collections."""

    def __init__(self) -> None:
        self._collections: dict[Any, list[Any]] = {}
        self._names: set[str] = set()
        self._name_counts: dict[str, int] = {}
        self._named: dict[str, Any] = {}
        # The variables of which each session has a value of its own, and the session that last ran.
        self._session_variables: list[Variable] = []
        self._resident: Any = None
        self._lock = threading.RLock()

    @contextlib.contextmanager
    def as_default(self) -> Iterator["Graph"]:
        """Makes this thread build this graph."""
        defaults.graphs.append(self)
        try:
            with _core.BuildScope(True):
                yield self
        finally:
            defaults.graphs.pop()

    def add_to_collection(self, name: Any, value: Any) -> None:
        """Appends `value` to a collection."""
        self.get_collection_ref(name).append(value)

    def add_to_collections(self, names: Any, value: Any) -> None:
        """Appends `value` to each of several collections."""
        for name in [names] if isinstance(names, str) else dict.fromkeys(names):
            self.add_to_collection(name, value)

    def get_collection_ref(self, name: Any) -> list[Any]:
        """The collection itself."""
        return self._collections.setdefault(name, [])

    def get_collection(self, name: Any, scope: str | None = None) -> list[Any]:
        """A copy of a collection, or the items whose name starts with the pattern `scope`."""
        items = self._collections.get(name, [])
        return [item for item in items if not scope or re.match(scope, getattr(item, "name", ""))]

    def clear_collection(self, name: Any) -> None:
        """Empties a collection."""
        self._collections.pop(name, None)

    def unique_name(self, name: str) -> str:
        """`name`, or if it is taken, `name_1`, `name_2` and so on."""
        unique = name
        while unique in self._names:
            self._name_counts[name] = self._name_counts.get(name, 0) + 1
            unique = f"{name}_{self._name_counts[name]}"
        self._names.add(unique)
        return unique

    def get_tensor_by_name(self, name: str) -> Any:
        """A placeholder or a variable, by a name such as 'x:0'. Other tensors keep no name."""
        if name not in self._named:
            raise KeyError(
                f"The graph has no placeholder or variable named {name!r}. Other tensors cannot "
                "be found by name."
            )
        return self._named[name]

    def control_dependencies(self, control_inputs: Any) -> contextlib.AbstractContextManager[None]:
        """The same as `tf.control_dependencies`."""
        return control_dependencies(control_inputs)

    def name_scope(self, name: str) -> _scopes.name_scope:
        """The same as `tf.name_scope`."""
        return _scopes.name_scope(name)

    def device(
        self, device_name_or_function: str | None
    ) -> contextlib.AbstractContextManager[None]:
        """The same as `tf.device`."""
        return _scopes.device(device_name_or_function)


class _Defaults(threading.local):
    def __init__(self) -> None:
        self.graphs: list[Graph] = []
        self.sessions: list[Any] = []


defaults = _Defaults()
_global_graph = Graph()
_eager_enabled = True


def get_default_graph() -> Graph:
    """The innermost graph whose `as_default()` is open, else the global one."""
    return defaults.graphs[-1] if defaults.graphs else _global_graph


def reset_default_graph() -> None:
    """Replaces the global graph by an empty one."""
    global _global_graph
    if defaults.graphs:
        raise AssertionError("reset_default_graph: it cannot be used inside Graph.as_default().")
    _global_graph = Graph()


def set_eager_execution(enabled: bool) -> None:
    """Chooses whether this thread's ops compute, or build the default graph."""
    global _eager_enabled
    _core.set_eager_mode(enabled)
    _eager_enabled = enabled


def executing_eagerly_outside_functions() -> bool:
    """What `executing_eagerly()` says outside every function."""
    return _eager_enabled and not defaults.graphs


def building_for_session() -> bool:
    """Whether ops become nodes, of a function too, that only a session will run."""
    return _core.building_graph() and not executing_eagerly_outside_functions()


def init_scope() -> contextlib.AbstractContextManager[None]:
    """Lifts the ops inside it out of the function being traced, and hides them from tapes."""
    return _core.BuildScope(building_for_session(), executing_eagerly_outside_functions())


@contextlib.contextmanager
def control_dependencies(control_inputs: Iterable[Any] | None) -> Iterator[None]:
    """In a graph, the nodes made inside it run after `control_inputs`; None lifts outer scopes.

    Elsewhere, ops already run in program order.
    """
    added = [
        item() if callable(item) and not isinstance(item, Variable) else item
        for item in control_inputs or ()
    ]
    outer = _core.exchange_control_inputs([])
    try:
        if control_inputs is not None:
            _core.exchange_control_inputs([outer, added])
        yield
    finally:
        _core.exchange_control_inputs(outer)


def session_or_default(session: Any) -> Any:
    """`session`, or if that is None, the default session."""
    if session is None and not defaults.sessions:
        raise ValueError(
            "There is no default session. Use `with sess.as_default()`, pass `session=sess`, or "
            "read the value with .numpy()."
        )
    return defaults.sessions[-1] if session is None else session


def add_variable(variable: Variable, initial_value: Tensor) -> None:
    """Variable calls this for each one that is made while a graph is built."""
    if not building_for_session():
        return
    graph = get_default_graph()
    _core.rename_variable(variable, graph.unique_name(variable.name.removesuffix(":0")) + ":0")
    add_state(variable, initial_value)
    graph._named[variable.name] = variable
    if variable.trainable:
        graph.add_to_collection(GraphKeys.TRAINABLE_VARIABLES, variable)


def add_state(variable: Variable, initial_value: Tensor) -> None:
    """Gives a variable an initializer, and a value of its own in each session."""
    graph = get_default_graph()
    with init_scope(), control_dependencies(None):
        assignment = _core.convert_to_tensor(variable.assign(initial_value))
    vars(variable).update(
        initial_value=initial_value, initializer=Operation(assignment, "Assign"), graph=graph
    )
    graph.add_to_collection(GraphKeys.GLOBAL_VARIABLES, variable)
    graph._session_variables.append(variable)


def _evaluate(self: Tensor, feed_dict: Any = None, session: Any = None) -> Any:
    """The value, as computed by `session` or by the default session."""
    return session_or_default(session).run(self, feed_dict)


def _evaluate_variable(self: Variable, session: Any = None) -> Any:
    """The value in `session` or in the default session."""
    return session_or_default(session).run(self)


class _SymbolicName:
    """The name of a symbolic tensor's node, unless the tensor was given another."""

    def __get__(self, tensor: Tensor | None, owner: type | None = None) -> Any:
        return self if tensor is None else _core.symbolic_name(tensor)


def _node_of(self: Tensor | Variable) -> Operation:
    """The node that computes a symbolic tensor, or that reads a variable."""
    name = self.name.rpartition(":")[0]
    return Operation(_core.convert_to_tensor(self), name)


def _initialized_value(self: Variable) -> Tensor:
    """The value, for another variable's initial value. Initializers run in the order made."""
    return self.read_value()


for _type, _name, _attribute in [
    (Tensor, "eval", _evaluate),
    (Tensor, "name", _SymbolicName()),
    (Tensor, "op", property(_node_of)),
    (Variable, "eval", _evaluate_variable),
    (Variable, "initialized_value", _initialized_value),
    (Variable, "op", property(_node_of)),
]:
    setattr(_type, _name, _attribute)
