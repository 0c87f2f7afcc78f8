"""Python functions as ops."""

import atexit
import functools
import itertools
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from eagerflow import _core, errors
from eagerflow._core import Tensor
from eagerflow._dtype import DType, as_dtype
from eagerflow._graph.graphs import as_operation
from eagerflow._graph.node_functions import for_node
from eagerflow._tensor_spec import TensorSpec

_ERROR_CLASSES: dict[type[Exception], type[errors.OpError]] = {
    ValueError: errors.InvalidArgumentError,
    TypeError: errors.InvalidArgumentError,
    StopIteration: errors.OutOfRangeError,
    MemoryError: errors.ResourceExhaustedError,
    NotImplementedError: errors.UnimplementedError,
    Exception: errors.UnknownError,
}

# The line that made each node of a session's graph that has not run yet.
_never_run: dict[int, str] = {}
_node_numbers = itertools.count()


@atexit.register
def _report_never_run() -> None:
    for location in dict.fromkeys(_never_run.values()):
        sys.stderr.write(
            f"{location}: this py_function never ran. With eager execution off it only adds a "
            "node: evaluate its result with Session.run, .eval() or .numpy().\n"
        )


def py_function(
    func: Callable[..., Any] | None = None,
    inp: Any = None,
    Tout: Any = None,
    name: str | None = None,
) -> Any:
    """Calls `func` eagerly on the tensors `inp`; in a graph, each time that it runs.

    `Tout` is the dtype or TensorSpec of the result, or a list of them. Gradients flow through the
    ops inside `func`. With only `Tout`, this is a decorator.
    """
    if func is None or inp is None:
        return _decorated(py_function, func, Tout)
    return _call(func, [_core.convert_to_tensor(item) for item in inp], Tout, name)


def numpy_function(
    func: Callable[..., Any] | None = None,
    inp: Any = None,
    Tout: Any = None,
    stateful: bool = True,
    name: str | None = None,
) -> Any:
    """`py_function` for a function of NumPy arrays, through which no gradient flows."""
    if func is None or inp is None:
        return _decorated(numpy_function, func, Tout)

    def on_arrays(*tensors: Tensor) -> Any:
        values = [tensor.numpy() for tensor in tensors]
        return func(*(value if isinstance(value, bytes) else np.asarray(value) for value in values))

    inputs = [_core.stop_gradient(item) for item in inp]
    return _call(on_arrays, inputs, Tout, name, keep_errors=_core.executing_eagerly())


def as_op_error(op: str, error: Exception) -> errors.OpError:
    """The error as which an op passes on an exception of the Python code that it runs."""
    kind = next(to for given, to in _ERROR_CLASSES.items() if isinstance(error, given))
    return kind(None, None, f"{op}: {type(error).__name__}: {error}")


def _decorated(op: Callable[..., Any], func: Callable[..., Any] | None, Tout: Any) -> Any:
    if func is None:
        return functools.partial(_decorated, op, Tout=Tout)

    @functools.wraps(func)
    def call(*args: Any, **kwargs: Any) -> Any:
        def by_position(*values: Any) -> Any:
            keywords = dict(zip(kwargs, values[len(args) :], strict=True))
            return func(*values[: len(args)], **keywords)

        return op(by_position, [*args, *kwargs.values()], Tout)

    return call


def _call(
    func: Callable[..., Any],
    inputs: list[Tensor],
    Tout: Any,
    name: str | None,
    keep_errors: bool = False,
) -> Any:
    if not callable(func):
        raise ValueError(f"py_function: `func` has to be a function, but is {func!r}.")
    is_list = Tout is None or isinstance(Tout, list | tuple)
    declared = list(Tout or ()) if is_list else [Tout]
    dtypes = [item.dtype if isinstance(item, TensorSpec) else as_dtype(item) for item in declared]
    number = next(_node_numbers)

    def run(*values: Tensor) -> list[Tensor]:
        _never_run.pop(number, None)
        try:
            return _as_results(func(*values), dtypes)
        except Exception as error:
            if keep_errors or isinstance(error, errors.OpError):
                raise
            raise as_op_error("py_function", error) from error

    if _core.building_graph() and not _core.building_function():
        _never_run[number] = _core.caller_location()
    results = _core.call_python(for_node(run), inputs, dtypes)
    if not dtypes:
        return as_operation(results[0], name) if results and _core.building_graph() else []
    for position, item in enumerate(declared):
        if isinstance(item, TensorSpec):
            results[position] = _core.ensure_shape(results[position], item.shape)
    return results if is_list else results[0]


def _as_results(returned: Any, dtypes: list[DType]) -> list[Tensor]:
    if not dtypes:
        return []
    is_list = isinstance(returned, list | tuple)
    if len(dtypes) == 1 and not (is_list and len(returned) == 1):
        returned = [returned]
    if not isinstance(returned, list | tuple) or len(returned) != len(dtypes):
        raise ValueError(
            f"`Tout` names {len(dtypes)} results, but the function returned {returned!r}."
        )
    return list(map(_core.convert_to_tensor, returned, dtypes))
