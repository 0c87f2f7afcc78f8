"""Small values that describe or refer to tensors."""

from typing import Any

from eagerflow._core import Tensor, TensorShape, Variable, has_slices, sum_of_slices
from eagerflow._dtype import DType, as_dtype
from eagerflow._typing import DTypeLike, ShapeLike


class TensorSpec:
    """A dtype and a shape, which may have unknown sizes: what a function or a dataset takes."""

    def __init__(
        self, shape: ShapeLike, dtype: DTypeLike = "float32", name: str | None = None
    ) -> None:
        given = TensorShape(shape)
        # A symbolic tensor's shape refers to its graph, which a specification must outlive.
        self._shape = TensorShape(given.as_list()) if given else given
        self._dtype = as_dtype(dtype)
        self._name = name

    @classmethod
    def from_tensor(cls, tensor: Tensor | Variable, name: str | None = None) -> "TensorSpec":
        """The specification that `tensor` meets exactly."""
        return cls(tensor.shape, tensor.dtype, name)

    @classmethod
    def from_spec(cls, spec: "TensorSpec", name: str | None = None) -> "TensorSpec":
        """A copy, perhaps under another name."""
        return cls(spec.shape, spec.dtype, name or spec.name)

    @property
    def shape(self) -> TensorShape:
        """The sizes, with None for any."""
        return self._shape

    @property
    def dtype(self) -> DType:
        """The type of the elements."""
        return self._dtype

    @property
    def name(self) -> str | None:
        """The name of the input that this describes."""
        return self._name

    @property
    def value_type(self) -> type[Tensor]:
        """The class of the values that this describes."""
        return Tensor

    def is_compatible_with(self, spec_or_tensor: Any) -> bool:
        """Whether the dtypes are equal and one tensor could have both shapes."""
        other = spec_or_tensor
        return self.dtype == other.dtype and self.shape.is_compatible_with(other.shape)

    def _key(self) -> tuple[TensorShape, DType, str | None]:
        return self._shape, self._dtype, self._name

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TensorSpec) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def __repr__(self) -> str:
        return f"TensorSpec(shape={self.shape}, dtype={self.dtype!r}, name={self.name!r})"


class Dimension(int):
    """A known size in `TensorShape.dims`."""

    @property
    def value(self) -> int:
        """The size."""
        return int(self)


class UnknownDimension:
    """An unknown size in `TensorShape.dims`."""

    value = None


def dimensions(sizes: list[int | None] | None) -> list[Dimension | UnknownDimension] | None:
    """What `TensorShape.dims` returns."""
    if sizes is None:
        return None
    return [UnknownDimension() if size is None else Dimension(size) for size in sizes]


class Reference:
    """Stands for one tensor or variable object in a set or as a key."""

    def __init__(self, referent: Tensor | Variable) -> None:
        self._referent = referent

    def deref(self) -> Tensor | Variable:
        """The object that `ref()` was called on."""
        return self._referent

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Reference) and self._referent is other._referent

    def __hash__(self) -> int:
        return id(self._referent)

    def __repr__(self) -> str:
        return f"<Reference wrapping {self._referent!r}>"


class _SlicesType(type):
    def __instancecheck__(cls, instance: object) -> bool:
        if cls is IndexedSlices and isinstance(instance, Tensor):
            return has_slices(instance)
        return super().__instancecheck__(instance)


class IndexedSlices(metaclass=_SlicesType):
    """Some rows of a larger tensor: `values[i]` is added to its row `indices[i]`.

    The gradient of `gather` counts as one, and is a tensor too.
    """

    def __init__(self, values: Any, indices: Any, dense_shape: Any = None) -> None:
        self.values = values
        self.indices = indices
        self.dense_shape = dense_shape

    def __tf_tensor__(self, dtype: DType | None = None, name: str | None = None) -> Tensor:
        if self.dense_shape is None:
            raise ValueError("IndexedSlices need a `dense_shape` to become a tensor.")
        return sum_of_slices(self.values, self.indices, self.dense_shape[0])
