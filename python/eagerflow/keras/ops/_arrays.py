"""The shapes and dtypes of tensors, and rearranging them, with NumPy's names."""

from collections.abc import Sequence
from typing import Any

from eagerflow import _core, dtypes
from eagerflow._arguments import is_integer, listed
from eagerflow.keras.ops._promotion import Axis, convert_to_tensor, dtype_or_floatx, promoted

__all__ = [
    "append",
    "broadcast_to",
    "cast",
    "concatenate",
    "diff",
    "dtype",
    "expand_dims",
    "flip",
    "hstack",
    "moveaxis",
    "ndim",
    "pad",
    "ravel",
    "repeat",
    "reshape",
    "roll",
    "saturate_cast",
    "shape",
    "size",
    "split",
    "squeeze",
    "stack",
    "swapaxes",
    "tile",
    "transpose",
    "unstack",
    "vstack",
]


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


def reshape(x: Any, newshape: Any) -> Any:
    """The same elements, in another shape."""
    return _core.reshape(x, newshape)


def ravel(x: Any) -> Any:
    """The elements, as a vector."""
    return _core.reshape(x, [-1])


def expand_dims(x: Any, axis: Axis) -> Any:
    """Adds axes of size 1, at these positions of the result."""
    if is_integer(axis):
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
    moved = {axes[to]: axes[at] for at, to in zip(listed(source), listed(destination), strict=True)}
    others = (i for i in axes if i not in moved.values())
    return _core.transpose(x, [moved[i] if i in moved else next(others) for i in axes])


def broadcast_to(x: Any, shape: Any) -> Any:
    """`x`, repeated to fill `shape`."""
    return _core.broadcast_to(x, shape)


def tile(x: Any, repeats: Any) -> Any:
    """Copies of `x` along each axis. The shorter of the two is padded with ones in front."""
    counts = _core.unstack(ravel(repeats)) if _core.is_tensor(repeats) else listed(repeats)
    x = expand_dims(x, list(range(len(counts) - ndim(x))))
    return _core.tile(x, [1] * (ndim(x) - len(counts)) + counts)


def repeat(x: Any, repeats: Any, axis: int | None = None) -> Any:
    """Each element, or each slice along `axis`, several times in a row."""
    return _core.repeat(x, repeats, axis)


def flip(x: Any, axis: Axis = None) -> Any:
    """Reverses some axes, by default all."""
    return _core.reverse(x, list(range(ndim(x))) if axis is None else listed(axis))


def roll(x: Any, shift: Any, axis: Axis = None) -> Any:
    """Shifts elements round, along `axis` or through the whole tensor."""
    if axis is None:
        return reshape(_core.roll(ravel(x), shift, 0), _core.shape(x))
    axes = listed(axis)
    shifts = listed(shift)
    return _core.roll(x, shifts * len(axes) if len(shifts) == 1 else shifts, axes)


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
    return convert_to_tensor(x)[(slice(None),) * range(ndim(x))[axis] + (part,)]


def split(x: Any, indices_or_sections: Any, axis: int = 0) -> Any:
    """That many equal parts, or the parts between those positions."""
    if is_integer(indices_or_sections):
        return _core.split(x, indices_or_sections, axis)
    cuts = list(indices_or_sections)
    return [
        _along(x, axis, slice(*ends)) for ends in zip([None, *cuts], [*cuts, None], strict=True)
    ]


def diff(a: Any, n: int = 1, axis: int = -1) -> Any:
    """The differences of neighbours, `n` times over."""
    a = convert_to_tensor(a)
    if n > 0 and a.shape.num_elements() == 0:
        return _along(a, axis, slice(n, None))
    for _ in range(n):
        later, earlier = (
            _along(a, axis, slice(1, None)),
            _along(a, axis, slice(-1)),
        )
        a = later ^ earlier if later.dtype == dtypes.bool else later - earlier
        if a.shape[axis] == 0:
            break
    return a
