"""Sharing memory with other libraries' arrays."""

from typing import Any

from eagerflow import _core
from eagerflow._core import Tensor, from_dlpack

__all__ = ["from_dlpack", "to_dlpack"]


def to_dlpack(tf_tensor: Tensor) -> Any:
    """A DLPack capsule over the tensor's memory. Writing through it changes the tensor."""
    if not isinstance(tf_tensor, _core.Tensor):
        raise TypeError(f"to_dlpack: expected a tensor, but got {type(tf_tensor).__name__}.")
    return tf_tensor.__dlpack__()
