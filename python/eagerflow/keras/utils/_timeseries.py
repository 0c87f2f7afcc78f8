"""Sliding windows over an array."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

import eagerflow
from eagerflow import _core
from eagerflow._core import Tensor

if TYPE_CHECKING:
    from eagerflow.data import Dataset


def timeseries_dataset_from_array(
    data: Any,
    targets: Any,
    sequence_length: int,
    sequence_stride: int = 1,
    sampling_rate: int = 1,
    batch_size: int | None = 128,
    shuffle: bool = False,
    seed: int | None = None,
    start_index: int | None = None,
    end_index: int | None = None,
) -> Dataset:
    """Batches of windows over the rows of `data[start_index:end_index]`.

    Windows start `sequence_stride` rows apart, and take every `sampling_rate`-th row. The one that
    starts at row i is paired with `targets[i]`, unless `targets` is None.
    """
    start, end = start_index or 0, len(data) if end_index is None else end_index
    if not 0 <= start < end <= len(data):
        raise ValueError(
            f"`start_index={start_index}` and `end_index={end_index}` must leave some of the "
            f"{len(data)} rows."
        )
    steps = {
        "sequence_length": sequence_length,
        "sequence_stride": sequence_stride,
        "sampling_rate": sampling_rate,
    }
    for name, value in steps.items():
        if value < 1:
            raise ValueError(f"`{name}` must be at least 1, but it is {value}.")

    rows = _core.convert_to_tensor(data[start:end])
    count = end - start - (sequence_length - 1) * sampling_rate
    labels = None
    if targets is not None:
        labels = _core.convert_to_tensor(targets[start:end])
        count = min(count, len(labels))
    offsets = _core.convert_to_tensor(np.arange(sequence_length, dtype=np.int64) * sampling_rate)

    def windows_at(starts: Tensor) -> Any:
        windows = _core.gather(rows, _core.expand_dims(starts, -1) + offsets)
        return windows if labels is None else (windows, _core.gather(labels, starts))

    starts = eagerflow.data.Dataset.range(0, count, sequence_stride)
    if shuffle:
        starts = starts.shuffle(max(count, 1), seed)
    return (starts if batch_size is None else starts.batch(batch_size)).map(windows_at)
