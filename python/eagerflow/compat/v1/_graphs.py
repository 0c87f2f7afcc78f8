"""The switch between eager execution and graphs, placeholders, collections and control flow."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import eagerflow as tf
from eagerflow import _core, _scopes
from eagerflow._arguments import refuse
from eagerflow._core import Tensor
from eagerflow._graph import control_flow, graphs
from eagerflow._tensor_spec import Dimension
from eagerflow._typing import DTypeLike, ShapeLike, TensorLike

__all__ = [
    "ConfigProto",
    "GPUOptions",
    "Print",
    "add_to_collection",
    "add_to_collections",
    "cond",
    "disable_eager_execution",
    "disable_v2_behavior",
    "enable_eager_execution",
    "enable_v2_behavior",
    "get_collection",
    "get_collection_ref",
    "gradients",
    "name_scope",
    "placeholder",
    "placeholder_with_default",
    "py_func",
    "while_loop",
]


def disable_eager_execution() -> None:
    """From now on this thread's ops build the default graph. `.numpy()` evaluates a node."""
    graphs.set_eager_execution(False)


def enable_eager_execution(
    config: Any = None, device_policy: Any = None, execution_mode: Any = None
) -> None:
    """From now on ops compute their results. The arguments change no result."""
    graphs.set_eager_execution(True)


_shape_item = _core.TensorShape.__getitem__


def _shape_item_with_value(shape: _core.TensorShape, key: Any) -> Any:
    item = _shape_item(shape, key)
    return Dimension(item) if isinstance(item, int) else item


def disable_v2_behavior() -> None:
    """Disables eager execution, and gives each known size of a shape a `.value`."""
    disable_eager_execution()
    _core.TensorShape.__getitem__ = _shape_item_with_value  # type: ignore[method-assign]


def enable_v2_behavior() -> None:
    """Undoes `disable_v2_behavior`."""
    enable_eager_execution()
    _core.TensorShape.__getitem__ = _shape_item  # type: ignore[method-assign]


class GPUOptions(SimpleNamespace):
    """Settings for GPU memory, which change no result."""


class ConfigProto(SimpleNamespace):
    """Settings for a session's devices, threads and optimisations, which change no result."""

    def __init__(self, **settings: Any) -> None:
        compiler = SimpleNamespace(
            optimizer_options=SimpleNamespace(), rewrite_options=SimpleNamespace()
        )
        defaults = {"gpu_options": GPUOptions(), "graph_options": compiler, "device_count": {}}
        super().__init__(**defaults | settings)


def _add_named(make: Callable[[str], Tensor], name: str) -> Tensor:
    graph = graphs.get_default_graph()
    tensor = make(graph.unique_name(_scopes.name_prefix() + name))
    graph._named[_core.symbolic_name(tensor)] = tensor
    return tensor


def placeholder(dtype: DTypeLike, shape: ShapeLike = None, name: str | None = None) -> Tensor:
    """A tensor that is given its value by `feed_dict`. Sizes, or the whole shape, may be None."""
    if not _core.building_graph():
        raise RuntimeError(
            "placeholder: there is no graph to add it to. Call disable_eager_execution(), or use "
            "`with tf.Graph().as_default()`."
        )
    return _add_named(lambda unique: _core.placeholder(dtype, shape, unique), name or "Placeholder")


def placeholder_with_default(
    input: TensorLike, shape: ShapeLike, name: str | None = None
) -> Tensor:
    """A tensor that is `input` unless it is fed."""
    if not _core.building_graph():
        return _core.ensure_shape(input, shape)
    return _add_named(
        lambda unique: _core.placeholder_with_default(input, shape, unique),
        name or "PlaceholderWithDefault",
    )


def add_to_collection(name: Any, value: Any) -> None:
    """Appends `value` to a collection of the default graph."""
    graphs.get_default_graph().add_to_collection(name, value)


def add_to_collections(names: Any, value: Any) -> None:
    """Appends `value` to several collections of the default graph."""
    graphs.get_default_graph().add_to_collections(names, value)


def get_collection(key: Any, scope: str | None = None) -> list[Any]:
    """A copy of a collection of the default graph, or its items whose name starts with `scope`."""
    return graphs.get_default_graph().get_collection(key, scope)


def get_collection_ref(key: Any) -> list[Any]:
    """A collection of the default graph itself."""
    return graphs.get_default_graph().get_collection_ref(key)


def name_scope(
    name: str | None, default_name: str | None = None, values: Any = None
) -> _scopes.name_scope:
    """Prefixes the names of the variables and placeholders made inside it."""
    return _scopes.name_scope(name or default_name or "")


def cond(
    pred: TensorLike,
    true_fn: control_flow.Branch | None = None,
    false_fn: control_flow.Branch | None = None,
    strict: bool = False,
    name: str | None = None,
    fn1: control_flow.Branch | None = None,
    fn2: control_flow.Branch | None = None,
) -> Any:
    """`tf.cond`, which unless `strict` unpacks a list of one result."""
    result = control_flow.cond(pred, true_fn or fn1, false_fn or fn2)
    return result if strict else control_flow.unpack_singleton(result)


def while_loop(
    cond: Callable[..., Any],
    body: Callable[..., Any],
    loop_vars: Any,
    shape_invariants: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    name: str | None = None,
    maximum_iterations: TensorLike | None = None,
    return_same_structure: bool = False,
) -> Any:
    """`tf.while_loop`, which unless `return_same_structure` unpacks a list of one variable."""
    result = control_flow.while_loop(
        cond,
        body,
        loop_vars,
        shape_invariants,
        back_prop=back_prop,
        maximum_iterations=maximum_iterations,
    )
    return result if return_same_structure else control_flow.unpack_singleton(result)


def gradients(
    ys: Any,
    xs: Any,
    grad_ys: Any = None,
    name: str = "gradients",
    colocate_gradients_with_ops: bool = False,
    gate_gradients: bool = False,
    aggregation_method: Any = None,
    stop_gradients: Any = None,
    unconnected_gradients: str = "none",
) -> Any:
    """The gradients of the sum of `ys` for each of `xs`."""
    return tf.gradients(
        ys, xs, grad_ys, stop_gradients=stop_gradients, unconnected_gradients=unconnected_gradients
    )


def py_func(
    func: Callable[..., Any], inp: Any, Tout: Any, stateful: bool = True, name: str | None = None
) -> Any:
    """The same as `tf.numpy_function`."""
    return tf.numpy_function(func, inp, Tout, stateful, name)


def Print(
    input_: TensorLike,
    data: Any,
    message: str | None = None,
    first_n: int | None = None,
    summarize: int | None = None,
    name: str | None = None,
) -> Tensor:
    """`input_`, which prints `message` and `data` to standard error when it is computed."""
    refuse("Print", first_n=None if first_n == -1 else first_n)
    printed = tf.print(message or "", *data, summarize=summarize, sep="")
    with tf.control_dependencies([printed]):
        return _core.identity(input_)
