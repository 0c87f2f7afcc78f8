"""Random numbers that TensorFlow lacks."""

from typing import Any

from eagerflow import _core, dtypes
from eagerflow._core import Tensor
from eagerflow._typing import DTypeLike, ShapeLike

__all__ = ["rademacher"]


def rademacher(
    shape: ShapeLike, dtype: DTypeLike = dtypes.float32, seed: Any = None, name: str | None = None
) -> Tensor:
    """-1 or 1 with equal probability. `seed` is an op's seed, or two integers."""
    key = _core.next_random_key(seed) if seed is None or isinstance(seed, int) else seed
    return _core.stateless_rademacher(shape, key, dtype)
