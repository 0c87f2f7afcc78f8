"""What parameters accept, for annotations."""

from collections.abc import Iterable, Sequence
from typing import Any, Protocol, SupportsIndex, TypeAlias

import numpy as np

from eagerflow._core import Tensor, TensorShape, Variable
from eagerflow._dtype import DType


class SupportsArray(Protocol):
    """An array, a NumPy scalar, a data frame and the like."""

    def __array__(self) -> Any: ...


TensorLike: TypeAlias = (
    Tensor | Variable | TensorShape | SupportsArray | float | str | bytes | Sequence[Any]
)
DTypeLike: TypeAlias = DType | str | type[Any] | np.dtype[Any]
DimLike: TypeAlias = SupportsIndex | None
ShapeLike: TypeAlias = TensorShape | Tensor | Iterable[DimLike] | DimLike
