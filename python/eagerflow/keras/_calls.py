"""What the C++ call skeleton asks of Python: signatures, input conversion and loose callables."""

import functools
import inspect
import operator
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


def parameters_of(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    """Its parameters by name; none for a built-in function that does not say."""
    try:
        return inspect.signature(function).parameters
    except ValueError:
        return {}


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
    parameters = parameters_of(method)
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


def convert_inputs(inputs: Any) -> Any:
    """Makes tensors of arrays, variables, numbers and lists of numbers, also inside containers.

    A container that has none of these is returned as it is.
    """
    return _core.convert_to_tensor(inputs) if isinstance(inputs, _SCALARS) else _converted(inputs)


def _converted(value: Any) -> Any:
    if isinstance(value, Mapping):
        items = [_converted(item) for item in value.values()]
        unchanged = all(map(operator.is_, items, value.values()))
        return value if unchanged else dict(zip(value, items, strict=True))
    if isinstance(value, list | tuple):
        leaves = nest.flatten(value)
        if leaves and all(isinstance(leaf, _SCALARS) for leaf in leaves):
            return _core.convert_to_tensor(value)
        items = [_converted(item) for item in value]
        unchanged = all(map(operator.is_, items, value))
        return value if unchanged else nest._sequence_of(type(value), items)
    is_array = hasattr(type(value), "__array__") and not isinstance(value, _core.Tensor)
    return _core.convert_to_tensor(value) if is_array else value


def call_initializer(initializer: Callable[..., Any], shape: _core.TensorShape, dtype: Any) -> Any:
    """Calls an initializer of the user's, which may not take a dtype."""
    sizes = tuple(shape.as_list())
    parameters = parameters_of(initializer).values()
    if any(each.name == "dtype" or each.kind is each.VAR_KEYWORD for each in parameters):
        return initializer(sizes, dtype=dtype)
    return initializer(sizes)


def call_build(layer: Any, input_shapes: Any, argument_shapes: Mapping[str, Any]) -> None:
    """Calls a `build` of the user's, which may also take `NAME_shape` for an argument of `call`."""
    names = list(parameters_of(layer.build))
    if not names:
        layer.build()
        return
    others = {f"{name}_shape": shape for name, shape in argument_shapes.items()}
    layer.build(input_shapes, **{name: others[name] for name in names[1:] if name in others})


def takes_positional(function: Callable[..., Any], count: int) -> bool:
    """Whether `function` can be called with this many arguments."""
    try:
        inspect.signature(function).bind(*range(count))
    except TypeError:
        return False
    return True


@functools.lru_cache(maxsize=256)
def _keywords(code: Any) -> frozenset[str] | None:
    if code.co_flags & inspect.CO_VARKEYWORDS:
        return None
    return frozenset(code.co_varnames[: code.co_argcount + code.co_kwonlyargcount])


def call_with_options(function: Callable[..., Any], *args: Any, **options: Any) -> Any:
    """Calls an override. An option that is None or a flag is left out if it does not take it."""
    code = getattr(function, "__code__", None)
    names = _keywords(code) if code else None
    if names is not None:
        options = {
            name: value
            for name, value in options.items()
            if name in names or not (value is None or isinstance(value, bool))
        }
    return function(*args, **options)
