"""Reading the pickles in datasets, which hold only plain data and arrays.

No name in a pickle is imported or called. NumPy's names stand for the classes here, which keep
the data that they are given.
"""

import math
import pickle
import zipfile
from pathlib import Path
from typing import IO, Any

import numpy as np

from eagerflow.keras.datasets._files import Array


class _DType:
    def __init__(self, code: Any, *_: object) -> None:
        self.value = np.dtype(code)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.value = self.value.newbyteorder(state[1])


class _Array:
    def __init__(self, *_: object) -> None:
        self.value: Array = np.zeros(0)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        _, shape, dtype, is_fortran, data = state
        if dtype.value.hasobject:
            flat = np.fromiter(map(_unwrapped, data), object)
        else:
            flat = np.frombuffer(data, dtype.value)
        self.value = flat.reshape(shape, order="F" if is_fortran else "C")


def _unwrapped(item: Any) -> Any:
    return item.value if isinstance(item, _Array) else item


_STAND_INS: dict[str, Any] = {
    "numpy.dtype": _DType,
    "numpy.ndarray": _Array,
    "numpy.core.multiarray._reconstruct": _Array,
    "numpy.core.multiarray.scalar": lambda dtype, data: np.frombuffer(data, dtype.value)[0],
    # This is how Python 3 writes bytes in protocol 2.
    "_codecs.encode": lambda text, _: text.encode("latin-1"),
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        path = f"{module}.{name}".replace("._core.", ".core.")
        if path not in _STAND_INS:
            raise ValueError(f"its pickle names {path}, which is not data")
        return _STAND_INS[path]


def unpickle(stream: IO[bytes]) -> Any:
    """An array, or a dict of arrays and plain data. Python 2's strings become bytes."""
    try:
        data = _Unpickler(stream, encoding="bytes").load()
    except (pickle.UnpicklingError, AttributeError, IndexError, TypeError) as error:
        raise ValueError(f"its pickle cannot be read: {error}") from error
    if isinstance(data, dict):
        return {key: _unwrapped(value) for key, value in data.items()}
    return _unwrapped(data)


def read_arrays(path: Path, *names: str) -> list[Array]:
    """Arrays of an .npz file, which may be arrays of lists."""
    arrays = []
    with zipfile.ZipFile(path) as archive:
        for name in names:
            with archive.open(f"{name}.npy") as stream:
                np.lib.format.read_magic(stream)
                shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
                held = archive.getinfo(f"{name}.npy").file_size - stream.tell()
                if dtype.hasobject:
                    arrays.append(unpickle(stream))
                elif math.prod(shape) * dtype.itemsize != held:
                    raise ValueError(f"{name} holds {held} bytes for the shape {shape}")
                else:
                    stream.seek(0)
                    arrays.append(np.lib.format.read_array(stream))
    return arrays
