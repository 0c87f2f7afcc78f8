"""Devices, threads and modes of execution. The only device is the CPU."""

from collections.abc import Sequence
from typing import NamedTuple

from eagerflow._core import functions_run_eagerly, run_functions_eagerly
from eagerflow.config import threading

experimental_run_functions_eagerly = run_functions_eagerly
experimental_functions_run_eagerly = functions_run_eagerly


class PhysicalDevice(NamedTuple):
    """A piece of hardware."""

    name: str
    device_type: str


class LogicalDevice(NamedTuple):
    """A place where ops can run."""

    name: str
    device_type: str


class LogicalDeviceConfiguration(NamedTuple):
    """One of the parts that a piece of hardware is divided into. Only a GPU's has settings."""

    memory_limit: float | None = None
    experimental_priority: int | None = None
    experimental_device_ordinal: int | None = None


_cpu_parts: list[LogicalDeviceConfiguration] = []
_placement = {"soft": True}


def list_physical_devices(device_type: str | None = None) -> list[PhysicalDevice]:
    """The hardware of one type, such as "CPU" or "GPU", or of all."""
    return [PhysicalDevice("/physical_device:CPU:0", "CPU")] if device_type in (None, "CPU") else []


def list_logical_devices(device_type: str | None = None) -> list[LogicalDevice]:
    """The devices of one type, such as "CPU" or "GPU", or of all."""
    count = max(len(_cpu_parts), 1) if device_type in (None, "CPU") else 0
    return [LogicalDevice(f"/device:CPU:{i}", "CPU") for i in range(count)]


def get_visible_devices(device_type: str | None = None) -> list[PhysicalDevice]:
    """The hardware that ops may use."""
    return list_physical_devices(device_type)


def set_visible_devices(
    devices: PhysicalDevice | Sequence[PhysicalDevice], device_type: str | None = None
) -> None:
    """Hides the other devices. The CPU always stays visible."""
    for device in [devices] if isinstance(devices, PhysicalDevice) else devices:
        if device not in list_physical_devices():
            raise ValueError(f"set_visible_devices: there is no device {device!r}.")


def get_logical_device_configuration(
    device: PhysicalDevice,
) -> list[LogicalDeviceConfiguration] | None:
    """The parts that `device` was divided into, if it was."""
    if device not in list_physical_devices():
        raise ValueError(f"there is no device {device!r}.")
    return list(_cpu_parts) or None


def set_logical_device_configuration(
    device: PhysicalDevice, logical_devices: Sequence[LogicalDeviceConfiguration]
) -> None:
    """Makes the CPU appear as several devices, which share its memory and threads."""
    get_logical_device_configuration(device)
    if any(part != LogicalDeviceConfiguration() for part in logical_devices):
        raise ValueError("a part of the CPU takes no memory limit, priority or ordinal.")
    _cpu_parts[:] = logical_devices


def set_soft_device_placement(enabled: bool) -> None:
    """Records the setting. Ops run on the CPU either way."""
    _placement["soft"] = bool(enabled)


def get_soft_device_placement() -> bool:
    """What `set_soft_device_placement` was last given."""
    return _placement["soft"]


__all__ = [
    "LogicalDevice",
    "LogicalDeviceConfiguration",
    "PhysicalDevice",
    "experimental_functions_run_eagerly",
    "experimental_run_functions_eagerly",
    "functions_run_eagerly",
    "get_logical_device_configuration",
    "get_soft_device_placement",
    "get_visible_devices",
    "list_logical_devices",
    "list_physical_devices",
    "run_functions_eagerly",
    "set_logical_device_configuration",
    "set_soft_device_placement",
    "set_visible_devices",
    "threading",
]
