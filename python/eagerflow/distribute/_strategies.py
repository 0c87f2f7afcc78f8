"""Strategies. Each process has one replica, so a per-replica value is an ordinary tensor."""

import contextlib
import enum
import json
import os
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from types import SimpleNamespace
from typing import Any

from eagerflow import _core, nest
from eagerflow._scopes import device as _checked_device
from eagerflow.distribute._inputs import DistributedDataset, InputContext, Sharding


class ReduceOp(enum.Enum):
    """How the replicas' values become one."""

    SUM = "SUM"
    MEAN = "MEAN"


def _is_mean(reduce_op: ReduceOp | str) -> bool:
    return ReduceOp(reduce_op.upper() if isinstance(reduce_op, str) else reduce_op) is ReduceOp.MEAN


class _Context(threading.local):
    strategy: "Strategy | None" = None
    running = False


_context = _Context()


class Strategy:
    """Replicas that train together. This base class has one."""

    cluster_resolver: Any = None

    def __init__(self) -> None:
        self._replicas = _core.make_strategy(isinstance(self, MultiWorkerMirroredStrategy))

    @property
    def num_replicas_in_sync(self) -> int:
        """The number of replicas whose gradients are added up."""
        return self._replicas.count

    @property
    def extended(self) -> SimpleNamespace:
        """`should_checkpoint` and `should_save_summary`, which hold on the chief."""
        chief = self._replicas.id == 0
        return SimpleNamespace(should_checkpoint=chief, should_save_summary=chief)

    @contextlib.contextmanager
    def scope(self) -> Iterator["Strategy"]:
        """Variables made inside start with the chief's values, and models take this strategy."""
        outer = _context.strategy
        if outer not in (None, self):
            raise RuntimeError(f"The scope of {self!r} cannot be opened inside that of {outer!r}.")
        _context.strategy = None if self is _DEFAULT else self
        opened = self._replicas.scope()
        try:
            yield self
        finally:
            del opened
            _context.strategy = outer

    def run(
        self,
        fn: Callable[..., Any],
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
        options: Any = None,
    ) -> Any:
        """Calls `fn` as this process's replica. Its optimizers add up all replicas' gradients."""
        if not isinstance(args, list | tuple):
            raise ValueError(f"run: `args` must be a list or a tuple, not {type(args).__name__}.")
        was_running, _context.running = _context.running, True
        try:
            with self.scope():
                return self._replicas.run(lambda: fn(*args, **(kwargs or {})))
        finally:
            _context.running = was_running

    def reduce(self, reduce_op: ReduceOp | str, value: Any, axis: int | None) -> Any:
        """The sum or the mean over the replicas, and over `axis` too unless that is None."""
        mean = _is_mean(reduce_op)
        return nest.map_structure(lambda item: self._replicas.reduce(mean, item, axis), value)

    def gather(self, value: Any, axis: int) -> Any:
        """The replicas' values, joined along `axis`."""
        return nest.map_structure(lambda item: self._replicas.gather(item, axis), value)

    def experimental_local_results(self, value: Any) -> tuple[Any]:
        """The values of this process's replicas, of which there is one."""
        return (value,)

    def experimental_distribute_dataset(
        self, dataset: Any, options: Any = None
    ) -> DistributedDataset:
        """Divides each of a dataset's batches among the replicas."""
        own_data = hasattr(dataset, "options") and dataset._keeps_own_data()
        sharding = Sharding.OWN_DATA if own_data else Sharding.SAME_DATA
        return DistributedDataset(self._replicas, dataset, sharding)

    def distribute_datasets_from_function(
        self, dataset_fn: Callable[[InputContext], Any], options: Any = None
    ) -> DistributedDataset:
        """Gives each replica the batches of the dataset that `dataset_fn` makes for it."""
        count = self._replicas.count
        dataset = dataset_fn(InputContext(count, self._replicas.id, count))
        return DistributedDataset(self._replicas, dataset, Sharding.PER_REPLICA)

    experimental_distribute_datasets_from_function = distribute_datasets_from_function


class OneDeviceStrategy(Strategy):
    """One replica, in this process."""

    def __init__(self, device: str) -> None:
        _checked_device(device)
        super().__init__()


class MirroredStrategy(Strategy):
    """One replica, in this process, which uses all of its cores."""

    def __init__(self, devices: Sequence[str] | None = None, cross_device_ops: Any = None) -> None:
        for name in devices or ():
            _checked_device(name)
        if devices and len(devices) > 1:
            _core.report(f"MirroredStrategy has one replica here, not {len(devices)}.")
        super().__init__()


class MultiWorkerMirroredStrategy(Strategy):
    """One replica in each process of `mpiexec -n N eagerflow run script.py`."""

    def __init__(self, cluster_resolver: Any = None, communication_options: Any = None) -> None:
        if cluster_resolver is not None:
            raise NotImplementedError("`cluster_resolver` is not implemented: use mpiexec.")
        cluster = json.loads(os.environ.get("TF_CONFIG") or "{}").get("cluster", {})
        workers = len(cluster.get("chief", ())) + len(cluster.get("worker", ()))
        if workers > 1 and _core.launched_processes() < 2:
            raise RuntimeError(
                f"TF_CONFIG names {workers} workers, but Eagerflow's workers are started by MPI. "
                f"Run this once, for all of them:\n  mpiexec -n {workers} eagerflow run "
                f"{' '.join(sys.argv)}"
            )
        super().__init__()
        self.cluster_resolver = SimpleNamespace(task_type="worker", task_id=self._replicas.id)


class ReplicaContext:
    """What a function knows of the replica that runs it."""

    def __init__(self, strategy: Strategy) -> None:
        self.strategy = strategy
        self.num_replicas_in_sync = strategy.num_replicas_in_sync
        self.replica_id_in_sync_group = _core.constant(strategy._replicas.id)

    def all_reduce(self, reduce_op: ReduceOp | str, value: Any, options: Any = None) -> Any:
        """The sum or the mean of the replicas' values. It is differentiable."""
        sums = _core.sum_over_replicas(nest.flatten(value))
        if _is_mean(reduce_op):
            sums = [total / self.num_replicas_in_sync for total in sums]
        return nest.pack_sequence_as(value, sums)


_DEFAULT = Strategy()


def get_strategy() -> Strategy:
    """The strategy whose scope is open, or else the default one, which has one replica."""
    if _context.strategy is None and _core.inside_replica():
        return MultiWorkerMirroredStrategy()  # in a step of fit()
    return _context.strategy or _DEFAULT


def has_strategy() -> bool:
    """Whether a strategy's scope is open."""
    return get_strategy() is not _DEFAULT


def in_cross_replica_context() -> bool:
    """Whether a strategy's scope is open, but no replica is running."""
    return has_strategy() and not (_context.running or _core.inside_replica())


def get_replica_context() -> ReplicaContext | None:
    """The replica that is running; None in a scope where none is."""
    return None if in_cross_replica_context() else ReplicaContext(get_strategy())
