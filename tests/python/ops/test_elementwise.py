"""What the op table leaves out: precision, special values, tiling, casts and errors."""

import itertools
import math

import numpy as np
import pytest
from rows_math import each, gelu, sigmoid, softplus

import eagerflow as tf

pytestmark = pytest.mark.usefixtures("instruction_set")

TINY = np.finfo(np.float32).tiny
SPECIALS = np.float32([0, 1, -1, np.inf, -np.inf, np.nan, 3e38, -3e38, 200, -200])
FUNCTIONS = [
    (tf.exp, np.exp),
    (tf.math.expm1, np.expm1),
    (tf.math.log, np.log),
    (tf.math.log1p, np.log1p),
    (tf.tanh, np.tanh),
    (tf.sigmoid, sigmoid),
    (tf.nn.softplus, softplus),
    (tf.math.erf, each(math.erf)),
    (tf.sin, np.sin),
    (tf.cos, np.cos),
    (tf.math.rsqrt, lambda x: 1 / np.sqrt(x)),
    (tf.round, np.round),
    (tf.floor, np.floor),
    (tf.math.ceil, np.ceil),
    (tf.sign, np.sign),
    (tf.nn.relu, lambda x: np.maximum(x, 0)),
    (tf.nn.relu6, lambda x: np.clip(x, 0, 6)),
]


@pytest.mark.parametrize(("op", "reference"), FUNCTIONS, ids=lambda f: getattr(f, "__name__", ""))
def test_float32_is_within_four_ulp_everywhere(op, reference):
    rng = np.random.default_rng(0)
    any_size = rng.integers(0x00800000, 0x7F800000, 10_000).astype(np.uint32).view(np.float32)
    moderate = [rng.uniform(-size, size, 10_000) for size in (1, 5, 100)]
    x = np.concatenate([any_size, -any_size, *moderate, SPECIALS], dtype=np.float32)
    got = op(x).numpy()
    with np.errstate(all="ignore"):
        exact = reference(x.astype(np.float64))
        rounded = exact.astype(np.float32)
    finite = np.isfinite(rounded)
    np.testing.assert_array_equal(got[~finite], rounded[~finite])
    ulp = np.where(abs(rounded) < 2 * TINY, TINY, np.spacing(abs(rounded)))[finite]
    errors = abs(got[finite] - exact[finite]) / ulp
    assert errors.max() <= 4, x[finite][errors.argmax()]


@pytest.mark.parametrize(("op", "reference"), FUNCTIONS[:7], ids=lambda f: f.__name__)
def test_float64_is_precise_everywhere(op, reference):
    rng = np.random.default_rng(0)
    sizes = (1e-20, 1, 50, 700)
    x = np.concatenate([*(rng.uniform(-s, s, 5000) for s in sizes), SPECIALS, [709.7, 709.8]])
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(op(x), reference(x), rtol=1e-15, atol=1e-307)


def test_gelu_keeps_its_precision_in_the_lower_tail():
    x = np.linspace(-12, 12, 5001, dtype=np.float32)
    np.testing.assert_allclose(tf.nn.gelu(x), gelu(x.astype(np.float64)), rtol=1e-5)


@pytest.mark.parametrize("dtype", ["float32", "float64", "int16", "uint8"])
@pytest.mark.parametrize(
    "shape",
    [
        (700, 6),
        (33, 10),
        (3, 2500),
        (40, 300),
        (4, 9, 11, 32),
        (70, 2, 3, 2),
        (3, 600, 7),
        (2, 3, 40_000),
    ],
)
def test_every_broadcast_of_a_shape(shape, dtype):
    rng = np.random.default_rng(1)
    x = rng.integers(0, 100, shape).astype(dtype)
    for kept in itertools.product([False, True], repeat=len(shape)):
        y = x[tuple(slice(None if keep else 1) for keep in kept)] // 2 + 1
        rest = x[tuple(slice(1 if keep else None) for keep in kept)]
        np.testing.assert_array_equal(tf.subtract(x, y), x - y)
        np.testing.assert_array_equal(tf.where(tf.less(y, 20), rest, y), np.where(y < 20, rest, y))


def test_a_fused_chain_has_the_same_bits_as_single_ops():
    def chain(x, row, column):
        hidden = tf.tanh(x * x + row) * tf.sigmoid(x - column)
        picked = tf.where(hidden > 0.3, tf.cast(hidden * 9, tf.int64), -1)
        return hidden, tf.cast(picked, tf.float64) / 3 + tf.cast(x, tf.float64)

    inputs = [tf.random.stateless_normal(s, [1, 2]) for s in [(9001, 10), (10,), (9001, 1)]]
    step = tf.function(chain)
    for _ in range(4):
        for got, want in zip(step(*inputs), chain(*inputs)):
            np.testing.assert_array_equal(got, want)


CAST_DTYPES = [
    "bool",
    "int8",
    "int16",
    "int32",
    "int64",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "float16",
    "float32",
    "float64",
]


def test_casts_between_all_dtypes():
    for source, target in itertools.product(CAST_DTYPES, repeat=2):
        x = (np.arange(75) * 1.7).astype(source)
        np.testing.assert_array_equal(tf.cast(x, target).numpy(), x.astype(target), strict=True)


def test_casts_to_16_bits_round_to_nearest_even():
    x = np.float32([1 + 2**-11, 1 + 3 * 2**-11, 1 + 2**-8, 1 + 3 * 2**-8, 7e4, 1e-7, np.nan] * 5)
    with np.errstate(over="ignore"):
        np.testing.assert_array_equal(tf.cast(x, tf.float16), x.astype(np.float16))
    narrow = tf.cast(tf.cast(x[[2, 3, 6] * 7], tf.bfloat16), tf.float32)
    np.testing.assert_array_equal(narrow, [1, 1 + 2**-6, np.nan] * 7)


def test_casts_out_of_range():
    assert tf.cast([np.nan, np.inf, 3e9, -1.5], tf.int32).numpy().tolist() == [-(2**31)] * 3 + [-1]
    bytes_ = tf.cast([-1.5, 300.0, 255.9, 3e9, np.nan] * 15, tf.uint8)
    assert bytes_.numpy().tolist() == [255, 44, 255, 0, 0] * 15
    assert tf.cast([np.nan, 0.0, -0.1], tf.bool).numpy().tolist() == [True, False, True]


def test_saturate_cast_between_the_extremes_of_all_dtypes():
    def limits(dtype):
        info = np.finfo(dtype) if "float" in dtype else np.iinfo(dtype)
        return np.array([info.min, info.max], dtype)

    for source, target in itertools.product(CAST_DTYPES[1:], repeat=2):
        expected = np.clip(limits(source).astype(float), *limits(target).astype(float))
        got = tf.saturate_cast(limits(source), target).numpy()
        np.testing.assert_allclose(got.astype(float), expected, 1e-3, err_msg=f"{source} {target}")


@pytest.mark.parametrize("dtype", ["int8", "int32", "int64"])
def test_the_lowest_integer_divided_by_minus_one_wraps(dtype):
    lowest = tf.constant(np.iinfo(dtype).min, dtype)
    assert lowest // -1 == lowest
    assert tf.truncatediv(lowest, -1) == lowest
    assert lowest % -1 == 0


def test_nan_passes_through_maximum_and_minimum():
    for op in (tf.maximum, tf.minimum):
        assert np.isnan(op([np.nan, 1.0], [1.0, np.nan])).all()


def test_ops_that_are_zero_for_a_zero_operand():
    assert tf.math.divide_no_nan([1.0, np.inf], 0).numpy().tolist() == [0, 0]
    assert tf.math.multiply_no_nan([np.nan, np.inf], 0).numpy().tolist() == [0, 0]
    for op in (tf.math.xlogy, tf.math.xlog1py, tf.math.xdivy):
        assert op(0, [0.0, -1.0, np.nan]).numpy().tolist() == [0, 0, 0]


@pytest.mark.parametrize(
    ("op", "point", "slopes"),
    [
        (tf.maximum, (1.0, 1.0), [1, 0]),
        (tf.minimum, (1.0, 1.0), [1, 0]),
        (tf.abs, (0.0,), [0]),
        (tf.nn.relu, (0.0,), [0]),
        (tf.nn.relu6, (6.0,), [0]),
        (tf.nn.leaky_relu, (0.0,), [0.2]),
        (tf.nn.elu, (0.0,), [1]),
        (tf.pow, (0.0, 2.0), [0, 0]),
        (tf.pow, (0.0, 0.0), [0, 0]),
        (tf.pow, (-2.0, 2.0), [-4, 0]),
        (tf.math.xlogy, (0.0, 0.0), [0, 0]),
        (tf.clip_by_value, (1.0, 0.0, 1.0), [1, 0, 0]),
        (lambda x: tf.nn.gelu(x, approximate=True), (1e20,), [1]),
    ],
)
def test_gradients_at_kinks_and_extremes(op, point, slopes):
    inputs = [tf.constant(value) for value in point]
    with tf.GradientTape() as tape:
        tape.watch(inputs)
        y = op(*inputs)
    np.testing.assert_allclose(tape.gradient(y, inputs), slopes)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: tf.constant([1, 2]) // [1, 0], tf.errors.InvalidArgumentError, "by zero"),
        (lambda: tf.constant(1, tf.uint8) % 0, tf.errors.InvalidArgumentError, "by zero"),
        (lambda: tf.pow(2, -1), tf.errors.InvalidArgumentError, "negative"),
        (lambda: tf.sqrt(4), tf.errors.InvalidArgumentError, "sqrt: the dtype is int32"),
        (
            lambda: tf.constant(1) + tf.constant(1.0),
            tf.errors.InvalidArgumentError,
            "int32 and float32",
        ),
        (lambda: tf.constant(1) / tf.constant(1.0), TypeError, "int32 and float32"),
        (lambda: tf.constant(1) * 0.5, TypeError, "0.5"),
        (lambda: tf.ones(2) + tf.ones(3), tf.errors.InvalidArgumentError, r"\(2,\) and \(3,\)"),
        (lambda: tf.logical_and(1, 1), tf.errors.InvalidArgumentError, "bool"),
        (lambda: tf.where([1, 0], 1, 2), tf.errors.InvalidArgumentError, "condition"),
        (lambda: tf.cast("1", tf.float32), tf.errors.UnimplementedError, "string"),
        (lambda: tf.add_n([]), ValueError, "at least one"),
        (lambda: tf.add_n([[1], [1, 2]]), tf.errors.InvalidArgumentError, "shapes differ"),
        (lambda: tf.clip_by_value([1.0], [0.0, 0.0], 1), ValueError, "broadcast"),
    ],
)
def test_errors_are_raised_at_the_call(call, error, message):
    @tf.function
    def step():
        with pytest.raises(error, match=message):
            call()

    step()
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("function", [function for function, _ in FUNCTIONS])
def test_an_element_has_the_same_bits_wherever_it_lies(function, dtype):
    def value_and_gradient(x):
        with tf.GradientTape() as tape:
            tape.watch(x := tf.constant(x))
            y = function(x)
        return np.stack([y, tape.gradient(y, x, unconnected_gradients="zero")], axis=1)

    x = np.random.default_rng(0).normal(0, 3, 150).astype(dtype)
    alone = np.concatenate([value_and_gradient(part) for part in np.split(x, len(x))])
    np.testing.assert_array_equal(value_and_gradient(x), alone)


@pytest.mark.parametrize("dtype", ["uint8", "int8", "int16", "uint16", "int32", "uint32", "int64"])
@pytest.mark.parametrize(
    ("op", "reference"),
    [
        (tf.multiply, np.multiply),
        (tf.maximum, np.maximum),
        (tf.minimum, np.minimum),
        (tf.less_equal, np.less_equal),
        (tf.bitwise.bitwise_xor, np.bitwise_xor),
    ],
)
def test_integers_of_any_size_with_arrays_and_scalars(op, reference, dtype):
    limits = np.iinfo(dtype)
    x, y = np.random.default_rng(0).integers(limits.min, limits.max, (2, 1301), dtype)
    for a, b in [(x, y), (x, y[0]), (x[0], y)]:
        np.testing.assert_array_equal(op(a, b).numpy(), reference(a, b), strict=True)
