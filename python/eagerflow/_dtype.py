"""The DType objects. The extension reads this module while it loads."""

from typing import Any

import numpy as np

_BFLOAT16_MAX = float.fromhex("0x1.fep127")


class DType:
    """The type of a tensor's elements. There is one object for each type: see `as_dtype`."""

    def __init__(self, name: str, number: int, numpy_type: type[Any], size: int) -> None:
        self.name = name
        self.as_datatype_enum = number
        # NumPy has no bfloat16, so those values leave as float32, which holds them exactly.
        self.as_numpy_dtype = numpy_type
        self.size = size
        self.is_bool = name == "bool"
        self.is_floating = "float" in name
        self.is_integer = "int" in name
        self.is_unsigned = name.startswith("uint")
        self.is_numeric = self.is_floating or self.is_integer
        self.is_complex = self.is_quantized = False
        self.is_numpy_compatible = True
        self.base_dtype = self.real_dtype = self

    @property
    def min(self) -> Any:
        """The least finite value."""
        return -_BFLOAT16_MAX if self.name == "bfloat16" else self._numpy_limits().min

    @property
    def max(self) -> Any:
        """The greatest finite value."""
        return _BFLOAT16_MAX if self.name == "bfloat16" else self._numpy_limits().max

    def _numpy_limits(self) -> Any:
        if not self.is_numeric:
            raise TypeError(f"{self.name} has no least or greatest value.")
        return np.finfo(self.as_numpy_dtype) if self.is_floating else np.iinfo(self.as_numpy_dtype)

    def is_compatible_with(self, other: Any) -> bool:
        """Whether `other` names this type."""
        return as_dtype(other) is self

    def __eq__(self, other: object) -> bool:
        try:
            return as_dtype(other) is self
        except TypeError:
            return False

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        return f"tf.{self.name}"

    def __str__(self) -> str:
        return f"<dtype: {self.name!r}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return as_dtype, (self.name,)


# In the order of ef::DType.
ALL = (
    DType("bool", 10, np.bool_, 1),
    DType("int8", 6, np.int8, 1),
    DType("int16", 5, np.int16, 2),
    DType("int32", 3, np.int32, 4),
    DType("int64", 9, np.int64, 8),
    DType("uint8", 4, np.uint8, 1),
    DType("uint16", 17, np.uint16, 2),
    DType("uint32", 22, np.uint32, 4),
    DType("uint64", 23, np.uint64, 8),
    DType("float16", 19, np.float16, 2),
    DType("bfloat16", 14, np.float32, 2),
    DType("float32", 1, np.float32, 4),
    DType("float64", 2, np.float64, 8),
    DType("string", 7, object, 0),
)
BY_NAME = {dtype.name: dtype for dtype in ALL}

_SPELLINGS: dict[Any, DType] = {
    **BY_NAME,
    **{dtype.as_datatype_enum: dtype for dtype in ALL},
    "half": BY_NAME["float16"],
    "float": BY_NAME["float32"],
    "double": BY_NAME["float64"],
    float: BY_NAME["float32"],
}


def as_dtype(type_value: Any) -> DType:
    """The DType for a name, a NumPy dtype, a Python type, or anything that has a `dtype`."""
    if isinstance(type_value, DType):
        return type_value
    if isinstance(type_value, str | int | type) and type_value in _SPELLINGS:
        return _SPELLINGS[type_value]
    if isinstance(type_value, type | np.dtype):
        dtype = np.dtype(type_value)
        if dtype.kind in "SUT" or type_value in (object, np.object_):
            return BY_NAME["string"]
        if dtype.name in BY_NAME:
            return BY_NAME[dtype.name]
    elif hasattr(type_value, "dtype"):
        return as_dtype(type_value.dtype)
    raise TypeError(f"{type_value!r} is not a dtype. The dtypes are {', '.join(BY_NAME)}.")
