"""Control flow and gradients."""

from collections.abc import Sequence
from typing import Any

from eagerflow import _core, nest
from eagerflow._gradients import custom_gradient
from eagerflow._graph import control_flow
from eagerflow.keras.ops._promotion import Op

__all__ = [
    "cond",
    "custom_gradient",
    "fori_loop",
    "is_tensor",
    "map",
    "scan",
    "stop_gradient",
    "switch",
    "vectorized_map",
    "while_loop",
]


def stop_gradient(variable: Any) -> Any:
    """The same value, through which no gradient flows."""
    return _core.stop_gradient(variable)


def is_tensor(x: Any) -> bool:
    """Whether `x` is a tensor or a variable."""
    return _core.is_tensor(x)


def cond(pred: Any, true_fn: Op, false_fn: Op) -> Any:
    """The result of one of the two functions."""
    return control_flow.cond(pred, true_fn, false_fn)


def switch(index: Any, branches: Sequence[Op], *operands: Any) -> Any:
    """The result of `branches[index]`; an index outside them is clamped."""
    chosen = _core.clip_by_value(_core.cast(index, "int32"), 0, len(branches) - 1)
    return control_flow.switch_case(chosen, [lambda f=f: f(*operands) for f in branches])


def while_loop(cond: Op, body: Op, loop_vars: Any, maximum_iterations: Any = None) -> Any:
    """Replaces `loop_vars` by what `body` makes of them while `cond` holds."""
    several = isinstance(loop_vars, list | tuple)
    start = nest.map_structure(
        _core.convert_to_tensor, tuple(loop_vars) if several else (loop_vars,)
    )

    def step(*values: Any) -> Any:
        return tuple(body(*values)) if several else (body(*values),)

    end = control_flow.while_loop(cond, step, start, maximum_iterations=maximum_iterations)
    return tuple(end) if several else end[0]


def fori_loop(lower: Any, upper: Any, body_fun: Op, init_val: Any) -> Any:
    """Replaces the value by `body_fun(i, value)` for each i from `lower` up to `upper`."""
    return while_loop(
        lambda i, _: i < upper, lambda i, x: (i + 1, body_fun(i, x)), (lower, init_val)
    )[1]


def vectorized_map(function: Op, elements: Any) -> Any:
    """Applies `function` to each slice of axis 0, and stacks the results."""
    return control_flow.vectorized_map(function, elements)


def map(f: Op, xs: Any) -> Any:
    """Applies `f` to each slice of axis 0, and stacks the results."""
    return vectorized_map(f, xs)


def scan(
    f: Op,
    init: Any,
    xs: Any = None,
    length: int | None = None,
    reverse: bool = False,
    unroll: Any = 1,
) -> Any:
    """Runs `carry, y = f(carry, x)` along axis 0, and returns the last carry and the stacked y."""
    lengths = {len(x) for x in nest.flatten(xs) if x is not None} | ({length} - {None})
    if len(lengths) != 1:
        raise ValueError(f"scan: `xs` and `length` must give one length, but give {lengths}.")
    steps = range(lengths.pop() or 0)
    carry, results = init, []
    for i in reversed(steps) if reverse else steps:
        carry, y = f(carry, None if xs is None else nest.map_structure(lambda x, i=i: x[i], xs))
        results.append(y)
    if not results or results[0] is None:
        return carry, None
    return carry, nest.map_structure(lambda *y: _core.stack(y), *results[:: -1 if reverse else 1])
