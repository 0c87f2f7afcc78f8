"""Preparing labels and features, in arrays or in tensors."""

from typing import Any

import numpy as np

from eagerflow import _arguments, _core


def to_categorical(
    x: Any = None, num_classes: int | None = None, dtype: Any = None, *, y: Any = None
) -> Any:
    """Class numbers as one-hot rows. In an array, a last axis of size 1 is replaced.

    The default dtype is float64, or for a tensor float32. `y` is Keras 2's name for `x`.
    """
    x = _arguments.either("to_categorical", x=x, y=y)
    if isinstance(x, _core.Tensor) and num_classes is not None:
        return _core.one_hot(_core.cast(x, "int64"), num_classes, dtype=dtype)
    labels = np.asarray(x).astype(np.int64)
    if labels.ndim > 1 and labels.shape[-1] == 1:
        labels = labels[..., 0]
    count = num_classes or int(labels.max(initial=-1)) + 1
    rows = np.zeros((*labels.shape, count), dtype)
    np.put_along_axis(rows, labels[..., np.newaxis], 1, axis=-1)
    return rows


def normalize(x: Any, axis: int = -1, order: int = 2) -> Any:
    """`x` divided by its norm of this order along `axis`. What has a norm of zero stays zero."""
    if not isinstance(order, int) or order < 1:
        raise ValueError(f"normalize: `order` must be a positive integer, but it is {order!r}.")
    if isinstance(x, _core.Tensor | _core.Variable):
        return _core.divide_no_nan(x, _core.vector_norm(x, order, axis, True))
    norms = np.linalg.norm(x, order, axis, keepdims=True)
    return x / np.where(norms == 0, 1, norms)
