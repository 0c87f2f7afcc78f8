"""The base of data that is served by batch number."""

import itertools
from collections.abc import Iterator, Sized
from typing import Any


class PyDataset:
    """Batches by number. A subclass defines `__getitem__`, and `__len__` or `num_batches`.

    Batches are fetched in order on the calling thread, whatever `workers` says.
    """

    workers = 1
    use_multiprocessing = False
    max_queue_size = 10

    def __init__(
        self, workers: int = 1, use_multiprocessing: bool = False, max_queue_size: int = 10
    ) -> None:
        self.workers = workers
        self.use_multiprocessing = use_multiprocessing
        self.max_queue_size = max_queue_size

    def __getitem__(self, index: int) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define __getitem__(index).")

    def __iter__(self) -> Iterator[Any]:
        count = batch_count(self)
        return (self[index] for index in (itertools.count() if count is None else range(count)))

    def __getattr__(self, name: str) -> Any:
        # Not a property, so that a subclass may keep an attribute of this name.
        if name == "num_batches":
            return len(self) if isinstance(self, Sized) else None
        return object.__getattribute__(self, name)

    def on_epoch_begin(self) -> None:
        """Runs before each pass."""

    def on_epoch_end(self) -> None:
        """Runs after each pass."""


def batch_count(data: Any) -> int | None:
    """The number of batches in a pass over `data`; None if that is not known."""
    if not isinstance(data, Sized):
        return data.num_batches if isinstance(data, PyDataset) else None
    try:
        return len(data)
    except TypeError:
        if isinstance(data, PyDataset):
            raise
        return None  # a loader over a stream has the method, but no length
