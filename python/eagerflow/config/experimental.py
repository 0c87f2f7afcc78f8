"""Older spellings of what `config` has, and settings of GPUs."""

from eagerflow.config import (
    PhysicalDevice,
    get_visible_devices,
    list_logical_devices,
    list_physical_devices,
    set_visible_devices,
)


def set_memory_growth(device: PhysicalDevice, enable: bool) -> None:
    """A setting of GPUs, so there is no device that takes it."""
    raise ValueError(f"set_memory_growth: {device!r} is not a GPU.")


def enable_op_determinism() -> None:
    """Changes nothing: with one seed and one thread count, results are always reproducible."""


__all__ = [
    "enable_op_determinism",
    "get_visible_devices",
    "list_logical_devices",
    "list_physical_devices",
    "set_memory_growth",
    "set_visible_devices",
]
