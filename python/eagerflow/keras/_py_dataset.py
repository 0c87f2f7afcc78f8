"""The base of data that is served by batch number."""

import itertools
from collections.abc import Iterator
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
        count = self.num_batches
        return (self[index] for index in (itertools.count() if count is None else range(count)))

    @property
    def num_batches(self) -> int | None:
        """The number of batches in an epoch; None if there is no end."""
        length = getattr(self, "__len__", None)
        return None if length is None else int(length())

    def on_epoch_begin(self) -> None:
        """Runs before each pass."""

    def on_epoch_end(self) -> None:
        """Runs after each pass."""
