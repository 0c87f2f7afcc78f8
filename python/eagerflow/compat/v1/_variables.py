"""A graph's variables: their collections, initializers and assignments."""

from collections.abc import Iterable
from typing import Any

from eagerflow import _core
from eagerflow._arguments import refuse
from eagerflow._graph.effects import group, no_op
from eagerflow._graph.graphs import GraphKeys, Operation, get_default_graph
from eagerflow._names import named
from eagerflow._tensor_spec import IndexedSlices
from eagerflow._typing import DTypeLike, ShapeLike, TensorLike

__all__ = [
    "Variable",
    "assign",
    "assign_add",
    "assign_sub",
    "global_variables",
    "global_variables_initializer",
    "initialize_all_variables",
    "is_variable_initialized",
    "local_variables",
    "local_variables_initializer",
    "scatter_add",
    "scatter_sub",
    "scatter_update",
    "tables_initializer",
    "trainable_variables",
    "variables_initializer",
]


class _AnyVariable(type):
    def __instancecheck__(cls, instance: object) -> bool:
        if cls is Variable:
            return isinstance(instance, _core.Variable)
        return super().__instancecheck__(instance)


class Variable(_core.Variable, metaclass=_AnyVariable):
    """`tf.Variable` with TensorFlow 1's arguments. In a graph, `collections` lists it."""

    def __init__(
        self,
        initial_value: Any = None,
        trainable: bool | None = None,
        collections: Iterable[Any] | None = None,
        validate_shape: bool = True,
        caching_device: Any = None,
        name: str | None = None,
        variable_def: None = None,
        dtype: DTypeLike | None = None,
        expected_shape: ShapeLike = None,
        import_scope: str | None = None,
        constraint: Any = None,
        use_resource: bool | None = None,
        synchronization: Any = None,
        aggregation: Any = None,
        shape: ShapeLike = None,
    ) -> None:
        refuse("Variable", variable_def=variable_def)
        super().__init__(
            initial_value,
            trainable,
            validate_shape,
            name=name,
            dtype=dtype,
            constraint=constraint,
            aggregation=aggregation,
            shape=shape,
        )
        graph = get_default_graph()
        listed = graph.get_collection_ref(GraphKeys.GLOBAL_VARIABLES)
        if collections is not None and listed and listed[-1] is self:
            listed.pop()
            graph.add_to_collections(
                [key for key in collections if key != GraphKeys.TRAINABLE_VARIABLES], self
            )


def global_variables(scope: str | None = None) -> list[_core.Variable]:
    """The default graph's variables, or those whose name starts with `scope`."""
    return get_default_graph().get_collection(GraphKeys.GLOBAL_VARIABLES, scope)


def local_variables(scope: str | None = None) -> list[_core.Variable]:
    """The variables that were made with `collections=[GraphKeys.LOCAL_VARIABLES]`."""
    return get_default_graph().get_collection(GraphKeys.LOCAL_VARIABLES, scope)


def trainable_variables(scope: str | None = None) -> list[_core.Variable]:
    """The default graph's trainable variables, or those whose name starts with `scope`."""
    return get_default_graph().get_collection(GraphKeys.TRAINABLE_VARIABLES, scope)


def variables_initializer(var_list: Iterable[Any], name: str = "init") -> Operation | None:
    """The operation that gives these variables their initial values. Keras's have them already."""
    return group(*(getattr(variable, "initializer", None) for variable in var_list), name=name)


def global_variables_initializer() -> Operation | None:
    """The operation that initializes `global_variables()`."""
    return variables_initializer(global_variables())


initialize_all_variables = global_variables_initializer


def local_variables_initializer() -> Operation | None:
    """The operation that initializes `local_variables()`."""
    return variables_initializer(local_variables())


def is_variable_initialized(variable: _core.Variable) -> _core.Tensor:
    """Whether the variable has a value, in the session that computes this."""

    def check() -> list[bool]:
        return [_core.current_value(variable) is not None]

    return _core.ensure_shape(_core.call_python(check, [], ["bool"])[0], [])


def tables_initializer(name: str = "init_all_tables") -> Operation | None:
    """An operation that does nothing, since no table waits to be initialized."""
    return no_op(name)


def assign(
    ref: _core.Variable,
    value: TensorLike,
    validate_shape: bool | None = None,
    use_locking: bool | None = None,
    name: str | None = None,
) -> Any:
    """Replaces a variable's value, and returns the new one."""
    return ref.assign(value)


def assign_add(
    ref: _core.Variable, value: TensorLike, use_locking: bool | None = None, name: str | None = None
) -> Any:
    """Adds to a variable, and returns the new value."""
    return ref.assign_add(value)


def assign_sub(
    ref: _core.Variable, value: TensorLike, use_locking: bool | None = None, name: str | None = None
) -> Any:
    """Subtracts from a variable, and returns the new value."""
    return ref.assign_sub(value)


def _scatter(method: str, effect: str) -> Any:
    def scatter(
        ref: _core.Variable,
        indices: TensorLike,
        updates: TensorLike,
        use_locking: bool = False,
        name: str | None = None,
    ) -> Any:
        return getattr(ref, method)(IndexedSlices(updates, indices))

    doc = f"{effect} the rows of a variable at `indices`, and returns the new value."
    return named(scatter, method, doc)


scatter_update = _scatter("scatter_update", "Replaces")
scatter_add = _scatter("scatter_add", "Adds to")
scatter_sub = _scatter("scatter_sub", "Subtracts from")
