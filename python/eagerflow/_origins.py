"""Remembers which op was called, and with what, to make each tensor of a functional model.

A model's config holds those calls. Loading repeats them, so only pure ops are among them.
"""

import functools
import operator
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from eagerflow import _core

# The groups of bindings whose functions compute tensors and do nothing else.
_PURE_FAMILIES = (
    "activations binary_math convolution create image index linalg lookup matmul neural pooling "
    "random reductions sampled_losses segments shape special stateless_random strings "
    "subscript unary_math"
)
_PURE_OTHERS = "activation_named general_elu general_relu softmax_over stop_gradient identity"
_OPERATORS = (
    "add sub mul truediv floordiv mod pow matmul and_ or_ xor neg pos abs invert "
    "lt le eq ne gt ge getitem"
)


class Origin(NamedTuple):
    """One call of an op."""

    function: str
    args: list[Any]
    kwargs: dict[str, Any]


@functools.cache
def pure_functions() -> Mapping[str, Callable[..., Any]]:
    """The functions that a config may name."""
    namespace = vars(_core)
    names, chosen, start = list(namespace), _PURE_OTHERS.split(), 0
    for family, end in namespace["__family_ends__"]:
        chosen += names[start:end] if family in _PURE_FAMILIES.split() else []
        start = end
    ops = {name: namespace[name] for name in chosen if type(namespace[name]) is type(_core.add)}
    return ops | {f"operator.{name}": getattr(operator, name) for name in _OPERATORS.split()}


def map_leaves(transform: Callable[[Any], Any], value: Any) -> Any:
    """A copy of nested lists, tuples, dicts and slices, with `transform` applied to the rest."""
    if isinstance(value, slice):
        return slice(*map_leaves(transform, (value.start, value.stop, value.step)))
    if isinstance(value, list | tuple):
        items = [map_leaves(transform, item) for item in value]
        return items if isinstance(value, list) else tuple(items)
    if isinstance(value, dict):
        return {key: map_leaves(transform, item) for key, item in value.items()}
    return transform(value)


def tensors_in(value: Any) -> Iterator[_core.Tensor]:
    """The tensors among the leaves, in order."""
    leaves: list[Any] = []
    map_leaves(leaves.append, value)
    return (leaf for leaf in leaves if isinstance(leaf, _core.Tensor))


def origin_of(tensor: _core.Tensor) -> tuple[Origin, int] | None:
    """The call of an op that returned the tensor, and which of its results that was."""
    if not _core.tensor_has_origins(tensor):
        return None
    found: tuple[Origin, int] | None = _core.tensor_origins(tensor).get(
        _core.tensor_source(tensor)[1]
    )
    return found


def note(function: Any, args: list[Any], kwargs: dict[str, Any], result: Any) -> None:
    """Called for each bound function or operator that returns symbolic tensors."""
    name = f"operator.{function}" if isinstance(function, str) else function.__qualname__
    name = "operator.getitem" if name == "Tensor.__getitem__" else name
    if name not in pure_functions():
        return
    operands = [(x, _core.tensor_source(x)) for x in tensors_in([args, kwargs])]
    if not any(source and (source[2] or _core.tensor_has_origins(x)) for x, source in operands):
        return
    # Copied, since the caller may change a list later.
    origin = Origin(name, *map_leaves(lambda leaf: leaf, [args, kwargs]))
    newest = max(source[0] for _, source in operands if source)
    for position, tensor in enumerate(tensors_in(result)):
        source = _core.tensor_source(tensor)
        # An op may hand back an operand, which must not come to hold itself.
        if source and source[0] > newest:
            _core.tensor_origins(tensor).setdefault(source[1], (origin, position))
