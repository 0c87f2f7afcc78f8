"""Labels, sequences, norms and seeds."""

import random
from typing import Any

import numpy as np

from eagerflow import _core


def to_categorical(
    x: Any = None, num_classes: int | None = None, dtype: Any = "float64", *, y: Any = None
) -> Any:
    """Class numbers as one-hot rows. In an array, a last axis of size 1 is replaced.

    `y` is Keras 2's name for `x`.
    """
    x = y if x is None else x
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


def normalize(x: Any, axis: int = -1, order: int = 2) -> Any:
    """`x` divided by its norm of this order along `axis`. What has a norm of zero stays zero."""
    if not isinstance(order, int) or order < 1:
        raise ValueError(f"normalize: `order` must be a positive integer, but it is {order!r}.")
    if isinstance(x, _core.Tensor | _core.Variable):
        norm = _core.reduce_sum(abs(x) ** order, axis, keepdims=True) ** (1 / order)
        return _core.divide_no_nan(x, norm)
    norms = np.linalg.norm(x, order, axis, keepdims=True)
    return x / np.where(norms == 0, 1, norms)


def pad_sequences(
    sequences: Any,
    maxlen: int | None = None,
    dtype: Any = "int32",
    padding: str = "pre",
    truncating: str = "pre",
    value: Any = 0.0,
) -> Any:
    """Sequences as the rows of an array, each padded or cut at its start ("pre") or end ("post").

    The default `maxlen` is the longest one's length.
    """
    for name, side in (("padding", padding), ("truncating", truncating)):
        if side not in ("pre", "post"):
            raise ValueError(f"pad_sequences: `{name}` must be 'pre' or 'post', not {side!r}.")
    try:
        sequences = list(sequences)
        lengths = [len(sequence) for sequence in sequences]
    except TypeError as error:
        raise ValueError("pad_sequences: `sequences` must be a list of lists.") from error
    if isinstance(value, str) and np.dtype(dtype).kind not in "OSU":
        raise ValueError(f"pad_sequences: to pad with {value!r}, pass dtype=object.")
    width = max(lengths, default=0) if maxlen is None else maxlen
    item_shape = next((np.shape(each)[1:] for each in sequences if len(each)), ())
    rows = np.full((len(lengths), width, *item_shape), value, dtype)
    for row, sequence, length in zip(rows, sequences, lengths, strict=True):
        count = min(length, width)
        if count == 0:
            continue
        kept = np.asarray(sequence[-count:] if truncating == "pre" else sequence[:count], dtype)
        if kept.shape[1:] != item_shape:
            raise ValueError(f"pad_sequences: items of shapes {item_shape} and {kept.shape[1:]}.")
        row[slice(-count, None) if padding == "pre" else slice(count)] = kept
    return rows
