"""Keras's process-wide settings, and Keras 2's spellings of the ops."""

import gc
from collections.abc import Callable
from typing import Any

from eagerflow import _arguments, _core, nest
from eagerflow._core import (
    epsilon,
    floatx,
    image_data_format,
    set_epsilon,
    set_floatx,
    set_image_data_format,
)
from eagerflow.keras import _backend_ops
from eagerflow.keras._backend_ops import *

__all__ = [
    "backend",
    "clear_session",
    "epsilon",
    "floatx",
    "function",
    "get_value",
    "image_data_format",
    "is_keras_tensor",
    "set_epsilon",
    "set_floatx",
    "set_image_data_format",
    "set_value",
]
__all__ += _backend_ops.__all__


def backend() -> str:
    """The name of the back end whose tensors and ops programs may expect."""
    return "tensorflow"


def clear_session(free_memory: bool = True) -> None:
    """Numbers the default names of layers from the start again, and collects garbage."""
    _core.reset_unique_names()
    if free_memory:
        gc.collect()


def is_keras_tensor(x: object) -> bool:
    """Whether `x` is a symbolic tensor that comes from `keras.Input`."""
    return isinstance(x, _core.Tensor) and _core.is_model_tensor(x)


def function(
    inputs: Any, outputs: Any, updates: Any = None, name: str | None = None
) -> Callable[[Any], Any]:
    """Keras 2's way to read a model's inner tensors: from values for `inputs` to arrays."""
    from eagerflow.keras.models import Model

    _arguments.refuse("backend.function", updates=updates or None)
    model = Model(nest.flatten(inputs), nest.flatten(outputs), name=name)

    def run(values: Any) -> Any:
        given = values if nest.is_nested(inputs) and nest.is_nested(values) else [values]
        results = model(nest.flatten(given) if isinstance(given, dict) else list(given))
        return nest.pack_sequence_as(outputs, [x.numpy() for x in nest.flatten(results)])

    return run


def get_value(x: Any) -> Any:
    """The value of a variable or a tensor, as NumPy's. Anything else is returned as it is."""
    return x.numpy() if isinstance(x, _core.Tensor | _core.Variable) else x


def set_value(x: _core.Variable, value: Any) -> None:
    """Assigns to a variable now, also while a graph is built."""
    with _core.BuildScope(False):
        x.assign(_core.cast(value, x.dtype) if isinstance(value, _core.Tensor) else value)
