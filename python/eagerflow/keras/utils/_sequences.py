"""Sequences of different lengths as one array."""

from typing import Any

import numpy as np

from eagerflow import _arguments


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
    _arguments.check_choice(
        "pad_sequences", ("pre", "post"), padding=padding, truncating=truncating
    )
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
