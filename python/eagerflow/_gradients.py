"""The parts of differentiation that are about Python's functions and structures."""

import enum
import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from eagerflow import nest
from eagerflow._core import GradientTape, Tensor, Variable, run_with_custom_gradient
from eagerflow._graph.node_functions import for_node


class UnconnectedGradients(str, enum.Enum):
    """What the gradient is for a source that the target does not depend on."""

    NONE = "none"
    ZERO = "zero"


@contextmanager
def paused(tape: GradientTape) -> Iterator[None]:
    """What `GradientTape.stop_recording` returns."""
    tape.__exit__(None, None, None)
    try:
        yield
    finally:
        tape.__enter__()


def custom_gradient(f: Callable[..., Any] | None = None) -> Callable[..., Any]:
    """Decorates a function that returns its result and a function for the result's gradient.

    That function takes a gradient for each output, and returns one for each positional argument.
    If `f` reads trainable variables, it also takes them as `variables=`, and returns a pair: the
    arguments' gradients and the variables'.
    """
    if f is None:
        return custom_gradient

    @functools.wraps(f)
    def decorated(*args: Any, **kwargs: Any) -> Any:
        # A method's `self` gets no gradient.
        skipped = 1 if args and getattr(type(args[0]), name, None) is decorated else 0
        arguments = nest.map_structure(_read_if_variable, args[skipped:])
        leaves = nest.flatten(arguments)
        result = None

        def forward() -> tuple[list[Any], Callable[..., Any]]:
            nonlocal result
            result, gradient = f(*args[:skipped], *arguments, **kwargs)
            backward = functools.partial(_backward, name, gradient, leaves)
            return nest.flatten(result), for_node(backward)

        outputs = run_with_custom_gradient([x for x in leaves if isinstance(x, Tensor)], forward)
        return nest.pack_sequence_as(result, outputs)

    name = getattr(f, "__name__", repr(f))
    return decorated


def _read_if_variable(value: Any) -> Any:
    return value.read_value() if isinstance(value, Variable) else value


def _backward(
    name: str,
    gradient: Callable[..., Any],
    arguments: list[Any],
    upstream: list[Tensor],
    variables: list[Variable],
) -> list[Any]:
    of_variables = []
    if not variables:
        of_arguments = gradient(*upstream)
    elif _takes_variables(gradient):
        of_arguments, of_variables = gradient(*upstream, variables=variables)
    else:
        raise TypeError(
            f"custom_gradient: {name} reads the variables {[v.name for v in variables]}, so its "
            "gradient function must take `variables=` and return their gradients too."
        )
    of_arguments, of_variables = nest.flatten(of_arguments), nest.flatten(of_variables)
    if len(of_arguments) != len(arguments) or len(of_variables) != len(variables):
        raise ValueError(
            f"custom_gradient: {name} has {len(arguments)} arguments and {len(variables)} "
            f"variables, but got {len(of_arguments)} and {len(of_variables)} gradients for them."
        )
    pairs = zip(arguments, of_arguments, strict=True)
    return [slope for argument, slope in pairs if isinstance(argument, Tensor)] + of_variables


def _takes_variables(function: Callable[..., Any]) -> bool:
    import inspect  # slow to import, and seldom needed

    parameters = inspect.signature(function).parameters.values()
    return any(p.name == "variables" or p.kind is p.VAR_KEYWORD for p in parameters)
