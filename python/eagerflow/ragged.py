"""Making and transforming tensors whose rows differ in length."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from eagerflow import _core, nest
from eagerflow._composite_ops import stack
from eagerflow._core import ragged_boolean_mask as boolean_mask
from eagerflow._ragged import RaggedTensor
from eagerflow._typing import DTypeLike, TensorLike

__all__ = ["boolean_mask", "constant", "map_flat_values", "range", "stack"]


def _is_row(item: Any) -> bool:
    if isinstance(item, np.ndarray | _core.Tensor):
        return len(item.shape) > 0
    return isinstance(item, list | tuple)


def constant(
    pylist: Any,
    dtype: DTypeLike | None = None,
    ragged_rank: int | None = None,
    inner_shape: Sequence[int] | None = None,
    name: str | None = None,
) -> Any:
    """A ragged tensor of nested lists. By default every axis but the first is ragged."""
    if not _is_row(pylist):
        return _core.constant(pylist, dtype)
    levels = [list(pylist)]
    while any(map(_is_row, levels[-1])):
        if not all(map(_is_row, levels[-1])):
            raise ValueError("ragged.constant: all the scalars must be nested equally deep.")
        levels.append([item for row in levels[-1] for item in row])
    if ragged_rank is None:
        ragged_rank = max(len(levels) - 1, 1) - len(inner_shape or ())
    if ragged_rank < 0 or (ragged_rank >= len(levels) > 0 and levels[-1] and len(levels) > 1):
        raise ValueError(f"ragged.constant: the lists are too shallow for {ragged_rank} axes.")
    if levels[-1]:
        ragged_rank = min(ragged_rank, len(levels) - 1)
    levels += [[]] * (ragged_rank + 1 - len(levels))
    values = _core.convert_to_tensor(levels[ragged_rank], dtype)
    if inner_shape is not None:
        values = _core.reshape(values, [len(levels[ragged_rank]), *inner_shape])
    lengths = [list(map(len, level)) for level in levels[:ragged_rank]]
    return RaggedTensor.from_nested_row_lengths(values, lengths)


def range(
    starts: TensorLike,
    limits: TensorLike | None = None,
    deltas: TensorLike = 1,
    dtype: DTypeLike | None = None,
    name: str | None = None,
) -> Any:
    """A row for each start and limit, as `tf.range` would give."""
    bounds = (0, starts, deltas) if limits is None else (starts, limits, deltas)
    tensors = [_core.convert_to_tensor(x, dtype) for x in bounds]
    widest = max((x.dtype for x in tensors), key=lambda t: (t.is_floating, t.size))
    return _core.ragged_range(*(_core.cast(x, widest) for x in tensors))


def map_flat_values(op: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Calls `op` with the flat values of each ragged argument, and restores their rows."""
    ragged = [x for x in nest.flatten((args, kwargs)) if isinstance(x, RaggedTensor)]
    args, kwargs = nest.map_structure(
        lambda x: _core.flat_values_in_rows_of(x, ragged[0]) if isinstance(x, RaggedTensor) else x,
        (args, kwargs),
    )
    result = op(*args, **kwargs)
    return ragged[0].with_flat_values(result) if ragged else result
