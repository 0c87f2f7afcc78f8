"""The functions whose vector formulas leave unusual operands to a scalar loop."""

import math
import statistics

import numpy as np
import pytest
from rows_math import each

import eagerflow as tf

pytestmark = [
    pytest.mark.usefixtures("instruction_set"),
    pytest.mark.parametrize("dtype", ["float32", "float64"]),
]

SPECIALS = [0, -0.0, 1, -1, 2, -2, 0.5, 1e-30, 1e30, -1e30, np.inf, -np.inf, np.nan]


def operands(dtype, seed=0):
    rng = np.random.default_rng(seed)
    parts = [rng.uniform(-size, size, 1000) for size in (1e-9, 1, 3, 30, 700, 1e6, 1e19)]
    near_one = 1 + rng.uniform(-1, 1, 1000) * np.logspace(-7, 0, 1000)
    return rng.permutation(np.concatenate([*parts, near_one, SPECIALS], dtype=dtype))


def assert_within(ulps, got, exact):
    limits = np.finfo(got.numpy().dtype)
    with np.errstate(over="ignore"):
        exact = exact.astype(limits.dtype)
    np.testing.assert_allclose(got, exact, rtol=ulps * limits.eps, atol=limits.tiny * 1e6)


@pytest.mark.parametrize(
    "name",
    [
        "sin",
        "cos",
        "tan",
        "asin",
        "acos",
        "atan",
        "sinh",
        "cosh",
        "asinh",
        "acosh",
        "atanh",
        "erf",
        "erfc",
    ],
)
def test_precision(name, dtype):
    reference = (
        each(getattr(math, name))
        if "erf" in name
        else getattr(np, name.replace("a", "arc", name[0] == "a"))
    )
    x = operands(dtype)
    with np.errstate(all="ignore"):
        exact = reference(x.astype(float))
    assert_within(6 if name == "erfc" else 4, getattr(tf.math, name)(x), exact)


def test_erfinv(dtype):
    x = operands(dtype)
    inside = abs(x) < 1
    got = tf.math.erfinv(x).numpy()
    y, x = got[inside].astype(float), x[inside].astype(float)
    # One step of Newton's method gives the error.
    excess = np.where(
        abs(x) < 0.5, each(math.erf)(abs(y)) - abs(x), 1 - abs(x) - each(math.erfc)(abs(y))
    )
    assert_within(
        4, tf.constant(got[inside]), y - np.sign(x) * excess * np.exp(y * y) * np.sqrt(np.pi) / 2
    )
    assert not np.isfinite(got[~inside]).any()


def test_ndtri(dtype):
    limits = np.finfo(dtype)
    tail = np.geomspace(4 * limits.tiny, 0.4, 1000)
    p = np.concatenate([tail, 1 - tail[tail > limits.eps], np.linspace(0.01, 0.99, 999)])
    p = p.astype(dtype)
    assert_within(6, tf.math.ndtri(p), each(statistics.NormalDist().inv_cdf)(p.astype(float)))
    ends = tf.math.ndtri(np.array([0, 1, -0.1, 1.1, np.nan], dtype))
    np.testing.assert_array_equal(ends, [-np.inf, np.inf, np.nan, np.nan, np.nan])


def test_lgamma_and_digamma(dtype):
    x = operands(dtype)
    x = x[np.isfinite(x) & ((x > 0) | (x != np.round(x)))]
    tolerance = {"rtol": 8 * np.finfo(dtype).eps, "atol": 1e-14}
    np.testing.assert_allclose(tf.math.lgamma(x), each(math.lgamma)(x.astype(float)), **tolerance)
    assert tf.math.lgamma(np.array([1, 2], dtype)).numpy().tolist() == [0, 0]
    counts = np.arange(1, 100)
    harmonic = np.array([math.fsum(1 / np.arange(1, count)) for count in counts])
    digammas = tf.math.digamma(counts.astype(dtype))
    np.testing.assert_allclose(digammas, harmonic - np.euler_gamma, **tolerance)
    at_half = -np.euler_gamma - 2 * np.log(2)
    orders, points = np.array([0, 0, 1, 0], dtype), np.array([0.5, -0.5, 1, 1e-9], dtype)
    expected = [at_half, at_half + 2, np.pi**2 / 6, -1 / float(points[3]) - np.euler_gamma + 1.6e-9]
    np.testing.assert_allclose(tf.math.polygamma(orders, points), expected, **tolerance)


def test_atan2_and_exact_remainders(dtype):
    grid = np.meshgrid(SPECIALS, SPECIALS)
    x, y = (np.concatenate([operands(dtype, i), grid[i].ravel()], dtype=dtype) for i in (0, 1))
    # Just below and at a multiple, the rounded quotient is too large or just right.
    multiples = y * np.float32(7)
    x, y = np.concatenate([x, multiples, multiples * (1 - np.finfo(dtype).eps)]), np.tile(y, 3)
    with np.errstate(all="ignore"):
        assert_within(4, tf.atan2(x, y), np.arctan2(x.astype(float), y))
        np.testing.assert_array_equal(tf.math.floormod(x, y), x % y)
        np.testing.assert_array_equal(tf.truncatemod(x, y), np.fmod(x, y))


def test_int32_division_and_casts(dtype):
    edges = [-(2**31), 2**31 - 1, 2**31 - 2, -1, 1, 7, -7, 12345, -49]
    a, b = (grid.ravel().astype(np.int32) for grid in np.meshgrid([0, *edges], edges))
    wide = a.astype(np.int64)
    np.testing.assert_array_equal(tf.math.floordiv(a, b), (wide // b).astype(np.int32))
    np.testing.assert_array_equal(tf.math.floormod(a, b), wide % b)
    np.testing.assert_array_equal(tf.truncatemod(a, b), np.fmod(wide, b))
    truncated = (wide - np.fmod(wide, b)) // b
    np.testing.assert_array_equal(tf.truncatediv(a, b), truncated.astype(np.int32))
    np.testing.assert_array_equal(tf.cast(a, dtype), a.astype(dtype))
    x = operands(dtype)
    np.testing.assert_array_equal(tf.cast(x, "bool"), x != 0)
    fitting = np.where(abs(x) < 2**31, x, -(2**31)).astype(np.int32)
    np.testing.assert_array_equal(tf.cast(x, "int32"), fitting)
    with np.errstate(over="ignore"):
        np.testing.assert_array_equal(tf.cast(x, "float16"), x.astype("float32").astype("float16"))


def test_powers(dtype):
    rng = np.random.default_rng(1)
    bases = operands(dtype)
    grid = np.meshgrid(np.array(SPECIALS, dtype), np.array([*SPECIALS, 3, -3, 2**53], dtype))
    with np.errstate(all="ignore"):
        for x, y in (
            grid,
            (bases, operands(dtype, 1)),
            (bases, rng.integers(-9, 9, len(bases)).astype(dtype)),
            (abs(bases), (rng.uniform(-130, 130, len(bases)) / np.log(abs(bases))).astype(dtype)),
        ):
            assert_within(1, tf.pow(x, y), np.power(x.astype(float), y.astype(float)))


def test_powers_that_a_float_can_hold_are_exact(dtype):
    pairs = [(base, power) for base in range(-999, 999) for power in range(54) if base]
    pairs = [pair for pair in pairs if abs(pow(*pair)) <= 2 / float(np.finfo(dtype).eps)]
    bases, powers = np.array(pairs, dtype).T
    np.testing.assert_array_equal(tf.pow(bases, powers), [pow(*pair) for pair in pairs])
    roots = np.arange(1, 4000, dtype=dtype)
    np.testing.assert_array_equal(tf.pow(roots * roots, 0.5), roots)
    powers = np.arange(-120, 120, dtype=dtype)
    np.testing.assert_array_equal(tf.pow(np.array(2, dtype), powers), np.exp2(powers))
