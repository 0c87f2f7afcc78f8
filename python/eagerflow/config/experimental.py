"""Older spellings of what `config` has, and settings of GPUs."""

from eagerflow.config import LogicalDeviceConfiguration as VirtualDeviceConfiguration
from eagerflow.config import (
    PhysicalDevice,
    get_visible_devices,
    list_logical_devices,
    list_physical_devices,
    set_visible_devices,
)
from eagerflow.config import get_logical_device_configuration as get_virtual_device_configuration
from eagerflow.config import set_logical_device_configuration as set_virtual_device_configuration


def set_memory_growth(device: PhysicalDevice, enable: bool) -> None:
    """A setting of GPUs, so there is no device that takes it."""
    raise ValueError(f"set_memory_growth: {device!r} is not a GPU.")


def get_memory_growth(device: PhysicalDevice) -> bool:
    """A setting of GPUs, so there is no device that has it."""
    raise ValueError(f"get_memory_growth: {device!r} is not a GPU.")


def get_device_details(device: PhysicalDevice) -> dict[str, object]:
    """What is known of a device beyond its name, which for the CPU is nothing."""
    return {}


def enable_tensor_float_32_execution(enabled: bool) -> None:
    """Changes nothing: the CPU always multiplies in full float32."""


def enable_op_determinism() -> None:
    """Changes nothing: with one seed and one thread count, results are always reproducible."""


__all__ = [
    "VirtualDeviceConfiguration",
    "enable_op_determinism",
    "enable_tensor_float_32_execution",
    "get_device_details",
    "get_memory_growth",
    "get_virtual_device_configuration",
    "get_visible_devices",
    "list_logical_devices",
    "list_physical_devices",
    "set_memory_growth",
    "set_virtual_device_configuration",
    "set_visible_devices",
]
