"""Optimizers, which change variables by their gradients."""

from typing import Any

from eagerflow import _serialization
from eagerflow._object import resolve
from eagerflow._serialization import serialize
from eagerflow.keras.optimizers import _version_1, schedules
from eagerflow.keras.optimizers._built_in import (
    SGD,
    Adadelta,
    Adagrad,
    Adam,
    Adamax,
    AdamW,
    Ftrl,
    Lamb,
    Lion,
    Nadam,
    RMSprop,
)
from eagerflow.keras.optimizers._optimizer import Optimizer


def get(identifier: Any) -> Any:
    """The optimizer with this name or config."""
    if _version_1.is_version_1(identifier):
        return _version_1.Version1Optimizer(identifier)
    return resolve(Optimizer, identifier)


def deserialize(config: Any, custom_objects: dict[str, Any] | None = None) -> Any:
    """The inverse of `serialize`."""
    with _serialization.custom_object_scope(custom_objects):
        return get(config)


__all__ = [
    "SGD",
    "Adadelta",
    "Adagrad",
    "Adam",
    "AdamW",
    "Adamax",
    "Ftrl",
    "Lamb",
    "Lion",
    "Nadam",
    "Optimizer",
    "RMSprop",
    "deserialize",
    "get",
    "schedules",
    "serialize",
]
