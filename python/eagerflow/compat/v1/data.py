"""`tf.data`, and TensorFlow 1's iterators."""

from typing import Any

from eagerflow.compat import _inherit
from eagerflow.data._sessions import (
    Iterator,
    make_initializable_iterator,
    make_one_shot_iterator,
)
from eagerflow.data._structure import per_component

__all__ = [
    "Iterator",
    "get_output_classes",
    "get_output_shapes",
    "get_output_types",
    "make_initializable_iterator",
    "make_one_shot_iterator",
]


def get_output_types(dataset_or_iterator: Any) -> Any:
    """The dtype of each component of an element."""
    return per_component(dataset_or_iterator, "dtype")


def get_output_shapes(dataset_or_iterator: Any) -> Any:
    """The shape of each component of an element."""
    return per_component(dataset_or_iterator, "shape")


def get_output_classes(dataset_or_iterator: Any) -> Any:
    """The class of each component of an element."""
    return per_component(dataset_or_iterator, "value_type")


__getattr__ = _inherit.inheriting(__name__, "data")
