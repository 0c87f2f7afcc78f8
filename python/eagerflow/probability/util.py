"""Parameters that are functions of variables."""

from collections.abc import Callable
from typing import Any

from eagerflow import _core
from eagerflow._core import Tensor, TensorShape
from eagerflow._dtype import DType
from eagerflow._module import Module
from eagerflow.dtypes import as_dtype

__all__ = ["DeferredTensor"]


class DeferredTensor(Module, native="probability.DeferredTensor"):
    """`transform_fn(pretransformed_input)`, computed on each use, so it follows a variable."""

    __array_priority__ = 100

    @property
    def dtype(self) -> DType:
        """The dtype of its value."""
        return as_dtype(_core.get_field(self, "dtype"))

    @property
    def shape(self) -> TensorShape:
        """The shape of its value."""
        return TensorShape(_core.get_field(self, "shape"))

    def numpy(self) -> Any:
        """Its value now, as an array."""
        return _core.deferred_value(self).numpy()

    def __tf_tensor__(self, dtype: Any = None, name: str | None = None) -> Tensor:
        return _core.deferred_value(self)

    def __repr__(self) -> str:
        return f"<DeferredTensor dtype={self.dtype.name}, shape={self.shape}>"


def _applied_to_value(method: str) -> Callable[..., Any]:
    def apply(self: DeferredTensor, *args: Any, **kwargs: Any) -> Any:
        return getattr(_core.deferred_value(self), method)(*args, **kwargs)

    return apply


_OPERATORS = (
    "add radd sub rsub mul rmul truediv rtruediv pow rpow matmul rmatmul neg abs lt le gt ge "
    "getitem iter array float"
)
for _operator in _OPERATORS.split():
    setattr(DeferredTensor, f"__{_operator}__", _applied_to_value(f"__{_operator}__"))
