"""The rows of the op table, and generators for their inputs.

Each `rows_FAMILY.py` beside this file has a list `ROWS`, which test_op_table.py checks:

    Row("math.exp", np.exp, unary(normal), derivatives=2)
    Row("transpose", np.transpose, [(normal(2, 3, 5), (2, 0, 1))], dtypes=EVERY_DTYPE)

A case is a tuple of arguments. Generators and NumPy arrays in it become tensors; anything else goes
to the op and to the reference as it is. An op that has no NumPy reference, such as a random one, is
listed with the file that tests it: `TESTED_ELSEWHERE = {"random.normal": "test_random.py"}`.
"""

import dataclasses
import functools
from collections.abc import Callable, Sequence

import numpy as np

import eagerflow as tf

FLOATS = ("float32", "float64")
INTEGERS = ("int32", "int64")
NUMBERS = (*FLOATS, *INTEGERS, "float16", "uint8")
EVERY_DTYPE = (*NUMBERS, "bool", "string")


def public(name):
    """The object that a name such as "math.exp" stands for in the package."""
    return functools.reduce(getattr, name.split("."), tf)


@dataclasses.dataclass
class Row:
    #: The op's public name, without "tf.". Its other names are covered too.
    name: str
    #: Gets floats as float64, and returns an array or a sequence of them.
    reference: Callable
    cases: Sequence[tuple]
    _: dataclasses.KW_ONLY
    #: Runs the op, if it is not simply called with a case's arguments.
    call: Callable | None = None
    #: Keyword arguments for both the op and the reference.
    options: dict = dataclasses.field(default_factory=dict)
    dtypes: Sequence[str] = FLOATS
    #: The dtype of floating-point results, if it is not the dtype under test.
    result_dtype: str | None = None
    #: How many orders to check against finite differences, which run the op in float64.
    derivatives: int = 1
    #: Multiplies every tolerance.
    slack: float = 1
    #: The sizes that a concrete function is not told: "all", "batch" (axis 0 of the first tensor)
    #: or "none".
    unknown: str = "all"

    def run(self, *arguments):
        return (self.call or public(self.name))(*arguments, **self.options)


@dataclasses.dataclass
class Generator:
    """Makes an array, which takes the dtype under test unless it has one of its own."""

    draw: Callable
    dtype: str | None = None

    def __call__(self, rng, dtype):
        values, dtype = np.asarray(self.draw(rng)), self.dtype or dtype
        if dtype == "string":
            texts = [b"%.3f" % value for value in values.flat]
            return np.array(texts, dtype=object).reshape(values.shape)
        if dtype == "bool":
            return np.asarray(values > 0)
        return np.asarray(np.abs(values) if dtype.startswith("uint") else values).astype(dtype)


@dataclasses.dataclass
class _Normal(Generator):
    def __call__(self, rng, dtype):
        scale = 10 if "int" in dtype else 1
        return Generator(lambda rng: scale * self.draw(rng))(rng, dtype)


def normal(*shape):
    """Standard normal values; ten times that for integers."""
    return _Normal(lambda rng: rng.standard_normal(shape))


def between(low, high, dtype=None):
    """Like `normal`, a function of a shape: `between(0.1, 2)(3, 4)`."""
    return lambda *shape: Generator(lambda rng: rng.uniform(low, high, shape), dtype)


def integers(low, high, dtype="int32"):
    """Integers in [low, high) of a fixed dtype: `integers(0, 10)(3, 4)`."""
    return lambda *shape: Generator(lambda rng: rng.integers(low, high, shape), dtype)


def booleans(*shape):
    return Generator(lambda rng: rng.integers(0, 2, shape), "bool")


def distinct(*shape):
    """Shuffled whole numbers around zero, so that a maximum has no ties."""
    count = int(np.prod(shape))
    return Generator(lambda rng: (rng.permutation(count) - count // 2).reshape(shape))


def given(values):
    """Fixed values, in the dtype under test."""
    return Generator(lambda rng: values)


def unary(values):
    """Cases for an op of one tensor: a scalar, an empty tensor and odd sizes."""
    return [(values(*shape),) for shape in [(), (0, 3), (7,), (3, 37)]]


def binary(first, second=None):
    """Cases for an op of two tensors, which add every way to broadcast."""
    pairs = [
        ((), ()),
        ((3, 37), (3, 37)),
        ((5, 19), ()),
        ((), (19,)),
        ((5, 19), (19,)),
        ((2, 1, 5), (3, 1)),
        ((0, 3), (3,)),
    ]
    return [(first(*a), (second or first)(*b)) for a, b in pairs]
