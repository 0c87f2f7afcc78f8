"""Keras's process-wide settings.

The switches for tracebacks, logging and flash attention are remembered, and change nothing:
tracebacks have no frames of the library's to hide, and attention picks its own kernel.
"""

from collections.abc import Callable

from eagerflow._serialization import enable_unsafe_deserialization
from eagerflow.keras.backend import (
    backend,
    epsilon,
    floatx,
    image_data_format,
    set_epsilon,
    set_floatx,
    set_image_data_format,
)

__all__ = [
    "backend",
    "disable_flash_attention",
    "disable_interactive_logging",
    "disable_traceback_filtering",
    "enable_flash_attention",
    "enable_interactive_logging",
    "enable_traceback_filtering",
    "enable_unsafe_deserialization",
    "epsilon",
    "floatx",
    "image_data_format",
    "is_flash_attention_enabled",
    "is_interactive_logging_enabled",
    "is_traceback_filtering_enabled",
    "set_epsilon",
    "set_floatx",
    "set_image_data_format",
]


def _switch() -> tuple[Callable[[], None], Callable[[], None], Callable[[], bool]]:
    state = True

    def enable() -> None:
        """Turns the switch on."""
        nonlocal state
        state = True

    def disable() -> None:
        """Turns the switch off."""
        nonlocal state
        state = False

    def is_enabled() -> bool:
        """Whether the switch is on."""
        return state

    return enable, disable, is_enabled


enable_flash_attention, disable_flash_attention, is_flash_attention_enabled = _switch()
enable_interactive_logging, disable_interactive_logging, is_interactive_logging_enabled = _switch()
enable_traceback_filtering, disable_traceback_filtering, is_traceback_filtering_enabled = _switch()
