"""Making, rearranging and indexing tensors, with NumPy's names."""

import builtins
from collections.abc import Sequence
from typing import Any

from eagerflow import _core, _top_k, dtypes
from eagerflow.keras.ops._promotion import Axis, convert_to_tensor, dtype_or_floatx, promoted

__all__ = [
    "append",
    "arange",
    "argsort",
    "array",
    "broadcast_to",
    "cast",
    "concatenate",
    "copy",
    "diag",
    "diagonal",
    "diff",
    "dtype",
    "empty",
    "expand_dims",
    "eye",
    "flip",
    "full",
    "full_like",
    "get_item",
    "hstack",
    "identity",
    "in_top_k",
    "linspace",
    "logspace",
    "meshgrid",
    "moveaxis",
    "ndim",
    "ones",
    "ones_like",
    "pad",
    "ravel",
    "repeat",
    "reshape",
    "roll",
    "saturate_cast",
    "scatter",
    "scatter_update",
    "shape",
    "size",
    "slice",
    "slice_update",
    "sort",
    "split",
    "squeeze",
    "stack",
    "swapaxes",
    "take",
    "take_along_axis",
    "tile",
    "top_k",
    "trace",
    "transpose",
    "tri",
    "tril",
    "triu",
    "unstack",
    "vstack",
    "zeros",
    "zeros_like",
]


def _listed(items: Any) -> list[Any]:
    return list(items) if isinstance(items, Sequence) else [items]


def shape(x: Any) -> tuple[Any, ...]:
    """The sizes: integers, or in a graph scalar tensors for those that are not known."""
    sizes = (x if hasattr(x, "shape") else convert_to_tensor(x)).shape
    if None not in tuple(sizes) or hasattr(x, "row_splits"):
        return tuple(sizes)
    return tuple(_core.shape(x)[i] if size is None else size for i, size in enumerate(sizes))


def ndim(x: Any) -> int:
    """The number of axes."""
    return len(convert_to_tensor(x).shape)


def size(x: Any) -> Any:
    """The number of elements."""
    return _core.size(x)


def dtype(x: Any) -> str:
    """The name of the dtype."""
    return dtypes.as_dtype(x.dtype).name


def cast(x: Any, dtype: Any) -> Any:
    """`x`, in another dtype."""
    return convert_to_tensor(x, dtype_or_floatx(dtype))


def saturate_cast(x: Any, dtype: Any) -> Any:
    """`x`, clamped to the range of another dtype and cast to it."""
    return _core.saturate_cast(x, dtype)


def array(x: Any, dtype: Any = None) -> Any:
    """`x` as a tensor."""
    return convert_to_tensor(x, dtype)


def copy(x: Any) -> Any:
    """The same value, as a new tensor."""
    return _core.identity(x)


def zeros(shape: Any, dtype: Any = None) -> Any:
    """A tensor of zeros."""
    return _core.zeros(shape, dtype_or_floatx(dtype))


empty = zeros


def ones(shape: Any, dtype: Any = None) -> Any:
    """A tensor of ones."""
    return _core.ones(shape, dtype_or_floatx(dtype))


def full(shape: Any, fill_value: Any, dtype: Any = None) -> Any:
    """A tensor of one value."""
    return _core.broadcast_to(cast(fill_value, dtype), shape)


def zeros_like(x: Any, dtype: Any = None) -> Any:
    """Zeros of the shape of `x`."""
    return _core.zeros_like(x, dtype)


def ones_like(x: Any, dtype: Any = None) -> Any:
    """Ones of the shape of `x`."""
    return _core.ones_like(x, dtype)


def full_like(x: Any, fill_value: Any, dtype: Any = None) -> Any:
    """One value, in the shape of `x`."""
    x = convert_to_tensor(x)
    return full(_core.shape(x), fill_value, dtype or x.dtype)


def eye(N: Any, M: Any = None, k: int = 0, dtype: Any = None) -> Any:
    """Ones on the diagonal that is `k` above the main one."""
    return cast(_core.equal(_core.range(N)[:, None] + k, _core.range(N if M is None else M)), dtype)


def identity(n: Any, dtype: Any = None) -> Any:
    """An identity matrix."""
    return eye(n, dtype=dtype)


def tri(N: Any, M: Any = None, k: int = 0, dtype: Any = None) -> Any:
    """Ones on and below the diagonal that is `k` above the main one."""
    return cast(_core.range(N)[:, None] + k >= _core.range(N if M is None else M), dtype)


def tril(x: Any, k: int = 0) -> Any:
    """Zeroes what is above diagonal `k`."""
    rows, columns = shape(x)[-2:]
    return _core.where(tri(rows, columns, k, dtypes.bool), x, _core.zeros_like(x))


def triu(x: Any, k: int = 0) -> Any:
    """Zeroes what is below diagonal `k`."""
    rows, columns = shape(x)[-2:]
    return _core.where(tri(rows, columns, k - 1, dtypes.bool), _core.zeros_like(x), x)


def arange(start: Any, stop: Any = None, step: Any = None, dtype: Any = None) -> Any:
    """Evenly spaced values, up to but without `stop`."""
    bounds = (0, start) if stop is None else (start, stop)
    low, high, stride = promoted(*bounds, 1 if step is None else step)
    values = _core.range(low, high, stride)
    return values if dtype is None else cast(values, dtype)


def linspace(
    start: Any,
    stop: Any,
    num: Any = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: Any = None,
    axis: int = 0,
) -> Any:
    """`num` evenly spaced values, and with `retstep` the distance between them."""
    low, high = promoted(start, stop, floating=True)
    step = (high - low) / cast(num - 1 if endpoint else num, low.dtype)
    values = convert_to_tensor(
        _core.linspace(low, high if endpoint else high - step, num, axis=axis), dtype
    )
    return (values, step) if retstep else values


def logspace(
    start: Any,
    stop: Any,
    num: Any = 50,
    endpoint: bool = True,
    base: float = 10,
    dtype: Any = None,
    axis: int = 0,
) -> Any:
    """`base` to the power of `linspace`."""
    return convert_to_tensor(base ** linspace(start, stop, num, endpoint, axis=axis), dtype)


def meshgrid(*x: Any, indexing: str = "xy") -> Any:
    """Each vector, repeated over the grid that all of them span."""
    return _core.meshgrid(*x, indexing=indexing)


def reshape(x: Any, newshape: Any) -> Any:
    """The same elements, in another shape."""
    return _core.reshape(x, newshape)


def ravel(x: Any) -> Any:
    """The elements, as a vector."""
    return _core.reshape(x, [-1])


def expand_dims(x: Any, axis: Axis) -> Any:
    """Adds axes of size 1, at these positions of the result."""
    if isinstance(axis, int):
        return _core.expand_dims(x, axis)
    positions = range(ndim(x) + len(axis))
    for position in sorted(positions[i] for i in axis):
        x = _core.expand_dims(x, position)
    return x


def squeeze(x: Any, axis: Axis = None) -> Any:
    """Drops axes of size 1."""
    return _core.squeeze(x, axis)


def transpose(x: Any, axes: Axis = None) -> Any:
    """Permutes the axes; by default, reverses them."""
    return _core.transpose(x, axes)


def swapaxes(x: Any, axis1: int, axis2: int) -> Any:
    """Exchanges two axes."""
    order = list(range(ndim(x)))
    order[axis1], order[axis2] = order[axis2], order[axis1]
    return _core.transpose(x, order)


def moveaxis(x: Any, source: Axis, destination: Axis) -> Any:
    """Moves axes, keeping the order of the others."""
    axes = range(ndim(x))
    moved = {
        axes[to]: axes[at] for at, to in zip(_listed(source), _listed(destination), strict=True)
    }
    others = (i for i in axes if i not in moved.values())
    return _core.transpose(x, [moved[i] if i in moved else next(others) for i in axes])


def broadcast_to(x: Any, shape: Any) -> Any:
    """`x`, repeated to fill `shape`."""
    return _core.broadcast_to(x, shape)


def tile(x: Any, repeats: Any) -> Any:
    """Copies of `x` along each axis. The shorter of the two is padded with ones in front."""
    counts = _core.unstack(ravel(repeats)) if _core.is_tensor(repeats) else _listed(repeats)
    x = expand_dims(x, list(range(len(counts) - ndim(x))))
    return _core.tile(x, [1] * (ndim(x) - len(counts)) + counts)


def repeat(x: Any, repeats: Any, axis: int | None = None) -> Any:
    """Each element, or each slice along `axis`, several times in a row."""
    return _core.repeat(x, repeats, axis)


def flip(x: Any, axis: Axis = None) -> Any:
    """Reverses some axes, by default all."""
    return _core.reverse(x, list(range(ndim(x))) if axis is None else _listed(axis))


def roll(x: Any, shift: Any, axis: Axis = None) -> Any:
    """Shifts elements round, along `axis` or through the whole tensor."""
    if axis is None:
        return reshape(_core.roll(ravel(x), shift, 0), _core.shape(x))
    axes = _listed(axis)
    return _core.roll(x, shift if isinstance(shift, Sequence) else [shift] * len(axes), axes)


def pad(x: Any, pad_width: Any, mode: str = "constant", constant_values: Any = None) -> Any:
    """Adds elements before and after each axis."""
    x = convert_to_tensor(x)
    widths = convert_to_tensor(pad_width)
    if widths.shape != (ndim(x), 2):
        widths = broadcast_to(widths, [ndim(x), 2])
    filler = convert_to_tensor(0 if constant_values is None else constant_values, x.dtype)
    return _core.pad(x, widths, mode.upper(), filler)


def concatenate(xs: Sequence[Any], axis: int | None = 0) -> Any:
    """Joins along an axis that the tensors have."""
    return _core.concat(promoted(*(map(ravel, xs) if axis is None else xs)), axis or 0)


def append(x1: Any, x2: Any, axis: int | None = None) -> Any:
    """Joins two tensors."""
    return concatenate([x1, x2], axis)


def stack(x: Sequence[Any], axis: int = 0) -> Any:
    """Joins along a new axis."""
    return _core.stack(promoted(*x), axis)


def hstack(xs: Sequence[Any]) -> Any:
    """Joins vectors end to end, and other tensors along axis 1."""
    return concatenate(xs, 1 if ndim(xs[0]) > 1 else None)


def vstack(xs: Sequence[Any]) -> Any:
    """Joins along axis 0, where a vector counts as a row."""
    return concatenate([x if ndim(x) > 1 else reshape(x, [1, -1]) for x in xs])


def unstack(x: Any, num: int | None = None, axis: int = 0) -> Any:
    """The slices along an axis."""
    return _core.unstack(x, num, axis)


def _along(x: Any, axis: int, part: Any) -> Any:
    return convert_to_tensor(x)[(builtins.slice(None),) * range(ndim(x))[axis] + (part,)]


def split(x: Any, indices_or_sections: Any, axis: int = 0) -> Any:
    """That many equal parts, or the parts between those positions."""
    if isinstance(indices_or_sections, int):
        return _core.split(x, indices_or_sections, axis)
    cuts = list(indices_or_sections)
    return [
        _along(x, axis, builtins.slice(*ends))
        for ends in zip([None, *cuts], [*cuts, None], strict=True)
    ]


def diff(a: Any, n: int = 1, axis: int = -1) -> Any:
    """The differences of neighbours, `n` times over."""
    for _ in range(n):
        later, earlier = (
            _along(a, axis, builtins.slice(1, None)),
            _along(a, axis, builtins.slice(-1)),
        )
        a = later ^ earlier if later.dtype == dtypes.bool else later - earlier
        if a.shape[axis] == 0:
            break
    return a


def slice(inputs: Any, start_indices: Any, shape: Any) -> Any:
    """The block of `shape` that begins at `start_indices`."""
    return _core.slice(inputs, start_indices, shape)


def slice_update(inputs: Any, start_indices: Any, updates: Any) -> Any:
    """`inputs`, with the block that begins at `start_indices` replaced."""
    inputs = convert_to_tensor(inputs)
    before = cast(start_indices, dtypes.int32)
    widths = _core.stack([before, _core.shape(inputs) - _core.shape(updates) - before], 1)
    inside = _core.pad(ones_like(updates, dtypes.bool), widths, constant_values=False)
    return _core.where(inside, _core.pad(cast(updates, inputs.dtype), widths), inputs)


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
