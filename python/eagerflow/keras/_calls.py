"""What the C++ call skeleton asks of Python: signatures, input conversion and loose callables."""

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from eagerflow import _core, nest

_BY_KEYWORD, _NOT_TAKEN = -1, -2
_POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
_SCALARS = (bool, int, float, str, bytes)


class CallSignature(NamedTuple):
    """What a layer's `call` takes. C++ reads these fields by position."""

    positional_names: tuple[str, ...]
    training_at: int
    mask_at: int
    training_default: Any = None
    #: Whether the parameter has no default, so that it is given even when it is None.
    needs_training: bool = False
    needs_mask: bool = False


def _place(name: str, positional_names: tuple[str, ...], by_keyword: bool) -> int:
    if name in positional_names:
        return positional_names.index(name) or _NOT_TAKEN
    return _BY_KEYWORD if by_keyword else _NOT_TAKEN


@functools.cache
def builtin_signature(parameters: str) -> CallSignature:
    """From the names that a C++ layer lists."""
    names = tuple(parameters.split())
    return CallSignature(names, _place("training", names, True), _place("mask", names, True))


def method_signature(method: Callable[..., Any]) -> CallSignature:
    """From a bound method or a function."""
    parameters = inspect.signature(method).parameters
    names = tuple(name for name, parameter in parameters.items() if parameter.kind in _POSITIONAL)
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    defaults = {name: parameter.default for name, parameter in parameters.items()}
    return CallSignature(
        names,
        _place("training", names, takes_any or "training" in parameters),
        _place("mask", names, takes_any or "mask" in parameters),
        defaults.get("training"),
        defaults.get("training") is inspect.Parameter.empty and names[:1] != ("training",),
        defaults.get("mask") is inspect.Parameter.empty and names[:1] != ("mask",),
    )


def _converted_leaf(leaf: Any) -> Any:
    if isinstance(leaf, _core.Tensor) or not hasattr(type(leaf), "__array__"):
        return leaf
    return _core.convert_to_tensor(leaf)


def convert_inputs(inputs: Any) -> Any:
    """Makes tensors of arrays, variables and lists of numbers; with none, returns `inputs`."""
    if isinstance(inputs, Mapping):
        values = [convert_inputs(value) for value in inputs.values()]
        unchanged = all(new is old for new, old in zip(values, inputs.values(), strict=True))
        return inputs if unchanged else dict(zip(inputs, values, strict=True))
    leaves = nest.flatten(inputs)
    if leaves and all(isinstance(leaf, _SCALARS) for leaf in leaves):
        return _core.convert_to_tensor(inputs)
    converted = [_converted_leaf(leaf) for leaf in leaves]
    unchanged = all(new is old for new, old in zip(converted, leaves, strict=True))
    return inputs if unchanged else nest.pack_sequence_as(inputs, converted)


def call_initializer(initializer: Callable[..., Any], shape: _core.TensorShape, dtype: Any) -> Any:
    """Calls an initializer of the user's, which may not take a dtype."""
    sizes = tuple(shape.as_list())
    try:
        inspect.signature(initializer).bind(sizes, dtype=dtype)
    except TypeError:
        return initializer(sizes)
    return initializer(sizes, dtype=dtype)


def call_build(layer: Any, input_shapes: Any, argument_shapes: Mapping[str, Any]) -> None:
    """Calls a `build` of the user's, which may also take `NAME_shape` for an argument of `call`."""
    names = list(inspect.signature(layer.build).parameters)
    if not names:
        layer.build()
        return
    others = {f"{name}_shape": shape for name, shape in argument_shapes.items()}
    layer.build(input_shapes, **{name: others[name] for name in names[1:] if name in others})
