"""Element-wise ops and activations."""

import functools
import math
import statistics

import numpy as np
from op_table import (
    EVERY_DTYPE,
    FLOATS,
    INTEGERS,
    NUMBERS,
    Row,
    between,
    binary,
    booleans,
    given,
    normal,
    unary,
)

import eagerflow as tf

REALS = (*FLOATS, "float16")
SIGNED = (*REALS, *INTEGERS, "int8")
ORDERED = (*NUMBERS, "int8", "uint32", "uint64")
BITS = (*INTEGERS, "int8", "uint16", "uint32", "uint64")

positive = between(0.2, 4)
unit = between(-0.9, 0.9)
wide = between(-8, 8)


def each(function):
    return np.vectorize(function, otypes=[float])


def whole(low, high):
    """Small whole numbers in the dtype under test, so that there are ties and zeros."""
    return lambda *shape: given(np.arange(math.prod(shape)).reshape(shape) * 7 % (high - low) + low)


def nonzero(*shape):
    return given(np.resize([3, -2, 5, 1, -7, -1, 4], shape))


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softplus(x):
    return np.logaddexp(x, 0)


def elu(x):
    return np.where(x > 0, x, np.expm1(x))


def gelu(x, approximate=False):
    if approximate:
        return x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)))
    return x / 2 * each(math.erfc)(-x / np.sqrt(2))


def digamma(x):
    """A five-point difference of lgamma."""
    f, h = each(math.lgamma), 2e-4
    return (8 * (f(x + h) - f(x - h)) - (f(x + 2 * h) - f(x - 2 * h))) / (12 * h)


def trigamma(x):
    last = x + 2000
    head = np.sum(1 / (x[..., None] + np.arange(2000)) ** 2, axis=-1)
    return head + 1 / last + 1 / (2 * last**2) + 1 / (6 * last**3)


ndtri = each(statistics.NormalDist().inv_cdf)


def smooth(name, reference, values=normal, **keywords):
    return Row(name, reference, unary(values), dtypes=REALS, derivatives=2, **keywords)


def stepwise(name, reference, cases, dtypes):
    return Row(name, reference, cases, dtypes=dtypes, derivatives=0)


ROWS = [
    Row("negative", np.negative, unary(normal), dtypes=SIGNED),
    Row("abs", np.abs, unary(normal), dtypes=SIGNED),
    Row("sign", np.sign, unary(normal), dtypes=SIGNED),
    Row("square", np.square, unary(normal), dtypes=NUMBERS, derivatives=2),
    smooth("math.reciprocal", np.reciprocal, positive),
    smooth("math.reciprocal_no_nan", np.reciprocal, positive),
    smooth("sqrt", np.sqrt, positive),
    smooth("math.rsqrt", lambda x: x**-0.5, positive),
    smooth("exp", np.exp),
    smooth("math.expm1", np.expm1),
    smooth("math.log", np.log, positive),
    smooth("math.log1p", np.log1p, between(-0.8, 3)),
    smooth("sin", np.sin, wide),
    smooth("cos", np.cos, wide),
    smooth("tan", np.tan, unit),
    smooth("asin", np.arcsin, unit),
    smooth("acos", np.arccos, unit),
    smooth("atan", np.arctan),
    smooth("sinh", np.sinh),
    smooth("cosh", np.cosh),
    smooth("tanh", np.tanh),
    smooth("asinh", np.arcsinh),
    smooth("acosh", np.arccosh, between(1.2, 5)),
    smooth("atanh", np.arctanh, unit),
    smooth("math.erf", each(math.erf)),
    smooth("math.erfc", each(math.erfc)),
    smooth("math.erfinv", lambda x: ndtri((x + 1) / 2) / np.sqrt(2), unit),
    smooth("math.ndtri", ndtri, between(0.1, 0.9)),
    smooth("math.lgamma", each(math.lgamma), positive),
    smooth("math.digamma", digamma, positive),
    smooth("math.digamma", digamma, between(-2.8, -2.2)),
    smooth(
        "math.polygamma",
        trigamma,
        between(-1.8, -1.2),
        call=functools.partial(tf.math.polygamma, 1),
    ),
    stepwise("floor", np.floor, unary(wide), REALS),
    stepwise("math.ceil", np.ceil, unary(wide), REALS),
    stepwise("round", np.round, [*unary(wide), (given([0.5, 1.5, 2.5, -2.5]),)], SIGNED),
    *(
        stepwise(name, reference, [(given([0, 1, np.inf, -np.inf, np.nan]),)], REALS)
        for name, reference in [
            ("math.is_nan", np.isnan),
            ("math.is_inf", np.isinf),
            ("math.is_finite", np.isfinite),
        ]
    ),
    Row("add", np.add, binary(normal), dtypes=ORDERED),
    stepwise("add", np.add, binary(normal)[1:], ["string"]),
    Row("subtract", np.subtract, binary(normal), dtypes=ORDERED),
    Row("multiply", np.multiply, binary(normal), dtypes=ORDERED, derivatives=2),
    Row("scalar_mul", np.multiply, [(normal(), normal(3, 5))]),
    Row("divide", np.divide, binary(normal, nonzero), dtypes=(*REALS, *INTEGERS), derivatives=2),
    Row("math.divide_no_nan", np.divide, binary(normal, positive), dtypes=REALS, derivatives=2),
    Row("math.multiply_no_nan", np.multiply, binary(normal), dtypes=REALS, derivatives=2),
    stepwise("math.floordiv", np.floor_divide, binary(normal, nonzero), SIGNED),
    Row("math.floormod", np.mod, binary(normal, nonzero), dtypes=SIGNED),
    stepwise(
        "truncatediv", lambda x, y: np.trunc(x / y).astype(x.dtype), binary(normal, nonzero), SIGNED
    ),
    Row("truncatemod", np.fmod, binary(normal, nonzero), dtypes=SIGNED),
    Row("pow", np.power, binary(positive, normal), dtypes=REALS, derivatives=2),
    Row("pow", np.power, [(normal(7), 2), (normal(7), 3), (normal(7), 4)], derivatives=2),
    stepwise("pow", np.power, binary(normal, whole(0, 5)), INTEGERS),
    Row("maximum", np.maximum, binary(normal), dtypes=ORDERED),
    Row("minimum", np.minimum, binary(normal), dtypes=ORDERED),
    Row(
        "math.squared_difference",
        lambda x, y: (x - y) ** 2,
        binary(normal),
        dtypes=NUMBERS,
        derivatives=2,
    ),
    Row("atan2", np.arctan2, binary(normal, positive), derivatives=2),
    Row("math.xlogy", lambda x, y: x * np.log(y), binary(normal, positive)),
    Row("math.xlog1py", lambda x, y: x * np.log1p(y), binary(normal, positive)),
    Row("math.xdivy", np.divide, binary(normal, positive)),
    Row(
        "add_n",
        lambda *xs: sum(xs),
        [(normal(3),), (normal(2, 9),) * 3],
        call=lambda *xs: tf.add_n(xs),
    ),
    Row(
        "clip_by_value",
        np.clip,
        [(normal(3, 37), -1, 1), (normal(5, 3), unit(3), between(1, 2)())],
        dtypes=SIGNED,
    ),
    *(
        stepwise(
            name, getattr(np, name), binary(whole(0, 3), whole(0, 4)), (*EVERY_DTYPE, "uint64")
        )
        for name in ["equal", "not_equal"]
    ),
    *(
        stepwise(name, getattr(np, name), binary(whole(-1, 2), whole(-2, 2)), ORDERED)
        for name in ["less", "less_equal", "greater", "greater_equal"]
    ),
    *(
        stepwise(f"math.{name}", getattr(np, name), binary(booleans), ["bool"])
        for name in ["logical_and", "logical_or", "logical_xor"]
    ),
    stepwise("logical_not", np.logical_not, unary(booleans), ["bool"]),
    *(
        stepwise(f"bitwise.{name}", getattr(np, name), binary(normal), BITS)
        for name in ["bitwise_and", "bitwise_or", "bitwise_xor"]
    ),
    stepwise("bitwise.invert", np.invert, unary(normal), BITS),
    stepwise("bitwise.left_shift", np.left_shift, binary(normal, whole(0, 8)), BITS),
    stepwise("bitwise.right_shift", np.right_shift, binary(normal, whole(0, 8)), BITS),
    Row("cast", lambda x, dtype: x, [(normal(3, 37), "float64")], result_dtype="float64"),
    stepwise(
        "saturate_cast",
        lambda x, dtype: np.clip(x, -128, 127).astype(dtype),
        [(between(-300, 300)(3, 37), "int8")],
        (*REALS, *INTEGERS),
    ),
    Row("nn.relu", lambda x: np.maximum(x, 0), unary(normal), dtypes=SIGNED, derivatives=2),
    Row("nn.relu6", lambda x: np.clip(x, 0, 6), unary(wide), dtypes=SIGNED, derivatives=2),
    *(
        smooth(
            "nn.leaky_relu",
            lambda x, alpha: np.where(x > 0, x, alpha * x),
            options={"alpha": alpha},
        )
        for alpha in [0.2, 0, 1.5, -0.5]
    ),
    smooth("nn.elu", elu),
    smooth(
        "nn.selu", lambda x: 1.0507009873554805 * np.where(x > 0, 1, 1.6732632423543772) * elu(x)
    ),
    smooth("nn.gelu", gelu),
    smooth("nn.gelu", gelu, options={"approximate": True}),
    smooth("nn.silu", lambda x: x * sigmoid(x)),
    smooth("nn.silu", lambda x, beta: x * sigmoid(beta * x), options={"beta": 1.5}),
    smooth("sigmoid", sigmoid, wide),
    smooth("math.log_sigmoid", lambda x: -softplus(-x), wide),
    smooth("nn.softplus", softplus, wide),
    smooth("nn.softsign", lambda x: x / (1 + abs(x))),
]
