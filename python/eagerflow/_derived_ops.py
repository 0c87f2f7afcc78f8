"""Ops that are a line or two of other ops."""

from collections.abc import Iterable
from typing import Any

from eagerflow import _core, dtypes
from eagerflow._core import Tensor, TensorShape
from eagerflow._graph.effects import asserted
from eagerflow._typing import DTypeLike, ShapeLike, TensorLike


def shape_n(
    input: Iterable[TensorLike], out_type: DTypeLike = dtypes.int32, name: str | None = None
) -> list[Tensor]:
    """The shape of each tensor."""
    return [_core.shape(x, out_type) for x in input]


def identity_n(input: Iterable[TensorLike], name: str | None = None) -> list[Tensor]:
    """The `identity` of each tensor."""
    return [_core.identity(x) for x in input]


def broadcast_static_shape(shape_x: ShapeLike, shape_y: ShapeLike) -> TensorShape:
    """The shape that tensors of these shapes broadcast to."""
    a, b = TensorShape(shape_x), TensorShape(shape_y)
    if a.rank is None or b.rank is None:
        return TensorShape(None)
    rank, sizes = max(a.rank, b.rank), []
    for x, y in zip(*([1] * (rank - len(s)) + s.as_list() for s in (a, b)), strict=True):
        if len({x, y} - {1, None}) > 1:
            raise ValueError(f"the shapes {a} and {b} do not broadcast.")
        sizes.append(y if x == 1 or (x is None and y != 1) else x)
    return TensorShape(sizes)


def broadcast_dynamic_shape(shape_x: TensorLike, shape_y: TensorLike) -> Tensor:
    """The shape that tensors of these shapes broadcast to, as a tensor."""
    # The last axis keeps both empty.
    x, y = (
        _core.zeros(_core.pad(_core.cast(s, dtypes.int64), [[0, 1]])) for s in (shape_x, shape_y)
    )
    return _core.shape(x + y)[:-1]


def get_static_value(tensor: Any, partial: bool = False) -> Any:
    """The value as NumPy's, or None for a tensor of a graph."""
    if _core.is_symbolic_tensor(tensor):
        return None
    return tensor.numpy() if _core.is_tensor(tensor) else tensor


def invert_permutation(x: TensorLike, name: str | None = None) -> Tensor:
    """The permutation that undoes `x`."""
    order = _core.convert_to_tensor(x)
    positions = _core.range(_core.size(order, order.dtype))
    inverse = _core.scatter_nd(order[:, None], positions, _core.shape(order))
    is_permutation = _core.reduce_all(_core.equal(_core.sort(order), positions))
    return asserted(inverse, is_permutation, ["invert_permutation: an index is repeated in", order])


def atrous_conv2d_transpose(
    value: TensorLike,
    filters: TensorLike,
    output_shape: ShapeLike,
    rate: int,
    padding: str,
    name: str | None = None,
) -> Tensor:
    """The transpose of `atrous_conv2d`."""
    return _core.conv2d_transpose(value, filters, output_shape, 1, padding, dilations=rate)
