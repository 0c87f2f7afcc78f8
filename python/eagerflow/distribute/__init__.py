"""Data-parallel training, with one replica in each process of `mpiexec -n N eagerflow run`."""

from eagerflow.distribute import cluster_resolver, experimental
from eagerflow.distribute._inputs import DistributedDataset, DistributedIterator, InputContext
from eagerflow.distribute._strategies import (
    MirroredStrategy,
    MultiWorkerMirroredStrategy,
    OneDeviceStrategy,
    ReduceOp,
    ReplicaContext,
    Strategy,
    get_replica_context,
    get_strategy,
    has_strategy,
    in_cross_replica_context,
)

__all__ = [
    "DistributedDataset",
    "DistributedIterator",
    "InputContext",
    "MirroredStrategy",
    "MultiWorkerMirroredStrategy",
    "OneDeviceStrategy",
    "ReduceOp",
    "ReplicaContext",
    "Strategy",
    "cluster_resolver",
    "experimental",
    "get_replica_context",
    "get_strategy",
    "has_strategy",
    "in_cross_replica_context",
]
