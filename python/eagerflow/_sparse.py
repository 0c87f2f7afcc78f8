"""Tensors that list only their elements that are not zero."""

from typing import Any

from eagerflow import _core, dtypes
from eagerflow._composite import CompositeSpec, CompositeTensor
from eagerflow._core import Tensor, TensorShape
from eagerflow._dtype import DType
from eagerflow._tensor_spec import TensorSpec
from eagerflow._typing import DimLike, DTypeLike, ShapeLike, TensorLike


class SparseTensor(CompositeTensor):
    """A tensor of `dense_shape` that has `values[i]` at `indices[i]`, and zeros elsewhere."""

    _components: tuple[Tensor, Tensor, Tensor]

    def __init__(self, indices: TensorLike, values: TensorLike, dense_shape: TensorLike) -> None:
        self._components = (
            _core.convert_to_tensor(indices, dtypes.int64),
            _core.convert_to_tensor(values),
            _core.convert_to_tensor(dense_shape, dtypes.int64),
        )
        count, rank = self.values.shape.with_rank(1)[0], self.dense_shape.shape.with_rank(1)[0]
        if not self.indices.shape.is_compatible_with([count, rank]):
            raise ValueError(
                f"SparseTensor: {count} values in {rank} axes need indices of shape "
                f"({count}, {rank}), but theirs is {self.indices.shape}."
            )

    @property
    def indices(self) -> Tensor:
        """A row of int64 coordinates for each value."""
        return self._components[0]

    @property
    def values(self) -> Tensor:
        """The elements that are listed."""
        return self._components[1]

    @property
    def dense_shape(self) -> Tensor:
        """The int64 sizes."""
        return self._components[2]

    @property
    def dtype(self) -> DType:
        """The type of the elements."""
        return self.values.dtype

    @property
    def shape(self) -> TensorShape:
        """The sizes, as far as they are known."""
        return _core.sparse_shape(self)

    def get_shape(self) -> TensorShape:
        """The same as `shape`."""
        return self.shape

    def with_values(self, new_values: TensorLike) -> "SparseTensor":
        """Other values at the same places."""
        return SparseTensor(self.indices, new_values, self.dense_shape)

    def _listed(self, dense: Any) -> Any:
        if _core.convert_to_tensor(dense).shape.rank == 0:
            return dense
        return _core.gather_nd(_core.broadcast_to(dense, self.dense_shape), self.indices)

    def __mul__(self, dense: TensorLike) -> "SparseTensor":
        return self.with_values(self.values * self._listed(dense))

    def __truediv__(self, dense: TensorLike) -> "SparseTensor":
        return self.with_values(self.values / self._listed(dense))

    def __getitem__(self, row: DimLike) -> "SparseTensor":
        return _core.sparse_row(self, row)

    def __repr__(self) -> str:
        indices, values, shape = self._components
        return f"SparseTensor(indices={indices}, values={values}, dense_shape={shape})"


class SparseTensorSpec(CompositeSpec):
    """Describes sparse tensors."""

    value_type = SparseTensor

    def __init__(self, shape: ShapeLike = None, dtype: DTypeLike = dtypes.float32) -> None:
        plain = TensorSpec(shape, dtype)
        self.shape, self.dtype = plain.shape, plain.dtype

    @classmethod
    def from_value(cls, value: Any) -> "SparseTensorSpec":
        """The specification that `value` meets exactly."""
        return cls(value.shape, value.dtype)

    @property
    def _component_specs(self) -> tuple[TensorSpec, ...]:
        indices = TensorSpec([None, self.shape.rank], dtypes.int64)
        return indices, TensorSpec([None], self.dtype), TensorSpec([self.shape.rank], dtypes.int64)

    def __repr__(self) -> str:
        return f"SparseTensorSpec({self.shape!r}, {self.dtype!r})"
