"""Penalties on weights or outputs, which are added to the loss."""

from typing import Any

from eagerflow import _core, _object
from eagerflow._object import Stateless, forwarding, resolve
from eagerflow._serialization import serialize
from eagerflow._typing import TensorLike


class Regularizer(Stateless, native="regularizers.Regularizer"):
    """The base class. A subclass defines `__call__(x)`."""

    @forwarding
    def __call__(self, x: TensorLike) -> _core.Tensor:
        """The penalty, a scalar."""
        return _core.regularizer_penalty(self, x)


class L1(Regularizer, native="regularizers.L1"):
    """`l1 * sum(abs(x))`."""


class L2(Regularizer, native="regularizers.L2"):
    """`l2 * sum(square(x))`."""


class L1L2(Regularizer, native="regularizers.L1L2"):
    """`l1 * sum(abs(x)) + l2 * sum(square(x))`."""


class OrthogonalRegularizer(Regularizer, native="regularizers.OrthogonalRegularizer"):
    """`factor` times the mean absolute cosine between a matrix's different rows, or columns."""


l1 = L1
l2 = L2
l1_l2 = L1L2
orthogonal_regularizer = OrthogonalRegularizer


def get(identifier: Any) -> Any:
    """The regularizer with this name or config. A callable is returned as it is."""
    return resolve(Regularizer, identifier)


deserialize = _object.deserializer(get)


__all__ = [
    "L1",
    "L1L2",
    "L2",
    "OrthogonalRegularizer",
    "Regularizer",
    "deserialize",
    "get",
    "l1",
    "l1_l2",
    "l2",
    "orthogonal_regularizer",
    "serialize",
]
