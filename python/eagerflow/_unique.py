"""The distinct elements of a vector, as named tuples."""

from typing import NamedTuple

from eagerflow import _core, dtypes
from eagerflow._core import Tensor
from eagerflow._typing import DTypeLike, TensorLike


class Unique(NamedTuple):
    """The distinct elements, and where among them each element of the input is."""

    y: Tensor
    idx: Tensor


class UniqueWithCounts(NamedTuple):
    """The same, and how often each distinct element appears."""

    y: Tensor
    idx: Tensor
    count: Tensor  # type: ignore[assignment]


def unique(x: TensorLike, out_idx: DTypeLike = dtypes.int32, name: str | None = None) -> Unique:
    """The distinct elements of a vector, in the order of their first appearance."""
    return Unique(*_core._unique(x, out_idx)[:2])


def unique_with_counts(
    x: TensorLike, out_idx: DTypeLike = dtypes.int32, name: str | None = None
) -> UniqueWithCounts:
    """`unique`, with the count of each distinct element."""
    return UniqueWithCounts(*_core._unique(x, out_idx))
