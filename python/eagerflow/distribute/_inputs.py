"""Datasets whose batches are divided among replicas."""

import dataclasses
import enum
from typing import Any

from eagerflow import _core, errors, nest
from eagerflow._tensor_spec import TensorSpec
from eagerflow.data._iterator import Optional


class Sharding(enum.IntEnum):
    """The values of ef::Sharding."""

    SAME_DATA = 0
    OWN_DATA = 1
    PER_REPLICA = 2


@dataclasses.dataclass(frozen=True)
class InputContext:
    """Tells a function that makes a dataset which replica it is for."""

    num_input_pipelines: int = 1
    input_pipeline_id: int = 0
    num_replicas_in_sync: int = 1

    def get_per_replica_batch_size(self, global_batch_size: int) -> int:
        """Each replica's part of a batch, which the replicas must divide evenly."""
        size, left_over = divmod(global_batch_size, self.num_replicas_in_sync)
        if left_over:
            raise ValueError(
                f"{self.num_replicas_in_sync} replicas cannot evenly divide a global batch of "
                f"{global_batch_size}."
            )
        return size


class DistributedDataset:
    """This replica's part of each batch, which may have no rows. All ranks iterate together."""

    def __init__(self, replicas: _core.Strategy, dataset: Any, sharding: Sharding) -> None:
        if not hasattr(dataset, "_batch_source"):
            raise TypeError(f"Only a tf.data.Dataset can be distributed, not {dataset!r}.")
        self._replicas = replicas
        self._dataset = dataset
        self._sharding = sharding

    @property
    def element_spec(self) -> Any:
        """That of the dataset, with the number of rows left open if batches are divided."""
        spec = self._dataset.element_spec
        if self._replicas.count == 1:
            return spec
        return nest.map_structure(lambda s: TensorSpec([None, *s.shape[1:]], s.dtype), spec)

    def __iter__(self) -> "DistributedIterator":
        return DistributedIterator(self)

    def _batch_source(self) -> Any:
        return self._replicas.shard(self._dataset._batch_source(), self._sharding)


class DistributedIterator:
    """One pass over a distributed dataset."""

    def __init__(self, dataset: DistributedDataset) -> None:
        self.element_spec = dataset.element_spec
        self._source = dataset._batch_source()
        _core.start_pass(self._source)

    def __iter__(self) -> "DistributedIterator":
        return self

    def __next__(self) -> Any:
        return _core.next_batch(self._source)

    def get_next(self) -> Any:
        """The next batch. Raises OutOfRangeError at the end."""
        for batch in self:
            return batch
        raise errors.OutOfRangeError(None, None, "End of sequence")

    def get_next_as_optional(self) -> Optional:
        """The next batch, which at the end has no value."""
        return Optional(next(self, None))
