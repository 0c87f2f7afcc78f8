"""Layers that make one tensor of a list, and their functional forms."""

from collections.abc import Sequence
from typing import Any

from eagerflow.keras.layers._layer import Layer


class Add(Layer, native="layers.Add"):
    """The sum of a list of tensors."""


class Subtract(Layer, native="layers.Subtract"):
    """The first of two tensors less the second."""


class Multiply(Layer, native="layers.Multiply"):
    """The product of a list of tensors."""


class Average(Layer, native="layers.Average"):
    """The mean of a list of tensors."""


class Maximum(Layer, native="layers.Maximum"):
    """The element-wise maximum of a list of tensors."""


class Minimum(Layer, native="layers.Minimum"):
    """The element-wise minimum of a list of tensors."""


class Concatenate(Layer, native="layers.Concatenate"):
    """A list of tensors, joined along `axis`."""


class Dot(Layer, native="layers.Dot"):
    """The dot product of two tensors over `axes`, example by example."""


def add(inputs: Sequence[Any], **kwargs: Any) -> Any:
    """Calls a new Add layer."""
    return Add(**kwargs)(inputs)


def subtract(inputs: Sequence[Any], **kwargs: Any) -> Any:
    """Calls a new Subtract layer."""
    return Subtract(**kwargs)(inputs)


def multiply(inputs: Sequence[Any], **kwargs: Any) -> Any:
    """Calls a new Multiply layer."""
    return Multiply(**kwargs)(inputs)


def average(inputs: Sequence[Any], **kwargs: Any) -> Any:
    """Calls a new Average layer."""
    return Average(**kwargs)(inputs)


def maximum(inputs: Sequence[Any], **kwargs: Any) -> Any:
    """Calls a new Maximum layer."""
    return Maximum(**kwargs)(inputs)


def minimum(inputs: Sequence[Any], **kwargs: Any) -> Any:
    """Calls a new Minimum layer."""
    return Minimum(**kwargs)(inputs)


def concatenate(inputs: Sequence[Any], axis: int = -1, **kwargs: Any) -> Any:
    """Calls a new Concatenate layer."""
    return Concatenate(axis, **kwargs)(inputs)


def dot(
    inputs: Sequence[Any], axes: int | Sequence[int] = -1, normalize: bool = False, **kwargs: Any
) -> Any:
    """Calls a new Dot layer."""
    return Dot(axes, normalize, **kwargs)(inputs)
