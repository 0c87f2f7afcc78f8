"""Makes a dense NumPy array of any value that the extension cannot read as it is."""

import reprlib
from typing import Any

import numpy as np

from eagerflow._dtype import BY_NAME, DType, as_dtype

Array = np.ndarray[Any, np.dtype[Any]]


def dense_array(value: Any, dtype: DType | None) -> tuple[Array, DType]:
    """A dense, aligned array in native byte order, and the dtype to read its bytes as."""
    if value is None:
        raise ValueError(
            "cannot convert None to a tensor. If it is a gradient, its source was not watched, or "
            "the target was not computed from it while the tape recorded."
        )
    array = np.asarray(value)
    if array.dtype.kind in "OSUT":
        _check_strings(value, dtype)
        return array, BY_NAME["string"]
    own = as_dtype(array.dtype)
    is_literal = isinstance(value, list | tuple | range)
    dtype = dtype or (_literal_dtype(value, array, own) if is_literal else own)
    if dtype.name == "string" and array.size == 0:
        return array, dtype
    if dtype.name == "string" or (is_literal and own.is_floating and not dtype.is_floating):
        raise TypeError(f"cannot convert {reprlib.repr(value)} to a tensor of dtype {dtype.name}.")
    with np.errstate(invalid="ignore", over="ignore"):
        array = np.require(array, dtype.as_numpy_dtype, ["C", "ALIGNED"])
    return (_bfloat16_bits(array) if dtype.name == "bfloat16" else array), dtype


def _check_strings(value: Any, dtype: DType | None) -> None:
    types = set(map(type, np.asarray(value, object).flat))
    if not all(issubclass(kind, str | bytes) for kind in types):
        names = ", ".join(sorted(kind.__name__ for kind in types))
        advice = " Use astype to give it a numeric dtype." if hasattr(value, "astype") else ""
        raise ValueError(
            f"cannot convert {reprlib.repr(value)} to a tensor: it is made of objects of type "
            f"{names}, not of only numbers or only strings.{advice}"
        )
    if dtype is not None and dtype.name != "string":
        raise TypeError(f"cannot convert {reprlib.repr(value)} to a tensor of dtype {dtype.name}.")


def _literal_dtype(value: Any, array: Array, own: DType) -> DType:
    """In a list, integers are int32 if they fit, and the first element decides a float's width."""
    if own.is_integer:
        fits = array.size == 0 or (array.min() >= -(2**31) and array.max() < 2**31)
        return BY_NAME["int32"] if fits else own if own.name == "uint64" else BY_NAME["int64"]
    if not own.is_floating:
        return own
    while isinstance(value, list | tuple) and value:
        value = value[0]
    first = as_dtype(getattr(value, "dtype", "float32"))
    return first if first.is_floating else BY_NAME["float32"]


def _bfloat16_bits(array: Array) -> Array:
    """The upper halves of float32 values, rounded to nearest even."""
    bits = np.where(np.isnan(array), np.float32("nan"), array).view(np.uint32).ravel()
    return ((bits + 0x7FFF + (bits >> 16 & 1)) >> 16).astype(np.uint16).reshape(array.shape)
