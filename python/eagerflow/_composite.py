"""The bases of values that consist of several tensors, and of their specifications."""

from collections.abc import Iterable
from typing import Any, NoReturn, TypeVar

_Composite = TypeVar("_Composite", bound="CompositeTensor")


class NotPlainError(TypeError):
    """A ragged or sparse tensor was used as a plain one."""


class CompositeTensor:
    """A value that functions, datasets and layers carry as the tensors in `_components`."""

    _components: tuple[Any, ...]
    # NumPy leaves `array + composite` to the composite.
    __array_priority__ = 100

    @classmethod
    def _of(cls: type[_Composite], components: Iterable[Any]) -> _Composite:
        composite = object.__new__(cls)
        composite._components = tuple(components)
        return composite

    def __tf_tensor__(self, dtype: object = None, name: object = None) -> NoReturn:
        raise NotPlainError(
            f"expected a plain tensor, but got a {type(self).__name__}. Make it one with "
            "`to_tensor()` or tf.sparse.to_dense."
        )


class CompositeSpec:
    """Describes composite tensors, as a TensorSpec describes plain ones."""

    value_type: type[CompositeTensor]
    shape: Any
    dtype: Any

    @classmethod
    def from_value(cls, value: Any) -> "CompositeSpec":
        """The specification that `value` meets exactly."""
        raise NotImplementedError

    @property
    def _component_specs(self) -> tuple[Any, ...]:
        raise NotImplementedError

    def is_compatible_with(self, spec_or_value: Any) -> bool:
        """Whether one value could meet both."""
        other = spec_or_value
        if isinstance(other, self.value_type):
            other = self.from_value(other)
        return (
            isinstance(other, type(self))
            and self.dtype == other.dtype
            and self.shape.is_compatible_with(other.shape)
            and len(self._component_specs) == len(other._component_specs)
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, CompositeSpec) and repr(self) == repr(other)

    def __hash__(self) -> int:
        return hash(repr(self))
