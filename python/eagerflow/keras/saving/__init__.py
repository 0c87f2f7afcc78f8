"""Saving and loading models, and naming custom objects in their configs."""

from eagerflow._serialization import (
    custom_object_scope,
    deserialize_keras_object,
    get_custom_objects,
    get_registered_name,
    get_registered_object,
    register_keras_serializable,
)
from eagerflow._serialization import custom_object_scope as CustomObjectScope
from eagerflow._serialization import serialize as serialize_keras_object
from eagerflow.keras.saving._files import load_model, load_weights, save_model, save_weights

__all__ = [
    "CustomObjectScope",
    "custom_object_scope",
    "deserialize_keras_object",
    "get_custom_objects",
    "get_registered_name",
    "get_registered_object",
    "load_model",
    "load_weights",
    "register_keras_serializable",
    "save_model",
    "save_weights",
    "serialize_keras_object",
]
