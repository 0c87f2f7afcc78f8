"""Optimizers, which change variables by their gradients."""

from typing import Any

from eagerflow import _object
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


deserialize = _object.deserializer(get)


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
