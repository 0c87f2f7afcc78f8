"""Layers as plain data."""

from collections.abc import Mapping
from typing import Any

from eagerflow import _serialization


def serialize(layer: Any) -> Any:
    """The layer's class name and config."""
    return _serialization.serialize(layer)


def deserialize(config: Mapping[str, Any], custom_objects: Mapping[str, Any] | None = None) -> Any:
    """The inverse of `serialize`."""
    return _serialization.deserialize(config, custom_objects, family="layers")
