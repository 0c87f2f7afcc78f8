"""The older name of the strategy for several processes, and its options."""

import dataclasses
import enum

from eagerflow.distribute._strategies import MultiWorkerMirroredStrategy

__all__ = ["CommunicationImplementation", "CommunicationOptions", "MultiWorkerMirroredStrategy"]


class CommunicationImplementation(enum.Enum):
    """Changes nothing: MPI chooses how to reduce."""

    AUTO = "AUTO"
    RING = "RING"
    NCCL = "NCCL"


@dataclasses.dataclass
class CommunicationOptions:
    """Hints for the collectives, which change no result."""

    bytes_per_pack: int = 0
    timeout_seconds: float | None = None
    implementation: CommunicationImplementation = CommunicationImplementation.AUTO

    def __post_init__(self) -> None:
        if self.timeout_seconds:
            raise NotImplementedError("`timeout_seconds` is not implemented: use the launcher's.")
