"""Ops on tensors that list only their elements that are not zero."""

from collections.abc import Callable, Sequence
from typing import Any

from eagerflow import _core, dtypes
from eagerflow._core import Tensor
from eagerflow._core import sparse_from_dense as from_dense
from eagerflow._core import sparse_reorder as reorder
from eagerflow._core import sparse_reshape as reshape
from eagerflow._core import sparse_retain as retain
from eagerflow._core import sparse_slice as slice
from eagerflow._core import sparse_to_dense as to_dense
from eagerflow._sparse import SparseTensor
from eagerflow._typing import DimLike, DTypeLike

__all__ = [
    "SparseTensor",
    "add",
    "concat",
    "eye",
    "from_dense",
    "map_values",
    "reduce_sum",
    "reorder",
    "reshape",
    "retain",
    "slice",
    "sparse_dense_matmul",
    "to_dense",
    "transpose",
]


def concat(
    axis: int,
    sp_inputs: Sequence[SparseTensor],
    expand_nonconcat_dims: bool = False,
    name: str | None = None,
) -> SparseTensor:
    """Joins along an axis. The other sizes must agree, unless `expand_nonconcat_dims`."""
    joined = _core.sparse_concat(sp_inputs, axis)
    others: list[int | None] = joined.shape.as_list()
    others[axis] = None
    if not expand_nonconcat_dims:
        for part in sp_inputs:
            part.shape.assert_is_compatible_with(others)
    return joined


def transpose(sp_input: SparseTensor, perm: Any = None, name: str | None = None) -> SparseTensor:
    """Permutes the axes; by default, reverses them."""
    order = list(range(len(sp_input.shape)))[::-1] if perm is None else perm
    return _core.sparse_transpose(sp_input, order)


def sparse_dense_matmul(
    sp_a: Any, b: Any, adjoint_a: bool = False, adjoint_b: bool = False, name: str | None = None
) -> Tensor:
    """The product of two matrices, of which either is sparse."""
    if isinstance(b, SparseTensor):
        return _core.transpose(sparse_dense_matmul(b, sp_a, not adjoint_b, not adjoint_a))
    dense = _core.convert_to_tensor(b, sp_a.dtype)
    return _core.sparse_dense_matmul(
        transpose(sp_a) if adjoint_a else sp_a, _core.transpose(dense) if adjoint_b else dense
    )


def add(a: Any, b: Any) -> Any:
    """The sum, which is sparse if both are."""
    if not isinstance(a, SparseTensor):
        a, b = b, a
    if not isinstance(b, SparseTensor):
        return _core.tensor_scatter_nd_add(b, a.indices, a.values)
    return _core.sparse_add(a, b)


def reduce_sum(
    sp_input: SparseTensor, axis: Any = None, keepdims: bool | None = None, *, name: Any = None
) -> Tensor:
    """The sum over `axis`, as a plain tensor."""
    return _core.sparse_reduce_sum(sp_input, axis, bool(keepdims))


def map_values(op: Callable[..., Any], *args: Any, **kwargs: Any) -> SparseTensor:
    """Calls `op` with the values of each sparse argument, all of which list the same places."""
    sparse = [x for x in (*args, *kwargs.values()) if isinstance(x, SparseTensor)]
    if not sparse:
        raise ValueError("map_values: no argument is a SparseTensor.")

    def plain(x: Any) -> Any:
        return x.values if isinstance(x, SparseTensor) else x

    return sparse[0].with_values(op(*map(plain, args), **{k: plain(x) for k, x in kwargs.items()}))


def eye(
    num_rows: DimLike,
    num_columns: DimLike = None,
    dtype: DTypeLike = dtypes.float32,
    name: str | None = None,
) -> SparseTensor:
    """An identity matrix."""
    sizes: Any = [num_rows, num_rows if num_columns is None else num_columns]
    shape = _core.cast(sizes, dtypes.int64)
    places = _core.range(_core.reduce_min(shape))
    return SparseTensor(_core.stack([places, places], 1), _core.ones_like(places, dtype), shape)
