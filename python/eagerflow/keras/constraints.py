"""Projections that optimizers apply to a weight after each update."""

from typing import Any

from eagerflow import _core, _object
from eagerflow._object import Stateless, forwarding, resolve
from eagerflow._serialization import serialize
from eagerflow._typing import TensorLike


class Constraint(Stateless, native="constraints.Constraint"):
    """The base class. A subclass defines `__call__(w)`."""

    @forwarding
    def __call__(self, w: TensorLike) -> _core.Tensor:
        """The allowed value that is nearest to `w`."""
        return _core.constraint_project(self, w)


class NonNeg(Constraint, native="constraints.NonNeg"):
    """Replaces negative elements by zero."""


class MaxNorm(Constraint, native="constraints.MaxNorm"):
    """Keeps the norm over `axis` at most `max_value`."""


class UnitNorm(Constraint, native="constraints.UnitNorm"):
    """Keeps the norm over `axis` at 1."""


class MinMaxNorm(Constraint, native="constraints.MinMaxNorm"):
    """Moves the norm over `axis` a share `rate` of the way into [min_value, max_value]."""


non_neg = NonNeg
max_norm = MaxNorm
unit_norm = UnitNorm
min_max_norm = MinMaxNorm


def get(identifier: Any) -> Any:
    """The constraint with this name or config. A callable is returned as it is."""
    return resolve(Constraint, identifier)


deserialize = _object.deserializer(get)


__all__ = [
    "Constraint",
    "MaxNorm",
    "MinMaxNorm",
    "NonNeg",
    "UnitNorm",
    "deserialize",
    "get",
    "max_norm",
    "min_max_norm",
    "non_neg",
    "serialize",
    "unit_norm",
]
