"""Products of vectors, matrices and tensors, with NumPy's names."""

from typing import Any

from eagerflow import _core
from eagerflow.keras.ops._math import multiply
from eagerflow.keras.ops._promotion import (
    promoted,
)

__all__ = ["cross", "dot", "einsum", "inner", "matmul", "outer", "tensordot", "vdot"]


def matmul(x1: Any, x2: Any) -> Any:
    """The matrix product. A vector counts as a row on the left, and a column on the right."""
    a, b = promoted(x1, x2)
    if len(b.shape) == 1 or len(a.shape) == 1:
        return dot(a, b)
    return _core.matmul(a, b)


def dot(x1: Any, x2: Any) -> Any:
    """Sums products over the last axis of `x1` and the last but one, or only, axis of `x2`."""
    a, b = promoted(x1, x2)
    if not len(a.shape) or not len(b.shape):
        return a * b
    return _core.tensordot(a, b, [[-1], [-2 if len(b.shape) > 1 else -1]])


def tensordot(x1: Any, x2: Any, axes: Any = 2) -> Any:
    """Sums products over the given axes."""
    a, b = promoted(x1, x2)
    return _core.tensordot(a, b, axes)


def inner(x1: Any, x2: Any) -> Any:
    """Sums products over the last axes."""
    return tensordot(x1, x2, [[-1], [-1]])


def outer(x1: Any, x2: Any) -> Any:
    """The product of each element of `x1` and each of `x2`, as a matrix."""
    return multiply(_core.reshape(x1, [-1, 1]), _core.reshape(x2, [-1]))


def vdot(x1: Any, x2: Any) -> Any:
    """The sum of the products of corresponding elements."""
    return dot(_core.reshape(x1, [-1]), _core.reshape(x2, [-1]))


def cross(x1: Any, x2: Any) -> Any:
    """The cross product along the last axis."""
    return _core.cross(*promoted(x1, x2))


def einsum(subscripts: str, *operands: Any) -> Any:
    """Einstein's summation."""
    return _core.einsum(subscripts, *promoted(*operands))
