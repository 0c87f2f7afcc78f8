"""Variables that are made, and found again, by name."""

import contextlib
import dataclasses
import enum
import threading
import weakref
from collections.abc import Callable, Iterator
from typing import Any

from eagerflow import _core, _scopes
from eagerflow._arguments import refuse
from eagerflow._dtype import as_dtype
from eagerflow._graph.graphs import Graph, GraphKeys, get_default_graph, init_scope
from eagerflow._names import unused_name
from eagerflow._typing import DTypeLike, ShapeLike
from eagerflow.compat.v1._initializers import glorot_uniform_initializer, zeros_initializer
from eagerflow.compat.v1._variables import Variable

__all__ = ["AUTO_REUSE", "VariableScope", "get_variable", "get_variable_scope", "variable_scope"]


class _Reuse(enum.Enum):
    AUTO_REUSE = enum.auto()


AUTO_REUSE = _Reuse.AUTO_REUSE


@dataclasses.dataclass(eq=False)
class VariableScope:
    """A prefix for names, and the defaults of `get_variable` under it."""

    reuse: bool | _Reuse = False
    name: str = ""
    initializer: Any = None
    regularizer: Callable[..., Any] | None = None
    dtype: DTypeLike = "float32"
    constraint: Callable[..., Any] | None = None

    def reuse_variables(self) -> None:
        """From now on, `get_variable` finds the variables of this scope instead of making them."""
        self.reuse = True

    def global_variables(self) -> list[_core.Variable]:
        """The variables under this scope."""
        return get_default_graph().get_collection(GraphKeys.GLOBAL_VARIABLES, self._path(""))

    def trainable_variables(self) -> list[_core.Variable]:
        """The trainable variables under this scope."""
        return get_default_graph().get_collection(GraphKeys.TRAINABLE_VARIABLES, self._path(""))

    def _path(self, name: str) -> str:
        return f"{self.name}/{name}" if self.name else name


class _OpenScopes(threading.local):
    def __init__(self) -> None:
        self.stack = [VariableScope()]
        # The paths that were opened, from which a `default_name` has to differ.
        self.opened: set[str] = set()


_open_scopes: weakref.WeakKeyDictionary[Graph, _OpenScopes] = weakref.WeakKeyDictionary()
_BY_NAME = ("variables by name",)


def _scopes_of_graph() -> _OpenScopes:
    return _open_scopes.setdefault(get_default_graph(), _OpenScopes())


def get_variable_scope() -> VariableScope:
    """The innermost open scope."""
    return _scopes_of_graph().stack[-1]


@contextlib.contextmanager
def variable_scope(
    name_or_scope: str | VariableScope | None,
    default_name: str | None = None,
    values: Any = None,
    initializer: Any = None,
    regularizer: Callable[..., Any] | None = None,
    caching_device: Any = None,
    partitioner: None = None,
    custom_getter: None = None,
    reuse: bool | _Reuse | None = None,
    dtype: DTypeLike | None = None,
    use_resource: bool | None = None,
    constraint: Callable[..., Any] | None = None,
    auxiliary_name_scope: bool = True,
) -> Iterator[VariableScope]:
    """Opens a scope inside the current one, or a scope that was open before.

    With `reuse=True`, `get_variable` finds variables instead of making them; with AUTO_REUSE it
    makes those that are missing. Without a name, the scope gets a new one from `default_name`.
    """
    refuse("variable_scope", partitioner=partitioner, custom_getter=custom_getter)
    scopes = _scopes_of_graph()
    outer = scopes.stack[-1]
    if isinstance(name_or_scope, VariableScope):
        base, path = name_or_scope, name_or_scope.name
    elif name_or_scope is not None:
        base, path = outer, outer._path(name_or_scope)
    elif default_name is not None:
        base, path = outer, unused_name(outer._path(default_name), scopes.opened)
    else:
        raise TypeError("variable_scope: give `name_or_scope` or `default_name`.")
    given = {
        "initializer": initializer,
        "regularizer": regularizer,
        "dtype": dtype,
        "constraint": constraint,
    }
    scope = dataclasses.replace(
        base,
        name=path,
        reuse=reuse or base.reuse,
        **{key: value for key, value in given.items() if value is not None},
    )

    last_part = path.rpartition("/")[2]
    names = _scopes.name_scope(last_part) if last_part and auxiliary_name_scope else None
    opened_before = scopes.opened | {path}
    scopes.opened.add(path)
    scopes.stack.append(scope)
    try:
        with names or contextlib.nullcontext():
            yield scope
    finally:
        scopes.stack.pop()
        # Opening the scope again gives its inner scopes the same default names, for reuse.
        scopes.opened = opened_before


def get_variable(
    name: str,
    shape: ShapeLike = None,
    dtype: DTypeLike | None = None,
    initializer: Any = None,
    regularizer: Callable[..., Any] | None = None,
    trainable: bool | None = None,
    collections: Any = None,
    caching_device: Any = None,
    partitioner: None = None,
    validate_shape: bool = True,
    use_resource: bool | None = None,
    custom_getter: None = None,
    constraint: Callable[..., Any] | None = None,
    synchronization: Any = None,
    aggregation: Any = None,
) -> _core.Variable:
    """Makes the variable of this name in the current scope or, if that reuses variables, finds it.

    `initializer` is a value, or a function of the shape; the default is Glorot's uniform one. In
    eager execution every call makes a new variable.
    """
    refuse("get_variable", partitioner=partitioner, custom_getter=custom_getter)
    scope, graph = get_variable_scope(), get_default_graph()
    path = scope._path(name)
    by_name = {} if _core.executing_eagerly() else _variables_by_name(graph)
    if path in by_name:
        return _reused(by_name[path], scope, shape, dtype)
    if scope.reuse is True and not _core.executing_eagerly():
        raise ValueError(
            f"Variable {path} does not exist, or was not made by get_variable(). Use "
            "reuse=tf.AUTO_REUSE to make it when it is missing."
        )

    with init_scope(), _scopes.name_scope(""):
        initializer = scope.initializer if initializer is None else initializer
        value = _initial_value(path, initializer, shape, dtype, scope.dtype)
        variable = by_name[path] = Variable(
            value,
            trainable,
            collections,
            validate_shape,
            name=path,
            constraint=constraint or scope.constraint,
            aggregation=aggregation,
        )
        regularizer = regularizer or scope.regularizer
        if regularizer is not None and _core.building_graph():
            graph.add_to_collection(GraphKeys.REGULARIZATION_LOSSES, regularizer(variable))
    return variable


def _variables_by_name(graph: Graph) -> dict[str, _core.Variable]:
    holder = graph.get_collection_ref(_BY_NAME)
    if not holder:
        holder.append({})
    by_name: dict[str, _core.Variable] = holder[0]
    return by_name


def _reused(
    variable: _core.Variable, scope: VariableScope, shape: ShapeLike, dtype: DTypeLike | None
) -> _core.Variable:
    if not scope.reuse:
        raise ValueError(
            f"Variable {variable.path} already exists. To share it, open its scope with "
            "reuse=True or reuse=tf.AUTO_REUSE."
        )
    other_dtype = dtype is not None and as_dtype(dtype) != variable.dtype
    if other_dtype or not variable.shape.is_compatible_with(_core.TensorShape(shape)):
        raise ValueError(
            f"Variable {variable.path} is {variable.dtype.name} with shape {variable.shape}, so it "
            f"cannot be shared with shape={shape} and dtype={dtype}."
        )
    return variable


def _initial_value(
    path: str, initializer: Any, shape: ShapeLike, dtype: DTypeLike | None, default_dtype: DTypeLike
) -> Any:
    if initializer is not None and (_core.is_tensor(initializer) or not callable(initializer)):
        if shape is not None:
            raise ValueError(f"get_variable: {path} has an initial value, so leave out `shape`.")
        return _core.convert_to_tensor(initializer, dtype)
    dtype = as_dtype(default_dtype if dtype is None else dtype)
    if initializer is None:
        initializer = glorot_uniform_initializer() if dtype.is_floating else zeros_initializer()
    if isinstance(initializer, type):
        initializer = initializer()
    sizes = _core.TensorShape(shape)
    if not sizes.is_fully_defined():
        raise ValueError(f"get_variable: the shape of {path} has to be known, but is {sizes}.")
    return initializer(sizes.as_list(), dtype=dtype)
