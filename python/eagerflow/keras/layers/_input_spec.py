"""What a layer requires of its inputs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass
class InputSpec:
    """The dtype, rank and sizes that one input must have. A layer checks its `input_spec`."""

    dtype: Any = None
    shape: Sequence[int | None] | None = None
    ndim: int | None = None
    max_ndim: int | None = None
    min_ndim: int | None = None
    axes: Mapping[int, int | None] | None = None
    name: str | None = None

    def _for_cpp(self) -> tuple[Any, int, int | None, list[tuple[int, int]]]:
        rank = self.ndim if self.shape is None else len(self.shape)
        sizes = {**dict(enumerate([] if self.shape is None else self.shape)), **(self.axes or {})}
        least, most = (self.min_ndim or 0, self.max_ndim) if rank is None else (rank, rank)
        return (
            self.dtype,
            least,
            most,
            [(at, size) for at, size in sizes.items() if size is not None],
        )
