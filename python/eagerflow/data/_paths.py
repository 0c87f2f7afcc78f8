"""File names in the forms that programs give them."""

import os
from typing import Any

from eagerflow import _core
from eagerflow._core import Tensor


def path_vector(op: str, paths: Any) -> Tensor:
    """A string vector from a path, or from a list, an array or a tensor of paths."""

    def encoded(path: Any) -> Any:
        return os.fsencode(path) if isinstance(path, str | os.PathLike) else path

    if isinstance(paths, str | os.PathLike):
        return _core.constant([os.fsencode(paths)])
    several = isinstance(paths, list | tuple)
    if several and not paths:
        return _core.zeros([0], "string")
    tensor = _core.convert_to_tensor(list(map(encoded, paths)) if several else paths)
    if tensor.dtype.name != "string":
        raise TypeError(f"{op}: file names must be strings, but they are {tensor.dtype.name}.")
    return _core.reshape(tensor, [-1])
