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


def list_physical_devices(device_type: str | None = None) -> list[PhysicalDevice]:
    """The hardware of one type, such as "CPU" or "GPU", or of all."""
    return [PhysicalDevice("/physical_device:CPU:0", "CPU")] if device_type in (None, "CPU") else []


def list_logical_devices(device_type: str | None = None) -> list[LogicalDevice]:
    """The devices of one type, such as "CPU" or "GPU", or of all."""
    return [LogicalDevice("/device:CPU:0", "CPU")] if device_type in (None, "CPU") else []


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


__all__ = [
    "LogicalDevice",
    "PhysicalDevice",
    "experimental_functions_run_eagerly",
    "experimental_run_functions_eagerly",
    "functions_run_eagerly",
    "get_visible_devices",
    "list_logical_devices",
    "list_physical_devices",
    "run_functions_eagerly",
    "set_visible_devices",
    "threading",
]
