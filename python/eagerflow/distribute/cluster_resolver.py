"""What programs ask before they choose a strategy."""

from typing import Any

__all__ = ["TPUClusterResolver"]


class TPUClusterResolver:
    """Raises ValueError, as it does in TensorFlow on a machine that has no TPU."""

    def __init__(self, tpu: Any = None, *args: Any, **kwargs: Any) -> None:
        raise ValueError("There is no TPU: Eagerflow runs on CPUs.")

    @classmethod
    def connect(cls, tpu: Any = None, *args: Any, **kwargs: Any) -> "TPUClusterResolver":
        """Raises like the constructor."""
        return cls(tpu)
