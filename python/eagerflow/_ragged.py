"""Tensors whose rows differ in length."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from eagerflow import _arguments, _core, dtypes
from eagerflow._composite import CompositeSpec, CompositeTensor
from eagerflow._core import Tensor, TensorShape
from eagerflow._dtype import DType
from eagerflow._sparse import SparseTensor
from eagerflow._tensor_spec import TensorSpec
from eagerflow._typing import DimLike, DTypeLike, ShapeLike, TensorLike

_Name = str | None


def _operator(op: Callable[..., Any], reflected: bool = False) -> Callable[..., Any]:
    def apply(self: "RaggedTensor", *other: Any) -> Any:
        return op(*other, self) if reflected else op(self, *other)

    return apply


def _positions(values: TensorLike) -> Tensor:
    return _core.convert_to_tensor(values, dtype_hint=dtypes.int64)


class RaggedTensor(CompositeTensor):
    """Rows of different lengths. Make one with `tf.ragged.constant` or a `from_` method."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        raise ValueError("RaggedTensor: use a `from_` method, such as `from_row_lengths`.")

    @classmethod
    def from_row_splits(
        cls, values: Any, row_splits: TensorLike, name: _Name = None, validate: bool = True
    ) -> Any:
        """Row i is `values[row_splits[i]:row_splits[i + 1]]`."""
        return _core.ragged_from_row_splits(values, _positions(row_splits))

    @classmethod
    def from_row_lengths(
        cls, values: Any, row_lengths: TensorLike, name: _Name = None, validate: bool = True
    ) -> Any:
        """Row i is the next `row_lengths[i]` values."""
        return _core.ragged_from_row_lengths(values, _positions(row_lengths))

    @classmethod
    def from_value_rowids(
        cls,
        values: Any,
        value_rowids: TensorLike,
        nrows: DimLike = None,
        name: _Name = None,
        validate: bool = True,
    ) -> Any:
        """Each value goes in the row that its id names. The ids are sorted."""
        return _core.ragged_from_value_rowids(values, _positions(value_rowids), nrows)

    @classmethod
    def from_row_starts(
        cls, values: Any, row_starts: TensorLike, name: _Name = None, validate: bool = True
    ) -> Any:
        """Row i begins at `row_starts[i]`."""
        starts = _core.cast(_positions(row_starts), dtypes.int64)
        return cls.from_row_splits(values, _core.concat([starts, [row_count(values)]], 0))

    @classmethod
    def from_row_limits(
        cls, values: Any, row_limits: TensorLike, name: _Name = None, validate: bool = True
    ) -> Any:
        """Row i ends before `row_limits[i]`."""
        return cls.from_row_splits(values, _core.pad(_positions(row_limits), [[1, 0]]))

    @classmethod
    def from_nested_row_splits(
        cls,
        flat_values: Any,
        nested_row_splits: Sequence[TensorLike],
        name: _Name = None,
        validate: bool = True,
    ) -> Any:
        """`from_row_splits` for several axes, of which the outermost comes first."""
        for splits in reversed(nested_row_splits):
            flat_values = cls.from_row_splits(flat_values, splits)
        return flat_values

    @classmethod
    def from_nested_row_lengths(
        cls,
        flat_values: Any,
        nested_row_lengths: Sequence[TensorLike],
        name: _Name = None,
        validate: bool = True,
    ) -> Any:
        """`from_row_lengths` for several axes, of which the outermost comes first."""
        for lengths in reversed(nested_row_lengths):
            flat_values = cls.from_row_lengths(flat_values, lengths)
        return flat_values

    @classmethod
    def from_tensor(
        cls,
        tensor: TensorLike,
        lengths: TensorLike | None = None,
        padding: TensorLike | None = None,
        ragged_rank: int = 1,
        name: _Name = None,
    ) -> Any:
        """The rows of a plain tensor, cut to `lengths` or without the `padding` at their ends."""
        if lengths is not None and (padding is not None or ragged_rank > 1):
            raise ValueError("from_tensor: `lengths` excludes `padding` and a higher ragged_rank.")
        if ragged_rank > 1:
            outer = _core.with_ragged_rank(tensor, ragged_rank - 1)
            return outer.with_flat_values(cls.from_tensor(outer.flat_values, padding=padding))
        if padding is not None:
            lengths = _core.lengths_without_padding(tensor, padding)
        return _core.ragged_from_tensor(tensor, lengths)

    @classmethod
    def from_sparse(cls, st_input: SparseTensor, name: _Name = None) -> Any:
        """The listed elements of each row of a sparse matrix."""
        if st_input.shape.rank != 2:
            raise ValueError(f"from_sparse: expected a matrix, but the shape is {st_input.shape}.")
        rows, count = st_input.indices[:, 0], st_input.dense_shape[0]
        return cls.from_value_rowids(st_input.values, rows, count)

    @property
    def flat_values(self) -> Tensor:
        """The elements, with all the ragged axes merged into the first."""
        values: Tensor = self._components[0]
        return values

    @property
    def nested_row_splits(self) -> tuple[Tensor, ...]:
        """The row splits of each ragged axis, outermost first."""
        return self._components[1:]

    @property
    def row_splits(self) -> Tensor:
        """Where in `values` each row begins, and the last one ends."""
        return self.nested_row_splits[0]

    @property
    def values(self) -> Any:
        """All the rows, joined."""
        inner = self.nested_row_splits[1:]
        return self._of((self.flat_values, *inner)) if inner else self.flat_values

    @property
    def ragged_rank(self) -> int:
        """How many axes are ragged."""
        return len(self.nested_row_splits)

    @property
    def dtype(self) -> DType:
        """The type of the elements."""
        return self.flat_values.dtype

    @property
    def shape(self) -> TensorShape:
        """The sizes, with None for each ragged axis."""
        return _core.ragged_shape(self)

    def get_shape(self) -> TensorShape:
        """The same as `shape`."""
        return self.shape

    def nrows(self, out_type: DTypeLike | None = None, name: _Name = None) -> Tensor:
        """The number of rows."""
        return _core.size(self.row_splits, out_type or dtypes.int64) - 1

    def row_starts(self, name: _Name = None) -> Tensor:
        """Where in `values` each row begins."""
        return self.row_splits[:-1]

    def row_limits(self, name: _Name = None) -> Tensor:
        """Where in `values` each row ends."""
        return self.row_splits[1:]

    def row_lengths(self, axis: int = 1, name: _Name = None) -> Any:
        """The size of each row along `axis`."""
        rank = len(self.shape)
        if not -rank <= axis < rank:
            raise ValueError(f"row_lengths: there is no axis {axis} in the shape {self.shape}.")
        axis %= rank
        if axis <= 1:
            return self.row_limits() - self.row_starts() if axis else self.nrows()
        return self.with_values(_core.with_ragged_rank(self.values, axis - 1).row_lengths(axis - 1))

    def nested_row_lengths(self, name: _Name = None) -> tuple[Tensor, ...]:
        """The row lengths of each ragged axis, outermost first."""
        return tuple(splits[1:] - splits[:-1] for splits in self.nested_row_splits)

    def value_rowids(self, name: _Name = None) -> Any:
        """The row of each of `values`."""
        return _core.ragged_value_rowids(self)

    def bounding_shape(
        self, axis: Any = None, name: _Name = None, out_type: DTypeLike | None = None
    ) -> Tensor:
        """The greatest size of each axis, or of those in `axis`."""
        sizes = _core.cast(_core.ragged_bounding_shape(self), out_type or dtypes.int64)
        if axis is None:
            return sizes
        return sizes[axis] if _arguments.is_integer(axis) else _core.gather(sizes, axis)

    def with_values(self, new_values: Any) -> Any:
        """The same outermost rows, over other `values`."""
        return _core.ragged_with_values(self, new_values)

    def with_flat_values(self, new_values: Any) -> Any:
        """The same rows, over other `flat_values`."""
        return _core.ragged_with_flat_values(self, new_values)

    def merge_dims(self, outer_axis: int, inner_axis: int) -> Any:
        """Merges the axes from `outer_axis` to `inner_axis` inclusive."""
        return _core.ragged_merge_dims(self, outer_axis, inner_axis)

    def to_tensor(
        self, default_value: TensorLike | None = None, name: _Name = None, shape: ShapeLike = None
    ) -> Tensor:
        """A plain tensor, padded with `default_value` or zero. `shape` may pad or cut each axis."""
        if default_value is not None:
            default_value = _core.convert_to_tensor(default_value, self.dtype)
        return _core.ragged_to_tensor(self, default_value, shape)

    def to_sparse(self, name: _Name = None) -> SparseTensor:
        """The same elements as a sparse tensor."""
        return _core.sparse_from_ragged(self)

    def _rows_of(self, values: Any) -> list[Any]:
        return [values[a:b] for a, b in itertools.pairwise(self.row_splits.numpy().tolist())]

    def to_list(self) -> list[Any]:
        """Nested Python lists."""
        inner = self.ragged_rank > 1
        return self._rows_of(self.values.to_list() if inner else self.values.numpy().tolist())

    def numpy(self) -> np.ndarray[Any, Any]:
        """A plain array if the rows are alike, else an array of arrays."""
        values = self.values.numpy()
        rows = self._rows_of(values)
        lengths = set(map(len, rows))
        if len(lengths) <= 1:
            return np.reshape(values, (len(rows), max(lengths, default=0), *values.shape[1:]))
        return np.fromiter(rows, object, len(rows))

    def __getitem__(self, key: Any) -> Any:
        keys = list(key) if isinstance(key, tuple) else [key]
        for i, item in enumerate(keys):
            if item is Ellipsis:
                named = sum(other is not None for other in keys) - 1
                keys[i : i + 1] = [slice(None)] * (len(self.shape) - named)
                break
        if not keys:
            return self
        first, *rest = keys
        if first is None:
            return _core.ragged_stack([self[tuple(rest)]])
        if not isinstance(first, slice):
            row = _core.ragged_row(self, first)
            return row[tuple(rest)] if rest else row
        rows = self
        if any(part is not None for part in (first.start, first.stop, first.step)):
            rows = _core.ragged_gather_rows(self, _core.range(self.nrows())[first])
        return rows._within_rows(*rest) if rest else rows

    def _within_rows(self, key: Any, *rest: Any) -> Any:
        if key is None:
            rows = self[(slice(None), *rest)]
            return self.from_row_splits(rows, _core.range(self.nrows() + 1))
        if not isinstance(key, slice):
            raise ValueError("RaggedTensor: a ragged axis can be sliced, but not indexed.")
        step = 1 if key.step is None else key.step
        rows = _core.ragged_slice_each_row(self, key.start, key.stop, step)
        return rows.with_values(rows.values[(slice(None), *rest)]) if rest else rows

    def __iter__(self) -> Iterator[Any]:
        return (self[i] for i in range(int(self.nrows())))

    def __bool__(self) -> bool:
        raise TypeError("a RaggedTensor is neither true nor false.")

    def __repr__(self) -> str:
        if any(map(_core.is_symbolic_tensor, self._components)):
            return f"<tf.RaggedTensor shape={self.shape} dtype={self.dtype.name}>"
        return f"<tf.RaggedTensor {self.to_list()}>"

    __add__, __radd__ = _operator(_core.add), _operator(_core.add, True)
    __sub__, __rsub__ = _operator(_core.subtract), _operator(_core.subtract, True)
    __mul__, __rmul__ = _operator(_core.multiply), _operator(_core.multiply, True)
    __truediv__, __rtruediv__ = _operator(_core.divide), _operator(_core.divide, True)
    __floordiv__, __rfloordiv__ = _operator(_core.floordiv), _operator(_core.floordiv, True)
    __mod__, __rmod__ = _operator(_core.floormod), _operator(_core.floormod, True)
    __pow__, __rpow__ = _operator(_core.pow), _operator(_core.pow, True)
    __and__ = __rand__ = _operator(_core.logical_and)
    __or__ = __ror__ = _operator(_core.logical_or)
    __xor__ = __rxor__ = _operator(_core.logical_xor)
    __lt__, __le__ = _operator(_core.less), _operator(_core.less_equal)
    __gt__, __ge__ = _operator(_core.greater), _operator(_core.greater_equal)
    __neg__, __abs__ = _operator(_core.negative), _operator(_core.abs)
    __invert__ = _operator(_core.logical_not)

    def __eq__(self, other: Any) -> Any:
        return False if other is None else _core.equal(self, other)  # type: ignore[arg-type]

    def __ne__(self, other: Any) -> Any:
        return True if other is None else _core.not_equal(self, other)  # type: ignore[arg-type]

    __hash__ = None  # type: ignore[assignment]


def row_count(x: Any) -> Tensor:
    """The int64 size of axis 0 of a ragged or a plain tensor."""
    return x.nrows() if isinstance(x, RaggedTensor) else _core.shape(x, dtypes.int64)[0]


class RaggedTensorSpec(CompositeSpec):
    """Describes ragged tensors."""

    value_type = RaggedTensor
    row_splits_dtype = dtypes.int64

    def __init__(
        self,
        shape: ShapeLike = None,
        dtype: DTypeLike = dtypes.float32,
        ragged_rank: int | None = None,
        row_splits_dtype: DTypeLike = dtypes.int64,
    ) -> None:
        if dtypes.as_dtype(row_splits_dtype) != dtypes.int64:
            raise NotImplementedError("RaggedTensorSpec: row splits are always int64.")
        plain = TensorSpec(shape, dtype)
        self.shape, self.dtype = plain.shape, plain.dtype
        self.ragged_rank = len(self.shape) - 1 if ragged_rank is None else ragged_rank

    @classmethod
    def from_value(cls, value: Any) -> "RaggedTensorSpec":
        """The specification that `value` meets exactly."""
        return cls(value.shape, value.dtype, value.ragged_rank)

    @property
    def _component_specs(self) -> tuple[TensorSpec, ...]:
        values = TensorSpec([None, *self.shape[self.ragged_rank + 1 :]], self.dtype)
        return values, *(TensorSpec([None], dtypes.int64) for _ in range(self.ragged_rank))

    def __repr__(self) -> str:
        return f"RaggedTensorSpec({self.shape!r}, {self.dtype!r}, {self.ragged_rank}, tf.int64)"
