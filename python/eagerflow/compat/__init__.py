"""Conversions between text and bytes, and the namespaces of TensorFlow 1 and 2."""

import numbers
import os
from typing import Any

__all__ = [
    "as_bytes",
    "as_str",
    "as_str_any",
    "as_text",
    "bytes_or_text_types",
    "integral_types",
    "path_to_str",
    "real_types",
]

bytes_or_text_types = (bytes, str)
integral_types = (numbers.Integral,)
real_types = (numbers.Real,)


def as_bytes(bytes_or_text: bytes | bytearray | str, encoding: str = "utf-8") -> bytes:
    """Bytes as they are, and text encoded."""
    if isinstance(bytes_or_text, bytes | bytearray):
        return bytes(bytes_or_text)
    return as_text(bytes_or_text).encode(encoding)


def as_text(bytes_or_text: bytes | str, encoding: str = "utf-8") -> str:
    """Text as it is, and bytes decoded."""
    if not isinstance(bytes_or_text, bytes_or_text_types):
        raise TypeError(f"Expected text or bytes, but got {bytes_or_text!r}.")
    return bytes_or_text if isinstance(bytes_or_text, str) else bytes_or_text.decode(encoding)


as_str = as_text


def as_str_any(value: Any, encoding: str = "utf-8") -> str:
    """Bytes decoded, and anything else as `str` shows it."""
    return value.decode(encoding) if isinstance(value, bytes) else str(value)


def path_to_str(path: Any) -> Any:
    """A path object as text, and anything else as it is."""
    return os.fsdecode(path) if isinstance(path, os.PathLike) else path
