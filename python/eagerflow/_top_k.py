"""`top_k`, whose result is a named tuple."""

from typing import NamedTuple

from eagerflow import _core, dtypes
from eagerflow._typing import DimLike, DTypeLike, TensorLike


class TopKV2(NamedTuple):
    """The largest elements, and their positions."""

    values: _core.Tensor
    indices: _core.Tensor


def top_k(
    input: TensorLike,
    k: DimLike = 1,
    sorted: bool = True,
    index_type: DTypeLike = dtypes.int32,
    name: str | None = None,
) -> TopKV2:
    """The `k` largest elements along the last axis, and their positions.

    They always come largest first, and equal elements keep their order.
    """
    return TopKV2(*_core._top_k(input, k, index_type))
