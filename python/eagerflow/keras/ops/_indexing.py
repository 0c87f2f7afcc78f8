"""Picking, replacing and sorting elements, with NumPy's names."""

from typing import Any

from eagerflow import _core, _top_k, dtypes
from eagerflow.keras.ops._arrays import broadcast_to, cast, moveaxis, ndim, ravel, shape
from eagerflow.keras.ops._creation import zeros
from eagerflow.keras.ops._promotion import convert_to_tensor

__all__ = [
    "argsort",
    "diag",
    "diagonal",
    "get_item",
    "in_top_k",
    "scatter",
    "scatter_update",
    "slice",
    "slice_update",
    "sort",
    "take",
    "take_along_axis",
    "top_k",
    "trace",
]


def slice(inputs: Any, start_indices: Any, shape: Any) -> Any:
    """The block of `shape` that begins at `start_indices`."""
    return _core.slice(inputs, start_indices, shape)


def slice_update(inputs: Any, start_indices: Any, updates: Any) -> Any:
    """`inputs`, with the block that begins at `start_indices` replaced."""
    inputs = convert_to_tensor(inputs)
    return _core.slice_update(inputs, start_indices, cast(updates, inputs.dtype))


def _from_either_end(indices: Any, count: Any) -> Any:
    indices = cast(indices, dtypes.int64)
    return _core.where(indices < 0, indices + cast(count, dtypes.int64), indices)


def take(x: Any, indices: Any, axis: int | None = None) -> Any:
    """The slices at `indices` along `axis`, or the elements at those of the flattened tensor."""
    x = ravel(x) if axis is None else x
    return _core.gather(x, _from_either_end(indices, shape(x)[axis or 0]), axis=axis or 0)


def take_along_axis(x: Any, indices: Any, axis: int | None = None) -> Any:
    """For each position of the other axes, the elements at that position's `indices`."""
    if axis is None:
        return take(x, ravel(indices))
    x = moveaxis(x, axis, -1)
    indices = _from_either_end(moveaxis(indices, axis, -1), shape(x)[-1])
    indices = indices + zeros([*shape(x)[:-1], 1], dtypes.int64)
    x = broadcast_to(x, [*shape(indices)[:-1], shape(x)[-1]])
    return moveaxis(_core.gather(x, indices, batch_dims=ndim(x) - 1), -1, axis)


def get_item(x: Any, key: Any) -> Any:
    """`x[key]`."""
    return x[key]


def scatter(indices: Any, values: Any, shape: Any) -> Any:
    """Zeros, with each value added at its coordinates."""
    return _core.scatter_nd(indices, values, shape)


def scatter_update(inputs: Any, indices: Any, updates: Any) -> Any:
    """`inputs`, with the slices at those coordinates replaced."""
    return _core.tensor_scatter_nd_update(inputs, indices, updates)


def diagonal(x: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Any:
    """A diagonal of the matrices along two axes, as the last axis."""
    matrices = moveaxis(x, (axis1, axis2), (-2, -1))
    return _core.diag_part(matrices[..., max(-offset, 0) :, max(offset, 0) :])


def diag(x: Any, k: int = 0) -> Any:
    """Diagonal `k` of a matrix, or the matrix that has a vector there."""
    if ndim(x) != 1:
        return diagonal(x, k)
    below, above = max(-k, 0), max(k, 0)
    return _core.pad(_core.diag(x), [[below, above], [above, below]])


def trace(x: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Any:
    """The sum of a `diagonal`."""
    return _core.reduce_sum(diagonal(x, offset, axis1, axis2), -1)


def sort(x: Any, axis: int | None = -1) -> Any:
    """Sorts along an axis."""
    return _core.sort(ravel(x)) if axis is None else _core.sort(x, axis)


def argsort(x: Any, axis: int | None = -1) -> Any:
    """The positions that would sort along an axis."""
    return _core.argsort(ravel(x)) if axis is None else _core.argsort(x, axis)


def top_k(x: Any, k: Any, sorted: bool = True, is_stable: bool = True) -> Any:
    """The `k` largest elements along the last axis and their positions, always in stable order."""
    return _top_k.top_k(x, k)


def in_top_k(targets: Any, predictions: Any, k: Any) -> Any:
    """Whether each target is among the `k` classes that score highest."""
    return _core.in_top_k(targets, predictions, k)
