"""Keras's process-wide settings."""

import gc

from eagerflow import _core
from eagerflow._core import (
    epsilon,
    floatx,
    image_data_format,
    set_epsilon,
    set_floatx,
    set_image_data_format,
)

__all__ = [
    "backend",
    "clear_session",
    "epsilon",
    "floatx",
    "image_data_format",
    "is_keras_tensor",
    "set_epsilon",
    "set_floatx",
    "set_image_data_format",
]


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
