"""Options. All but `auto_shard_policy` tune TensorFlow's runtime, and change nothing here."""

from __future__ import annotations

import enum
from typing import Any, ClassVar


class AutoShardPolicy(enum.IntEnum):
    """How a distribution strategy divides a dataset."""

    OFF = -1
    AUTO = 0
    FILE = 1
    DATA = 2
    HINT = 3


class _Settings:
    """Attributes that are None until they are set. Any other name is an error."""

    _names: ClassVar[str] = ""

    def __init__(self) -> None:
        vars(self).update(dict.fromkeys(self._names.split()))

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"{type(self).__name__} has no option {name!r}.")

    def __setattr__(self, name: str, value: Any) -> None:
        getattr(self, name)
        vars(self)[name] = value

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    __hash__: ClassVar[None] = None  # type: ignore[assignment]

    def _update(self, other: _Settings) -> None:
        defaults = vars(type(self)())
        for name, value in vars(other).items():
            if isinstance(value, _Settings):
                getattr(self, name)._update(value)
            elif value != defaults[name]:
                setattr(self, name, value)


class AutotuneOptions(_Settings):
    """`Options.autotune`."""

    _names = "autotune_algorithm cpu_budget enabled initial_parallelism min_parallelism ram_budget"


class DistributeOptions(_Settings):
    """`Options.experimental_distribute`."""

    _names = "auto_shard_policy num_devices"

    def __init__(self) -> None:
        super().__init__()
        self.auto_shard_policy = AutoShardPolicy.AUTO


class OptimizationOptions(_Settings):
    """`Options.experimental_optimization`."""

    _names = (
        "apply_default_optimizations filter_fusion filter_parallelization inject_prefetch "
        "map_and_batch_fusion map_and_filter_fusion map_fusion map_parallelization "
        "noop_elimination parallel_batch seq_interleave_prefetch shuffle_and_repeat_fusion"
    )


class ThreadingOptions(_Settings):
    """`Options.threading`."""

    _names = "max_intra_op_parallelism private_threadpool_size"


class Options(_Settings):
    """Settings that travel with a dataset. Order is kept whatever `deterministic` says."""

    _names = (
        "dataset_name deterministic experimental_external_state_policy experimental_slack "
        "experimental_symbolic_checkpoint experimental_warm_start"
    )

    def __init__(self) -> None:
        super().__init__()
        vars(self).update(
            autotune=AutotuneOptions(),
            experimental_distribute=DistributeOptions(),
            experimental_optimization=OptimizationOptions(),
            threading=ThreadingOptions(),
        )

    def __getattr__(self, name: str) -> Any:
        return (
            getattr(self, _NEWER_NAMES[name]) if name in _NEWER_NAMES else super().__getattr__(name)
        )

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(_NEWER_NAMES.get(name, name), value)

    def merge(self, options: Options) -> Options:
        """A copy, in which what `options` sets wins."""
        merged = Options()
        merged._update(self)
        merged._update(options)
        return merged


_NEWER_NAMES = {
    "experimental_deterministic": "deterministic",
    "experimental_threading": "threading",
}
