"""Labels and seeds."""

import random
from typing import Any

import numpy as np

from eagerflow import _core


def to_categorical(x: Any, num_classes: int | None = None, dtype: Any = "float64") -> Any:
    """Class numbers as one-hot rows. In an array, a last axis of size 1 is replaced."""
    if isinstance(x, _core.Tensor) and num_classes is not None:
        return _core.one_hot(_core.cast(x, "int64"), num_classes)
    labels = np.asarray(x).astype(np.int64)
    if labels.ndim > 1 and labels.shape[-1] == 1:
        labels = labels[..., 0]
    count = num_classes or int(labels.max(initial=-1)) + 1
    rows = np.zeros((*labels.shape, count), dtype)
    np.put_along_axis(rows, labels[..., np.newaxis], 1, axis=-1)
    return rows


def set_random_seed(seed: int) -> None:
    """Seeds Python's, NumPy's and Eagerflow's random numbers."""
    if not isinstance(seed, int | np.integer):
        raise ValueError(f"set_random_seed: the seed must be an integer, but it is {seed!r}.")
    random.seed(int(seed))
    np.random.seed(seed)
    _core.set_seed(seed)
